"""The general reader: rows of any format and shape, one at a time, into a batch."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from ktok.batch import Batch, Coded, Records, Report, Texts, first_segment_of
from ktok.format.strings import Strings
from ktok.sources import dating, roles
from ktok.sources.chunks import BadRecordError
from ktok.sources.fields import MISSING, REPORT_FIELDS, Fields, Row, fold
from ktok.sources.texts import Text, TextPicker, encoded
from ktok.sources.values import as_identifier, as_text

FILING_COLUMNS = ("receipt_no", "report_name", "company_name")
BIGKINDS_FIELD = "뉴스 식별자"
BIGKINDS_LONGEST = 210  # It cuts at 200 characters, and adds dots.
LISTED_FIELDS = 30


class Record(NamedTuple):
    texts: list[Text]
    kind: str | None
    groups: tuple[str, ...]
    id: str
    label: str | None
    kept: dict[str, roles.Cell]
    date: dating.RecordDate


class BatchBuilder:
    def __init__(self, fields: Fields, report: Report, reads_kinds: bool, holds_filings: bool = False) -> None:
        self._fields = fields
        self._report = report
        self._reads_kinds = reads_kinds
        self._holds_filings = holds_filings
        self._picker = TextPicker(fields, report)
        self._unmatched = set(_fields_of_filings(fields) if holds_filings else fields.optional)
        self._records: list[Record] = []
        self._lines: list[int] = []
        self._siblings: list[int] = []

    def add(self, row: Row, line: int, sibling: int = 0) -> None:
        """Raises BadRecordError, and then adds nothing."""
        if self._unmatched:
            matched = {name for name in self._unmatched if row.get(name) is not MISSING}
            self._unmatched -= matched
            self._report.fields_matched |= matched
        self._records.append(self._pick_filing(row) if self._holds_filings else self._pick_record(row))
        self._lines.append(line)
        self._siblings.append(sibling)

    def finish(self) -> Batch:
        records, texts = self._records, [text for record in self._records for text in record.texts]
        has_labels = self._fields.label is not None and not self._holds_filings
        kept_names = [name for name in FILING_COLUMNS if any(name in record.kept for record in records)]
        kept_names += self._fields.keep
        numbers, target = np.arange(len(records), dtype=np.int32), self._fields.target
        return Batch(
            Records(
                line=np.array(self._lines, np.int32),
                id=Strings.of(record.id for record in records),
                kind=Coded.of(record.kind for record in records),
                groups=Coded.of(record.groups for record in records),
                label=Coded.of(record.label for record in records) if has_labels else None,
                kept={name: Coded.each([record.kept.get(name) for record in records]) for name in kept_names},
                sibling=np.array(self._siblings, np.int32) if any(self._siblings) else None,
                dates=dating.as_columns([record.date for record in records]) if self._fields.reads_dates else None,
            ),
            Texts(
                record=numbers.repeat([len(record.texts) for record in records]),
                field=np.array([text.field for text in texts], np.int16),
                content=Strings.of_encoded([text.content for text in texts]),
                section=Coded.of(text.section for text in texts) if self._holds_filings else None,
                element=np.array([text.element for text in texts], np.int32) if self._fields.pairs else None,
                kept={
                    name: Coded.each([text.kept.get(name) for text in texts]) for name in self._picker.passage_columns
                },
                marks=Coded.each([text.marks for text in texts]) if target not in (None, "chat") else None,
                message=Coded.each([text.message for text in texts]) if target == "chat" else None,
            ),
            ("",) if self._holds_filings else tuple(name for name, _ in self._fields.texts),
            self._report,
        )

    def _pick_record(self, row: Row) -> Record:
        fields = self._fields
        if not self._report.fields_present:
            self._report.fields_present = [str(key) for key in row.values][:LISTED_FIELDS]
        texts, kept_by_passage = self._picker.pick(row)
        if row.get(BIGKINDS_FIELD) is not MISSING and self._reads_cut_article(row):
            self._report.count("bigkinds")
        kind = roles.pick_kind(row, fields) if self._reads_kinds else None
        groups, id = roles.pick_groups(row, fields), roles.pick_id(row, fields)
        label, kept = roles.pick_label(row, fields), self._pick_kept(row, kept_by_passage)
        if not fields.reads_dates:
            return Record(texts, kind, groups, id, label, kept, dating.UNDATED)
        receipt, (_, report) = dating.pick_receipt(row), row.first(None, REPORT_FIELDS)
        name = roles.normalized("" if report is MISSING else as_text(report).strip(), fields)
        if receipt or name:  # The row stands for a filing.
            kept |= {"receipt_no": receipt, "report_name": name}
        return Record(texts, kind, groups, id, label, kept, dating.pick_date(row, fields))

    def _pick_filing(self, row: Row) -> Record:
        fields, values, texts = self._fields, row.values, []
        if fields.target:
            raise BadRecordError(
                "a filing has no spans, words, answers or messages. Build it into a dataset of its own."
            )
        if "" in fields.pairs:  # The sections are the second segments.
            named = [as_text(value) for name in fields.text_fields if (value := row.get(name)) is not MISSING]
            texts.append(Text(first_segment_of(0), encoded("\n".join(named or [as_text(values.get("report_name"))]))))
        passages, titles = values.get("passages") or [], values.get("sections") or []
        if len(passages) != len(titles) or not all(isinstance(text, str) for text in passages):
            raise BadRecordError("--map must leave a filing one string in passages for each of its sections.")
        texts += [
            Text(0, encoded(text), section=roles.normalized(as_text(title), fields))
            for text, title in zip(passages, titles)
        ]
        groups = roles.group_keys("corp_code", values.get("corp_code") or values.get("company_name"))
        own = {name: roles.normalized(as_text(values.get(name)), fields) for name in FILING_COLUMNS}
        kind = "dart" if self._reads_kinds else None
        date = dating.pick_filing_date(row, fields) if fields.reads_dates else dating.UNDATED
        kept = {**own, **self._pick_kept(row, ())}
        return Record(texts, kind, groups, as_identifier(values.get("id")), None, kept, date)

    def _pick_kept(self, row: Row, by_passage: Container[str]) -> dict[str, roles.Cell]:
        cells = {name: self._picker.kept(row, name) for name in self._fields.keep if name not in by_passage}
        return {name: cell for name, cell in cells.items() if cell is not None}

    def _reads_cut_article(self, row: Row) -> bool:
        reads_article = any(not names or "본문" in map(fold, names) for _, names in self._fields.texts)
        return reads_article and len(as_text(row.get("본문"))) <= BIGKINDS_LONGEST


def _fields_of_filings(fields: Fields) -> list[str]:
    """Those of the named fields that mean something for a filing. Its id, its group and its text are fixed."""
    fixed = [name for name, own in ((fields.id, "id"), (fields.group, "corp_code")) if name and fold(name) == fold(own)]
    texts = [name for name in fields.text_fields if fields.pairs or fold(name) == "passages"]
    return [*fields.keep, *fields.dates, *fixed, *texts]
