"""One collection's passages, records, groups and columns."""

import operator
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ktok.errors import listing
from ktok.format.manifest import COLUMNS, INDEX
from ktok.format.tensors import Array, ranges
from ktok.reader.files import Files
from ktok.reader.strings import Strings


class Collection:
    """A sequence of passages. `collection[7]` is one passage's ids, without padding."""

    def __init__(self, files: Files, name: str) -> None:
        self._files = files
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return Collection, (self._files, self.name)

    def __repr__(self) -> str:
        return f"<ktok.Collection {self.name}: {self.records:,} records, {len(self):,} passages>"

    def __len__(self) -> int:
        return self._entry["passages"]

    def __getitem__(self, passage: int) -> Array:
        return next(self._views(np.array([_within(passage, len(self), "passage")]))).astype(np.int64)

    @property
    def records(self) -> int:
        return self._entry["records"]

    @property
    def max_length(self) -> int:
        return self._entry["max_length"]

    @property
    def columns(self) -> list[str]:
        return list(self._entry["columns"])

    @property
    def lengths(self) -> Array:
        """Tokens in each passage."""
        return self._index["lengths"]

    def record(self, record: int) -> Array:
        """The numbers of a record's passages."""
        record = _within(record, self.records, "record")
        return np.arange(*self._index["record_offsets"][record : record + 2])

    def group(self, key: str) -> Array:
        """The numbers of a company's passages: empty if it has none here, KeyError if it is unknown."""
        groups = self._files.groups
        number = bisect_left(groups, key) if isinstance(key, str) else len(groups)
        if groups[number : number + 1] != [key]:
            raise KeyError(f"no group {key!r}. Keys are strings, such as: {listing(groups, 3)}")
        return self._group_passages(number)

    def record_of(self, passage: int) -> int:
        return int(self._records_of(_within(passage, len(self), "passage")))

    def id(self, record: int) -> str:
        return str(self.column("id")[_within(record, self.records, "record")])

    def column(self, name: str) -> Array | Strings:
        """A value for each record, or for each passage: the manifest gives the column's level."""
        if name not in self._entry["columns"]:
            raise KeyError(f"{self.name} has no column {name!r}. It has: {listing(self.columns)}")
        tensors = self._files.tensors(f"{self.name}/{COLUMNS}")
        if self._entry["columns"][name]["type"] == "string":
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
        input_ids = np.full((len(numbers), width), self._files.manifest["pad_id"], np.int64)
        for row, ids in zip(input_ids, self._views(numbers)):
            row[: len(ids)] = ids
        # A row of the mask is a window on ones followed by zeros.
        ones_then_zeros = np.repeat(np.array([1, 0], np.int64), width)
        masks = np.ndarray((width + 1, width), np.int64, ones_then_zeros, strides=ones_then_zeros.strides * 2)
        return {"input_ids": input_ids, "attention_mask": masks[width - lengths]}

    @cached_property
    def _entry(self) -> dict[str, Any]:
        return self._files.manifest["collections"][self.name]

    @property
    def _index(self) -> dict[str, Array]:
        return self._files.tensors(f"{self.name}/{INDEX}")

    def _views(self, passages: Array) -> Iterator[Array]:
        """One at a time: each view holds its shard open, and a batch may touch thousands."""
        if not len(passages):
            return
        shards, index, tensors = self._entry["shards"], self._index, self._files.tensors
        rows, columns = np.divmod(index["offsets"][passages], self.max_length)
        numbers, rows = np.divmod(rows, shards[0]["rows"])
        ends = columns + index["lengths"][passages]
        for number, row, start, end in zip(numbers.tolist(), rows.tolist(), columns.tolist(), ends.tolist()):
            yield tensors(shards[number]["file"])["input_ids"][row, start:end]

    def _records_of(self, passages: Any) -> Any:
        return np.searchsorted(self._index["record_offsets"], passages, side="right") - 1

    def _spans(self, records: Array) -> tuple[Array, Array]:
        """Each record's first passage and number of passages."""
        offsets = self._index["record_offsets"]
        return offsets[records], offsets[records + 1] - offsets[records]

    def _group_passages(self, group: int) -> Array:
        start, end = self._index["group_offsets"][group : group + 2]
        return ranges(*self._spans(self._index["group_records"][start:end]))

    def _memberships(self) -> tuple[Array, Array]:
        """Every tie between a record and a group, as two arrays in group order."""
        sizes = np.diff(self._index["group_offsets"])
        return self._index["group_records"], np.repeat(np.arange(len(sizes)), sizes)

    def _group_sizes(self) -> Array:
        """Passages in each group."""
        records, groups = self._memberships()
        count = len(self._index["group_offsets"]) - 1
        return np.bincount(groups, self._spans(records)[1], count).astype(np.int64)


def _within(number: int, count: int, noun: str) -> int:
    if not -count <= operator.index(number) < count:
        raise IndexError(f"there is no {noun} {number}: the collection has {count:,}, numbered from 0")
    return int(number) % count
