"""Typed values with arrays inside, as bytes. Unlike a pickle, reading them runs no code and copies no array."""

from functools import partial
from typing import Any, TypeVar

import msgspec
import numpy as np

from ktok.format.strings import Strings
from ktok.format.tensors import Array

ALIGNMENT = 16
SIZE_BYTES = 8

Value = TypeVar("Value")


def dump(value: object) -> list[bytes | memoryview]:
    """Blocks to write end to end: the arrays, then msgpack that says where each lies, then the size of that."""
    blocks: list[bytes | memoryview] = []
    end = 0

    def place(array: Array) -> Any:
        nonlocal end
        start, padding = end, -array.nbytes % ALIGNMENT
        blocks.extend([np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, bytes(padding)])
        end += array.nbytes + padding
        return array.dtype.str, array.shape, start

    def locate(item: Array | Strings) -> Any:
        return (place(item.data), place(item.offsets)) if isinstance(item, Strings) else place(item)

    described = msgspec.msgpack.encode(value, enc_hook=locate)
    return [*blocks, described, len(described).to_bytes(SIZE_BYTES, "little")]


def load(raw: memoryview, kind: type[Value]) -> Value:
    """Its arrays are read-only views of `raw`."""
    size = int.from_bytes(raw[-SIZE_BYTES:], "little")
    return msgspec.msgpack.decode(raw[-SIZE_BYTES - size : -SIZE_BYTES], type=kind, dec_hook=partial(_view, raw))


def _view(raw: memoryview, kind: Any, located: Any) -> Any:
    if kind is Strings:
        return Strings(*(_view(raw, Array, part) for part in located))
    dtype, shape, start = located
    return np.ndarray(shape, dtype, raw, start)
