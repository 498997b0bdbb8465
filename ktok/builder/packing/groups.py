"""Group keys: resolved to company codes, numbered as they come, and sorted at the end."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ktok.batch import Coded
from ktok.format.manifest import UnmatchedNames
from ktok.format.tensors import Array, offsets_of, ranges
from ktok.sources.companies import Companies

# A membership is one number, which is quick to sort: its group, and its record in so many low bits.
RECORD_BITS = 36
RECORD_MASK = (1 << RECORD_BITS) - 1
RENUMBERED_AT_ONCE = 1 << 20
NAMES_LISTED = 10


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
        return unmatched_entries(self._unmatched)

    def index(self, memberships: Array) -> dict[str, Array]:
        """Of memberships in provisional groups."""
        final = np.argsort(np.array([self._numbers[key] for key in self.keys], np.int64))
        for start in range(0, len(memberships), RENUMBERED_AT_ONCE):
            some = memberships[start : start + RENUMBERED_AT_ONCE]
            some[:] = final[some >> RECORD_BITS] << RECORD_BITS | some & RECORD_MASK
        return group_index(memberships, len(final))


def group_index(memberships: Array, groups: int) -> dict[str, Array]:
    """With each membership once. It sorts them in place."""
    memberships.sort()
    if (is_repeat := memberships[1:] == memberships[:-1]).any():
        memberships = memberships[np.append(True, ~is_repeat)]
    offsets = memberships.searchsorted(np.arange(groups + 1) << RECORD_BITS)
    memberships &= RECORD_MASK
    return {"group_offsets": offsets, "group_records": memberships}


def unmatched_entries(records: dict[tuple[str, tuple[str, ...]], int]) -> list[dict[str, Any]]:
    """From the number of records for each name with its possible codes."""
    ordered = sorted(records.items(), key=lambda item: (-item[1], item[0]))
    return [
        {"name": name, "cause": "ambiguous" if codes else "unknown", "records": count, "candidates": codes}
        for (name, codes), count in ordered
    ]


def names_that_are(cause: str, unmatched: list[dict[str, Any]]) -> UnmatchedNames:
    names = [item["name"] for item in unmatched if item["cause"] == cause]
    return UnmatchedNames(len(names), names[:NAMES_LISTED])
