"""One collection's passages, records, groups and columns."""

import operator
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ktok.errors import listing
from ktok.format.strings import Strings
from ktok.format.tensors import Array
from ktok.reader.files import Files
from ktok.reader.stored import StoredCollection


class Collection:
    """A sequence of passages. `collection[7]` is one passage's ids, without padding."""

    def __init__(self, files: Files, name: str) -> None:
        self._stored = StoredCollection(files, name)
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return Collection, (self._stored.files, self.name)

    def __repr__(self) -> str:
        return f"<ktok.Collection {self.name}: {self.records:,} records, {len(self):,} passages>"

    def __len__(self) -> int:
        return self._stored.info.passages

    def __getitem__(self, passage: int) -> Array:
        return next(self._stored.views(np.array([_within(passage, len(self), "passage")]))).astype(np.int64)

    @property
    def records(self) -> int:
        return self._stored.info.records

    @property
    def max_length(self) -> int:
        return self._stored.info.max_length

    @property
    def columns(self) -> list[str]:
        return list(self._stored.info.columns)

    @property
    def lengths(self) -> Array:
        """Tokens in each passage."""
        return self._stored.index["lengths"]

    def record(self, record: int) -> Array:
        """The numbers of a record's passages."""
        record = _within(record, self.records, "record")
        return np.arange(*self._stored.index["record_offsets"][record : record + 2])

    def group(self, key: str) -> Array:
        """The numbers of a company's passages: empty if it has none here, KeyError if it is unknown."""
        groups = self._stored.files.groups
        number = bisect_left(groups, key) if isinstance(key, str) else len(groups)
        if groups[number : number + 1] != [key]:
            raise KeyError(f"no group {key!r}. Keys are strings, such as: {listing(groups, 3)}")
        return self._stored.group_passages(number)

    def record_of(self, passage: int) -> int:
        return int(self._stored.records_of(_within(passage, len(self), "passage")))

    def id(self, record: int) -> str:
        return str(self.column("id")[_within(record, self.records, "record")])

    def column(self, name: str) -> Array | Strings:
        """A value for each record, or for each passage: the manifest gives the column's level."""
        if name not in self._stored.info.columns:
            raise KeyError(f"{self.name} has no column {name!r}. It has: {listing(self.columns)}")
        tensors = self._stored.columns
        if self._stored.info.columns[name].type == "string":
            return Strings(tensors[f"{name}/bytes"], tensors[f"{name}/offsets"])
        return tensors[f"{name}/values"]

    def batch(self, passages: Sequence[int] | Array, width: int | None = None) -> dict[str, Array]:
        """`input_ids` and `attention_mask`, as wide as the longest passage or as `width`."""
        numbers = np.asarray(passages)
        if numbers.size and numbers.dtype.kind not in "iu":
            raise TypeError(f"passage numbers are integers, not {numbers.dtype}")
        numbers = numbers.astype(np.int64, copy=False)
        lengths = self.lengths[numbers]
        longest = int(lengths.max(initial=0))
        if width is not None and width < longest:
            raise ValueError(
                f"width={width} would cut a passage of {longest} tokens. "
                f"Pass width={self.max_length}, or build with --max-length {width}."
            )
        width = longest if width is None else width
        input_ids = np.full((len(numbers), width), self._stored.files.manifest.pad_id, np.int64)
        for row, ids in zip(input_ids, self._stored.views(numbers)):
            row[: len(ids)] = ids
        # Copying rows is faster than comparing. Window n on `width` ones and as many zeros has `width - n` ones.
        masks = sliding_window_view(np.repeat(np.array([1, 0], np.int64), width), width)
        return {"input_ids": input_ids, "attention_mask": masks[width - lengths]}


def stored(collection: Collection) -> StoredCollection:
    """For ktok's other packages: the collection's index and its part of the manifest."""
    return collection._stored


def _within(number: int, count: int, noun: str) -> int:
    if not -count <= operator.index(number) < count:
        raise IndexError(f"there is no {noun} {number}: the collection has {count:,}, numbered from 0")
    return int(number) % count
