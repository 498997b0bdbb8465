"""What all kinds of tables take from a `tokenizers` JSON document."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ktok.format.tensors import Array
from ktok.native.hashing import filter_for, hash_table, trie_table
from ktok.native.tokenizer.layout import ADDED_BANDS, TEXT_TO_REFERENCE, Tables
from ktok.native.trie import NONE
from ktok.tokenizing.reference import Reference

Document = dict[str, Any]
Vocabulary = dict[str, int]
Merge = tuple[int, int, int]  # The ids of the left part, the right part and the result.


def steps_of(component: Document | None, key: str) -> list[Document]:
    if component is None or component["type"] != "Sequence":
        return [component] if component else []
    return [step for part in component[key] for step in steps_of(part, key)]


def added_tokens(document: Document) -> Vocabulary:
    """Their ids, but TEXT_TO_REFERENCE for those that are matched by more than their bytes."""
    rules = ("lstrip", "rstrip", "single_word", "normalized")
    return {
        token["content"]: TEXT_TO_REFERENCE if any(token[rule] for rule in rules) else token["id"]
        for token in document["added_tokens"]
    }


def is_plain_bpe(model: Document) -> bool:
    return model["type"] == "BPE" and not model["continuing_subword_prefix"] and not model["end_of_word_suffix"]


def merges_of(model: Document) -> list[Merge]:
    vocabulary = model["vocab"]
    return [(vocabulary[left], vocabulary[right], vocabulary[left + right]) for left, right in model["merges"]]


def tables_with(
    reference: Reference,
    vocabularies: tuple[Vocabulary, Vocabulary, Vocabulary],
    merges: list[Merge],
    characters: Array,
) -> Tables:
    """A vocabulary for each root of the trie, of which the last has the added tokens."""
    *pieces, added = vocabularies
    added = {token.encode().decode("latin-1"): number for token, number in added.items()}
    ranked = np.column_stack([np.array(merges, np.int64).reshape(-1, 3), np.arange(len(merges))])
    unknown_id = reference.definition.unknown_id
    return Tables(
        characters=characters,
        trie=trie_table(*pieces, added),
        merges=hash_table(ranked),
        merge_filter=filter_for(ranked),
        added_starts=_bounds_of_first_bytes(added),
        unknown_id=NONE if unknown_id is None else unknown_id,
    )


def _bounds_of_first_bytes(tokens: Iterable[str]) -> Array:
    """A lowest byte above the highest matches nothing."""
    firsts = {ord(token[0]) for token in tokens}
    bands = [firsts.intersection(band) for band in ADDED_BANDS]
    return np.array([bound for band in bands for bound in (min(band, default=1), max(band, default=0))], np.int32)
