"""What collections that share record numbers have in common: ids, groups, labels and kept fields."""

from collections.abc import Container
from itertools import pairwise
from pathlib import Path

import numpy as np

from ktok.batch import Dates, Records
from ktok.builder.packing.groups import Groups
from ktok.builder.packing.labels import Labels
from ktok.builder.packing.selection import Numbering, Selection
from ktok.builder.packing.spill import CellColumn, Columns, NumberColumn, StringColumn
from ktok.builder.plan import Place
from ktok.format.names import TIME, TIME_END
from ktok.format.strings import Strings
from ktok.format.tensors import Array, offsets_of


class RecordSet:
    def __init__(self, scratch: Path, groups: Groups, labels: Labels, is_labelled: bool, shares_lines: bool) -> None:
        """`shares_lines` says that a line may hold any number of records, as under --records."""
        self._shares_lines = shares_lines
        self._last_origin, self._last_sibling = "", 0
        self._scratch = scratch
        self._groups = groups
        self._labels = labels
        self._numbering = Numbering()
        self._strings = {"id": StringColumn(scratch), "origin": StringColumn(scratch)}
        self._label_column = CellColumn(scratch) if is_labelled else None
        self._kept: dict[str, CellColumn] = {}
        self._times = {TIME: NumberColumn(scratch), TIME_END: NumberColumn(scratch)}  # Only if all have one.
        self._member_groups: list[Array] = []
        self._member_records: list[Array] = []

    @property
    def is_labelled(self) -> bool:
        return self._label_column is not None

    @property
    def is_dated(self) -> bool:
        return bool(self._times)

    def add(self, place: Place, records: Records) -> Selection:
        start, selection = self._numbering.count, self._numbering.assign(records)
        if any(records.groups.values):  # A repeat gives its groups to its first.
            rows, groups = self._groups.memberships(records.groups)
            self._member_groups.append(groups)
            self._member_records.append(selection.numbers[rows])
        if records.label is not None:
            self._labels.observe(records.label, records.line, place)
        filled = [name for name, cells in records.kept.items() if any(cell is not None for cell in cells.values)]

        records = records if selection.kept.all() else records.take(np.flatnonzero(selection.kept))
        origins = _origins(place, records.line)
        self._strings["origin"].extend(origins)
        siblings = self._siblings(origins) if self._shares_lines else records.sibling
        self._strings["id"].extend(_ids(records, origins, siblings))
        if self._label_column and records.label is not None:
            self._label_column.extend(records.label, start)
        if records.dates is None or (records.dates.first == Dates.NONE).any():
            self._times = {}
        elif self._times:
            self._times[TIME].extend(records.dates.first)
            self._times[TIME_END].extend(records.dates.last)
        for name in filled:
            if name not in self._kept:
                self._kept[name] = CellColumn(self._scratch)
            self._kept[name].extend(records.kept[name], start)
        return selection

    def _siblings(self, origins: Strings) -> Array:
        """From 1 among the records of each line, which may go on from one chunk to the next."""
        numbers = []
        for origin in origins:
            self._last_sibling = self._last_sibling + 1 if origin == self._last_origin else 1
            self._last_origin = origin
            numbers.append(self._last_sibling)
        return np.array(numbers, np.int64)

    def columns(self, taken: Container[str]) -> Columns:
        """A kept field whose name ktok uses for a column of its own gets `kept_` before it."""
        found: Columns = {name: ("string", column.tensors(name)) for name, column in self._strings.items()}
        if self._label_column:
            type, convert = self._labels.conversion()
            found["label"] = type, self._label_column.tensors("label", type, convert)
        found |= {name: ("int64", {f"{name}/values": times.tensor()}) for name, times in self._times.items()}
        for name, column in sorted(self._kept.items()):
            column.fill_to(self._numbering.count)
            stored = f"kept_{name}" if name in found or name in taken else name
            found[stored] = column.type, column.tensors(stored, column.type)
        return found

    def group_index(self) -> dict[str, Array]:
        none = np.empty(0, np.int64)
        return self._groups.index(
            np.concatenate([none, *self._member_groups]), np.concatenate([none, *self._member_records])
        )


def _origins(place: Place, lines: Array) -> Strings:
    """`news.jsonl:812` for each. The lines rise, so those with the same number of digits stand together."""
    prefix, numbers = np.frombuffer(f"{place.name}:".encode(), np.uint8), place.line + lines.astype(np.int64)
    bounds = np.searchsorted(numbers, 10 ** np.arange(19)).tolist()
    blocks, sizes = [prefix[:0]], np.empty(len(numbers), np.int64)
    for digits, (first, last) in enumerate(pairwise(bounds), 1):
        if first < last:
            block, rest = np.empty((last - first, len(prefix) + digits), np.uint8), numbers[first:last]
            block[:, : len(prefix)], sizes[first:last] = prefix, block.shape[1]
            for column in range(1, digits + 1):
                tens = rest // 10
                block[:, -column], rest = ord("0") + rest - 10 * tens, tens
            blocks.append(block.ravel())
    return Strings(np.concatenate(blocks), offsets_of(sizes))


def _ids(records: Records, origins: Strings, siblings: Array | None) -> Strings:
    """A record with no id has its origin for one, with `#2` after it if it is the second made there."""
    if siblings is not None:
        origins = Strings.of(f"{origin}#{n}" if n else origin for origin, n in zip(origins, siblings.tolist()))
    missing = np.flatnonzero(records.id.sizes == 0)
    if len(missing) == len(records):
        return origins
    return records.id.replaced(missing, origins.take(missing)) if len(missing) else records.id
