"""Field names: which play each role, and how they are matched."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

import msgspec

from ktok.format.manifest import TOP_LEVEL_NAMES

DEFAULT_TEXT = ("text", "passages", "content", "body", "본문")
DEFAULT_GROUP = ("corp_code", "company", "group")

NAME = re.compile(r"\w[\w.-]{0,59}")

MISSING: Any = object()


class Fields(msgspec.Struct, frozen=True):
    """The settings that turn a row into a record."""

    texts: dict[str, tuple[str, ...]]  # By their name, which is "" if they have none. No fields: the defaults.
    id: str | None = None
    group: str | None = None
    kind: str | None = None
    pair: str | None = None
    label: str | None = None
    classes: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    merge: bool = False
    normalize: bool = True
    strip_html: bool = False


def collection_name_fault(name: str) -> str | None:
    if not NAME.fullmatch(name):
        return (
            f"{name!r} cannot name a collection, which becomes a folder. "
            "Use up to 60 letters, digits, _, - and dots, and start with a letter or digit."
        )
    if name.lower() in TOP_LEVEL_NAMES:
        return f"{name!r} cannot name a collection, since a dataset has a file of that name. Choose another."
    return None


@lru_cache(4096)
def fold(name: str) -> str:
    """`corp_code`, `Corp Code` and `corpCode` are one name."""
    return re.sub(r"[\s_\ufeff-]", "", unicodedata.normalize("NFKC", name)).casefold()


@lru_cache(1024)
def folded_keys(keys: tuple[Any, ...]) -> dict[str, Any]:
    return {fold(str(key)): key for key in reversed(keys)}


def look_up(row: dict[str, Any], name: str, keys: dict[str, Any] | None = None) -> Any:
    """The value of a field, or MISSING. A dotted name reaches into objects, and into each item of a list."""
    if name in row:
        return row[name]
    keys = keys or folded_keys(tuple(row))
    if (folded := fold(name)) in keys:
        return row[keys[folded]]
    for dot in re.finditer(r"\.", name):
        if (outer := look_up(row, name[: dot.start()], keys)) is not MISSING:
            return _descend(outer, name[dot.end() :])
    return MISSING


def _descend(value: Any, name: str) -> Any:
    if isinstance(value, dict):
        return look_up(value, name)
    if not isinstance(value, list):
        return None if value is None else MISSING
    if name.isdecimal():
        return value[int(name)] if int(name) < len(value) else None
    found = [_descend(item, name) for item in value]
    return MISSING if any(item is MISSING for item in found) else found
