"""A field's value as text, with no digit lost, and dates in one spelling."""

import json
import math
import re
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from typing import Any, Self

SPREADSHEET_EPOCH = datetime(1899, 12, 30)
KOREA = timezone(timedelta(hours=9))

_CLOCK = r"(오전|오후)?\s*(\d{1,2}):(\d\d)(?::(\d\d)(?:\.0+)?)?\s*([AaPp][Mm])?"
_TIME = rf"(?:[\sT]*{_CLOCK}(Z|[+-]\d\d:?\d\d)?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})\s*[-./년]\s*(\d\d?)\s*[-./월]\s*(\d\d?)\s*[.일]?(?:\s*\(.\))?{_TIME}")
_COMPACT = re.compile(rf"(\d{{4}})(\d\d)(\d\d)(?:\.0)?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)[-./](\d\d?)[-./](\d{{4}}){_TIME}")
_DIGITS_ONLY = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)[T_ -]?()(\d\d)(\d\d)(\d\d)?()()")
# Seconds or milliseconds, from 1979 to 2030. Later ones would look like a year, a month, a day and an hour.
_EPOCH = re.compile(r"([3-9]\d{8}|1[0-8]\d{8})(?:\d{3})?(?:\.\d+)?")
_RFC_2822 = re.compile(r"(?:\w{3}, *)?\d\d? \w{3} \d{4} \d\d?:\d\d(?::\d\d)? (?:[+-]\d{4}|GMT|UTC?|KST)")
_SHORT_YEAR = re.compile(rf"['’]?\d\d\s*[-./년]\s*\d\d?\s*[-./월]\s*\d\d?\s*[.일]?{_TIME}|\d{{6}}")
_WITH_MONTH_NAMES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


class SpelledFloat(float):
    """A JSON number that remembers its digits, since `2100201.20200707103441001` may be an identifier."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number


def kind_of(value: Any) -> str:
    kinds = {type(None): "null", bool: "true or false", str: "a string", list: "a list", dict: "an object"}
    return kinds.get(type(value), "a number" if isinstance(value, int | float) else type(value).__name__)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, SpelledFloat):
        return value.spelling
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def as_identifier(value: Any) -> str:
    """pandas turns a column of integers with a gap into floats, and `7.0` is then `7`."""
    text = as_text(value).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def as_date(value: Any) -> str | None:
    """`2023-04-01`, with the time if there is one. None if it is not a date, or could be two."""
    text = as_text(value).strip()
    if not text or isinstance(value, date):
        return text
    with suppress(ValueError):
        if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text) or _DIGITS_ONLY.fullmatch(text):
            return _spell(*match.groups())
        if match := _YEAR_LAST.fullmatch(text):
            month, day = sorted(match.group(1, 2), key=int)
            return _spell(match[3], month, day, *match.groups()[3:]) if int(day) > 12 or month == day else None
        if match := _EPOCH.fullmatch(text):
            return as_text(datetime.fromtimestamp(int(match[1]), KOREA))
        if _RFC_2822.fullmatch(text):
            from email.utils import parsedate_to_datetime

            return as_text(parsedate_to_datetime(text.replace("KST", "+0900")))
        if re.fullmatch(r"[2-7]\d{4}(\.\d+)?", text):
            return as_text(SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86400)))
    for spelling in _WITH_MONTH_NAMES:
        with suppress(ValueError):
            return as_text(datetime.strptime(re.sub(r"[-,.\s]+", " ", text), spelling))
    return None


def has_short_year(value: Any) -> bool:
    return bool(_SHORT_YEAR.fullmatch(as_text(value).strip()))


def _spell(*parts: str) -> str:
    year, month, day, half_before, hour, minute, second, half_after, zone = parts
    hours, half = int(hour or 0), (half_before or half_after or "").lower()
    if half:
        hours = hours % 12 + 12 * (half in ("오후", "pm"))
    moment = datetime(int(year), int(month), int(day), hours, int(minute or 0), int(second or 0))
    return as_text(moment) + (zone if zone and (hours or moment.minute) else "")
