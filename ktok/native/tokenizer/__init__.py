"""The tokenizers' kernels.

`driver` walks the texts a run at a time. `words`, `byte_level` and `byte_fallback` are the three ways to find and read
a run, and each model has its own module.
"""
