"""A batch sampler whose order is a pure function of seed, epoch and step."""

import sys
from collections.abc import Iterator, Sized
from itertools import islice
from typing import NoReturn

import numpy as np
import torch

from ktok.format.tensors import Array
from ktok.torch.budget import budgeted_steps, require_fit
from ktok.torch.items import Items
from ktok.torch.permutation import shuffled

# The permutation is computed for about this many items at a time.
STRETCH = 1 << 14
LEAVE_IT_OUT = (
    "Leave the DataLoader out of accelerator.prepare, and move each batch with accelerate.utils.send_to_device."
)


class Batches(torch.utils.data.Sampler[list[int]]):
    """A DataLoader's `batch_sampler`. Give `size` or `max_tokens`.

    `size` is the global batch, shared among the ranks. `max_tokens` is each rank's budget and counts
    padding. Every rank takes the same number of steps. `rank` and `world_size` default to those of
    `torch.distributed` where it is running. With `shards` the order keeps to so many at a time, as it does
    to eight by itself for a dataset at a URL.

    >>> batches = Batches(items, size=4, seed=0)
    >>> len(torch.utils.data.DataLoader(items, batch_sampler=batches, collate_fn=items.collate))
    3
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
        shards: int | None = None,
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
            if max_tokens < 1:
                raise ValueError(f"max_tokens must be 1 or more, not {max_tokens}")
            if not isinstance(items, Items):
                raise TypeError("max_tokens needs a ktok dataset, or a part made by its split()")
            require_fit(items, max_tokens)
        if shards is not None and (shards < 1 or not isinstance(items, Items)):
            raise ValueError(f"shards={shards} must be 1 or more, and needs a ktok dataset")
        self._items = items
        self._shards = shards
        self._size = size
        self._max_tokens = max_tokens
        self._seed = seed
        self._rank = rank
        self._world_size = world_size
        self._epoch = 0
        self._step = 0
        self._awaits_pass = False  # Whether `set_epoch` has chosen what has not been drawn yet.
        self._counted: dict[int, int] = {}

    def set_epoch(self, epoch: int, step: int = 0) -> None:
        """Start `epoch`, after its first `step` batches. Count the batches that the loop has used.

        >>> batches = Batches(items, size=4)
        >>> batches.set_epoch(0, step=2)
        >>> len(batches)
        1
        """
        if step < 0:
            raise ValueError(f"step must be 0 or more, not {step}")
        if self._awaits_pass and (epoch, step) != (self._epoch, self._step) and _is_called_by_accelerate():
            raise ValueError(
                f"accelerate would set Batches from epoch {self._epoch}, step {self._step} back to its own count, "
                f"which undoes a resume. {LEAVE_IT_OUT}"
            )
        self._epoch, self._step, self._awaits_pass = epoch, step, not _is_called_by_accelerate()
        if isinstance(self._items, Items):
            self._items.set_epoch(epoch)

    @property
    def sampler(self) -> NoReturn:
        """There is none. accelerate asks for it when it prepares a DataLoader, which is the moment to refuse."""
        if self._world_size > 1 and _is_called_by_accelerate():
            raise ValueError(
                f"Batches shares each batch among the {self._world_size} ranks, and accelerate would share them out "
                f"again, so that most items were never seen. {LEAVE_IT_OUT}"
            )
        raise AttributeError("sampler")

    def __len__(self) -> int:
        """The steps that are left in the epoch."""
        if self._size is not None:
            return max(0, self._sized_step_count(self._size) - self._step)
        if self._epoch not in self._counted:
            self._counted[self._epoch] = sum(1 for _ in self._budgeted_steps())
        return max(0, self._counted[self._epoch] - self._step)

    def __iter__(self) -> Iterator[list[int]]:
        self._awaits_pass = False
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
            if isinstance(self._items, Items):
                order = self._items._order(positions, self._shards, self._seed, epoch)
            else:
                order = shuffled(positions, count, self._seed, epoch)
            yield from np.split(order, range(size, (last - first) * size, size))

    def _budgeted_steps(self) -> Iterator[list[Array]]:
        assert isinstance(self._items, Items) and self._max_tokens is not None
        return budgeted_steps(self._items, self._max_tokens, self._world_size, self._shards, self._seed, self._epoch)


def _is_called_by_accelerate() -> bool:
    """Of the method that asks. accelerate has no hook by which a sampler could learn of it."""
    return sys._getframe(2).f_globals.get("__name__", "").startswith("accelerate.")
