"""The tuned path: WordPiece, BPE and Unigram in Numba, driven by tables that the reference fills."""
