"""What a processor does in a few instructions, and Python cannot say.

These definitions state the meaning. In a kernel, `lowering` puts the instructions in their place.
"""

import numpy as np

from ktok.native.buffers import BLOCK, Bytes, CacheLines, OutBytes, Text


def bytes_between(text: Text, start: int, lowest: int, highest: int) -> int:
    """A mask with bit `n` set if `lowest <= text[start + n] <= highest`, for one block. `start` is in the text."""
    return sum(1 << n for n, byte in enumerate(text[start : start + BLOCK].tolist()) if lowest <= byte <= highest)


def lowest_bit(mask: int) -> int:
    """The number of the lowest bit that is set. `mask` is not 0."""
    return (mask & -mask).bit_length() - 1


def count_bits(mask: int) -> int:
    """How many are set. `mask` is not negative."""
    return mask.bit_count()


def first_bytes(text: Text, start: int, count: int) -> int:
    """Up to 8 of the `count` bytes at `start` as one number, or 0 if `count` is 0 or less."""
    return int.from_bytes(text[start : start + max(0, min(count, 8))].tobytes(), "little", signed=count >= 8)


def copy_bytes(target: OutBytes, place: int, source: Bytes, start: int, count: int) -> None:
    target[place : place + count] = source[start : start + count]


def prefetch(table: CacheLines, row: int) -> None:
    """Start fetching a row from memory. It changes nothing."""


def as_float32(value: float) -> float:
    """Rounded to single precision. After one sum, product or quotient, that equals float32 arithmetic."""
    return float(np.float32(value))
