"""Text to ids: loading tokenizers, the reference libraries, and the kernels."""
