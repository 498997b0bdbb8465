"""An article and its company's passages, for a dual encoder."""

from typing import Self

import numpy as np
import torch

from ktok.format.tensors import Array, offsets_of
from ktok.reader.collection import Collection, stored
from ktok.torch.items import Batch, Items, longest_passages, model_inputs, require_collections
from ktok.torch.permutation import shuffled


class Pairs(Items):
    """An item is an article's first passage and one of its companies.

    A batch has model inputs under `query` and `passages`, `group_offsets` to say which rows of `passages`
    belong to which item, and the company numbers as `groups`. A company with more than `max_passages`
    gives a sample, which `set_epoch` renews. `skipped` counts what has an empty side and is left out: an
    article with no text or no company, and a company with no passage.
    """

    def __init__(
        self, queries: Collection, passages: Collection, *, max_passages: int | None = None, seed: int = 0
    ) -> None:
        require_collections(queries, passages)
        if max_passages is not None and max_passages < 1:
            raise ValueError(f"max_passages must be 1 or more, not {max_passages}")
        records, groups = stored(queries).memberships()
        self._sizes = stored(passages).group_sizes()
        usable = (stored(queries).passage_ranges(records)[1] > 0) & (self._sizes[groups] > 0)
        order = np.argsort(records[usable], kind="stable")
        super().__init__(queries, len(order))
        self.skipped = int((~usable).sum()) + queries.records - len(np.unique(records))
        self._record_of, self._group_of = records[usable][order], groups[usable][order]
        self._passages = passages
        self._max_passages = max_passages
        self._seed = seed
        self._epoch = _shared_epoch(0)

        members, member_groups = stored(passages).memberships()
        self._longest = np.zeros(len(self._sizes), np.int64)
        np.maximum.at(self._longest, member_groups, longest_passages(passages, members))

    def set_epoch(self, epoch: int) -> None:
        self._epoch.fill_(epoch)

    def _gather(self, numbers: Array) -> Batch:
        chosen = [self._sample(number) for number in numbers.tolist()]
        return {
            "query": model_inputs(self._collection, self._first_passages(numbers)),
            "passages": model_inputs(self._passages, np.concatenate(chosen)),
            "group_offsets": torch.from_numpy(offsets_of([len(passages) for passages in chosen])),
            "groups": torch.from_numpy(self._group_of[numbers]),
        }

    def _single(self, batch: Batch) -> Batch:
        query = super()._single(batch["query"])
        return {"query": query, "passages": batch["passages"], "group": batch["groups"][0]}

    def _sample(self, number: int) -> Array:
        passages = stored(self._passages).group_passages(self._group_of[number])
        if self._max_passages is None or len(passages) <= self._max_passages:
            return passages
        picks = shuffled(np.arange(self._max_passages), len(passages), self._seed, int(self._epoch), number)
        return passages[np.sort(picks)]

    def _first_passages(self, numbers: Array) -> Array:
        return stored(self._collection).passage_ranges(self._record_of[numbers])[0]

    def _part(self, numbers: Array) -> Self:
        part = super()._part(numbers)
        part._epoch = _shared_epoch(int(self._epoch))  # Training epochs must not resample validation.
        return part

    def _records(self, numbers: Array) -> Array:
        return self._record_of[numbers]

    def _groups(self, numbers: Array) -> Array:
        return self._group_of[numbers]

    def _shapes(self, indices: Array) -> list[tuple[Array, Array]]:
        numbers = self._numbers(indices)
        groups = self._group_of[numbers]
        return [
            (self._sizes[groups].clip(0, self._max_passages), self._longest[groups]),
            (np.ones(len(numbers), np.int64), self._collection.lengths[self._first_passages(numbers)]),
        ]


def _shared_epoch(epoch: int) -> torch.Tensor:
    """In shared memory, so that `set_epoch` reaches persistent DataLoader workers."""
    return torch.tensor(epoch).share_memory_()
