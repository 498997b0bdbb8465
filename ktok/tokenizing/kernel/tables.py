"""Turn a tokenizer into the kernel's tables, if its pipeline is one that the kernel follows exactly."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ktok.format.tensors import Array
from ktok.tokenizing.kernel import layout
from ktok.tokenizing.kernel.characters import character_tables
from ktok.tokenizing.reference import Reference, SentencePieceReference, TokenizersReference

PER_CHARACTER_NORMALIZERS = {"BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Precompiled", "StripAccents"}
SPLITTERS = (["BertPreTokenizer"], ["WhitespaceSplit"], ["Metaspace"], ["WhitespaceSplit", "Metaspace"])
UNKNOWN_PENALTY = 10.0


class Tables(NamedTuple):
    options: Array
    characters: Array
    expansions: Array
    trie: Array
    merges: Array
    scores: Array  # By id. The last is that of an unknown character.

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode([(array.dtype.name, array.tobytes()) for array in self])

    @classmethod
    def from_bytes(cls, raw: bytes | memoryview) -> "Tables":
        parts = msgspec.msgpack.decode(raw, type=list[tuple[str, bytes]])
        return cls(*(np.frombuffer(data, dtype) for dtype, data in parts))


@dataclass
class Pipeline:
    vocabulary: dict[str, int]
    added: dict[str, int]
    role_of: Callable[[str], int]
    mark: str = ""
    continuations: dict[str, int] = field(default_factory=dict)
    longest_word: int = 0
    merges: list[tuple[int, int, int]] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)


def build_tables(reference: Reference) -> Tables | None:
    if isinstance(reference, TokenizersReference):
        pipeline = _read_tokenizers(reference)
    else:
        assert isinstance(reference, SentencePieceReference)
        pipeline = _read_sentencepiece(reference)
    if pipeline is None or pipeline.role_of(reference.image(" ")) not in (layout.BREAK, layout.MARK):
        return None
    characters, expansions = character_tables(reference, pipeline.role_of, pipeline.mark)
    for token in pipeline.added:
        if ord(token[0]) < layout.TABLE_SIZE:
            characters[ord(token[0])] |= layout.STARTS_ADDED
        elif token[0] != "\U0010ffff":  # Only a hidden control token may start so far up.
            return None
    unknown_id = reference.definition.unknown_id
    options = (
        reference.definition.is_sentencepiece,
        layout.NONE if unknown_id is None else unknown_id,
        ord(pipeline.mark) if pipeline.mark else layout.NONE,
        pipeline.longest_word,
    )
    return Tables(
        np.array(options, np.int32),
        characters,
        expansions,
        _trie([pipeline.vocabulary, pipeline.continuations, pipeline.added]),
        _merge_table(pipeline.merges),
        np.array(pipeline.scores, np.float64),
    )


def _read_tokenizers(reference: TokenizersReference) -> Pipeline | None:
    document = reference.document
    model, splitters = document["model"], _steps(document["pre_tokenizer"], "pretokenizers")
    if (
        any(step["type"] not in PER_CHARACTER_NORMALIZERS for step in _steps(document["normalizer"], "normalizers"))
        or [step["type"] for step in splitters] not in SPLITTERS
        or splitters[-1].get("prepend_scheme", "always") != "always"
        or not splitters[-1].get("split", True)
        or any(token["normalized"] for token in document["added_tokens"])
        or model.get("byte_fallback")
    ):
        return None
    mark = splitters[-1].get("replacement", "")

    def role_of(symbol: str) -> int:
        answers = {
            (f"{mark}0{symbol}{symbol}0",): layout.PART,
            (f"{mark}0", f"{mark}0"): layout.BREAK,
            ("0", symbol, symbol, "0"): layout.ALONE,
            (f"{mark}0", mark, f"{mark}0"): layout.MARK,
        }
        return answers.get(tuple(reference.words(f"0{symbol}{symbol}0")), layout.HARD)

    added = {
        t["content"]: layout.TEXT_TO_REFERENCE if t["lstrip"] or t["rstrip"] or t["single_word"] else t["id"]
        for t in document["added_tokens"]
    }
    vocabulary = model["vocab"]
    if model["type"] == "WordPiece":
        prefix, longest = model["continuing_subword_prefix"], model["max_input_chars_per_word"]
        inner = {token[len(prefix) :]: n for token, n in vocabulary.items() if token.startswith(prefix)}
        return Pipeline(vocabulary, added, role_of, mark, inner, longest)
    if model["type"] == "Unigram" and model["unk_id"] is not None:
        scores = [score for _, score in vocabulary]
        scores.append(min(scores) - UNKNOWN_PENALTY)
        pieces = {token: number for number, (token, _) in enumerate(vocabulary)}
        return Pipeline(pieces, added, role_of, mark, scores=scores)
    plain = ("continuing_subword_prefix", "end_of_word_suffix", "ignore_merges", "fuse_unk")
    if model["type"] == "BPE" and not any(model.get(option) for option in plain):
        merges = [(vocabulary[a], vocabulary[b], vocabulary[a + b]) for a, b in model["merges"]]
        letters = {token: number for token, number in vocabulary.items() if len(token) == 1}
        return Pipeline(letters, added, role_of, mark, merges=merges)
    return None


def _read_sentencepiece(reference: SentencePieceReference) -> Pipeline | None:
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

    def role_of(symbol: str) -> int:
        return layout.BREAK if symbol == " " else layout.PART

    added = reference.definition.matched_controls
    return Pipeline(pieces, added, role_of, "▁", scores=scores)


def _steps(component: dict[str, Any] | None, key: str) -> list[dict[str, Any]]:
    if component is None or component["type"] != "Sequence":
        return [component] if component else []
    return [step for part in component[key] for step in _steps(part, key)]


def _trie(vocabularies: list[dict[str, int]]) -> Array:
    nodes = sum(len({token[:end] for token in tokens for end in range(1, len(token) + 1)}) for tokens in vocabularies)
    mask = _mask_for(nodes)
    rows: dict[int, list[int]] = {}
    for root, tokens in enumerate(vocabularies):
        for token, number in tokens.items():
            node = layout.NONE
            for code_point in map(ord, token):
                if node != layout.NONE:
                    rows[node][layout.CHILDREN] |= 1 << code_point % 31
                # A root's own number is one past the table, so that it is nobody else's.
                parent = layout.FIRST_HASHED + mask + 1 + root if node == layout.NONE else node
                if node == layout.NONE and code_point < layout.DIRECT:
                    node = root * layout.DIRECT + code_point
                else:
                    node = _free_slot(rows, parent, code_point, mask, layout.FIRST_HASHED)
                rows.setdefault(node, [parent, code_point, layout.NONE, 0])
            if token:
                rows[node][layout.TOKEN] = number
    table = _filled(rows, layout.FIRST_HASHED + mask + 1)
    table[table[:, layout.PARENT] == layout.NONE, layout.CHILDREN] = 0
    return table


def _merge_table(merges: list[tuple[int, int, int]]) -> Array:
    mask = _mask_for(2 * len(merges))  # Most lookups miss, and a sparse table ends those sooner.
    rows: dict[int, list[int]] = {}
    for rank, (left, right, merged) in enumerate(merges):
        rows[_free_slot(rows, left, right, mask, 0)] = [left, right, merged, rank]
    return _filled(rows, mask + 1)


def _mask_for(entries: int) -> int:
    return (1 << (entries * 3 // 2 + 1).bit_length()) - 1


def _free_slot(rows: dict[int, list[int]], first: int, second: int, mask: int, base: int) -> int:
    slot = layout.slot_of(first, second, mask)
    while base + slot in rows and rows[base + slot][:2] != [first, second]:
        slot = (slot + 1) & mask
    return base + slot


def _filled(rows: dict[int, list[int]], size: int) -> Array:
    table = np.full((size, 4), layout.NONE, np.int32)
    table[list(rows)] = np.array(list(rows.values()), np.int32).reshape(-1, 4)
    return table
