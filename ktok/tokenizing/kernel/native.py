"""Compile a kernel with Numba once, and run the machine code without Numba ever after.

Importing Numba and waking its own cache take each worker longer than a third of a typical build. Plain
object code loads in a few milliseconds, and lives in ktok's cache, so the install may be read-only.
"""

import ctypes
import hashlib
import platform
from pathlib import Path
from typing import Any

import numpy as np

from ktok.errors import KtokError, listing
from ktok.format.tensors import Array

SYMBOL = "ktok_encode_texts"


def fingerprint() -> str:
    """Changes whenever compiled code or tables made earlier no longer fit."""
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    return f"{platform.system()} {platform.machine()} {hashlib.sha256(sources).hexdigest()}"


def compile_kernel(model_type: str) -> bytes:
    from llvmlite import binding as llvm
    from numba import cfunc, types

    from ktok.tokenizing.kernel.source import entry_point

    signature = types.void(types.CPointer(types.voidptr), types.CPointer(types.int64))
    compiled = cfunc(signature, error_model="numpy")(entry_point(model_type))
    module = llvm.parse_assembly(compiled.inspect_llvm())
    for value in (*module.functions, *module.global_variables):
        if value.name == compiled.native_name:
            value.name = SYMBOL
        elif not value.is_declaration:
            value.linkage = "internal"
    # With one way in, the optimizer sees that nothing raises or is counted, and drops Numba's runtime.
    machine = _target_machine()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    needed = [f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")]
    if needed:
        raise KtokError(
            f"with this version of Numba, the kernel needs symbols that ktok lacks: {listing(needed)}. "
            "Set KTOK_KERNELS=0 to build the same ids without it, and please report this."
        )
    return machine.emit_object(module)


class Kernel:
    def __init__(self, object_code: bytes) -> None:
        from llvmlite import binding as llvm

        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
        self._engine.finalize_object()
        prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
        self._function = prototype(self._engine.get_function_address(SYMBOL))

    def __call__(self, *buffers: Array) -> None:
        addresses = np.array([buffer.ctypes.data for buffer in buffers], np.uintp)
        sizes = np.array([buffer.size for buffer in buffers], np.int64)
        self._function(addresses.ctypes.data, sizes.ctypes.data)


def _target_machine() -> Any:
    """For any processor of this architecture, since caches move between CI runners and cluster nodes."""
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=3, jit=True)
