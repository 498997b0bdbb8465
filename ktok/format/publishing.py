"""Write a dataset beside its place and swap it in, so that the place never holds half of one."""

import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ktok.errors import UsageError
from ktok.format import sealing
from ktok.format.locks import locked
from ktok.format.manifest import FileInfo, Manifest
from ktok.format.names import MANIFEST
from ktok.format.replacing import check_replaceable

SYNCS_AT_ONCE = 8


class Staging:
    """The folders of a build in progress: the next dataset, scratch space, and the outgoing dataset."""

    def __init__(self, output: Path) -> None:
        self.output = output
        self.root = output.with_name(f".{output.name}.staging")
        self.scratch = self.root / "scratch"
        self._new = self.root / "new"
        self._old = self.root / "old"
        self._files: dict[str, Future[FileInfo]] = {}
        self._syncing = ThreadPoolExecutor(SYNCS_AT_ONCE)  # So that no writer waits for the disk.

    def path_of(self, name: str) -> Path:
        return self._new / name

    def write(self, name: str, blocks: Iterable[bytes | memoryview]) -> None:
        written = write_file(self.path_of(name), blocks)
        self.add(name, lambda: written)

    def add(self, name: str, wait_until_written: Callable[[], FileInfo]) -> Future[FileInfo]:
        """A file that is being written at `path_of(name)`. The future is done once it is on disk."""

        def synced() -> FileInfo:
            written = wait_until_written()
            _sync(self.path_of(name))
            return written

        self._files[name] = self._syncing.submit(synced)
        return self._files[name]

    def publish(self, manifest: Manifest) -> None:
        sealed = sealing.seal(
            replace(manifest, files={name: self._files[name].result() for name in sorted(self._files)})
        )
        write_file(self.path_of(MANIFEST), [sealing.to_json(sealed)])
        _sync(self.path_of(MANIFEST))
        for folder, _, _ in os.walk(self._new):
            _sync(folder)
        check_replaceable(self.output)  # A file may have been put there since the build began.
        if self.output.exists():
            _make_writable(self.output)
            self.output.rename(self._old)
        self._new.rename(self.output)
        _sync(self.output.parent)

    def close(self) -> None:
        self._syncing.shutdown(cancel_futures=True)
        self.sweep()

    def sweep(self) -> None:
        """Remove this staging folder. A build that stopped between its two renames gets them undone."""
        if self._old.exists() and self._new.exists() and not self.output.exists():
            self._old.rename(self.output)
        # On NFS a file that a reader has open lingers under another name, and so its folder cannot be removed.
        for folder in filter(Path.exists, (self._old, self._new, self.scratch)):
            _make_writable(folder)
            folder.rename(self.root / f"trash-{os.urandom(8).hex()}")
        shutil.rmtree(self.root, ignore_errors=True)


def write_file(path: Path, blocks: Iterable[bytes | memoryview]) -> FileInfo:
    digest, size = hashlib.sha256(), 0
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for block in blocks:
            digest.update(block)
            size += file.write(block)
    return FileInfo(size, digest.hexdigest())


@contextmanager
def staged(output: Path, on_wait: Callable[[], None]) -> Iterator[Staging]:
    """Lock `output` for one build, and clear what a dead build left."""
    output = output.resolve()
    if Path.cwd().is_relative_to(output):
        raise UsageError(
            f"the output {output} is the current folder or holds it, and a build replaces its output. "
            "Name a folder for the dataset alone, as in -o corpus.ktok"
        )
    output.parent.mkdir(parents=True, exist_ok=True)
    with locked(output.with_name(f".{output.name}.lock"), on_wait):
        staging = Staging(output)
        staging.sweep()
        check_replaceable(output)
        try:
            staging.scratch.mkdir(parents=True)
            yield staging
        finally:
            staging.close()


def _make_writable(folder: Path) -> None:
    """Nothing can be moved or removed from a folder that is write-protected."""
    for inner, _, _ in os.walk(folder):
        with suppress(OSError):  # It is another user's, and what needs the right then says so.
            os.chmod(inner, os.stat(inner).st_mode | stat.S_IRWXU)


def _sync(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
