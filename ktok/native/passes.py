"""A short path through Numba's compiler, since every build with an empty cache waits for it."""

from functools import cache
from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target

# The others serve closures, arrays, exceptions and Python objects, none of which a kernel has.
PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        _remember_operators()
        manager = PassManager("kernel")
        for each in PASSES:
            manager.add_pass(each, each.name())
        manager.finalize()
        return [manager]


@cache
def _remember_operators() -> None:
    """Numba would try all its overloads of `+`, those for arrays too, at every `+` and in every round."""
    context = cpu_target.typing_context
    resolve, known = context.resolve_function_type, {}

    def resolve_once(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords:
            return resolve(function, arguments, keywords)
        if (key := (function, tuple(arguments))) not in known:
            known[key] = resolve(function, arguments, keywords)
        return known[key]

    context.resolve_function_type = resolve_once
