"""The step that turns texts into ids."""

import re
from functools import partial

import msgspec
import numpy as np
from msgspec.structs import replace

from ktok import serializing
from ktok.batch import Batch, Coded, Tokens
from ktok.cache import TOKENS
from ktok.format.strings import Strings
from ktok.format.tensors import Array
from ktok.native import ranges
from ktok.steps.base import KERNEL, LIBRARY, Step, Workspace, key_on
from ktok.steps.searching import count_matches
from ktok.tokenizing.cached import LIBRARIES, Encoders
from ktok.tokenizing.kernel_encoder import KernelEncoder
from ktok.tokenizing.sentences import cut_ranks
from ktok.tokenizing.types import INNER_SPACE, Encoding

UNKNOWN_WORDS_KEPT = 500  # For each collection of a chunk.
LONGEST_UNKNOWN_WORD = 300  # Bytes that the report keeps of one.


class TokenizedTexts(msgspec.Struct):
    """What the cache keeps of this step."""

    tokens: Tokens
    token_count: Array
    counts: dict[str, Array] = {}
    words: Coded | None = None  # A row for each unknown token.
    word_texts: Array | None = None  # The text that each of those is in.


class Tokenize(Step, frozen=True):
    definition_digest: str
    id_type: str
    control_tokens: tuple[str, ...]  # Counted where they are typed.
    of_morphemes: bool
    keeps_inner_spaces: bool  # Of morphemes, as a word-level vocabulary needs.
    ranks_cuts: bool  # For --overflow sentence.

    @property
    def libraries(self) -> tuple[str, ...]:
        return LIBRARIES

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        key = key_on(self, batch.content)
        found = workspace.result(TOKENS, key, TokenizedTexts, partial(self._tokenize, batch.content, workspace))
        if found.words is not None:
            collections = batch.collection_of_texts()[found.word_texts]
            for collection in set(collections.tolist()):
                times = np.bincount(found.words.codes[collections == collection]).tolist()
                counts = {word: count for word, count in zip(found.words.values, times) if count and word}
                batch.report.unknown_words[collection] = commonest(counts, UNKNOWN_WORDS_KEPT)
        return with_tokens(batch, found, key)

    def _tokenize(self, content: Strings, workspace: Workspace) -> TokenizedTexts:
        encoders = workspace.tool("encoders", lambda: Encoders(workspace.cache, self.definition_digest))
        encoder = encoders.fastest(workspace.kernel_store, workspace.may_compile)
        workspace.paths["tokenize"] = KERNEL if isinstance(encoder, KernelEncoder) else LIBRARY
        texts, shortened_at = self._on_one_line(content) if self.of_morphemes else (content, np.empty(0, np.int64))
        encoding = encoder.encode(texts, with_spans=self.ranks_cuts)
        ranks = None
        if encoding.spans is not None:
            starts = encoding.spans[:, 0]
            starts = starts + np.searchsorted(shortened_at, starts) if len(shortened_at) else starts
            ranks = cut_ranks(content, encoding.counts, starts)
        counts = {
            "dropped_characters": encoding.dropped,
            "unknown_tokens": np.bincount(encoding.unknown_texts, minlength=len(texts)).astype(np.int32),
            "typed_controls": self._count_controls(texts),
        }
        return TokenizedTexts(
            Tokens(encoding.ids.astype(self.id_type, copy=False), ranks),
            encoding.counts,
            {name: column for name, column in counts.items() if column.any()},
            _unknown_words(texts, encoding, workspace),
            encoding.unknown_texts,
        )

    def _on_one_line(self, morphemes: Strings) -> tuple[Strings, Array]:
        """As the tokenizer should see them. Also gives the places where they became a byte shorter."""
        data = np.frombuffer(morphemes.data.tobytes().replace(b"\n", b" "), np.uint8)
        lead, second = INNER_SPACE.encode()
        leads = np.empty(0, np.int64) if self.keeps_inner_spaces else np.flatnonzero(data == lead)
        inner = leads[data[leads + 1] == second]
        if len(inner):
            data = np.frombuffer(data.tobytes().replace(INNER_SPACE.encode(), b" "), np.uint8)
        offsets = morphemes.offsets - np.searchsorted(inner, morphemes.offsets)
        return Strings(data, offsets), inner - np.arange(len(inner))

    def _count_controls(self, texts: Strings) -> Array:
        tokens = [token.encode() for token in self.control_tokens]
        return count_matches(texts, re.compile(b"|".join(map(re.escape, tokens))), {token[:2] for token in tokens})


def with_tokens(batch: Batch, found: TokenizedTexts, key: str) -> Batch:
    batch = batch.with_texts(content=None, token_count=found.token_count).with_counts(**found.counts)
    return replace(batch, tokens=found.tokens, tokens_key=key)


def load_tokens(raw: memoryview) -> Tokens:
    return serializing.load(raw, _JustTokens).tokens


def commonest(counts: dict[str, int], most: int) -> dict[str, int]:
    # Sorting is stable, so the second leaves ties in code point order.
    return {word: counts[word] for word in sorted(sorted(counts), key=counts.__getitem__, reverse=True)[:most]}


class _JustTokens(msgspec.Struct):
    tokens: Tokens


def _unknown_words(texts: Strings, encoding: Encoding, workspace: Workspace) -> Coded:
    """As the text spells them, which the kernel and the reference agree on."""
    starts, ends = encoding.unknown_spans.T
    ends, view = np.minimum(ends, starts + LONGEST_UNKNOWN_WORD), texts.data.data
    numbers = firsts = np.arange(len(starts))
    if number_distinct := workspace.kernel(ranges.NUMBER_DISTINCT):
        numbers, firsts = ranges.distinct(number_distinct, texts.data, starts, ends)
    spans = zip(starts[firsts].tolist(), ends[firsts].tolist())
    words = Coded.of([str(view[start:end], "utf-8", "ignore").strip() for start, end in spans])
    return Coded(words.values, words.codes[numbers])
