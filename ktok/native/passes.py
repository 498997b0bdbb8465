"""A short path through Numba's compiler, since every build with an empty cache waits for it."""

from functools import cache
from types import SimpleNamespace
from typing import Any

from numba.core import errors, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager

# The others serve closures, arrays, exceptions and counted references, none of which a kernel has.
PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    """Links a function to those that it calls, and no more. Only whole kernels are optimized and made machine code."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Numba asks it to store an address in the machine code, and there is none."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        _remember_operators()
        self.state.library = _Unfinished(self.state.targetctx.codegen(), "kernel")
        manager = PassManager("kernel")
        for each in PASSES:
            manager.add_pass(each, each.name())
        manager.finalize()
        return [manager]


@cache
def _remember_operators() -> None:
    """Numba would try all its overloads of `+`, those for arrays too, at every `+` and in every round."""
    resolve = types.Function.get_call_type
    known: dict[Any, Any] = {}

    def resolve_once(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        key = function, tuple(arguments), tuple(dict(keywords).items())
        if key not in known:
            try:
                known[key] = resolve(function, context, arguments, keywords)
            except errors.TypingError as error:
                known[key] = error
        if isinstance(known[key], errors.TypingError):
            raise known[key].with_traceback(None)
        return known[key]

    types.Function.get_call_type = resolve_once
