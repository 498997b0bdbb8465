"""Group keys: resolved to company codes, numbered as they come, and sorted at the end."""

from collections import Counter
from typing import Any

import numpy as np

from ktok.format.tensors import Array, offsets_of
from ktok.sources.companies import Companies


class Groups:
    def __init__(self, companies: Companies | None) -> None:
        self._companies = companies
        self._numbers: dict[str, int] = {}
        self._resolved: dict[str, list[tuple[str, list[str]]]] = {}
        self._unmatched = Counter[tuple[str, tuple[str, ...]]]()

    def numbers(self, values: list[str]) -> list[int]:
        """Provisional numbers for one record's group values."""
        keys = values
        if self._companies:
            keys = []
            for value in values:
                if value not in self._resolved:
                    self._resolved[value] = self._companies.resolve(value)
                for name, codes in self._resolved[value]:
                    if len(codes) == 1:
                        keys += codes
                    else:
                        self._unmatched[name, tuple(codes)] += 1
        return [self._numbers.setdefault(key, len(self._numbers)) for key in keys]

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
        """The index of these ties between provisional groups and records, each tie once."""
        final = np.argsort(np.array([self._numbers[key] for key in self.keys], np.int64))
        stride = int(records.max(initial=0)) + 1
        groups, members = np.divmod(np.unique(final[numbers] * stride + records), stride)
        return {"group_offsets": offsets_of(np.bincount(groups, minlength=len(final))), "group_records": members}
