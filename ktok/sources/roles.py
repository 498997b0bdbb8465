"""Pick one thing from a row: its texts, id, collection, groups, label or a kept field."""

import math
import re
import unicodedata
from typing import Any

from ktok.errors import listing
from ktok.format.names import collection_name_fault
from ktok.sources.chunks import BadRecordError
from ktok.sources.fields import DEFAULT_GROUP, DEFAULT_ID, DEFAULT_KIND, DEFAULT_TEXT, MISSING, Fields, Row, fold
from ktok.sources.values import as_date, as_identifier, as_text, kind_of

DATE_FIELDS = ("date", "일자")
CODE_DIGITS = {fold("corp_code"): 8, "고유번호": 8, fold("stock_code"): 6, "종목코드": 6}

Cell = str | int | float | None


def pick_texts(row: Row, names: tuple[str, ...], flag: str = "--text") -> list[str]:
    """The strings of these fields that are not blank."""
    found = [(name, row.get(name)) for name in names] or [row.first(None, DEFAULT_TEXT)]
    texts: list[str] = []
    for name, value in found:
        _collect(name, value, texts)
    if not texts and all(value is MISSING for _, value in found):
        raise _missing(row, f"field {listing(names)}" if names else "text field", flag)
    return texts


def pick_id(row: Row, fields: Fields) -> str:
    name, value = row.first(fields.id, DEFAULT_ID)
    # Text stays as written, even 1.0.
    return normalized(value.strip(), fields) if isinstance(value, str) else _single(name, value)


def pick_kind(row: Row, fields: Fields) -> str | None:
    kind = _single(*row.first(fields.kind, DEFAULT_KIND))
    if kind and (fault := collection_name_fault(kind)):
        raise BadRecordError(f"{fault} To ignore the field, give the input as NAME=PATH.")
    return kind or None


def pick_groups(row: Row, fields: Fields) -> tuple[str, ...]:
    return group_keys(*row.first(fields.group, DEFAULT_GROUP))


def group_keys(name: str, value: Any) -> tuple[str, ...]:
    if value is MISSING:
        return ()
    digits, keys = CODE_DIGITS.get(_last_part(name), 0), []
    for item in value if isinstance(value, list) else [value]:
        key = _single(name, item)
        if digits and re.fullmatch(r"""[\d\s,;|'"\[\]]+""", key):  # A table's way to hold a list.
            keys += [code.zfill(digits) for code in re.findall(r"\d+", key)]
        elif key:
            keys.append(key)
    return tuple(keys)


def pick_label(row: Row, fields: Fields) -> str | None:
    name, classes = fields.label, fields.classes
    if name is None:
        return None
    if (value := row.get(name)) is MISSING:
        raise _missing(row, f"label field {name}", "--label")
    if not (label := _single(name, value)):
        raise BadRecordError(f"the label {name} is empty. Fill it in, or remove the record.")
    spelled = unicodedata.normalize("NFC", as_text(value).strip())  # 4.0 is a score, and 4 a class.
    if not classes or spelled in classes:
        return spelled
    alike = [known for known in classes if known.casefold() == label.casefold()]
    if len(alike) != 1:
        raise BadRecordError(f"the label {spelled!r} is none of {listing(classes)}. Add it to --classes.")
    return alike[0]


def pick_kept(row: Row, name: str, fields: Fields) -> tuple[Cell, bool]:
    """The cell, and whether it is an unclear date that stays as written."""
    value, last_part = row.get(name), _last_part(name)
    if value is MISSING or value is None:
        return None, False
    if last_part in DATE_FIELDS:
        date = as_date(value)
        return (as_text(value), True) if date is None else (date, False)
    if last_part in CODE_DIGITS and as_identifier(value).isdecimal():
        return as_identifier(value).zfill(CODE_DIGITS[last_part]), False
    if _fits_64_bits(value):
        return float(value) if isinstance(value, float) else value, False
    return normalized(as_text(value), fields), False


def normalized(text: str, fields: Fields) -> str:
    return unicodedata.normalize("NFC", text) if fields.normalize else str(text)


def _collect(name: str, value: Any, texts: list[str]) -> None:
    if isinstance(value, str):
        if value and not value.isspace():
            texts.append(value)
    elif isinstance(value, list):
        for item in value:
            _collect(name, item, texts)
    elif value is not None and value is not MISSING:
        remedy = f"Reach into it, as in --text {name}.text" if isinstance(value, dict) else "Name another"
        raise BadRecordError(f"the field {name} holds {kind_of(value)}, not text or a list of texts. {remedy}.")


def _single(name: str, value: Any) -> str:
    if value is MISSING:
        return ""
    if isinstance(value, list | dict):
        raise BadRecordError(f"the field {name} holds {kind_of(value)}, not a single value. Mend the record.")
    return unicodedata.normalize("NFC", as_identifier(value))


def _missing(row: Row, what: str, flag: str) -> BadRecordError:
    strings = {key: value for key, value in row.values.items() if isinstance(value, str)}
    example = max(strings, key=lambda key: len(strings[key])) if strings and flag != "--label" else "FIELD"
    return BadRecordError(f"no {what}. It has: {listing(row.values)}.\nName one with {flag} {example}.")


def _last_part(name: str) -> str:
    return fold(name).rpartition(".")[2]


def _fits_64_bits(value: Any) -> bool:
    """Whether it is a typed number that a column of numbers would hold with all its digits."""
    if isinstance(value, float):
        return math.isfinite(value) and len(as_text(value).strip("-0.")) <= 18
    return type(value) is int and abs(value) < 2**63
