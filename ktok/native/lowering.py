"""Teach Numba the kernels' buffers and primitives.

Numba's own arrays are seven values each, count references and check for negative indexes. A buffer here is an
address and a length, and a NamedTuple of them is one address, which makes kernels compile several times faster.
"""

import operator
from collections.abc import Callable
from typing import Any, ClassVar, get_args

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, lower_getattr_generic, models, register_model

from ktok.native import primitives
from ktok.native.buffers import BLOCK, Buffer, declared, is_group

BYTE, WORD = ir.IntType(8), ir.IntType(64)
FOR_READING, KEEP_CLOSE, DATA = 0, 3, 1  # The arguments of LLVM's prefetch.
_SCALARS = {int: types.int64, bool: types.boolean, float: types.float64, type(None): types.void}


class BufferType(types.Type):  # type: ignore[misc]
    checks_bounds: ClassVar[bool] = False  # For the whole of a compile.

    def __init__(self, dtype: str, width: int) -> None:
        super().__init__(f"{dtype}_buffer_{width}")
        self.stored = getattr(types, dtype)
        self.widened = types.float64 if dtype.startswith("float") else types.int64
        self.width = width


class GroupType(types.Type):  # type: ignore[misc]
    """The address of a NamedTuple's fields, laid end to end as 64-bit words."""

    def __init__(self, group: type) -> None:
        super().__init__(f"{group.__module__}.{group.__name__}")
        self.fields = {name: numba_type(kind) for name, kind in declared(group).items()}


def numba_type(kind: Any) -> Any:
    if isinstance(kind, Buffer):
        return BufferType(kind.dtype, kind.width)
    if is_group(kind):
        return GroupType(kind)
    return _SCALARS[kind] if kind in _SCALARS else types.Tuple([numba_type(part) for part in get_args(kind)])


@register_model(BufferType)
class _BufferModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: BufferType) -> None:
        super().__init__(manager, kind, [("address", types.CPointer(kind.stored)), ("length", types.int64)])


@register_model(GroupType)
class _GroupModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: GroupType) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


@templates.infer_getattr
class _GroupFields(templates.AttributeTemplate):  # type: ignore[misc]
    key = GroupType

    def generic_resolve(self, group: GroupType, name: str) -> Any:
        return group.fields.get(name)


@lower_getattr_generic(GroupType)
def _field(context: Any, builder: Any, group: GroupType, address: Any, name: str) -> Any:
    before = list(group.fields.values())[: list(group.fields).index(name)]
    slot = builder.gep(address, [WORD(sum(2 if isinstance(kind, BufferType) else 1 for kind in before))])
    value = builder.load(builder.bitcast(slot, context.get_value_type(group.fields[name]).as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))  # So no store makes it load again.
    return value


def _typed(operation: Any, result: Callable[..., Any]) -> None:
    """Declare an operation on a buffer. `result` gives its type from those of the arguments."""

    def generic(self: Any, arguments: Any, keywords: Any) -> Any:
        return result(*arguments)(*map(types.unliteral, arguments)) if isinstance(arguments[0], BufferType) else None

    templates.infer_global(operation)(type("Template", (templates.AbstractTemplate,), {"generic": generic}))


_typed(len, lambda buffer: types.int64)
_typed(operator.getitem, lambda buffer, index: buffer.widened)
_typed(operator.setitem, lambda buffer, index, value: types.void)


def _define_choice(function: Any, comparison: str) -> None:
    """`min` or `max` of two whole numbers. Numba's own need passes that kernels go without."""

    def generic(self: Any, arguments: Any, keywords: Any) -> Any:
        return types.int64(types.int64, types.int64)

    def choose(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed(comparison, *arguments), *arguments)

    templates.infer_global(function)(type("Template", (templates.AbstractTemplate,), {"generic": generic}))
    lower_builtin(function, types.int64, types.int64)(choose)


_define_choice(min, "<")
_define_choice(max, ">")


@lower_builtin(len, BufferType)
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


@lower_builtin(operator.getitem, BufferType, types.Any)
def _read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    value = builder.load(_element(context, builder, kind, *arguments))
    return context.cast(builder, value, kind.stored, kind.widened)


@lower_builtin(operator.setitem, BufferType, types.Any, types.Any)
def _write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, (buffer, index, value) = signature.args[0], arguments
    value = context.cast(builder, value, signature.args[2], kind.stored)
    builder.store(value, _element(context, builder, kind, buffer, index))
    return context.get_dummy_value()


def _element(context: Any, builder: Any, kind: BufferType, buffer: Any, index: Any) -> Any:
    if not kind.width:
        return _address(context, builder, buffer, index, WORD(1))
    row, column = cgutils.unpack_tuple(builder, index, 2)
    _require_within(context, builder, row, WORD(1), builder.extract_value(buffer, 1))
    _require_within(context, builder, column, WORD(1), WORD(kind.width))
    return builder.gep(builder.extract_value(buffer, 0), [builder.add(builder.mul(row, WORD(kind.width)), column)])


