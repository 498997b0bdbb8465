"""Kernels over ranges of bytes: copy them, and number the distinct ones."""

import numpy as np

from ktok.format.tensors import Array
from ktok.native.buffers import Bytes, Int64s, OutBytes, OutInt32s, Text
from ktok.native.kernel import Kernel, MachineCode
from ktok.native.primitives import copy_bytes, first_bytes

EMPTY = -1
GOLDEN = 0x1E3779B97F4A7C15  # An odd multiplier that spreads any difference over the high bits.


def copy_ranges(target: OutBytes, places: Int64s, source: Bytes, starts: Int64s, sizes: Int64s, unit: int) -> int:
    """Places, starts and sizes count elements of `unit` bytes. Returns how many ranges fit, and were copied."""
    for number in range(len(sizes)):
        place, start, size = places[number] * unit, starts[number] * unit, sizes[number] * unit
        if place | start | size < 0 or place + size > len(target) or start + size > len(source):
            return number
        copy_bytes(target, place, source, start, size)
    return len(sizes)


def are_equal(text: Text, first: int, second: int, size: int) -> bool:
    for done in range(0, size, 8):
        if first_bytes(text, first + done, size - done) != first_bytes(text, second + done, size - done):
            return False
    return True


def number_distinct(
    text: Text, starts: Int64s, sizes: Int64s, slots: OutInt32s, numbers: OutInt32s, firsts: OutInt32s
) -> int:
    """Number ranges by their content, in order of first sight. Returns how many are distinct.

    `slots` is an EMPTY hash table, a power of two and larger than the number of ranges.
    """
    count = 0
    for item in range(len(starts)):
        start, size = starts[item], sizes[item]
        mixed = size
        for done in range(0, size, 8):
            mixed = (mixed ^ mixed >> 32 ^ first_bytes(text, start + done, size - done)) * GOLDEN
        slot = ((mixed ^ mixed >> 32) * GOLDEN) >> 32 & len(slots) - 1
        while slots[slot] != EMPTY:
            first = firsts[slots[slot]]
            if sizes[first] == size and are_equal(text, starts[first], start, size):
                break
            slot = slot + 1 & len(slots) - 1
        if slots[slot] == EMPTY:
            slots[slot], firsts[count] = count, item
            count += 1
        numbers[item] = slots[slot]
    return count


COPY_RANGES = Kernel(copy_ranges)
NUMBER_DISTINCT = Kernel(number_distinct)


def distinct(code: MachineCode, text: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """Each range's number, and for each number its first range."""
    slots = np.full(1 << (2 * len(starts)).bit_length(), EMPTY, np.int32)
    numbers, firsts = np.empty((2, len(starts)), np.int32)
    count = code(text, np.ascontiguousarray(starts), ends - starts, slots, numbers, firsts)
    return numbers, firsts[:count]
