"""Put a tokenizer's tables together."""

from collections.abc import Iterable

import numpy as np

from ktok.format.tensors import Array
from ktok.native.tokenizer import layout
from ktok.native.tokenizer.layout import Tables
from ktok.native.utf8 import LINE_FEED, SPACE
from ktok.tokenizing.reference import Reference, SentencePieceReference, TokenizersReference
from ktok.tokenizing.tables.characters import CharacterTables
from ktok.tokenizing.tables.hashing import merge_table, trie_table
from ktok.tokenizing.tables.pipelines import read_sentencepiece, read_tokenizers

STARTS_A_RUN = (layout.BREAK, layout.MARK)


def build_tables(reference: Reference) -> tuple[str, Tables] | None:
    """The name of the kernel, and its tables."""
    if isinstance(reference, TokenizersReference):
        pipeline = read_tokenizers(reference)
    else:
        assert isinstance(reference, SentencePieceReference)
        pipeline = read_sentencepiece(reference)
    if pipeline is None:
        return None
    splitter, model = pipeline
    if splitter.role_of(reference.image(" ")) not in STARTS_A_RUN or reference.vocab_size > 1 << layout.ID_BITS:
        return None
    characters, expansions = CharacterTables(
        reference, splitter.role_of, splitter.mark, splitter.has_odd_offsets
    ).build()
    added = {token.encode().decode("latin-1"): number for token, number in splitter.added.items()}
    unknown_id = reference.definition.unknown_id
    line_feed = characters[LINE_FEED]
    splits_after_break = model.ends_at_line_feed and line_feed == LINE_FEED << layout.VALUE_SHIFT | layout.PART
    return model.kernel_name, Tables(
        characters=characters,
        expansions=expansions,
        trie=trie_table([model.pieces, model.continuations, added]),
        merges=merge_table(model.merges),
        scores=np.array(model.scores, np.float64),
        added_starts=_bounds_of_first_bytes(added),
        unknown_id=layout.NONE if unknown_id is None else unknown_id,
        word_prefix=ord(splitter.mark) if splitter.mark else layout.NONE,
        longest_word=model.longest_word,
        line_break=LINE_FEED if splits_after_break or line_feed & layout.ROLE_MASK in STARTS_A_RUN else SPACE,
        splits_after_break=int(splits_after_break),
        is_sentencepiece=int(reference.definition.is_sentencepiece),
    )


def _bounds_of_first_bytes(tokens: Iterable[str]) -> Array:
    """A lowest byte above the highest matches nothing."""
    firsts = {ord(token[0]) for token in tokens}
    halves = [byte for byte in firsts if byte < 0x80], [byte for byte in firsts if byte >= 0x80]
    return np.array([bound for half in halves for bound in (min(half, default=1), max(half, default=0))], np.int32)
