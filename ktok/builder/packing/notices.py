"""Gather what the batches' reports say about the inputs, and refuse names that matched nothing."""

from collections import Counter
from collections.abc import Sequence

from ktok.batch import EXAMPLES_KEPT
from ktok.builder.plan import PlacedBatch
from ktok.builder.settings import Settings, flag_of
from ktok.errors import UsageError, listing
from ktok.format.manifest import ChangeExample


class Notices:
    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.examples: dict[str, list[ChangeExample]] = {}
        self.section_titles: set[str] = set()
        self._fields_present: set[str] = set()
        self._fields_matched: set[str] = set()
        self._wrapping_lists: set[str] = set()
        self._input = ""  # The one in hand, with its records and the lists that their texts went through.
        self._records = 0
        self._lists: set[str] = set()

    def add(self, placed: PlacedBatch) -> None:
        report = placed.batch.report
        self.counts.update(report.counts)
        self.counts.update(drop.reason for drop in report.drops)
        if (dates := placed.batch.records.dates) is not None:
            self.counts["dated_by_receipt"] += int(dates.is_from_receipt.sum())
        for step, line, text in report.examples:
            if len(examples := self.examples.setdefault(step, [])) < EXAMPLES_KEPT:
                examples.append(ChangeExample(f"{placed.place.name}:{placed.place.line + line}", text))
        self.section_titles |= report.section_titles
        self._fields_present.update(filter(None, report.fields_present))
        self._fields_matched |= report.fields_matched
        if placed.place.name != self._input:
            self._wrapping_lists = self.wrapping_lists
            self._input, self._records, self._lists = placed.place.name, 0, set()
        self._records += len(placed.batch.records)
        self._lists |= report.lists
        self._wrapping_lists |= report.shared_lists

    @property
    def wrapping_lists(self) -> set[str]:
        """Lists whose objects look like records: texts of several names share them, or they fill a whole input."""
        return self._wrapping_lists | (self._lists if self._records == 1 else set())

    def unused(self, fields: Sequence[str]) -> list[str]:
        """Those that no record has. Filings have no fields to speak of."""
        return [field for field in fields if self._fields_present and field not in self._fields_matched]

    def check_fields(self, settings: Settings) -> None:
        texts = [field for fields in settings.text.values() for field in fields]
        named: dict[str, Sequence[str | None]] = {"keep": settings.keep, "text": texts}
        named |= {"id": [settings.id], "group": [settings.group], "kind": [settings.kind]}
        present = f"no record has that field. They have: {listing(sorted(self._fields_present))}."
        if not self._fields_present:
            named["label"] = [settings.label]
            present = "the input has only DART filings, where that has no effect. Drop it."
        for setting, fields in named.items():
            for field in fields:
                if field and field not in self._fields_matched:
                    raise UsageError(f"{flag_of(setting)} {field}: {present}")
