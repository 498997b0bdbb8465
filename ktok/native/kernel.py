"""Name a kernel, load its object code, and call it with arguments that fit its signature."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ktok.native.buffers import BLOCK, Buffer, declared, is_group

SYMBOL = "ktok_kernel"
V3_FLAGS = {"abm", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "popcnt", "xsave"}

Function = Callable[..., Any]


class Kernel(NamedTuple):
    """A function that returns an `int`, with all that it calls."""

    function: Callable[..., int]
    choices: tuple[tuple[Function, Function], ...] = ()  # A function that it calls, and the one to call instead.

    @property
    def functions(self) -> list[Function]:
        return [self.function, *(chosen for _, chosen in self.choices)]

    @property
    def name(self) -> str:
        return " ".join(f"{function.__module__}.{function.__name__}" for function in self.functions)


class MachineCode:
    """A compiled kernel. It is called as its function is."""

    def __init__(self, kernel: Kernel, object_code: bytes) -> None:
        from llvmlite import binding as llvm

        self._name = kernel.function.__name__
        self._parameters = {name: kind for name, kind in _declared(kernel.function).items() if name != "return"}
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
        self._engine.finalize_object()
        # Numba's convention: a status is returned, and the addresses of the result and of an exception come first.
        words = 2 + sum(2 if isinstance(kind, Buffer) else 1 for kind in self._parameters.values())
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * words)
        self._function = prototype(self._engine.get_function_address(SYMBOL))

    def __call__(self, *arguments: Any) -> int:
        result, exception = ctypes.c_int64(), ctypes.c_int64()
        alive: list[Any] = []
        words = list(_words(self._name, self._parameters, arguments, alive))
        if self._function(ctypes.addressof(result), ctypes.addressof(exception), *words):
            raise IndexError(f"{self._name} reached outside a buffer")
        return result.value


def interpreted(function: Callable[..., int], *arguments: Any) -> int:
    """Run a kernel as plain Python. Arrays become memoryviews, whose numbers, unlike numpy's, never overflow."""

    def plain(value: Any) -> Any:
        if is_group(type(value)):
            return type(value)(*map(plain, value))
        return value.data if isinstance(value, np.ndarray) else value

    return function(*map(plain, arguments))


@cache
def processor() -> str:
    """What kernels are compiled for. There are only two levels, so that caches serve most runners and nodes."""
    with suppress(OSError), open("/proc/cpuinfo") as file:
        flags = next((line.split() for line in file if line.startswith("flags")), [])
        return "x86-64-v3" if V3_FLAGS.issubset(flags) else ""
    return ""


def target_machine() -> Any:
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(processor(), opt=3, jit=True)


_declared = cache(declared)


def _words(owner: str, kinds: dict[str, Any], values: tuple[Any, ...], alive: list[Any]) -> Iterator[int]:
    """The values as machine words. Arrays that are made on the way go into `alive`, to outlast the call."""
    if len(values) != len(kinds):
        raise TypeError(f"{owner} takes {len(kinds)} values, not {len(values)}")
    for (name, kind), value in zip(kinds.items(), values):
        if isinstance(kind, Buffer):
            _check(f"{owner}: {name}", kind, value)
            if kind.is_scanned and len(value) < BLOCK:
                alive.append(value := np.pad(value, (0, BLOCK - len(value))))
            yield from (value.ctypes.data, len(value))
        elif is_group(kind) and isinstance(value, kind):
            fields = np.array(list(_words(f"{owner}: {name}", _declared(kind), value, alive)), np.int64)
            alive.append(fields)
            yield fields.ctypes.data
        elif kind is int and isinstance(value, int | np.integer):
            yield int(value)
        else:
            raise TypeError(f"{owner}: {name} must be {kind.__name__}, not {type(value).__name__}")


def _check(name: str, buffer: Buffer, value: Any) -> None:
    row_shape = (buffer.width,) if buffer.width else ()
    if not isinstance(value, np.ndarray) or value.dtype != buffer.dtype:
        raise TypeError(f"{name} must be an array of {buffer.dtype}, not {getattr(value, 'dtype', type(value))}")
    if not value.ndim or value.shape[1:] != row_shape:
        raise TypeError(f"{name} must have the shape {('n', *row_shape)}, not {value.shape}")
    if not value.flags.c_contiguous or not value.flags.aligned:
        raise TypeError(f"{name} must be contiguous and aligned")
    if buffer.is_written and not value.flags.writeable:
        raise TypeError(f"{name} must be writable")
