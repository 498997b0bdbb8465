"""Which filings a [기재정정] replaces.

DART does not say which one an amendment is for. It is taken to be the company's latest of the same report name, with
the corrections of its attachments. A name with a period, as in 사업보고서 (2022.12), is one report however often it
comes.
"""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np

from ktok.format.names import TIME_END
from ktok.format.strings import Strings
from ktok.format.tensors import Array
from ktok.reader.stored import StoredCollection

AMENDMENT = "[기재정정]"
_TAGS = re.compile(r"(?:\[[^][]*\])*")
_PERIOD = re.compile(r"\(\d{4}\.\d\d\)$")


class Replaced(NamedTuple):
    members: Array  # Places in the index's `group_records`, rising.
    since: Array  # For each, the last second of its amendment's date.


class _Filing(NamedTuple):
    """Its files share all this. Filings sort in the order in which they came out."""

    known: int
    receipt: str
    is_amendment: bool
    tags: str


def find_replaced(collection: StoredCollection) -> Replaced:
    found: list[tuple[int, int]] = []
    if (names := _strings(collection, "report_name")) is not None and len(names.data):
        offsets, members = collection.index["group_offsets"], collection.index["group_records"]
        has_tag = names.data.take(names.offsets[:-1], mode="clip") == ord("[")
        tagged = np.flatnonzero(has_tag[members])
        for group in np.unique(np.searchsorted(offsets, tagged, side="right") - 1).tolist():
            start, end = offsets[group : group + 2].tolist()
            found += [(start + place, since) for place, since in _in_group(collection, names, members[start:end])]
    return Replaced(*np.array(sorted(found), np.int64).reshape(-1, 2).T)


def _in_group(collection: StoredCollection, names: Strings, records: Array) -> list[tuple[int, int]]:
    parts = list(map(cache(_tags_and_report), names.take(records)))
    amended = {report for tags, report in parts if AMENDMENT in tags}
    places = [place for place, (_, report) in enumerate(parts) if report in amended]
    times, receipts = collection.seconds(TIME_END)[records[places]].tolist(), _strings(collection, "receipt_no")
    numbers = [""] * len(places) if receipts is None else receipts.take(records[places])
    reports: dict[str, dict[_Filing, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, known, receipt in zip(places, times, numbers):
        tags, report = parts[place]
        reports[report][_Filing(known, receipt, AMENDMENT in tags, tags)].append(place)

    found = []
    for report, filings in reports.items():
        current: list[int] = []
        for filing, files in sorted(filings.items()):
            if filing.is_amendment:
                found += [(place, filing.known) for place in current]
            is_same_report = "정정" in filing.tags or _PERIOD.search(report)
            current = current + files if is_same_report and not filing.is_amendment else files
    return found


def _tags_and_report(name: str) -> tuple[str, str]:
    name = "".join(name.split())
    report = _TAGS.sub("", name, count=1)
    return name[: len(name) - len(report)], report


def _strings(collection: StoredCollection, name: str) -> Strings | None:
    info, tensors = collection.info.columns.get(name), collection.columns
    is_there = info is not None and (info.type, info.level) == ("string", "record")
    return Strings(tensors[f"{name}/bytes"], tensors[f"{name}/offsets"]) if is_there else None