def _address(context: Any, builder: Any, buffer: Any, start: Any, count: Any) -> Any:
    _require_within(context, builder, start, count, builder.extract_value(buffer, 1))
    return builder.gep(builder.extract_value(buffer, 0), [start])


def _require_within(context: Any, builder: Any, start: Any, count: Any, length: Any) -> None:
    if BufferType.checks_bounds:
        # Without their signs, negative numbers are too large too.
        starts_outside = builder.icmp_unsigned(">", start, length)
        ends_outside = builder.icmp_unsigned(">", count, builder.sub(length, start))
        with builder.if_then(builder.or_(starts_outside, ends_outside), likely=False):
            context.call_conv.return_user_exc(builder, IndexError)


def _load_near_end(context: Any, builder: Any, text: Any, start: Any, size: int, kind: Any) -> tuple[Any, Any]:
    """`size` bytes at `start`, or else the text's last. Also gives how many of them lie before `start`."""
    last_start = builder.sub(builder.extract_value(text, 1), WORD(size))
    place = builder.select(builder.icmp_signed("<", start, last_start), start, last_start)
    address = _address(context, builder, text, place, WORD(size))
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1), builder.sub(start, place)


def _bytes_between(context: Any, builder: Any, text: Any, start: Any, lowest: Any, highest: Any) -> Any:
    vector = ir.VectorType(BYTE, BLOCK)

    def repeated(value: Any) -> Any:
        first = builder.insert_element(vector(None), builder.trunc(value, BYTE), WORD(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), BLOCK)(None))

    _require_within(context, builder, start, WORD(1), builder.extract_value(text, 1))
    block, early = _load_near_end(context, builder, text, start, BLOCK, vector)
    # Below `lowest` the difference wraps around, so one comparison checks both ends.
    within = builder.icmp_unsigned("<=", builder.sub(block, repeated(lowest)), repeated(builder.sub(highest, lowest)))
    mask = builder.bitcast(within, ir.IntType(BLOCK))
    mask = builder.select(builder.icmp_signed("<=", lowest, highest), mask, mask.type(0))
    return builder.lshr(builder.zext(mask, WORD), early)


def _lowest_bit(context: Any, builder: Any, mask: Any) -> Any:
    return builder.cttz(mask, cgutils.true_bit)


def _count_bits(context: Any, builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)


def _first_bytes(context: Any, builder: Any, text: Any, start: Any, count: Any) -> Any:
    word, early = _load_near_end(context, builder, text, start, 8, WORD)
    word = builder.lshr(word, builder.mul(early, WORD(8)))
    unwanted = builder.shl(WORD(-1), builder.mul(count, WORD(8)))
    word = builder.select(builder.icmp_signed("<", count, WORD(8)), builder.and_(word, builder.not_(unwanted)), word)
    return builder.select(builder.icmp_signed(">", count, WORD(0)), word, WORD(0))


def _copy_bytes(context: Any, builder: Any, target: Any, place: Any, source: Any, start: Any, count: Any) -> Any:
    addresses = _address(context, builder, target, place, count), _address(context, builder, source, start, count)
    cgutils.raw_memcpy(builder, *addresses, count, 1)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, table: Any, row: Any) -> Any:
    address = builder.gep(builder.extract_value(table, 0), [builder.mul(row, WORD(8))])
    arguments = [builder.bitcast(address, BYTE.as_pointer()), *map(ir.IntType(32), (FOR_READING, KEEP_CLOSE, DATA))]
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)
    return context.get_dummy_value()


def _as_float32(context: Any, builder: Any, value: Any) -> Any:
    return builder.fpext(builder.fptrunc(value, ir.FloatType()), ir.DoubleType())


def signature_of(function: Callable[..., Any]) -> Any:
    *parameters, result = map(numba_type, declared(function).values())
    return result(*parameters)


def _as_intrinsic(primitive: Callable[..., Any], emit: Callable[..., Any]) -> Any:
    def typer(typing_context: Any, *arguments: Any) -> Any:
        signature = signature_of(primitive)
        # An intrinsic that takes `*arguments` gets them as one tuple.
        return signature.return_type(types.StarArgTuple(signature.args)), generate

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(context, builder, *cgutils.unpack_tuple(builder, arguments[0]))

    return intrinsic(typer)


INTRINSICS = {
    primitive: _as_intrinsic(primitive, emit)
    for primitive, emit in (
        (primitives.bytes_between, _bytes_between),
        (primitives.lowest_bit, _lowest_bit),
        (primitives.count_bits, _count_bits),
        (primitives.first_bytes, _first_bytes),
        (primitives.copy_bytes, _copy_bytes),
        (primitives.prefetch, _prefetch),
        (primitives.as_float32, _as_float32),
    )
}
