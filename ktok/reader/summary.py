"""What a build made and what deserves a second look, as plain data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ktok.errors import counted, listing
from ktok.format.manifest import DUPLICATES, REJECTS, UNMATCHED
from ktok.format.tensors import Array
from ktok.reader.collection import Collection
from ktok.reader.dataset import Dataset

HIGH_UNKNOWN_RATE = 0.03
LOW_FILL = 0.5

REMEDY_FOR_UNKNOWN = (
    "Use a tokenizer made for Korean, and a cased one: lower-casing breaks Hangul into jamo. "
    "`ktok stats` lists the words."
)
REMEDY_FOR_CUT = "Raise --max-length, or use --overflow window."

# What to say where the report, or a collection's part of it, has counted something.
_BUILD_WARNINGS = {
    "rejects": f"Bad records left out: {{:,}}. {REJECTS} gives each one's line and cause.",
    "html": "The text has HTML tags or entities. Remove them with --strip-html.",
    "bigkinds": "BigKinds cuts 본문 at 200 characters, so these articles are only their openings: {:,}.",
    "odd_dates": "Dates that are unclear, such as 01/02/2023, and were kept as written: {:,}. Put the year first.",
    "surrogates": "Halves of characters (lone surrogates) that were replaced by U+FFFD: {:,}.",
}
_BUILD_NOTES = {
    "duplicates": f"Repeats dropped: {{:,}}, listed in {DUPLICATES}.",
    "filtered": "Records dropped by --map: {:,}.",
}
_COLLECTION_NOTES = {
    "dropped_characters": "characters that the tokenizer dropped with no unknown token: {:,}.",
    "typed_controls": "control tokens typed in the text, which stayed text: {:,}. --allow-special gives their ids.",
    "passed_through": "pieces of text that the analyzer cannot take or would lose, kept as they are: {:,}.",
}


def rate(figures: dict[str, Any], figure: str) -> float:
    return figures[figure] / max(1, figures["text_tokens"])


def summarize(data: Dataset) -> dict[str, Any]:
    report = data.manifest["report"]
    collections = {name: _figures(data[name], report["collections"][name]) for name in data}
    notes = [note.format(report[key]) for key, note in _BUILD_NOTES.items() if report[key]]
    notes += [
        f"{name}: {note.format(figures[key])}"
        for name, figures in collections.items()
        for key, note in _COLLECTION_NOTES.items()
        if figures[key]
    ]
    news, filings = company_coverage(data)
    if data.classes:
        notes.append(f"Classes, numbered from 0: {listing(data.classes)}")
    return {
        "path": str(data.path),
        "dataset_id": data.dataset_id,
        "bytes": sum(file["bytes"] for file in data.manifest["files"].values()),
        "vocab_size": data.vocab_size,
        "groups": len(data.groups),
        "groups_with_both": int((news & filings).sum()) if has_news_and_filings(data) else None,
        **{key: report[key] for key in ("rejects", "duplicates", "filtered")},
        "collections": collections,
        "notes": notes,
        "warnings": [*_build_warnings(data), *_collection_warnings(data, collections)],
    }


def holds_filings(collection: Collection) -> bool:
    return collection.name == "dart" or "receipt_no" in collection.columns


def has_news_and_filings(data: Dataset) -> bool:
    return len({holds_filings(collection) for collection in data.values()}) == 2


def company_coverage(data: Dataset) -> tuple[Array, Array]:
    """For each company, whether it has passages outside the filings, and whether it has them in filings."""
    covered = np.zeros((2, len(data.groups)), bool)
    for collection in data.values():
        covered[int(holds_filings(collection))] |= collection._group_sizes() > 0
    return covered[0], covered[1]


def _figures(collection: Collection, counted: dict[str, Any]) -> dict[str, Any]:
    entry = collection._entry
    rows = sum(shard["rows"] for shard in entry["shards"])
    return {
        **{key: entry[key] for key in ("max_length", "records", "passages", "tokens")},
        **{key: value for key, value in counted.items() if key != "unknown_words"},
        "unknown_rate": rate(counted, "unknown_tokens"),
        "cut_rate": rate(counted, "tokens_cut"),
        "fill": entry["tokens"] / max(1, rows * entry["max_length"]),
        "shards": len(entry["shards"]),
    }


def _build_warnings(data: Dataset) -> Iterator[str]:
    report, recipe = data.manifest["report"], data.manifest["recipe"]
    yield from (warning.format(report[key]) for key, warning in _BUILD_WARNINGS.items() if report[key])
    if report["no_section"]:
        yield (
            f"--section {recipe['section']!r} matches no title in {report['no_section']:,} of "
            f"{counted(report['filings'], 'filing')}, which have no passage. "
            f"Their titles include: {listing(report['section_titles'], 12)}"
        )
    if recipe["section"] and not report["filings"]:
        yield "--section matches nothing: it selects within DART originals, and the input has none."
    if report["filings_without_code"] and not recipe["companies"]:
        yield (
            f"Exchange filings have no company code, so these are grouped by name: "
            f"{report['filings_without_code']:,}. Resolve the names with --companies CORPCODE.zip."
        )
    for cause in ("unknown", "ambiguous"):
        if names := (found := report[f"{cause}_companies"])["names"]:
            yield (
                f"{counted(names, f'{cause} company name')} got no group: {listing(found['commonest'], 5)}. "
                f"{UNMATCHED} lists them; give the company code instead."
            )
    news, filings = company_coverage(data)
    if has_news_and_filings(data) and filings.any() and not (news & filings).any():
        yield "No company has both news and filings. Name the field with --group, and match names with --companies."


def _collection_warnings(data: Dataset, collections: dict[str, dict[str, Any]]) -> Iterator[str]:
    recipe, bare = data.manifest["recipe"], []
    for name, figures in collections.items():
        template = data[name]._entry["template"]
        if not template["prefix"] + template["middle"] + template["suffix"]:
            bare.append(name)
        labels = np.asarray(data[name].column("label") if data[name]._entry["labelled"] else [])
        if labels.dtype.kind == "f" and len(labels) and not (labels % 1).any():
            yield f"{name}: labels such as {labels[0]} are read as scores. If they are classes, list them in --classes."
        if figures["unknown_rate"] > HIGH_UNKNOWN_RATE:
            remedy = "Lower --min-count, or raise --vocab-size." if recipe["build_vocab"] else REMEDY_FOR_UNKNOWN
            yield f"{name}: {figures['unknown_rate']:.1%} of the tokens are unknown. {remedy}"
        if figures["passages"] and figures["fill"] < LOW_FILL and recipe["layout"] == "padded":
            yield (
                f"{name}: rows are only {figures['fill']:.0%} full. "
                "Save disk with --layout packed or a lower --max-length, or join strings with --merge."
            )
    if bare and not recipe["template"] and (recipe["pair"] or not recipe["build_vocab"]):
        example = "<s> $A </s> $B </s>" if recipe["pair"] else "<s> $A </s>"
        yield f"This tokenizer adds no special tokens. If the model expects some, set --template, as in '{example}'."
