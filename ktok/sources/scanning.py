"""The fast reader: JSON Lines into a batch, with no Python object for each record.

Kernels find the members of each line and copy out its texts. Ids, kinds, groups, labels and kept fields go through
the general reader's own functions, once for each distinct spelling. A chunk with anything unusual in it, a bad
record too, is left to the general reader whole.
"""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from ktok.batch import Batch, Coded, Dates, Records, Report, Texts
from ktok.format.strings import Strings
from ktok.format.tensors import Array
from ktok.native import jsonl, ranges, utf8
from ktok.native.jsonl import KEY_END, KEY_START, LINE, VALUE_END, VALUE_START
from ktok.native.kernel import MachineCode
from ktok.sources import dating, roles
from ktok.sources.chunks import BadRecordError
from ktok.sources.fields import (
    DEFAULT_GROUP,
    DEFAULT_ID,
    DEFAULT_KIND,
    DEFAULT_TEXT,
    MISSING,
    RECEIPT_FIELDS,
    REPORT_FIELDS,
    Fields,
    Row,
    fold,
    outer_names,
)
from ktok.sources.formats.jsonl import decode_strictly
from ktok.sources.records import BIGKINDS_FIELD, LISTED_FIELDS
from ktok.sources.texts import text_roles

KERNELS = (jsonl.FIND_MEMBERS, jsonl.UNESCAPE_TEXTS, utf8.COUNT_FAULTS, ranges.NUMBER_DISTINCT)
FIRST_ROOM = 1 << 17  # Rows of a kernel's output. It runs again with more if they fill up.
ABSENT = -1


class _UnusualError(Exception):
    pass


def scan_jsonl(data: bytes, fields: Fields, reads_kinds: bool, limit: int, code: list[MachineCode]) -> Batch | None:
    """None if the general reader must take the chunk. `limit` is the most bytes that a record may have."""
    if len(data) > limit and max(map(len, data.split(b"\n"))) >= limit:
        return None
    try:
        return _Scan(data, fields, code).batch(reads_kinds)
    except (_UnusualError, BadRecordError):
        return None


