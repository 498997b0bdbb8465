"""Compiled kernels in the cache: load those that are there, and have the others compiled."""

import os
import platform
import traceback
from functools import cache, partial
from importlib import import_module
from types import ModuleType

from ktok.cache import KERNELS, Cache, key_of
from ktok.code_digest import code_digest
from ktok.errors import KtokError
from ktok.executors.heartbeat import heartbeat
from ktok.executors.process import WorkerProcess
from ktok.format.locks import locked
from ktok.libraries import library_versions
from ktok.native.kernel import Function, Kernel, MachineCode, processor


def are_enabled() -> bool:
    return os.environ.get("KTOK_KERNELS") != "0"


@cache
def key_for(kernel: Kernel) -> str:
    code = code_digest("ktok.native.compiling", *(function.__module__ for function in kernel.functions))
    machine = platform.system(), platform.machine(), processor()
    return key_of(kernel.name, code, machine, library_versions("numba", "llvmlite"))


def compile_into(cache: Cache, *kernels: Kernel) -> str | None:
    """A task for a process that ends soon after, and takes Numba's memory with it. Returns why it failed, if it did."""
    for kernel in kernels:
        with locked(cache.lock_path(key := key_for(kernel))):
            if cache.get(KERNELS, key) is None:
                try:
                    object_code = _compiler().compile_kernel(kernel)
                except Exception as error:
                    described = traceback.format_exception_only(error)[0].splitlines()[0]
                    return str(error) if isinstance(error, KtokError) else described
                cache.put(KERNELS, key, [object_code])
    return None


def compile_ahead(*functions: Function) -> None:
    """A task for the process that will compile a kernel with these functions in it."""
    for function in functions:
        _compiler().compile_function(function)


def _compiler() -> ModuleType:
    os.environ["NUMBA_OPT"] = "0"  # Each kernel is optimized once, as a whole. Numba reads this when it is imported.
    return import_module("ktok.native.compiling")


class KernelStore:
    """One process's kernels."""

    def __init__(self, cache: Cache) -> None:
        self.failure: str | None = None  # Of a compile. No other is tried after it.
        self._cache = cache
        self._loaded: dict[Kernel, MachineCode] = {}

    def load(self, *kernels: Kernel, may_compile: bool) -> list[MachineCode] | None:
        """All of them, or None if the libraries must serve."""
        if not are_enabled():
            return None
        missing = [kernel for kernel in kernels if not self._load_cached(kernel)]
        if missing and may_compile and self.failure is None:
            try:
                with heartbeat.watched(False), WorkerProcess() as process:
                    self.failure = process.call(partial(compile_into, self._cache, *missing))
            except KtokError as error:
                self.failure = str(error)
            missing = [kernel for kernel in missing if not self._load_cached(kernel)]
        return None if missing else [self._loaded[kernel] for kernel in kernels]

    def _load_cached(self, kernel: Kernel) -> bool:
        if kernel not in self._loaded and (object_code := self._cache.get(KERNELS, key_for(kernel))):
            self._loaded[kernel] = MachineCode(kernel, bytes(object_code))
        return kernel in self._loaded
