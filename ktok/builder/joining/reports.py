"""Join the parts' reports, and their lists of what is not in the dataset."""

from collections import Counter, defaultdict
from dataclasses import fields, is_dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from ktok.batch import EXAMPLES_KEPT
from ktok.builder.joining.fates import Fates
from ktok.builder.joining.parts import Part
from ktok.builder.packing.collection import UNKNOWN_WORDS_LISTED, commonest
from ktok.builder.packing.groups import names_that_are, unmatched_entries
from ktok.builder.packing.lists import json_line, json_lines
from ktok.format.manifest import BuildReport
from ktok.format.names import DROPPED, DUPLICATES, REJECTS, UNMATCHED
from ktok.format.staging import Staging
from ktok.reader.collection import stored


def join_reports(parts: list[Part], fates: Fates, staging: Staging) -> BuildReport:
    report: BuildReport = reduce(_added, (part.manifest.report for part in parts))
    dropped = defaultdict(Counter[str], {name: Counter(reasons) for name, reasons in report.dropped.items()})
    entries, duplicates = [], []
    for number, part in enumerate(parts):
        for entry in part.entries(DUPLICATES):
            entry["repeats_record"] = int(fates.of(number, entry["record_set"]).numbers[entry["repeats_record"]])
            duplicates.append(entry)
    for name, entry, exact in fates.dropped():
        dropped[name][entry["reason"]] += 1
        entries.append(entry)
        duplicates += [exact] if exact else []
    staging.write(REJECTS, (part.read(REJECTS) for part in parts))
    staging.write(DROPPED, [*(part.read(DROPPED) for part in parts), json_lines(entries)])
    if DUPLICATES in parts[0].manifest.files:
        staging.write(DUPLICATES, map(json_line, duplicates))

    records = Counter[tuple[str, tuple[str, ...]]]()
    for entry in (entry for part in parts for entry in part.entries(UNMATCHED)):
        records[entry["name"], tuple(entry["candidates"])] += entry["records"]
    unmatched = unmatched_entries(records)
    if UNMATCHED in parts[0].manifest.files:
        staging.write(UNMATCHED, map(json_line, unmatched))

    empty = Counter[str]()
    for number, part in enumerate(parts):
        for name, collection in part.data.items():
            is_empty = np.diff(stored(collection).index["record_offsets"]) == 0
            empty[name] += int((is_empty & fates.of(number, stored(collection).info.record_set).kept).sum())
    return replace(
        report,
        duplicates=len(duplicates),
        dropped={name: dict(sorted(reasons.items())) for name, reasons in sorted(dropped.items())},
        examples={step: some[:EXAMPLES_KEPT] for step, some in report.examples.items()},
        unused_dates=[f for f in report.unused_dates if all(f in part.manifest.report.unused_dates for part in parts)],
        tokenizer=parts[0].manifest.report.tokenizer,
        unknown_companies=names_that_are("unknown", unmatched),
        ambiguous_companies=names_that_are("ambiguous", unmatched),
        collections={
            name: replace(
                own, empty_records=empty[name], unknown_words=commonest(own.unknown_words, UNKNOWN_WORDS_LISTED)
            )
            for name, own in sorted(report.collections.items())
        },
    )


def _added(first: Any, second: Any) -> Any:
    """Counts add up, and lists gain what is new."""
    if is_dataclass(first) and not isinstance(first, type):
        return replace(
            first, **{f.name: _added(getattr(first, f.name), getattr(second, f.name)) for f in fields(first)}
        )
    if isinstance(first, dict):
        return first | {key: _added(first[key], item) if key in first else item for key, item in second.items()}
    if isinstance(first, list):
        return first + [item for item in second if item not in first]
    return first + second if type(first) is int else first
