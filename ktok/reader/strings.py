"""A column of strings that decodes only what is asked for."""

from collections.abc import Sequence
from typing import overload

from ktok.format.tensors import Array


class Strings(Sequence[str]):
    def __init__(self, data: Array, offsets: Array) -> None:
        self._data = data
        self._offsets = offsets

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        number = range(len(self))[index]
        return self._data[self._offsets[number] : self._offsets[number + 1]].tobytes().decode()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Strings) and self[:] == other[:]

    def __repr__(self) -> str:
        return f"<{len(self):,} strings: {self[:3]}{'...' if len(self) > 3 else ''}>"

    def tolist(self) -> list[str]:
        return self[:]
