"""Compile a kernel to object code, which then runs without Numba.

Importing Numba and waking its own cache take a worker longer than a typical build. Object code loads in a few
milliseconds, and lives in ktok's cache, so the install may be read-only.
"""

from functools import cache
from types import FunctionType
from typing import Any

import numba
from llvmlite import binding as llvm

from ktok.errors import KtokError, listing
from ktok.native import lowering
from ktok.native.kernel import SYMBOL, Function, Kernel, target_machine
from ktok.native.passes import KernelCompiler

_OPTIONS = {
    "pipeline_class": KernelCompiler,
    "_nrt": False,
    "error_model": "numpy",
    "no_rewrites": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def compile_kernel(kernel: Kernel, check_bounds: bool = False) -> bytes:
    """With `check_bounds`, an index outside its buffer makes the call raise IndexError."""
    if numba.config.DISABLE_JIT:
        raise KtokError("NUMBA_DISABLE_JIT is set")
    [compiled] = _jitted(kernel.function, dict(kernel.choices), check_bounds).overloads.values()
    module = llvm.parse_assembly(compiled.library.get_llvm_str())
    for value in (*module.functions, *module.global_variables):
        if value.name == compiled.fndesc.mangled_name:
            value.name = SYMBOL
        elif not value.is_declaration:
            value.linkage = "internal"
            if value.is_function:
                value.add_function_attribute("alwaysinline")
    machine = target_machine()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    if needed := [f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")]:
        raise KtokError(f"with this version of Numba it needs symbols that ktok lacks: {listing(needed)}")
    return machine.emit_object(module)


def compile_function(function: Function) -> None:
    """So that a later kernel which calls it finds it done."""
    _jitted(function, {}, False)


def _jitted(function: Function, choices: dict[Function, Function], check_bounds: bool) -> Any:
    """Compile a function by its annotations, after each function that it calls."""
    function = choices.get(function, function)
    if function in lowering.INTRINSICS:
        return lowering.INTRINSICS[function]
    called = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    callees = ((name, _jitted(f, choices, check_bounds)) for name, f in called.items() if isinstance(f, FunctionType))
    return _jitted_with(function, tuple(callees), check_bounds)


@cache
def _jitted_with(function: Function, callees: tuple[tuple[str, Any], ...], check_bounds: bool) -> Any:
    lowering.BufferType.checks_bounds = check_bounds
    twin = FunctionType(function.__code__, function.__globals__ | dict(callees))
    return numba.njit(lowering.signature_of(function), **_OPTIONS)(twin)
