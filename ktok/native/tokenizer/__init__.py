"""The tokenizers' kernels. `driver` walks the texts, `words` splits a run, and each model has its own module."""
