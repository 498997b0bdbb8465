"""Send each entry's records to their collections, and write what belongs to the whole dataset."""

import json
from collections import Counter
from functools import partial
from typing import Any

from ktok.builder.entry import Entry, Part
from ktok.builder.packing.collection import CollectionWriter
from ktok.builder.packing.groups import Groups
from ktok.builder.packing.labels import Labels
from ktok.builder.packing.records import RecordSet
from ktok.builder.packing.shards import Output
from ktok.builder.packing.spill import Spill
from ktok.builder.packing.windows import names_of
from ktok.builder.plan import Place
from ktok.builder.settings import Settings, flag_of
from ktok.errors import KtokError, UsageError, listing
from ktok.format import manifest
from ktok.sources.companies import Companies
from ktok.tokenizing.types import Resolved

MOST_COLLECTIONS = 64
TALLIED = (
    *("rejects", "duplicates", "filtered", "filings", "filings_without_code", "no_section"),
    *("html", "bigkinds", "odd_dates", "surrogates"),
)
EXAMPLES = 10


def check_rejects(place: Place, entry: Entry, before: int, allowed: int) -> None:
    if before + len(entry.rejects) > allowed:
        line, cause = entry.rejects[allowed - before]
        remedy = f"Or let bad records through into {manifest.REJECTS} with --max-rejects 10."
        if allowed:
            remedy = f"That is bad record {allowed + 1:,}, and --max-rejects is {allowed:,}."
        raise KtokError(f"{place.at(line)}: {cause}\n{remedy}")


class Packer:
    def __init__(self, settings: Settings, tokenizer: Resolved, companies: Companies | None, output: Output) -> None:
        self._settings = settings
        self._tokenizer = tokenizer
        self._output = output
        self._groups = Groups(companies)
        self._labels = Labels(settings.classes)
        self._sets: dict[str, RecordSet] = {}
        self._writers: dict[str, tuple[str, CollectionWriter]] = {}  # With the name of their record set.
        self._lists = {name: Spill(output.scratch) for name in (manifest.REJECTS, manifest.DUPLICATES)}
        self._tally = Counter[str]()

    def add(self, place: Place, entry: Entry) -> None:
        check_rejects(place, entry, self._tally["rejects"], self._settings.max_rejects)
        self._tally.update(entry.tally, rejects=len(entry.rejects))
        for line, cause in entry.rejects:
            self._list(manifest.REJECTS, place, line, cause=cause.replace("\n", " "))
        for part in entry.parts:
            kind = place.collection or part.kind
            set_name = self._set_name(place, part, kind)
            kept = self._sets[set_name].add(place, part, partial(self._list_repeat, place, set_name))
            for name, texts in part.texts.items():
                self._writers[names_of(kind, name)[0]][1].add(part, texts, kept)

    def finish(self) -> dict[str, Any]:
        """Write the remaining files, and return what the manifest says of them."""
        self._check_names()
        collections, figures, unmatched = {}, {}, self._groups.unmatched
        for name, (set_name, writer) in sorted(self._writers.items()):
            records = self._sets[set_name]
            entry = writer.finish(records.columns(writer.column_names), records.group_index())
            collections[name] = {"record_set": set_name, "labelled": records.is_labelled, **entry}
            figures[name] = writer.figures()
        self._output.write(manifest.GROUPS, [manifest.to_json(self._groups.keys)])
        self._output.write(manifest.REJECTS, self._lists[manifest.REJECTS].blocks())
        if self._settings.dedup:
            self._output.write(manifest.DUPLICATES, self._lists[manifest.DUPLICATES].blocks())
        if self._settings.companies:
            self._output.write(manifest.UNMATCHED, map(_json_line, unmatched))
        report = {key: self._tally[key] for key in TALLIED}
        examples: dict[str, Any] = {"section_titles": self._tallied("title:")[: 3 * EXAMPLES]}
        for cause in ("unknown", "ambiguous"):
            names = [item["name"] for item in unmatched if item["cause"] == cause]
            examples[f"{cause}_companies"] = {"names": len(names), "commonest": names[:EXAMPLES]}
        return {
            "classes": self._labels.classes,
            "collections": collections,
            "report": {**report, **examples, "collections": figures},
        }

    def _tallied(self, prefix: str) -> list[str]:
        return sorted(key.removeprefix(prefix) for key in self._tally if key.startswith(prefix) and key != prefix)

    def _set_name(self, place: Place, part: Part, kind: str | None) -> str:
        """The part's record set, which is made, with its collections, on first sight."""
        set_name, at = kind or "default", place.at(part.lines[0])
        is_new = set_name not in self._sets
        if is_new:
            self._sets[set_name] = RecordSet(self._output.scratch, self._groups, self._labels)
        for text in part.texts:
            names = names_of(kind, text)
            if is_new:
                self._check_new(names[0], at)
                writer = CollectionWriter(names, self._settings, self._tokenizer, self._output)
                self._writers[names[0]] = set_name, writer
            elif names[0] not in self._writers or (part.labels is None) == self._sets[set_name].is_labelled:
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
        if not self._writers:
            causes = [f"{self._tally[key]:,} {key}" for key in ("rejects", "filtered") if self._tally[key]]
            raise KtokError(f"no record was found in {listing(s.inputs, 5)} ({listing(causes or ['it is empty'])}).")
        known = {"", *(name for _, writer in self._writers.values() for name in writer.names)}
        for setting in ("max_length", "template"):
            if unknown := sorted(getattr(s, setting).keys() - known):
                raise UsageError(
                    f"{flag_of(setting)} names {listing(unknown)}, but the collections are {listing(self._writers)}."
                )
        named = {"id": [s.id], "group": [s.group], "kind": [s.kind], "keep": s.keep}
        named["text"] = [field for fields in s.text.values() for field in fields]
        seen = self._tallied("has:")
        for setting, fields in named.items():
            for field in filter(None, fields):
                if not self._tally[f"field:{field}"] and (seen or setting == "keep"):
                    raise UsageError(
                        f"{flag_of(setting)} {field}: no record has that field. They have: {listing(seen)}."
                    )

    def _list(self, file: str, place: Place, line: int, **details: Any) -> None:
        self._lists[file].append(_json_line({"input": place.name, "line": place.line + line, **details}))

    def _list_repeat(self, place: Place, set_name: str, line: int, id: str | None, first: int) -> None:
        self._tally["duplicates"] += 1
        self._list(manifest.DUPLICATES, place, line, id=id, record_set=set_name, repeats_record=first)


def _json_line(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode() + b"\n"
