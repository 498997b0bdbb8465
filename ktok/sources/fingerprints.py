"""Digest an input, and later read it in a way that gives exactly the bytes that were digested."""

import io
import os
from array import array
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from ktok.errors import CHANGED, BadFileError
from ktok.sources.text import BLOCK

BLOCKS_KEPT = 4  # For libraries that jump about in a file.


class Fingerprint(NamedTuple):
    size: int
    digest: str
    block_digests: "array[int]"


def fingerprint(path: Path) -> Fingerprint:
    whole, blocks, buffer = xxhash.xxh3_128(), array("Q"), memoryview(bytearray(BLOCK))
    with path.open("rb") as file:
        while size := file.readinto(buffer):
            whole.update(buffer[:size])
            blocks.append(xxhash.xxh3_64_intdigest(buffer[:size]))
        return Fingerprint(file.tell(), whole.hexdigest(), blocks)


class VerifiedFile(io.BufferedIOBase):
    """A file's size and time can stay the same while it is overwritten, so each block is checked as it is read."""

    def __init__(self, path: Path, known: Fingerprint) -> None:
        self._file = path.open("rb")
        self._known = known
        self._place = 0
        self._block = lru_cache(BLOCKS_KEPT)(self._read_block)

    def read(self, size: int | None = -1) -> bytes:
        end = self._known.size if size is None or size < 0 else min(self._place + size, self._known.size)
        parts = []
        while self._place < end:
            number, start = divmod(self._place, BLOCK)
            parts.append(self._block(number)[start : start + end - self._place])
            self._place += len(parts[-1])
        return b"".join(parts)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        place = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._place, os.SEEK_END: self._known.size}[whence]
        if place < 0:
            raise OSError("a place before the file's start")
        self._place = place
        return place

    def tell(self) -> int:
        return self._place

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def __exit__(self, *exception: Any) -> None:
        self._block.cache_clear()
        self._file.close()

    def _read_block(self, number: int) -> bytes:
        self._file.seek(number * BLOCK)
        block = self._file.read(BLOCK)
        if xxhash.xxh3_64_intdigest(block) != self._known.block_digests[number]:
            raise BadFileError(CHANGED)
        return block
