"""A seeded shuffle that is computed, never stored, and does not change with numpy's version."""

import hashlib

import numpy as np

from ktok.format.tensors import Array

ROUNDS = 8


def shuffled(positions: Array, count: int, *seed: object) -> Array:
    """What stands at `positions` in a permutation of `range(count)`.

    A Feistel network permutes the numbers below a power of four. A result that is `count` or more goes
    through it again, which leaves a permutation of the smaller range.
    """
    digest = hashlib.blake2b(" ".join(map(str, seed)).encode(), digest_size=8 * ROUNDS).digest()
    keys = np.frombuffer(digest, "<u8")
    half_bits = np.uint64(max(2, ((count - 1).bit_length() + 1) // 2))
    mask = (np.uint64(1) << half_bits) - np.uint64(1)
    result = positions.astype(np.uint64)
    pending = np.arange(len(result))
    while len(pending):
        left, right = result[pending] >> half_bits, result[pending] & mask
        for key in keys:
            left, right = right, left ^ (_scramble(right ^ key) & mask)
        result[pending] = left << half_bits | right
        pending = pending[result[pending] >= count]
    return result.astype(np.int64)


def _scramble(values: Array) -> Array:
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        values = values * np.uint64(multiplier)
        values ^= values >> np.uint64(31)
    return values
