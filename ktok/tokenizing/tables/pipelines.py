"""Read what the kernels need from a tokenizer's definition, and refuse any pipeline that they would not follow."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ktok.native.tokenizer import layout
from ktok.tokenizing.reference import SentencePieceReference, TokenizersReference

PER_CHARACTER_NORMALIZERS = {"BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Precompiled", "StripAccents"}
SPLITTERS = (["BertPreTokenizer"], ["WhitespaceSplit"], ["Metaspace"], ["WhitespaceSplit", "Metaspace"])
UNKNOWN_PENALTY = 10.0

Document = dict[str, Any]


@dataclass
class Model:
    """What turns a word into tokens."""

    kernel_name: str
    pieces: dict[str, int]
    continuations: dict[str, int] = field(default_factory=dict)
    longest_word: int = 0
    merges: list[tuple[int, int, int]] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    ends_at_line_feed: bool = False  # Whether what follows one in a word is tokenized as if it stood alone.


@dataclass
class Splitter:
    """What turns a text into words."""

    added: dict[str, int]
    role_of: Callable[[str], int]
    mark: str
    has_odd_offsets: bool  # Around characters that vanish.


def likely_kernel(document: Document) -> str | None:
    kind = document["model"]["type"]
    return kind if kind in ("WordPiece", "BPE", "Unigram") else None


def read_tokenizers(reference: TokenizersReference) -> tuple[Splitter, Model] | None:
    document = reference.document
    normalizers = [step["type"] for step in steps_of(document["normalizer"], "normalizers")]
    splitters = steps_of(document["pre_tokenizer"], "pretokenizers")
    if (
        not PER_CHARACTER_NORMALIZERS.issuperset(normalizers)
        or [step["type"] for step in splitters] not in SPLITTERS
        or splitters[-1].get("prepend_scheme", "always") != "always"
        or not splitters[-1].get("split", True)
        or any(token["normalized"] for token in document["added_tokens"])
        or (model := _read_model(document["model"])) is None
    ):
        return None
    mark = splitters[-1].get("replacement", "")

    def role_of(symbols: str) -> int:
        """Known by the words that they make when they stand twice between two digits."""
        answers = {
            (f"{mark}0{symbols}{symbols}0",): layout.PART,
            (f"{mark}0", f"{mark}0"): layout.BREAK,
            ("0", symbols, symbols, "0"): layout.ALONE,
            (f"{mark}0", mark, f"{mark}0"): layout.MARK,
        }
        return answers.get(tuple(reference.words(f"0{symbols}{symbols}0")), layout.HARD)

    return Splitter(added_tokens(document), role_of, mark, "Precompiled" in normalizers), model


def read_sentencepiece(reference: SentencePieceReference) -> tuple[Splitter, Model] | None:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

    model, kinds = ModelProto.FromString(reference.definition.model), ModelProto.SentencePiece
    pieces = {p.piece: number for number, p in enumerate(model.pieces) if p.type == kinds.NORMAL}
    rules, trainer = model.normalizer_spec, model.trainer_spec
    if (
        trainer.model_type != TrainerSpec.UNIGRAM
        or trainer.treat_whitespace_as_suffix
        or rules.name not in ("nmt_nfkc", "nmt_nfkc_cf")
        or not (rules.add_dummy_prefix and rules.remove_extra_whitespaces and rules.escape_whitespaces)
        or any(piece.type not in (kinds.NORMAL, kinds.CONTROL, kinds.UNKNOWN) for piece in model.pieces)
        or any("▁" in piece[1:] for piece in pieces)
        or "▁" not in pieces
    ):
        return None
    scores = [piece.score for piece in model.pieces]
    scores.append(float(np.float32(min(scores[number] for number in pieces.values()) - UNKNOWN_PENALTY)))

    def role_of(symbols: str) -> int:
        return layout.BREAK if symbols == " " else layout.PART

    return Splitter(reference.definition.matched_controls, role_of, "▁", True), Model("Unigram", pieces, scores=scores)


def added_tokens(document: Document) -> dict[str, int]:
    """Their ids, but TEXT_TO_REFERENCE for those that are matched by more than their bytes."""
    rules = ("lstrip", "rstrip", "single_word", "normalized")
    return {
        token["content"]: layout.TEXT_TO_REFERENCE if any(token[rule] for rule in rules) else token["id"]
        for token in document["added_tokens"]
    }


def steps_of(component: Document | None, key: str) -> list[Document]:
    if component is None or component["type"] != "Sequence":
        return [component] if component else []
    return [step for part in component[key] for step in steps_of(part, key)]


def merges_of(model: Document) -> list[tuple[int, int, int]]:
    vocabulary = model["vocab"]
    return [(vocabulary[left], vocabulary[right], vocabulary[left + right]) for left, right in model["merges"]]


def _read_model(model: Document) -> Model | None:
    vocabulary = model["vocab"]
    if model.get("byte_fallback"):
        return None
    if model["type"] == "WordPiece":
        prefix = model["continuing_subword_prefix"]
        inner = {token[len(prefix) :]: number for token, number in vocabulary.items() if token.startswith(prefix)}
        return Model("WordPiece", vocabulary, inner, model["max_input_chars_per_word"])
    if model["type"] == "Unigram" and model["unk_id"] is not None:
        scores = [score for _, score in vocabulary]
        pieces = {token: number for number, (token, _) in enumerate(vocabulary)}
        return Model("Unigram", pieces, scores=[*scores, min(scores) - UNKNOWN_PENALTY])
    options = ("continuing_subword_prefix", "end_of_word_suffix", "ignore_merges", "fuse_unk")
    if model["type"] == "BPE" and not any(model.get(option) for option in options):
        letters = {token: number for token, number in vocabulary.items() if len(token) == 1}
        ends_at_line_feed = "\n" in letters and not any(left.endswith("\n") for left, _ in model["merges"])
        return Model("BPE", letters, merges=merges_of(model), ends_at_line_feed=ends_at_line_feed)
    return None
