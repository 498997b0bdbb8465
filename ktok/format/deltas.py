"""Numbers that rise slowly, kept as their differences, which mostly fit a byte.

They come in runs, such as the tokens of each text. A run's first difference is from 0.
"""

import numpy as np

from ktok.format.tensors import Array, offsets_of


def narrowed(values: Array) -> Array:
    """In the smallest signed type that holds them."""
    reach = max(int(values.max(initial=0)), -int(values.min(initial=0)))
    return values.astype(np.min_scalar_type(-reach - 1), copy=False)


def differences(values: Array, counts: Array, bases: Array | None = None) -> Array:
    """With `bases`, each run's values count from its own base."""
    steps, firsts = np.empty_like(values), offsets_of(counts)[:-1][counts > 0]
    np.subtract(values[1:], values[:-1], out=steps[1:])
    steps[firsts] = values[firsts] - (0 if bases is None else bases[counts > 0])
    return narrowed(steps)


def totals(steps: Array, counts: Array) -> Array:
    """The values that `differences` was given."""
    running = offsets_of(steps)
    return running[1:] - running[offsets_of(counts)[:-1]].repeat(counts)


def totals_at(steps: Array, places: Array) -> Array:
    """The sum of all steps before each of a few places, without a sum for every step."""
    bounds, numbers = np.unique(np.append(places, [0, len(steps)]), return_inverse=True)
    sums = np.add.reduceat(steps, bounds[:-1], dtype=np.int32)
    return offsets_of(sums)[numbers[:-2]].reshape(places.shape)
