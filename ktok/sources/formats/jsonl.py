"""JSON Lines."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from ktok.batch import Report
from ktok.sources.chunks import BadRecordError, Chunk, Dialect, ReadOptions, Rows, SplitOptions, cut, too_large, utf8
from ktok.sources.text import TextStream
from ktok.sources.values import SpelledFloat, kind_of

decode_strictly = msgspec.json.Decoder(float_hook=SpelledFloat).decode
_SURROGATE = re.compile("[\ud800-\udfff]")
TOO_DEEP = "the JSON is nested too deeply to be a record. Check that the file is what it seems."


def split(text: TextStream, options: SplitOptions) -> Iterator[Chunk]:
    return cut(text.blocks(), Dialect("jsonl"), options, text.offset)


def read(dialect: Dialect, data: bytes, options: ReadOptions) -> Rows:
    lines = io.BytesIO(data).readlines()
    found = Rows(report=Report(lines=len(lines)))
    for number, line in enumerate(lines):
        if not line.isspace():
            add_object(found, number, line, options.max_record_bytes)
    return found


def add_object(found: Rows, line: int, raw: bytes, limit: int) -> None:
    try:
        if len(raw) > limit and len(raw.rstrip()) > limit:
            raise BadRecordError(too_large(limit))
        if raw.startswith(b"{") or utf8(raw, len(raw)).lstrip("\ufeff").strip():
            found.rows.append((line, decode_object(raw, found.report)))
    except BadRecordError as error:
        found.rows.append((line, error))


def decode_object(raw: bytes, report: Report) -> dict[str, Any]:
    try:
        try:
            value = decode_strictly(raw)
        except (msgspec.DecodeError, UnicodeDecodeError):
            value = _decode_leniently(utf8(raw, len(raw)).lstrip("\ufeff").rstrip(), report)
    except RecursionError:
        raise BadRecordError(TOO_DEEP) from None
    if not isinstance(value, dict):
        raise BadRecordError(f'this is {kind_of(value)}, not an object. Write it as {{"text": "..."}}.')
    return value


def _decode_leniently(text: str, report: Report) -> Any:
    """Python's own writer gives NaN and halves of emoji, which strict JSON lacks."""

    def mend(value: Any) -> Any:
        if isinstance(value, dict):
            return {mend(key): mend(item) for key, item in value.items()}
        if isinstance(value, list):
            return [mend(item) for item in value]
        if isinstance(value, str):
            value, count = _SURROGATE.subn("\ufffd", value)
            report.count("surrogates", count)
        return value

    try:
        return mend(json.loads(text, parse_float=SpelledFloat, parse_constant=lambda name: None))
    except ValueError as error:
        cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        raise BadRecordError(f"broken JSON ({cause}). Mend the record.") from None
