"""Arrays and columns that grow during a build, on disk, so that memory does not grow with the corpus."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ktok.format.tensors import Array, Tensor
from ktok.sources.records import Cell

BUFFER_BYTES = 1 << 18
EXACT_IN_FLOAT = 1 << 53


class Spill:
    """Blocks of bytes, read back in the order and sizes in which they came. It holds no file open."""

    def __init__(self, scratch: Path, buffer_bytes: int = BUFFER_BYTES) -> None:
        self.size = 0
        self._path = scratch / os.urandom(8).hex()
        self._buffer_bytes = buffer_bytes
        self._buffer: list[bytes] = []
        self._on_disk = 0

    def append(self, block: bytes) -> None:
        self._buffer.append(block)
        self.size += len(block)
        if self.size - self._on_disk > self._buffer_bytes:
            with self._path.open("ab") as file:
                for buffered in self._buffer:
                    file.writelines((len(buffered).to_bytes(8, "little"), buffered))
            self._buffer, self._on_disk = [], self.size

    def blocks(self) -> Iterator[bytes]:
        if self._on_disk:
            with self._path.open("rb") as file:
                while size := file.read(8):
                    yield file.read(int.from_bytes(size, "little"))
        yield from self._buffer

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


class Numbers:
    def __init__(self, scratch: Path, dtype: str = "int64") -> None:
        self._spill = Spill(scratch)
        self._dtype = np.dtype(dtype)

    def extend(self, values: Array | Sequence[int]) -> None:
        self._spill.append(np.asarray(values, self._dtype).tobytes())

    def tensor(self) -> Tensor:
        return Tensor(self._dtype.name, (self._spill.size // self._dtype.itemsize,), self._spill.blocks())


class Column:
    """Cells whose common type is known only when the last has come."""

    def __init__(self, scratch: Path) -> None:
        self._spill = Spill(scratch)
        self._count = 0
        self._text_bytes = 0
        self._types: set[type] = set()
        self._needs_64_bits = False

    def extend(self, cells: Sequence[Cell | None], start: int) -> None:
        """Put cells from number `start` on. Any that were skipped are empty."""
        while self._count < start:
            self.extend([None] * min(start - self._count, BUFFER_BYTES), self._count)
        types = set(map(type, cells))
        self._types |= types
        self._needs_64_bits |= int in types and any(isinstance(c, int) and abs(c) > EXACT_IN_FLOAT for c in cells)
        self._count += len(cells)
        self._text_bytes += sum(map(len, _encoded(cells)))
        self._spill.append(msgspec.msgpack.encode(cells))

    @property
    def type(self) -> str:
        if self._types == {int}:
            return "int64"
        is_numeric = self._types & {int, float} and str not in self._types and not self._needs_64_bits
        return "float64" if is_numeric else "string"

    def tensors(self, name: str, type: str, convert: Callable[[Any], Any] | None = None) -> dict[str, Tensor]:
        if type == "string":
            data = (b"".join(_encoded(cells)) for cells in self._batches())
            return {
                f"{name}/bytes": Tensor("uint8", (self._text_bytes,), data),
                f"{name}/offsets": Tensor("int64", (self._count + 1,), self._offsets()),
            }
        values = (np.array(list(map(convert, c)) if convert else c, type).tobytes() for c in self._batches())
        return {f"{name}/values": Tensor(type, (self._count,), values)}

    def _batches(self) -> Iterator[list[Cell | None]]:
        return map(msgspec.msgpack.decode, self._spill.blocks())

    def _offsets(self) -> Iterator[bytes]:
        ends = np.zeros(1, np.int64)
        yield ends.tobytes()
        for cells in filter(None, self._batches()):
            ends = ends[-1] + np.cumsum([len(text) for text in _encoded(cells)], dtype=np.int64)
            yield ends.tobytes()


def _encoded(cells: Sequence[Cell | None]) -> list[bytes]:
    return [b"" if cell is None else str(cell).encode() for cell in cells]
