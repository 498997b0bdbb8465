"""A row to a record: its texts, id, groups, collection, label and kept fields."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ktok.errors import listing
from ktok.sources.chunks import BadRecordError
from ktok.sources.cleaning import Row, has_html, strip_html
from ktok.sources.fields import (
    DEFAULT_GROUP,
    DEFAULT_TEXT,
    MISSING,
    Fields,
    collection_name_fault,
    fold,
    folded_keys,
    look_up,
)
from ktok.sources.values import as_date, as_identifier, as_text, kind_of

FILING_COLUMNS = ("receipt_no", "report_name", "company_name")
DATE_FIELDS = ("date", "일자")
CODE_DIGITS = {fold("corp_code"): 8, "고유번호": 8, fold("stock_code"): 6, "종목코드": 6}
BIGKINDS_FIELD = fold("뉴스 식별자")
BIGKINDS_LONGEST = 210  # It cuts at 200 characters, and adds dots.
HTML_SAMPLE = 100  # Texts of each chunk that are searched for HTML.
LISTED_FIELDS = 30

Cell = str | int | float


class Record(NamedTuple):
    kind: str | None
    id: str | None
    groups: list[str]
    texts: dict[str, list[str]]  # Each string starts a new passage. With --pair, the second segments.
    first_segment: str | None
    label: str | None
    columns: dict[str, Cell]
    sections: list[str] | None  # A filing's title for each of its texts.
    fingerprint: bytes | None = None

    def strings(self) -> list[str]:
        first = [] if self.first_segment is None else [self.first_segment]
        return first + [text for texts in self.texts.values() for text in texts]

    def with_strings(self, strings: Iterator[str]) -> "Record":
        """With the next of `strings` in place of each of its own."""
        first = None if self.first_segment is None else next(strings)
        texts = {name: [next(strings) for _ in texts] for name, texts in self.texts.items()}
        return self._replace(first_segment=first, texts=texts)


class RecordReader:
    """Reads the rows of one chunk, and tallies what the summary should mention."""

    def __init__(self, fields: Fields, has_kind: bool, is_filing: bool) -> None:
        self.tally = Counter[str]()
        self._fields = fields
        self._has_kind = has_kind  # Then the row's own is ignored.
        self._is_filing = is_filing
        self._searched = 0
        self._has_listed_fields = False
        self._row: Row = {}
        self._keys: dict[str, Any] = {}

    def read(self, row: Row) -> Record:
        self._row, self._keys = row, folded_keys(tuple(row))
        if self._is_filing:
            return self._filing()
        if not self._has_listed_fields:
            self._has_listed_fields = True
            self.tally.update(f"has:{key}" for key in list(row)[:LISTED_FIELDS])
        fields = self._fields
        texts = {name: self._texts(names) for name, names in fields.texts.items()}
        first = None
        if fields.pair:
            first = "\n".join(texts[""])
            texts = {"": self._texts((fields.pair,), "--pair") or [""] * bool(first)}
        if BIGKINDS_FIELD in self._keys and len(as_text(self._get("본문"))) <= BIGKINDS_LONGEST:
            self.tally["bigkinds"] += any(not names or "본문" in map(fold, names) for names in fields.texts.values())
        kind = self._kind()
        groups = self._groups(*self._first(fields.group, DEFAULT_GROUP))
        return Record(kind, self._id(), groups, texts, first, self._label(), self._kept(), None)

    def _filing(self) -> Record:
        row = self._row
        first = None
        if self._fields.pair:  # The sections are the second segments.
            named = [as_text(value) for name in self._fields.texts[""] if (value := self._get(name)) is not MISSING]
            first = self._normal("\n".join(named or [as_text(row.get("report_name"))]))
        passages, sections = row.get("passages") or [], row.get("sections") or []
        if len(passages) != len(sections) or not all(isinstance(text, str) for text in passages):
            raise BadRecordError("--map must leave a filing one string in passages for each of its sections.")
        parts = [(self._normal(text), self._normal(as_text(title))) for text, title in zip(passages, sections)]
        return Record(
            kind=None if self._has_kind else "dart",
            id=as_identifier(row.get("id")) or None,
            groups=self._groups("corp_code", row.get("corp_code") or row.get("company_name")),
            texts={"": [text for text, _ in parts]},
            first_segment=first,
            label=None,
            columns={name: self._normal(as_text(row.get(name))) for name in FILING_COLUMNS} | self._kept(),
            sections=[title for _, title in parts],
        )

    def _get(self, name: str) -> Any:
        return look_up(self._row, name, self._keys)

    def _named(self, name: str) -> Any:
        """The value of a field that the user named. One that no record has is a mistake, found later."""
        value = self._get(name)
        if value is not MISSING:
            self.tally[f"field:{name}"] += 1
        return value

    def _first(self, named: str | None, defaults: tuple[str, ...]) -> tuple[str, Any]:
        if named and (value := self._named(named)) is not MISSING:
            return named, value
        found = "", MISSING
        for name in defaults:
            if (folded := fold(name)) in self._keys:
                found = name, self._row[name if name in self._row else self._keys[folded]]
                if found[1] is not None:
                    break
        return found

    def _missing(self, what: str, flag: str) -> BadRecordError:
        strings = {key: value for key, value in self._row.items() if isinstance(value, str)}
        example = max(strings, key=lambda key: len(strings[key])) if strings and flag != "--label" else "FIELD"
        return BadRecordError(f"no {what}. It has: {listing(self._row)}.\nName one with {flag} {example}.")

    def _texts(self, names: tuple[str, ...], flag: str = "--text") -> list[str]:
        found = [(name, self._named(name)) for name in names] or [self._first(None, DEFAULT_TEXT)]
        texts: list[str] = []
        for name, value in found:
            self._collect(name, value, texts)
        if not texts and all(value is MISSING for _, value in found):
            raise self._missing(f"field {listing(names)}" if names else "text field", flag)
        return ["\n".join(texts)] if self._fields.merge and texts else texts

    def _collect(self, name: str, value: Any, texts: list[str]) -> None:
        if isinstance(value, str):
            if self._fields.strip_html:
                value = strip_html(value)
            elif self._searched < HTML_SAMPLE:
                self._searched += 1
                self.tally["html"] += has_html(value)
            if value and not value.isspace():
                texts.append(self._normal(value))
        elif isinstance(value, list):
            for item in value:
                self._collect(name, item, texts)
        elif value is not None and value is not MISSING:
            remedy = f"Reach into it, as in --text {name}.text" if isinstance(value, dict) else "Name another"
            raise BadRecordError(f"the field {name} holds {kind_of(value)}, not text or a list of texts. {remedy}.")

    def _normal(self, text: str) -> str:
        return unicodedata.normalize("NFC", text) if self._fields.normalize else text

    def _single(self, name: str, value: Any) -> str:
        if isinstance(value, list | dict):
            raise BadRecordError(f"the field {name} holds {kind_of(value)}, not a single value. Mend the record.")
        return "" if value is MISSING else unicodedata.normalize("NFC", as_identifier(value))

    def _id(self) -> str | None:
        name, value = self._first(self._fields.id, ("id",))
        # Text stays as written, even 1.0.
        return (self._normal(value.strip()) if isinstance(value, str) else self._single(name, value)) or None

    def _kind(self) -> str | None:
        name, value = self._first(self._fields.kind, ("kind",))
        kind = "" if self._has_kind else self._single(name, value)
        if kind and (fault := collection_name_fault(kind)):
            raise BadRecordError(f"{fault} To ignore the field, give the input as NAME=PATH.")
        return kind or None

    def _groups(self, name: str, value: Any) -> list[str]:
        digits, keys = CODE_DIGITS.get(fold(name).rpartition(".")[2], 0), []
        for item in value if isinstance(value, list) else [value]:
            key = self._single(name, item)
            if digits and re.fullmatch(r"""[\d\s,;|'"\[\]]+""", key):  # A table's way to hold a list.
                keys += [code.zfill(digits) for code in re.findall(r"\d+", key)]
            elif key:
                keys.append(key)
        return keys

    def _label(self) -> str | None:
        name = self._fields.label
        if name is None:
            return None
        value = self._named(name)
        if value is MISSING:
            raise self._missing(f"label field {name}", "--label")
        label, classes = self._single(name, value), self._fields.classes
        if not label:
            raise BadRecordError(f"the label {name} is empty. Fill it in, or remove the record.")
        spelled = unicodedata.normalize("NFC", as_text(value).strip())  # 4.0 is a score, and 4 a class.
        if not classes or spelled in classes:
            return spelled
        alike = [known for known in classes if known.casefold() == label.casefold()]
        if len(alike) != 1:
            raise BadRecordError(f"the label {spelled!r} is none of {listing(classes)}. Add it to --classes.")
        return alike[0]

    def _kept(self) -> dict[str, Cell]:
        columns: dict[str, Cell] = {}
        for name in self._fields.keep:
            value, last_part = self._named(name), fold(name).rpartition(".")[2]
            if value is MISSING or value is None:
                continue
            if last_part in DATE_FIELDS:
                date = as_date(value)
                self.tally["odd_dates"] += date is None
                columns[name] = as_text(value) if date is None else date
            elif last_part in CODE_DIGITS and as_identifier(value).isdecimal():
                columns[name] = as_identifier(value).zfill(CODE_DIGITS[last_part])
            elif _fits_64_bits(value):
                columns[name] = float(value) if isinstance(value, float) else value
            else:
                columns[name] = self._normal(as_text(value))
        return columns


def _fits_64_bits(value: Any) -> bool:
    """Whether it is a typed number that a column of numbers would hold with all its digits."""
    if isinstance(value, float):
        return math.isfinite(value) and len(as_text(value).strip("-0.")) <= 18
    return type(value) is int and abs(value) < 2**63
