"""Search a batch's texts for something rare."""

import re
from collections.abc import Iterable

import numpy as np

from ktok.format.strings import Strings
from ktok.format.tensors import Array


def count_matches(texts: Strings, pattern: re.Pattern[bytes], first_bytes: Iterable[int]) -> Array:
    """For each text. The pattern is tried only at these bytes, which numpy finds far faster than `re` would."""
    counts, data = np.zeros(len(texts), np.int32), texts.data[: texts.offsets[-1]]
    for byte in first_bytes:
        places = np.flatnonzero(data == byte)
        owners = np.searchsorted(texts.offsets, places, side="right") - 1
        ends, view = texts.offsets[owners + 1].tolist(), data.data
        matched = [pattern.match(view, place, end) is not None for place, end in zip(places.tolist(), ends)]
        np.add.at(counts, owners[np.array(matched, bool)], 1)
    return counts
