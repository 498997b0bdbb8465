"""Kernels: hot loops that are written as plain Python and run as machine code.

| module | job |
| --- | --- |
| `buffers`, `primitives` | the small language that kernels are written in |
| `compiling`, `lowering`, `passes` | turn a kernel into object code; the only modules that import Numba |
| `kernel` | load that code, and call it with checked arguments |
| the rest | the kernels |

A kernel allocates nothing and raises nothing. Each has a library that is its reference and its fallback.
"""
