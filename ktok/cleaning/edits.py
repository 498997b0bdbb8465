"""Changes to a text, as a list, so that positions in it can follow them."""

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    """The edits of one text rise and do not overlap. They count its characters."""

    start: int
    end: int
    replacement: str = ""


def edited(text: str, edits: Iterable[Edit]) -> str:
    parts, kept_from = [], 0
    for start, end, replacement in edits:
        parts += [text[kept_from:start], replacement]
        kept_from = end
    return "".join([*parts, text[kept_from:]])


def merged(edits: Iterable[Edit]) -> list[Edit]:
    """In order. Edits that overlap become one, with the replacement of the first and longest."""
    found: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if found and edit.start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(edit.end, found[-1].end))
        else:
            found.append(edit)
    return found
