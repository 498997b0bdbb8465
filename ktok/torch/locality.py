"""An order that keeps to a few shards at a time, so that an epoch fetches each of them once."""

import numpy as np

from ktok.format.tensors import Array, offsets_of
from ktok.torch.permutation import shuffled

SHARDS_AT_A_URL = 8  # At a time, unless Batches is told otherwise.


def by_shards(positions: Array, bounds: Array, shards: int, *seed: int) -> Array:
    """The indices at these positions. The shards are shuffled, and then the items of each few of them.

    `bounds` has each shard's first item, and then the number of items.
    """
    order = shuffled(np.arange(len(bounds) - 1), len(bounds) - 1, *seed, "shards")
    starts = offsets_of(np.diff(bounds)[order])
    turn_starts = np.append(starts[:-1:shards], starts[-1])
    turns, places = turn_starts.searchsorted(positions, "right") - 1, np.empty_like(positions)
    for turn in np.unique(turns).tolist():
        start, end = turn_starts[turn : turn + 2].tolist()
        places[turns == turn] = start + shuffled(positions[turns == turn] - start, end - start, *seed, turn)
    ranks = starts.searchsorted(places, "right") - 1
    return bounds[order[ranks]] + places - starts[ranks]


def by_neighbouring_shards(positions: Array, bounds: Array, shards: int, *seed: int) -> Array:
    """For items that may go on into the next shard, which would else be fetched for their sake alone."""
    [first] = shuffled(np.arange(1), shards, *seed, "neighbours")
    return by_shards(positions, np.concatenate([[0], bounds[first:-1:shards], bounds[-1:]]), 1, *seed)
