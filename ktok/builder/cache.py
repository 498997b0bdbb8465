"""The cache: atomic, checksummed entries, found by a hash of all that they depend on."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import xxhash

from ktok.format.locks import locked, sweep_unless_held

CHUNKS, MORPHEMES, MEMOS, TOKENIZERS, KERNELS = KINDS = ("chunks", "morphemes", "memos", "tokenizers", "kernels")
CHECKSUM_BYTES = 16
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}")


class Stored(NamedTuple):
    used: float
    size: int
    kind: str
    path: Path


def key_of(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.msgpack.encode(parts))


def default_folder() -> Path:
    from platformdirs import user_cache_dir

    return Path(os.environ.get("KTOK_CACHE") or user_cache_dir("ktok")).expanduser().absolute()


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
        """None if the entry is missing or damaged."""
        try:
            raw = memoryview(self.path(kind, key).read_bytes() if self.claim(kind, key) else b"")
        except FileNotFoundError:
            return None
        payload = raw[CHECKSUM_BYTES:]
        return payload if raw[:CHECKSUM_BYTES] == _checksum(key, payload) else None

    def put(self, kind: str, key: str, payload: bytes) -> None:
        path = self.path(kind, key)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{key}.{os.urandom(8).hex()}.tmp")
        try:
            with partial.open("wb") as file:
                file.write(_checksum(key, payload))
                file.write(payload)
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

    def contents(self) -> list[Stored]:
        found = []
        for kind in KINDS:
            for path in (self.root / kind).glob("??/*"):
                with suppress(FileNotFoundError):
                    if _ENTRY_NAME.match(path.name):
                        status = path.stat()
                        found.append(Stored(status.st_mtime, status.st_size, kind, path))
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


def _checksum(key: str, payload: bytes | memoryview) -> bytes:
    return xxhash.xxh3_128_digest(payload, seed=int(key[:16], 16))
