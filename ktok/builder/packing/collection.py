"""Write one collection: its shards, its index, its passage columns and its figures."""

from collections import Counter
from typing import Any

import msgspec
import numpy as np

from ktok.builder.entry import Part, Texts
from ktok.builder.packing.shards import Output, ShardWriter
from ktok.builder.packing.spill import Column, Numbers
from ktok.builder.packing.windows import Shape, cut_passages
from ktok.builder.settings import Settings
from ktok.builder.texts import commonest, id_type
from ktok.format.manifest import COLUMNS, INDEX
from ktok.format.tensors import Array, Tensor, serialize
from ktok.tokenizing.types import Resolved

FIGURES = (
    *("empty_records", "text_tokens", "tokens_cut", "unknown_tokens"),
    *("dropped_characters", "typed_controls", "passed_through"),
)
UNKNOWN_WORDS_TRACKED = 20_000
UNKNOWN_WORDS_LISTED = 50

# A column's type and tensors, by its name.
Columns = dict[str, tuple[str, dict[str, Tensor]]]


class CollectionWriter:
    def __init__(self, names: list[str], settings: Settings, tokenizer: Resolved, output: Output) -> None:
        self.names = names
        self._shape = Shape.of(settings, tokenizer, names)
        self._unknown_id = tokenizer.unknown_id
        self._output = output
        pad = np.array([tokenizer.pad_id], id_type(tokenizer.vocab_size))
        width, is_packed = self._shape.max_length, settings.layout == "packed"
        self._shards = ShardWriter(output, names[0], width, settings.rows_per_shard, is_packed, pad)
        self._index = {name: Numbers(output.scratch) for name in ("offsets", "record_offsets")}
        self._index["lengths"] = Numbers(output.scratch, "int32")
        self._index["record_offsets"].extend([0])
        numbered = ("window_start", "text_length", *["pair_start"] * bool(settings.pair))
        self._numbers = {name: Numbers(output.scratch) for name in numbered}
        self._sections: Column | None = None
        self._totals = Counter[str]()
        self._unknown_words = Counter[str]()

    def add(self, part: Part, texts: Texts, kept: Array) -> None:
        passages, totals = cut_passages(self._shape, texts, part.first_segments, kept), self._totals
        per_record, lengths = np.bincount(passages.records, minlength=len(kept))[kept], passages.lengths
        self._index["offsets"].extend(self._shards.add(passages))
        self._index["lengths"].extend(lengths)
        self._index["record_offsets"].extend(totals["passages"] + np.cumsum(per_record))
        values = passages.window_starts, passages.text_lengths, passages.pair_starts
        for column, numbers in zip(self._numbers.values(), values):
            column.extend(numbers)
        if part.sections is not None:
            self._sections = self._sections or Column(self._output.scratch)
            self._sections.extend([part.sections[text] for text in passages.texts], totals["passages"])
        totals.update(
            records=len(per_record),
            passages=len(lengths),
            tokens=int(lengths.sum()),
            empty_records=int((per_record == 0).sum()),
            tokens_cut=passages.tokens_cut,
        )
        for side in filter(None, (texts, part.first_segments)):
            self._count(side, kept)

    def finish(self, record_columns: Columns, group_index: dict[str, Array]) -> dict[str, Any]:
        """Write what is left, and return the manifest's entry."""
        name, totals = self.names[0], self._totals
        self._shards.finish()
        index = {key: numbers.tensor() for key, numbers in self._index.items()}
        self._output.write(f"{name}/{INDEX}", serialize(index | {k: Tensor.of(a) for k, a in group_index.items()}))
        own: Columns = {key: ("int64", {f"{key}/values": n.tensor()}) for key, n in self._numbers.items()}
        if self._sections:
            self._sections.extend([], totals["passages"])
            own["section"] = "string", self._sections.tensors("section", "string")
        tensors = {key: tensor for _, part in (record_columns | own).values() for key, tensor in part.items()}
        self._output.write(f"{name}/{COLUMNS}", serialize(tensors))
        return {
            "max_length": self._shape.max_length,
            **{key: totals[key] for key in ("records", "passages", "tokens")},
            "template": msgspec.to_builtins(self._shape.template),
            "columns": {
                key: {"type": type, "level": "passage" if key in own else "record"}
                for key, (type, _) in (record_columns | own).items()
            },
            "shards": self._shards.shards,
        }

    @property
    def column_names(self) -> set[str]:
        return {*self._numbers, *["section"] * bool(self._sections)}

    def figures(self) -> dict[str, Any]:
        words = commonest(self._unknown_words, UNKNOWN_WORDS_LISTED)
        return {key: self._totals[key] for key in FIGURES} | {"unknown_words": words}

    def _count(self, texts: Texts, kept: Array) -> None:
        ids = texts.ids_of(kept)
        unknown = 0 if self._unknown_id is None else int(np.count_nonzero(ids == self._unknown_id))
        self._totals.update(texts.tally, text_tokens=len(ids), unknown_tokens=unknown)
        self._unknown_words.update(texts.unknown_words)
        if len(self._unknown_words) > 2 * UNKNOWN_WORDS_TRACKED:
            self._unknown_words = Counter(commonest(self._unknown_words, UNKNOWN_WORDS_TRACKED))
