"""The cache: atomic, checksummed entries, found by a hash of all that they depend on."""

import mmap
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import xxhash

from ktok.errors import KtokError
from ktok.format.locks import locked, sweep_unless_held
from ktok.format.shared_disks import look_again

KINDS = ("chunks", "tokens", "morphemes", "memos", "tokenizers", "kernels")
CHUNKS, TOKENS, MORPHEMES, MEMOS, TOKENIZERS, KERNELS = KINDS
CHECKSUM_BYTES = 16
PAUSES = (0.1, 0.5, 2, 0)  # In seconds, before looking again for an entry that must be there.
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}")


class Entry(NamedTuple):
    used: float
    size: int
    kind: str
    path: Path


def key_of(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.msgpack.encode(parts))


def default_folder() -> Path:
    if chosen := os.environ.get("KTOK_CACHE"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("ktok")


class Cache(NamedTuple):
    root: Path

    def path(self, kind: str, key: str) -> Path:
        return self.root / kind / key[:2] / key

    def claim(self, kind: str, key: str) -> bool:
        """Whether there is such an entry. It is marked as used, which spares it from pruning."""
        try:
            os.utime(self.path(kind, key))
        except FileNotFoundError:
            return False
        except PermissionError:
            pass  # Another user's entry can still be read.
        return True

    def get(self, kind: str, key: str) -> memoryview | None:
        """None if the entry is missing or damaged. It is mapped, so processes that read it share its memory."""
        try:
            with self.path(kind, key).open("rb") as file:
                if not self.claim(kind, key) or os.fstat(file.fileno()).st_size < CHECKSUM_BYTES:
                    return None
                raw = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except FileNotFoundError:
            return None
        payload = raw[CHECKSUM_BYTES:]
        return payload if raw[:CHECKSUM_BYTES] == _checksum(key, [payload]) else None

    def require(self, kind: str, key: str) -> memoryview:
        """An entry that this build has already made or checked."""
        for pause in (0, *PAUSES):
            if (found := self.get(kind, key)) is not None:
                return found
            time.sleep(pause)
            look_again(self.path(kind, key), depth=3)  # Another machine may have made it.
        raise KtokError(f"the cache at {self.root} was cleared or damaged during the build. Run the build again.")

    def put(self, kind: str, key: str, blocks: list[bytes | memoryview]) -> None:
        path = self.path(kind, key)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{key}.{os.urandom(8).hex()}.tmp")
        try:
            with partial.open("wb") as file:
                file.writelines([_checksum(key, blocks), *blocks])
            partial.replace(path)
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise OSError(error.errno, error.strerror, str(self.root)) from None

    def lock_path(self, name: str) -> Path:
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        return self.root / "locks" / f"{name}.lock"

    @contextmanager
    def in_use(self) -> Iterator[Path]:
        """While this is held, no entry that was used since it began is pruned. Gives the lock's file."""
        with locked(path := self.lock_path(f"build-{os.urandom(8).hex()}")):
            yield path

    def contents(self) -> list[Entry]:
        found = []
        for kind in KINDS:
            for path in (self.root / kind).glob("??/*"):
                with suppress(FileNotFoundError):
                    if _ENTRY_NAME.match(path.name):
                        status = path.stat()
                        found.append(Entry(status.st_mtime, status.st_size, kind, path))
        return found

    def prune(self, size: int) -> int:
        """Remove the longest unused entries until at most `size` bytes are left. Returns the bytes freed."""
        contents = sorted(self.contents())
        spared_from, total, freed = self._oldest_running_build(), sum(entry.size for entry in contents), 0
        for entry in contents:
            if total - freed > size or entry.path.suffix == ".tmp":
                with suppress(FileNotFoundError, PermissionError):
                    if entry.path.stat().st_mtime < spared_from:
                        entry.path.unlink()
                        freed += entry.size
        return freed

    def _oldest_running_build(self) -> float:
        starts = [float("inf")]
        for path in self.root.glob("locks/build-*.lock"):
            with suppress(FileNotFoundError, PermissionError):
                if sweep_unless_held(path):
                    starts.append(path.stat().st_mtime)
        return min(starts)


def _checksum(key: str, blocks: Iterable[bytes | memoryview]) -> bytes:
    digest = xxhash.xxh3_128(seed=int(key[:16], 16))
    for block in blocks:
        digest.update(block)
    return digest.digest()
