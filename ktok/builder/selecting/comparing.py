"""Selection for --dedup, --near-dedup and --holdout. The earliest stays, so batches wait on disk for the last."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from ktok import serializing
from ktok.batch import Coded, Dates
from ktok.builder.packing.spill import Spill
from ktok.builder.plan import PlacedBatch
from ktok.builder.selecting.exact import Fingerprints
from ktok.builder.selecting.naming import with_names
from ktok.builder.selecting.near import Sketches
from ktok.builder.selecting.selection import NO_NUMBER, Selected
from ktok.builder.settings import Settings
from ktok.cache import Cache
from ktok.errors import UsageError, listing
from ktok.format.names import DUPLICATE, HOLDOUT, MIN_CHARS, MIN_HANGUL, NEAR_DUPLICATE, record_set_of
from ktok.format.strings import Strings
from ktok.format.tensors import Array, offsets_of
from ktok.native.near_copies import NONE

REASONS = ["", MIN_CHARS, MIN_HANGUL, DUPLICATE, NEAR_DUPLICATE, HOLDOUT]
MOST_RECORDS = (1 << 31) - 1
LAST = 1 << 62  # The time of a record that has none, which is never taken for old.


def compared(batches: Iterable[PlacedBatch], settings: Settings, scratch: Path, cache: Cache) -> Iterator[Selected]:
    corpus = _Corpus(settings, scratch, cache)
    for placed in batches:
        corpus.add(placed)
    yield from corpus.selected()


class _Corpus:
    """Here a record's number counts through all the input."""

    def __init__(self, settings: Settings, scratch: Path, cache: Cache) -> None:
        self._settings = settings
        self._waiting = Spill(scratch)
        self._fingerprints = Fingerprints(scratch)
        self._sketches = Sketches(scratch, cache, settings.similarity)
        self._count = 0
        self._members: dict[str, list[Array]] = defaultdict(list)  # Of each record set.
        self._times: list[Array] = []
        self._filtered: list[Array] = [np.empty(0, np.uint8)]

    def add(self, placed: PlacedBatch) -> None:
        records = placed.batch.records
        if self._count + len(records) > MOST_RECORDS:
            raise UsageError(f"at most {MOST_RECORDS:,} records can be compared with each other. Build them in parts.")
        if records.fingerprint is not None:
            self._fingerprints.add(records.fingerprint)
        if records.sketch is not None and records.bands is not None:
            self._sketches.add(records.sketch, records.bands)
        if records.dates is not None:
            self._times.append(np.where(records.dates.first == Dates.NONE, LAST, records.dates.first))
        for code, kind in enumerate(records.kind.values):
            rows = np.flatnonzero(records.kind.codes == code)
            self._members[record_set_of(kind)].append((self._count + rows).astype(np.int32))
        dropped = records.dropped or Coded([""], np.zeros(len(records), np.int32))
        self._filtered.append(np.array(list(map(REASONS.index, dropped.values)), np.uint8)[dropped.codes])
        self._count += len(records)
        batch = replace(placed.batch, records=replace(records, fingerprint=None, sketch=None, bands=None))
        self._waiting.append(b"".join(serializing.dump(placed._replace(batch=batch))))

    def selected(self) -> Iterator[Selected]:
        members = {name: np.concatenate(self._members.pop(name)) for name in list(self._members)}
        reasons, originals = self._match(members)
        numbers = np.full(self._count, NO_NUMBER)
        for records in members.values():
            kept = records[reasons[records] == 0]
            numbers[kept] = np.arange(len(kept))
        copies = np.flatnonzero((originals != NONE) & (reasons != REASONS.index(HOLDOUT)))
        numbers[copies] = numbers[originals[copies]]

        repeated = np.unique(originals[originals != NONE])
        ids, start = self._ids_of(repeated), 0
        for placed, names in with_names(self._batches(), bool(self._settings.records)):
            own, start = slice(start, start + len(names.ids)), start + len(names.ids)
            rows = np.flatnonzero(originals[own] != NONE)
            repeats = dict(zip(rows.tolist(), ids.take(repeated.searchsorted(originals[own][rows]))))
            yield Selected(placed, names, numbers[own], Coded(REASONS, reasons[own]), repeats)

    def _match(self, members: dict[str, Array]) -> tuple[Array, Array]:
        """Each record's reason, and the kept record that it repeats. Held-out sets go first, in the order given."""
        settings, reasons, originals = (
            self._settings,
            np.concatenate(self._filtered),
            np.full(self._count, NONE, np.int32),
        )
        if members and (unknown := [name for name in settings.holdout if name not in members]):
            raise UsageError(f"--holdout names {listing(unknown)}, but the records are in {listing(members)}.")
        times = np.concatenate(self._times) if self._times else None

        def staying(names: Iterable[str]) -> Array:
            records = np.concatenate([np.empty(0, np.int32), *(members[name] for name in names)])
            records = records[reasons[records] == 0]
            return records if times is None else records[np.argsort(times[records], kind="stable")]

        def drop(records: Array, found: Array, reason: str) -> None:
            is_copy = found != NONE
            reasons[records[is_copy]], originals[records[is_copy]] = REASONS.index(reason), records[found[is_copy]]

        waiting = sorted(members, key=[*settings.holdout, *members].index)
        while waiting:
            name = waiting.pop(0)
            if settings.dedup:
                drop(records := staying([name]), self._fingerprints.match(records), DUPLICATE)
            if settings.near_dedup:
                drop(records := staying([name]), self._sketches.match(records), NEAR_DUPLICATE)
            if name in settings.holdout:
                held_out = staying([name])
                records = np.append(held_out, staying(waiting))
                drop(records, self._sketches.match(records, len(held_out)), HOLDOUT)
        # An exact copy's first may itself be a near copy.
        copies = np.flatnonzero(reasons == REASONS.index(DUPLICATE))
        copies = copies[originals[originals[copies]] != NONE]
        originals[copies] = originals[originals[copies]]
        return reasons, originals

    def _ids_of(self, records: Array) -> Strings:
        found, start = [Strings.of([])], 0
        for _, (ids, _) in with_names(self._batches(), bool(self._settings.records)) if len(records) else ():
            found.append(ids.take(records[slice(*records.searchsorted([start, start + len(ids)]))] - start))
            start += len(ids)
        return Strings(
            np.concatenate([ids.data for ids in found]), offsets_of(np.concatenate([i.sizes for i in found]))
        )

    def _batches(self) -> Iterator[PlacedBatch]:
        return (serializing.load(memoryview(block), PlacedBatch) for block in self._waiting.blocks())
