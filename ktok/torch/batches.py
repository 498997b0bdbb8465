"""A batch sampler whose order is a pure function of seed, epoch and step."""

from collections.abc import Iterator, Sized
from itertools import islice

import numpy as np
import torch

from ktok.format.tensors import Array
from ktok.torch.budget import budgeted_steps, require_fit
from ktok.torch.items import Items
from ktok.torch.permutation import shuffled

# The permutation is computed for about this many items at a time.
STRETCH = 1 << 14


class Batches(torch.utils.data.Sampler[list[int]]):
    """A DataLoader's `batch_sampler`. Give `size` or `max_tokens`.

    `size` is the global batch, shared among the ranks. `max_tokens` is each rank's budget and counts
    padding. Every rank takes the same number of steps. `rank` and `world_size` default to those of
    `torch.distributed` where it is running.
    """

    def __init__(
        self,
        items: Sized,
        *,
        size: int | None = None,
        max_tokens: int | None = None,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        if world_size is None:
            world_size = torch.distributed.get_world_size() if distributed else 1
        if rank is None:
            rank = torch.distributed.get_rank() if distributed and world_size > 1 else 0
        if (size is None) == (max_tokens is None):
            raise ValueError("give either size (items in a global batch) or max_tokens (tokens on a rank)")
        if not 0 <= rank < world_size:
            raise ValueError(f"rank must be from 0 to world_size - 1 ({world_size - 1}), not {rank}")
        if size is not None and size < world_size:
            raise ValueError(f"size is the global batch: {size} cannot be shared among {world_size} ranks")
        if 0 < len(items) < world_size:
            raise ValueError(f"{len(items)} items cannot be shared among {world_size} ranks")
        if max_tokens is not None:
            if not isinstance(items, Items):
                raise TypeError("max_tokens needs a ktok dataset, or a part made by its split()")
            require_fit(items, max_tokens)
        self._items = items
        self._size = size
        self._max_tokens = max_tokens
        self._seed = seed
        self._rank = rank
        self._world_size = world_size
        self._epoch = 0
        self._step = 0
        self._counted: dict[int, int] = {}

    def set_epoch(self, epoch: int, step: int = 0) -> None:
        """Start `epoch`, after its first `step` batches. Count the batches that the loop has used."""
        if step < 0:
            raise ValueError(f"step must be 0 or more, not {step}")
        self._epoch, self._step = epoch, step
        if isinstance(self._items, Items):
            self._items.set_epoch(epoch)

    def __len__(self) -> int:
        """The steps that are left in the epoch."""
        if self._size is not None:
            return max(0, self._sized_step_count(self._size) - self._step)
        if self._epoch not in self._counted:
            self._counted[self._epoch] = sum(1 for _ in self._budgeted_steps())
        return max(0, self._counted[self._epoch] - self._step)

    def __iter__(self) -> Iterator[list[int]]:
        if self._size is None:
            return (step[self._rank].tolist() for step in islice(self._budgeted_steps(), self._step, None))
        steps = self._sized_steps(self._size, self._epoch, self._step)
        return (step[self._rank :: self._world_size].tolist() for step in steps)

    def _sized_step_count(self, size: int) -> int:
        # A remainder too small to give every rank an item joins the step before it.
        whole, remainder = divmod(len(self._items), size)
        return whole + (remainder >= self._world_size)

    def _sized_steps(self, size: int, epoch: int, start: int) -> Iterator[Array]:
        count, steps, stride = len(self._items), self._sized_step_count(size), STRETCH // size + 1
        for first in range(start, steps, stride):
            last = min(first + stride, steps)
            positions = np.arange(first * size, count if last == steps else last * size)
            order = shuffled(positions, count, self._seed, epoch)
            yield from np.split(order, range(size, (last - first) * size, size))

    def _budgeted_steps(self) -> Iterator[list[Array]]:
        assert isinstance(self._items, Items) and self._max_tokens is not None
        return budgeted_steps(self._items, self._max_tokens, self._world_size, self._seed, self._epoch)
