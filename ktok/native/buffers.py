"""The types of a kernel's parameters. A function's annotations are its one declared signature.

A parameter is an `int`, a buffer, or a NamedTuple of those. Inside a kernel a buffer has `len` and indexing,
and no more: no slices, and no negative indexes. Whole numbers are widened to 64 bits when they are read.
"""

from typing import Annotated, Any, NamedTuple, get_args, get_type_hints

from ktok.format.tensors import Array

BLOCK = 32  # The bytes that `primitives` looks at in one step.


class Buffer(NamedTuple):
    dtype: str
    width: int = 0  # Of a row, if it is a table.
    is_written: bool = False
    is_scanned: bool = False  # Read a block at a time, so that a shorter one is padded when it is passed.


Text = Annotated[Array, Buffer("uint8", is_scanned=True)]  # UTF-8.
Bytes = Annotated[Array, Buffer("uint8")]
Int32s = Annotated[Array, Buffer("int32")]
Uint32s = Annotated[Array, Buffer("uint32")]
Int64s = Annotated[Array, Buffer("int64")]
Float32s = Annotated[Array, Buffer("float32")]
Float64s = Annotated[Array, Buffer("float64")]

OutBytes = Annotated[Array, Buffer("uint8", is_written=True)]
OutInt16s = Annotated[Array, Buffer("int16", is_written=True)]
OutInt32s = Annotated[Array, Buffer("int32", is_written=True)]
OutUint32s = Annotated[Array, Buffer("uint32", is_written=True)]
OutInt64s = Annotated[Array, Buffer("int64", is_written=True)]
OutFloat32s = Annotated[Array, Buffer("float32", is_written=True)]
OutFloat64s = Annotated[Array, Buffer("float64", is_written=True)]
Spans = Annotated[Array, Buffer("uint32", width=2)]  # Ranges of a text's bytes, in few bits to save memory.
CacheLines = Annotated[Array, Buffer("int64", width=8, is_written=True)]


def declared(owner: Any) -> dict[str, Any]:
    """The types of a function's parameters and result, or of a NamedTuple's fields, with buffers as `Buffer`."""
    hints = get_type_hints(owner, include_extras=True)
    return {name: get_args(hint)[1] if hasattr(hint, "__metadata__") else hint for name, hint in hints.items()}


def is_group(kind: Any) -> bool:
    return isinstance(kind, type) and hasattr(kind, "_fields")