class _Scan:
    def __init__(self, data: bytes, fields: Fields, code: list[MachineCode]) -> None:
        find_members, self._unescape_texts, count_faults, self._number_distinct = code
        self._bytes, self._data, self._fields = data, np.frombuffer(data, np.uint8), fields
        if count_faults(self._data):
            raise _UnusualError
        lines, room, count = np.zeros(1, np.int64), FIRST_ROOM, jsonl.FULL
        while count == jsonl.FULL:
            members = np.empty((room, 5), np.int64)
            count, room = find_members(self._data, len(data), members, lines), 4 * room
        if count <= 0:
            raise _UnusualError
        self._members = members = members[:count]
        self._report = Report(lines=int(lines[0]))
        starts_record = np.diff(members[:, LINE], prepend=-1) > 0
        self._lines = members[starts_record, LINE].astype(np.int32)
        self._record_of_member = np.cumsum(starts_record) - 1

        self._key_of_member, firsts = self._distinct(members[:, KEY_START], members[:, KEY_END])
        keys = [json.loads(data[start:end]) for start, end in members[firsts, KEY_START : KEY_END + 1].tolist()]
        self._keys = {fold(key): number for number, key in enumerate(keys)}
        if len(self._keys) < len(keys) or fold(BIGKINDS_FIELD) in self._keys:
            raise _UnusualError
        # Keys are numbered as they first come, so the first record has the lowest numbers.
        in_first_record = len(set(self._key_of_member[self._record_of_member == 0].tolist()))
        self._report.fields_present = keys[: min(in_first_record, LISTED_FIELDS)]

    def batch(self, reads_kinds: bool) -> Batch:
        fields = self._fields
        records = Records(
            line=self._lines,
            id=self._ids(),
            kind=self._column([fields.kind, *DEFAULT_KIND], roles.pick_kind if reads_kinds else lambda *_: None),
            groups=self._column([fields.group, *DEFAULT_GROUP], roles.pick_groups),
            label=self._column([fields.label], roles.pick_label) if fields.label else None,
            kept={name: self._kept(name) for name in fields.keep},
            dates=self._dates() if fields.reads_dates else None,
        )
        return Batch(records, self._texts(), tuple(name for name, _ in fields.texts), self._report)

    def _distinct(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        return ranges.distinct(self._number_distinct, self._data, starts, ends)

    def _members_named(self, name: str) -> Array:
        """For each record, the number of its member with that key, or ABSENT. Of two, the last counts."""
        found = np.full(len(self._lines), ABSENT)
        if fold(name) in self._keys:
            members = np.flatnonzero(self._key_of_member == self._keys[fold(name)])
            np.maximum.at(found, self._record_of_member[members], members)
        return found

    def _keys_for(self, names: Iterable[str | None]) -> list[str]:
        """Those of the chunk's keys that these fields may be found under."""
        wanted = (fold(key) for name in names if name for key in (name, *outer_names(name)))
        return [key for key in dict.fromkeys(wanted) if key in self._keys]

    def _picked(self, names: list[str | None], pick: Callable[[Row], Any]) -> Coded:
        """`pick` sees rows that have only the members for `names`, and each such row once."""
        columns = [self._members_named(key) for key in self._keys_for(names)]
        codes, examples = np.zeros(len(self._lines), np.int32), np.zeros(1, np.int32)
        for members in columns:
            starts = self._members[members, KEY_START]
            spellings, _ = self._distinct(
                starts, np.where(members == ABSENT, starts, self._members[members, VALUE_END])
            )
            # Number the pairs of an earlier code and this spelling, as ranges of eight bytes.
            pairs, bounds = np.column_stack([codes, spellings]).view(np.uint8).ravel(), 8 * np.arange(len(codes) + 1)
            codes, examples = ranges.distinct(self._number_distinct, pairs, bounds[:-1], bounds[1:])
        values, optional = [], [name for name in names if name and name in self._fields.optional]
        for record in examples.tolist():
            present = [self._members[members[record]] for members in columns if members[record] != ABSENT]
            row = Row(decode_strictly(b"{%b}" % b",".join(self._bytes[m[KEY_START] : m[VALUE_END]] for m in present)))
            self._report.fields_matched.update(name for name in optional if row.get(name) is not MISSING)
            values.append(pick(row))
        return Coded(values, codes)

    def _column(self, names: list[str | None], pick: Callable[[Row, Fields], Any]) -> Coded:
        spelled = self._picked(names, lambda row: pick(row, self._fields))
        merged = Coded.of(spelled.values)  # Several spellings may mean one value.
        return Coded(merged.values, merged.codes[spelled.codes])

    def _kept(self, name: str) -> Coded:
        picked = self._picked([name], partial(roles.pick_kept, name=name, fields=self._fields))
        cells, counters = zip(*picked.values)
        for counter, times in zip(counters, np.bincount(picked.codes).tolist()):
            if counter:
                self._report.count(counter, times)
        return Coded(list(cells), picked.codes)

    def _dates(self) -> Dates:
        if self._keys_for((*RECEIPT_FIELDS, *REPORT_FIELDS)):
            raise _UnusualError
        found = self._plain_dates() or self._picked(
            [*self._fields.dates], partial(dating.pick_date, fields=self._fields)
        )
        return dating.as_columns(found.values).take(found.codes)

    def _plain_dates(self) -> Coded | None:
        """If every record has the chunk's one date field. Times of day seldom repeat, so this makes no rows."""
        names = [name for name in self._fields.dates if self._keys_for([name])]
        if len(names) != 1 or (members := self._members_named(names[0])).min() == ABSENT:
            return None
        codes, firsts = self._distinct(self._members[members, VALUE_START], self._members[members, VALUE_END])
        bounds = self._members[members[firsts], VALUE_START : VALUE_END + 1].tolist()
        values = decode_strictly(b"[%b]" % b",".join([self._bytes[start:end] for start, end in bounds]))
        found = [dating.date_in(names[0], value, self._fields.date_format) for value in values]
        self._report.fields_matched.add(names[0])
        return None if None in found else Coded(found, codes)

    def _ids(self) -> Strings:
        names = [self._fields.id, *DEFAULT_ID]
        if not self._keys_for(names):
            return Strings(self._data[:0], np.zeros(len(self._lines) + 1, np.int64))
        if (plain := self._plain_ids(self._fields.id or DEFAULT_ID[0])) is not None:
            self._report.fields_matched.update(filter(None, [self._fields.id]))
            return plain
        picked = self._picked(names, partial(roles.pick_id, fields=self._fields))
        return Strings.of(picked.values).take(picked.codes)

    def _plain_ids(self, name: str) -> Strings | None:
        """The ids as they are spelled, if all are digits, or all are strings of visible ASCII with no escape."""
        members = self._members_named(name)
        if members.min() == ABSENT:
            return None
        starts, ends = self._members[members, VALUE_START], self._members[members, VALUE_END]
        if (self._data[starts] == ord('"')).all():
            ids = Strings.cut_from(self._data, starts + 1, ends - 1)
            is_plain = (ids.data > ord(" ")) & (ids.data <= ord("~")) & (ids.data != ord("\\"))
        else:
            ids = Strings.cut_from(self._data, starts, ends)
            is_plain = (ids.data >= ord("0")) & (ids.data <= ord("9"))
        return ids if is_plain.all() else None

    def _texts(self) -> Texts:
        columns: list[Array] = []
        column_fields: list[int] = []
        for field, names, _ in text_roles(self._fields):
            if any(fold(outer) in self._keys for name in names for outer in outer_names(name)):
                raise _UnusualError  # The text may lie deeper.
            found = [self._members_named(name) for name in names] or [self._default_text_members()]
            if np.max(found, axis=0).min() == ABSENT:
                raise _UnusualError
            columns += found
            column_fields += [field] * len(found)
        self._report.fields_matched.update(name for name in self._fields.text_fields if fold(name) in self._keys)
        table = np.column_stack(columns)
        records, column_numbers = np.nonzero(table != ABSENT)
        content, values = self._unescaped(table[records, column_numbers])
        fields = np.array(column_fields, np.int16)[column_numbers[values]]
        return Texts(records[values].astype(np.int32), fields, content)

    def _default_text_members(self) -> Array:
        """Under the first of the usual names that is not null."""
        chosen = np.full(len(self._lines), ABSENT)
        for members in map(self._members_named, self._keys_for(DEFAULT_TEXT)):
            is_open = (chosen == ABSENT) | (self._data[self._members[chosen, VALUE_START]] == ord("n"))
            chosen = np.where(is_open & (members != ABSENT), members, chosen)
        return chosen

    def _unescaped(self, members: Array) -> tuple[Strings, Array]:
        """The texts in these members, and which of them each is from."""
        starts, ends = self._members[members, VALUE_START], self._members[members, VALUE_END]
        text, room, count = np.empty((ends - starts).sum(), np.uint8), FIRST_ROOM, jsonl.FULL
        while count == jsonl.FULL:
            offsets, owners = np.empty(room + 1, np.int64), np.empty(room, np.int64)
            count, room = self._unescape_texts(self._data, starts, ends, text, offsets, owners), 4 * room
        if count == jsonl.UNUSUAL:
            raise _UnusualError
        return Strings(text[: offsets[count]], offsets[: count + 1]), owners[:count]
