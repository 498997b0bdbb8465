"""Blocks of one width, for causal pretraining."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch

from ktok.format.tensors import Array, offsets_of
from ktok.reader.collection import Collection, stored
from ktok.torch.items import Batch, Items, require_collections

# Token totals are kept for every this many passages, so that a billion passages take 31 MB.
STRIDE = 256


class Blocks(Items):
    """An item is exactly `width` tokens of the passages laid end to end.

    `labels` equal `input_ids`, which causal models shift themselves. `position_ids` start again at each
    passage and at each block. `skipped` counts the last tokens, too few for a block, that are left out.
    A split divides the passages, and cuts each side into blocks of its own.
    """

    def __init__(self, collection: Collection, width: int) -> None:
        require_collections(collection)
        if width < 1:
            raise ValueError(f"width must be 1 or more, not {width}")
        super().__init__(collection, len(collection))
        self._width = width
        self._selected: Array | None = None  # Blocks. What a split has chosen are passages.
        self._measure()

    def __len__(self) -> int:
        return int(self._totals[-1]) // self._width if self._selected is None else len(self._selected)

    def select(self, numbers: Sequence[int] | Array | torch.Tensor) -> Self:
        part = copy.copy(self)
        part._selected = self._numbers(self._indices(numbers))
        return part

    def _splittable(self) -> Array:
        if self._selected is not None:
            raise ValueError("a block may hold several records, so split the Blocks first, and then select")
        return super()._splittable()

    def _part(self, numbers: Array) -> Self:
        part = super()._part(numbers)
        part._measure()
        return part

    def _measure(self) -> None:
        lengths = self._collection.lengths if self._chosen is None else self._collection.lengths[self._chosen]
        whole = len(lengths) // STRIDE * STRIDE
        sums = lengths[:whole].reshape(-1, STRIDE).sum(axis=1, dtype=np.int64)
        self._totals = offsets_of(np.append(sums, lengths[whole:].sum(dtype=np.int64)))
        self.skipped = int(self._totals[-1]) % self._width

    def _numbers(self, indices: Array) -> Array:
        blocks = range(len(self)) if self._selected is None else self._selected
        return np.array([blocks[index] for index in indices.tolist()], np.int64)

    def _gather(self, numbers: Array) -> Batch:
        ids, positions = np.empty((2, len(numbers), self._width), np.int64)
        for row, block in enumerate(numbers.tolist()):
            passages, skip = self._locate(block * self._width)
            filled = 0
            for view in stored(self._collection).views(passages):
                piece = view[skip : skip + self._width - filled]
                ids[row, filled : filled + len(piece)] = piece
                positions[row, filled : filled + len(piece)] = np.arange(len(piece))
                filled, skip = filled + len(piece), 0
        arrays = {"input_ids": ids, "attention_mask": np.ones_like(ids), "labels": ids.copy()}
        return {name: torch.from_numpy(a) for name, a in (arrays | {"position_ids": positions}).items()}

    def _locate(self, start: int) -> tuple[Array, int]:
        """The passages that a block touches, and how far into the first it starts."""
        bounds = [start, start + self._width - 1]
        first, last = np.searchsorted(self._totals, bounds, side="right") - 1
        if self._chosen is None:
            passages = np.arange(first * STRIDE, min((last + 1) * STRIDE, self._count))
        else:
            passages = self._chosen[first * STRIDE : (last + 1) * STRIDE]
        starts = self._totals[first] + offsets_of(self._collection.lengths[passages])
        first, last = np.searchsorted(starts, bounds, side="right") - 1
        return passages[first : last + 1], int(start - starts[first])

    def _records(self, numbers: Array) -> Array:
        return stored(self._collection).records_of(numbers)

    def _shapes(self, indices: Array) -> list[tuple[Array, Array]]:
        rows = np.ones(len(indices), np.int64)
        return [(rows, rows * self._width)]
