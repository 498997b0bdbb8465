"""Pick the stretches of a record's text that have targets: spans, words with their labels, or an answer."""

import ast
import json
import unicodedata
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

from ktok.batch import Mark
from ktok.errors import listing
from ktok.sources import roles
from ktok.sources.chunks import BadRecordError
from ktok.sources.fields import DEFAULT_TEXT, DEFAULT_WORDS, IMPOSSIBLE_FIELD, MISSING, Fields, Row
from ktok.sources.values import as_identifier, as_text, kind_of

SPAN_KEYS = (
    ("start", "begin", "start_offset", "start_char"),
    ("end", "end_offset", "end_char"),
    ("label", "type", "tag", "entity_type"),
)


def structured(value: Any) -> Any:
    """A table's cell holds a list or an object as JSON, or as pandas prints it."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(value.strip())
    return value


def pick_spans(row: Row, text: str, fields: Fields) -> list[Mark]:
    marks = set()
    for item in _items(row, fields, "--spans"):
        spelled = item.get("text") if isinstance(item, dict) else None
        if isinstance(item, dict):
            item = [Row(item).first(None, keys)[1] for keys in SPAN_KEYS]
        if not isinstance(item, list | tuple) or len(item) != 3 or MISSING in item:
            raise BadRecordError(
                f"each span in {fields.target_field} needs start, end and label. Give it those with --map."
            )
        start, end = _position(item[0]), _position(item[1])
        if not 0 <= start < end <= len(text):
            raise BadRecordError(
                f"the span from {start} to {end} is empty or outside its text, which has {len(text):,} characters. "
                "Count characters from 0, and end a span after its last."
            )
        if isinstance(spelled, str) and spelled.split() != text[start:end].split():
            raise BadRecordError(
                f"the span {listing([repr(spelled)])} is not from {start} to {end}, which has "
                f"{listing([repr(text[start:end])])}. Count characters from 0, and end a span after its last."
            )
        marks.add(Mark(start, end, _label(item[2], span_types(fields.classes))))
    for before, after in pairwise(ordered := sorted(marks)):
        if after.start < before.end:
            raise BadRecordError(
                f"the spans from {before.start} to {before.end} and from {after.start} to {after.end} overlap, "
                "and a token has one label. Keep one of them with --map."
            )
    return ordered


def span_types(classes: tuple[str, ...]) -> tuple[str, ...]:
    """--classes lists either the types of spans, or O with their B- and I- labels."""
    if "O" not in classes:
        return classes
    return tuple(name[2:] for name in classes if name.startswith("B-") and f"I-{name[2:]}" in classes)


def pick_answer(row: Row, text: str, fields: Fields) -> list[Mark]:
    """The first one, once all are checked."""
    marks = []
    for item in _items(row, fields, "--answer"):
        answer, start = (Row(item).get(key) if isinstance(item, dict) else MISSING for key in ("text", "answer_start"))
        if answer is MISSING or start is MISSING:
            raise BadRecordError(
                f"each answer in {fields.target_field} needs text and answer_start. Give it those with --map."
            )
        if not (answer := as_text(answer)) or as_text(row.get(IMPOSSIBLE_FIELD)).lower() in ("true", "1"):
            continue
        start = _position(start)
        if start < 0 or (found := text[start : start + len(answer)]) != answer:
            where = f"It first stands at {text.find(answer)}" if answer in text else "It is nowhere in that text"
            raise BadRecordError(
                f"the answer {listing([repr(answer)])} is not at {start}, which has "
                f"{listing([repr(found if start >= 0 else '')])}. {where}. Mend answer_start, which counts characters "
                "from 0, and give the context as --pair, after the question."
            )
        marks.append(Mark(start, start + len(answer)))
    return marks[:1]


def pick_words(row: Row, fields: Fields) -> tuple[str, list[Mark]]:
    """The words with spaces between them, and a mark for each."""
    if fields.text_fields:
        name, words = row.first(fields.text_fields[0], ())
    else:
        name, words = row.first(None, DEFAULT_WORDS + DEFAULT_TEXT)
    if words is MISSING:
        raise BadRecordError(f"no field with words. It has: {listing(row.values)}. Name one with --text.")
    words = _as_list(name, words)
    labels = [""] * len(words)
    if fields.target_field:
        labels = [
            _label(item, fields.classes) for item in _as_list(fields.target_field, _value(row, fields, "--word-labels"))
        ]
    if len(labels) != len(words):
        raise BadRecordError(
            f"{name} has {len(words):,} words, and {fields.target_field} has {len(labels):,} labels. "
            "Mend the record, or name the words' field with --text."
        )
    if any(isinstance(word, list | dict) for word in words):
        raise BadRecordError(f"the field {name} holds lists or objects, not words. Name the words' field with --text.")
    words = list(map(as_text, words))
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return " ".join(words), [Mark(start, start + len(word), label) for start, word, label in zip(starts, words, labels)]


def _as_list(name: str, value: Any) -> list[Any]:
    found = structured(value)
    if isinstance(found, list):
        return found
    if isinstance(value, dict):
        raise BadRecordError(
            f"the field {name} holds an object, not a list. Name the list inside it, as in {name}.tags"
        )
    return as_text(value).split()


def _value(row: Row, fields: Fields, flag: str) -> Any:
    if (value := row.get(str(fields.target_field))) is MISSING:
        raise BadRecordError(
            f"no field {fields.target_field}. It has: {listing(row.values)}.\nName one of those with {flag}."
        )
    return value


def _items(row: Row, fields: Fields, flag: str) -> list[Any]:
    """From a list, from one object, or from an object of lists, as `datasets` has them."""
    value = structured(_value(row, fields, flag))
    if isinstance(value, dict):
        if value and all(isinstance(column, list) for column in value.values()):
            if len(set(map(len, value.values()))) > 1:
                raise BadRecordError(f"the lists in {fields.target_field} differ in length. Mend the record.")
            return [dict(zip(value, cells)) for cells in zip(*value.values())]
        return [value]
    if not isinstance(value, list) and as_text(value).strip():
        raise BadRecordError(
            f"the field {fields.target_field} holds {kind_of(value)}, and {flag} takes a list of objects."
        )
    return value if isinstance(value, list) else []


def _position(value: Any) -> int:
    try:
        return int(as_identifier(value))
    except ValueError:
        raise BadRecordError(f"the position {listing([repr(value)])} is no whole number. Mend the record.") from None


def _label(value: Any, classes: tuple[str, ...]) -> str:
    if isinstance(value, list | dict) or not (label := unicodedata.normalize("NFC", as_identifier(value))):
        raise BadRecordError("a label is empty, or is not a single value. Mend the record.")
    return roles.among_classes(label, classes)
