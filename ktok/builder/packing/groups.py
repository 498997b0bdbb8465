"""Group keys: resolved to company codes, numbered as they come, and sorted at the end."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ktok.batch import Coded
from ktok.format.tensors import Array, offsets_of, ranges
from ktok.sources.companies import Companies


class Groups:
    def __init__(self, companies: Companies | None) -> None:
        self._companies = companies
        self._numbers: dict[str, int] = {}
        self._resolved: dict[str, list[tuple[str, list[str]]]] = {}
        self._unmatched = Counter[tuple[str, tuple[str, ...]]]()

    def memberships(self, column: Coded) -> tuple[Array, Array]:
        """The row and the provisional group number of each membership."""
        times = np.bincount(column.codes).tolist()
        keys = [self._keys(values, records) for values, records in zip(column.values, times)]
        numbers = np.array([self._numbers.setdefault(k, len(self._numbers)) for some in keys for k in some], np.int64)
        counts = np.array(list(map(len, keys)))
        per_row = counts[column.codes]
        return np.arange(len(per_row)).repeat(per_row), numbers[ranges(offsets_of(counts)[column.codes], per_row)]

    def _keys(self, values: Sequence[str], records: int) -> Sequence[str]:
        """For the group values that so many records have."""
        if self._companies is None:
            return values
        keys = []
        for value in values:
            if value not in self._resolved:
                self._resolved[value] = self._companies.resolve(value)
            for name, codes in self._resolved[value]:
                if len(codes) == 1:
                    keys += codes
                else:
                    self._unmatched[name, tuple(codes)] += records
        return keys

    @property
    def keys(self) -> list[str]:
        return sorted(self._numbers)

    @property
    def unmatched(self) -> list[dict[str, Any]]:
        ordered = sorted(self._unmatched.items(), key=lambda item: (-item[1], item[0]))
        return [
            {"name": name, "cause": "ambiguous" if codes else "unknown", "records": count, "candidates": codes}
            for (name, codes), count in ordered
        ]

    def index(self, numbers: Array, records: Array) -> dict[str, Array]:
        """The index of these memberships of records in provisional groups, each once."""
        final = np.argsort(np.array([self._numbers[key] for key in self.keys], np.int64))
        # A membership as one number, which is quick to sort and to compare.
        stride = int(records.max(initial=0)) + 1
        memberships = np.sort(final[numbers] * stride + records)
        groups, members = np.divmod(memberships[np.diff(memberships, prepend=-1) > 0], stride)
        return {"group_offsets": offsets_of(np.bincount(groups, minlength=len(final))), "group_records": members}
