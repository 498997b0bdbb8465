"""Send each batch's records to their collections, and write what belongs to the whole dataset."""

import json
from typing import Any

import numpy as np

from ktok.batch import FILTERED, REJECTED, Batch, Records
from ktok.builder.packing.collection import CollectionWriter
from ktok.builder.packing.groups import Groups
from ktok.builder.packing.labels import Labels
from ktok.builder.packing.notices import Notices
from ktok.builder.packing.records import RecordSet
from ktok.builder.packing.selection import Rejects, Selection, records_by_kind
from ktok.builder.packing.shards import ShardQueue
from ktok.builder.packing.spill import Spill
from ktok.builder.plan import Place, PlacedBatch
from ktok.builder.settings import Settings, flag_of
from ktok.errors import KtokError, UsageError, listing
from ktok.format.manifest import BuildReport, Manifest, UnmatchedNames
from ktok.format.names import DUPLICATES, GROUPS, REJECTS, UNMATCHED, names_of
from ktok.format.publishing import Staging
from ktok.format.sealing import to_json
from ktok.sources.companies import Companies
from ktok.steps.cut import Cut
from ktok.tokenizing.types import TokenizerFacts

MOST_COLLECTIONS = 64
NAMES_LISTED = 10
TITLES_LISTED = 30


class Packer:
    def __init__(
        self,
        settings: Settings,
        tokenizer: TokenizerFacts,
        cut: Cut,
        companies: Companies | None,
        staging: Staging,
        shards: ShardQueue,
    ) -> None:
        self._settings = settings
        self._tokenizer = tokenizer
        self._cut = cut
        self._staging = staging
        self._shards = shards
        self._groups = Groups(companies)
        self._labels = Labels(settings.classes)
        self._rejects = Rejects(settings.max_rejects)
        self._sets: dict[str, RecordSet] = {}
        self._writers: dict[str, CollectionWriter] = {}
        self._lists = {name: Spill(staging.scratch) for name in (REJECTS, DUPLICATES)}
        self._notices = Notices()

    def add(self, placed: PlacedBatch) -> None:
        place, _, batch = placed
        for line, _, cause in self._rejects.admit(place, batch):
            self._list(REJECTS, place, line, cause=cause.replace("\n", " "))
        self._notices.add(placed)

        collection = 0  # Its number in `batch.collections`.
        for kind, rows, records in records_by_kind(batch):
            set_name = self._set_name(place.at(records.line[0]), batch, kind)
            selection, kept = self._sets[set_name].add(place, records), None
            if not selection.kept.all():
                self._list_repeats(place, set_name, records, selection)
                rows, kept = rows[selection.kept], np.zeros(len(batch.records), bool)
                kept[rows] = True
            for text_name in batch.text_names:
                self._writers[names_of(kind, text_name)[0]].add(placed, collection, rows, kept)
                collection += 1

    def require_records(self) -> None:
        if not self._writers:
            counts, inputs = self._notices.counts, listing(self._settings.inputs, 5)
            causes = [f"{counts[reason]:,} {reason}" for reason in (REJECTED, FILTERED) if counts[reason]]
            raise KtokError(f"no record was found in {inputs} ({listing(causes or ['it is empty'])}).")

    def finish(self) -> Manifest:
        """Write the remaining files. The manifest lacks what the dataset was made from."""
        self._check_names()
        writers = dict(sorted(self._writers.items()))
        for writer in writers.values():
            writer.flush()
        collections = {name: writer.finish(self._sets[writer.record_set]) for name, writer in writers.items()}
        unmatched = self._groups.unmatched
        self._staging.write(GROUPS, [to_json(self._groups.keys)])
        self._staging.write(REJECTS, self._lists[REJECTS].blocks())
        if self._settings.dedup:
            self._staging.write(DUPLICATES, self._lists[DUPLICATES].blocks())
        if self._settings.companies:
            self._staging.write(UNMATCHED, map(_json_line, unmatched))

        def names_that_are(cause: str) -> UnmatchedNames:
            names = [item["name"] for item in unmatched if item["cause"] == cause]
            return UnmatchedNames(len(names), names[:NAMES_LISTED])

        report = BuildReport(
            **self._notices.counts,
            section_titles=sorted(self._notices.section_titles)[:TITLES_LISTED],
            wrapping_lists=sorted(self._notices.wrapping_lists)[:NAMES_LISTED],
            unused_dates=self._notices.unused(self._settings.date),
            tokenizer=self._tokenizer.report,
            unknown_companies=names_that_are("unknown"),
            ambiguous_companies=names_that_are("ambiguous"),
            collections={name: writer.report() for name, writer in writers.items()},
        )
        return Manifest(
            pad_id=self._tokenizer.pad_id,
            vocab_size=self._tokenizer.vocab_size,
            special_ids=self._tokenizer.special_ids,
            classes=self._labels.classes,
            collections=collections,
            report=report,
        )

    def _set_name(self, at: str, batch: Batch, kind: str | None) -> str:
        """The kind's record set, which is made, with its collections, on first sight."""
        set_name, is_labelled = kind or "default", batch.records.label is not None
        collections = [names_of(kind, text_name) for text_name in batch.text_names]
        if set_name not in self._sets:
            self._sets[set_name] = RecordSet(
                self._staging.scratch, self._groups, self._labels, is_labelled, bool(self._settings.records)
            )
            pad = np.array([self._tokenizer.pad_id], self._tokenizer.id_type)
            for text_name, names in zip(batch.text_names, collections):
                self._check_new(names[0], at)
                self._writers[names[0]] = CollectionWriter(
                    kind, text_name, self._settings, self._cut, pad, self._staging, self._shards
                )
        elif is_labelled != self._sets[set_name].is_labelled or any(n[0] not in self._writers for n in collections):
            raise KtokError(
                f"{at}: {set_name} would mix filings with records that have named texts or labels. "
                "Give each input its own name, as in NAME=PATH."
            )
        return set_name

    def _check_new(self, name: str, at: str) -> None:
        if len(self._writers) == MOST_COLLECTIONS:
            raise KtokError(
                f"{at}: more than {MOST_COLLECTIONS} collections, among them {listing(self._writers, 5)}. "
                "Is that the right --kind field? To ignore it, give the input as NAME=PATH."
            )
        for other in self._writers:
            if other.casefold() == name.casefold():
                raise KtokError(f"{at}: the collections {other} and {name} would share a folder. Spell them alike.")

    def _check_names(self) -> None:
        """A name that matched nothing is a mistake, and would otherwise pass in silence."""
        s = self._settings
        known = {"", *(name for writer in self._writers.values() for name in writer.names)}
        for setting in ("max_length", "template"):
            if unknown := sorted(getattr(s, setting).keys() - known):
                raise UsageError(
                    f"{flag_of(setting)} names {listing(unknown)}, but the collections are {listing(self._writers)}."
                )
        self._notices.check_fields(s)

    def _list(self, file: str, place: Place, line: int, **details: Any) -> None:
        self._lists[file].append(_json_line({"input": place.name, "line": place.line + line, **details}))

    def _list_repeats(self, place: Place, set_name: str, records: Records, selection: Selection) -> None:
        for row in np.flatnonzero(~selection.kept).tolist():
            self._notices.counts["duplicates"] += 1
            line, id, first = int(records.line[row]), records.id[row] or None, int(selection.numbers[row])
            self._list(DUPLICATES, place, line, id=id, record_set=set_name, repeats_record=first)


def _json_line(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode() + b"\n"
