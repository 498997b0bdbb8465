"""What collections that share record numbers have in common: ids, groups, labels and kept fields."""

from array import array
from collections.abc import Callable, Container, Iterable
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from ktok.builder.entry import Part
from ktok.builder.packing.collection import Columns
from ktok.builder.packing.groups import Groups
from ktok.builder.packing.labels import Labels
from ktok.builder.packing.spill import Column
from ktok.builder.plan import Place
from ktok.format.tensors import Array


class Numbering:
    """Gives records their numbers. Under --dedup, a repeat has the number of its first."""

    def __init__(self) -> None:
        self.count = 0
        self._firsts: dict[bytes, int] = {}

    def assign(self, part: Part) -> tuple[list[int], Array]:
        """Each record's number, and whether it is kept."""
        if part.fingerprints is None:
            start, self.count = self.count, self.count + len(part.lines)
            return list(range(start, self.count)), np.ones(len(part.lines), bool)
        numbers, kept = [], []
        for fingerprint in part.fingerprints:
            numbers.append(self._firsts.setdefault(fingerprint, self.count) if fingerprint else self.count)
            kept.append(numbers[-1] == self.count)
            self.count += kept[-1]
        return numbers, np.array(kept, bool)


class RecordSet:
    def __init__(self, scratch: Path, groups: Groups, labels: Labels) -> None:
        self._scratch = scratch
        self._groups = groups
        self._labels = labels
        self._numbering = Numbering()
        self._own = {"id": Column(scratch), "origin": Column(scratch)}
        self._kept: dict[str, Column] = {}
        self._tied_groups, self._tied_records = array("q"), array("q")

    @property
    def is_labelled(self) -> bool:
        return "label" in self._own

    def add(self, place: Place, part: Part, on_repeat: Callable[[int, str | None, int], None]) -> Array:
        """Returns which of the part's records are kept. `on_repeat` gets a line, an id and the first's number."""
        start = self._numbering.count
        numbers, kept = self._numbering.assign(part)
        for repeat in np.flatnonzero(~kept).tolist():
            on_repeat(part.lines[repeat], part.ids[repeat], numbers[repeat])
        for number, values in zip(numbers, part.groups):
            if values:
                groups = self._groups.numbers(values)
                self._tied_groups.extend(groups)
                self._tied_records.extend([number] * len(groups))

        mask = kept.tolist()

        def put(columns: dict[str, Column], name: str, cells: Iterable[Any]) -> None:
            if name not in columns:
                columns[name] = Column(self._scratch)
            columns[name].extend(list(compress(cells, mask)), start)

        origins = [place.origin(line) for line in part.lines]
        put(self._own, "origin", origins)
        put(self._own, "id", (id or origin for id, origin in zip(part.ids, origins)))
        if part.labels is not None:
            self._labels.observe(part.labels, part.lines, place)
            put(self._own, "label", part.labels)
        for name, cells in part.columns.items():
            put(self._kept, name, cells)
        return kept

    def columns(self, taken: Container[str]) -> Columns:
        """A kept field whose name ktok uses for a column of its own gets `kept_` before it."""
        found: Columns = {name: ("string", self._own[name].tensors(name, "string")) for name in ("id", "origin")}
        if self.is_labelled:
            type, convert = self._labels.conversion()
            found["label"] = type, self._own["label"].tensors("label", type, convert)
        for name, column in sorted(self._kept.items()):
            column.extend([], self._numbering.count)
            stored = f"kept_{name}" if name in found or name in taken else name
            found[stored] = column.type, column.tensors(stored, column.type)
        return found

    def group_index(self) -> dict[str, Array]:
        return self._groups.index(np.array(self._tied_groups, np.int64), np.array(self._tied_records, np.int64))
