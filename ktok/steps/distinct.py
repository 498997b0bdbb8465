"""Find the distinct strings among ranges of bytes."""

import numpy as np

from ktok.batch import Coded
from ktok.format.strings import Strings
from ktok.format.tensors import Array, offsets_of
from ktok.native import ranges
from ktok.native.kernel import MachineCode

KERNELS = (ranges.NUMBER_DISTINCT, ranges.COPY_RANGES)


def distinct_strings(data: Array, starts: Array, ends: Array, code: list[MachineCode] | None) -> tuple[Array, Strings]:
    """Each range's number, and the strings in order of first sight. `code` is that of KERNELS, if there is any."""
    if code is None:
        view = data.data
        found = Coded.of(bytes(view[start:end]) for start, end in zip(starts.tolist(), ends.tolist()))
        return found.codes, Strings.of_encoded(found.values)
    number_distinct, copy_ranges = code
    numbers, firsts = ranges.distinct(number_distinct, data, starts, ends)
    sizes = ends[firsts] - starts[firsts]
    strings = Strings(np.empty(sizes.sum(), np.uint8), offsets_of(sizes))
    copy_ranges(strings.data, strings.offsets, data, starts[firsts], sizes, 1)
    return numbers, strings
