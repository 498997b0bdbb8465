"""Give passages their places in rows, from their lengths alone."""

from bisect import bisect_right

import numpy as np

from ktok.format.tensors import Array, offsets_of


def place_in_rows(lengths: Array, end: int, width: int, is_packed: bool) -> Array:
    """Each passage's offset, counted through all rows. `end` is that of the passage before them."""
    next_row = end + -end % width
    if not is_packed:
        return next_row + np.arange(len(lengths)) * width
    # A row takes passages for as long as they fit. The first row is what is left of the one that `end` is in.
    unpadded = offsets_of(lengths)
    starts, firsts = unpadded.data, [0]  # Indexing a memoryview gives plain numbers, which is much faster.
    first = bisect_right(starts, next_row - end) - 1
    while first < len(lengths):
        firsts.append(first)
        first = bisect_right(starts, starts[first] + width, first, min(first + width, len(lengths)) + 1) - 1
    row_starts = np.append(end, next_row + np.arange(len(firsts) - 1) * width)
    return unpadded[:-1] + np.repeat(row_starts - unpadded[firsts], np.diff([*firsts, len(lengths)]))
