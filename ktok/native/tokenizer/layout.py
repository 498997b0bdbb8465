"""The tables that `ktok.tokenizing.tables` fills, and the scratch space and output of the kernels."""

from typing import Annotated, NamedTuple

import numpy as np

from ktok.format.tensors import Array
from ktok.native.buffers import Buffer, Bytes, Float64s, Int32s, OutBytes, OutFloat64s, OutInt32s, OutInt64s
from ktok.native.trie import NONE, HashTable
from ktok.native.utf8 import SPACE

# For `words`: characters[code point] = value << VALUE_SHIFT | flags | role
CODE_POINTS = 0x110000
VALUE_SHIFT = 8
ROLE_MASK = 7
LOST = 8  # It vanishes with no unknown token to show for it.
IRREGULAR = 16  # The library's offsets around it follow no rule that the kernel knows.

# Roles of a normalized symbol, whose code point is the value.
PART = 0  # Continues a word.
BREAK = 1  # Ends a word and vanishes, like a space under WordPiece.
ALONE = 2  # A word by itself, like punctuation under WordPiece.
MARK = 3  # Starts a word and is part of it, like a space under SentencePiece's conventions.
# Roles of other characters.
SEVERAL = 4  # Gives any other number of symbols: expansions[value] holds the count, and they follow.
HARD = 5  # Depends on its neighbours, so the reference encodes its run.
HARD_TEXT = 6  # Reaches past a space, so the reference encodes the whole text.

LONGEST_EXPANSION = 8
MOST_SYMBOLS = 2048  # Of a run. The reference takes a longer one.

# What a kernel's functions return in place of a count.
FULL = -1  # An output has no room left.
RUN_TO_REFERENCE = -2
TEXT_TO_REFERENCE = -3  # Also the trie's value for an added token that swallows spaces or needs word boundaries.

# The roots of the trie. Added tokens are spelled in bytes. A model with byte fallback has no continuations.
WORD_ROOT, CONTINUATION_ROOT, ADDED_ROOT = range(3)
BYTE_ROOT = CONTINUATION_ROOT
# Added tokens are searched for by their first bytes, one range in each of these. Hangul starts in the last.
ADDED_BANDS = (range(0x20), range(0x20, 0x80), range(0x80, 0xEA), range(0xEA, 0x100))

# A row of the merges, a hash table by the pair.
LEFT, RIGHT, MERGED, RANK = range(4)

# In the memo a token is one number: its id, and where it starts and ends in its run. A word's first is negative.
ID_BITS, PLACE_BITS = 21, 5


class Tables(NamedTuple):
    characters: Int32s
    trie: HashTable
    merges: HashTable
    merge_filter: Bytes
    added_starts: Int32s  # The lowest and the highest first byte in each of ADDED_BANDS.
    unknown_id: int
    word_prefix: int = NONE  # A symbol put before each word that starts with no MARK.
    restarts_after_added: int = 1  # Whether what follows an added token comes first, as at a text's start.
    # For `words`.
    expansions: Int32s = np.empty(0, np.int32)
    scores: Float64s = np.empty(0, np.float64)  # By id. The last is that of an unknown character.
    longest_word: int = 0
    line_break: int = SPACE  # A line feed if runs end there too.
    splits_after_break: int = 0  # 1 if a line feed is part of its word, but no token goes on past it.
    is_sentencepiece: int = 0
    # For `byte_level`.
    most_digits: int = 0  # In a run.
    isolates_digits: int = 0  # Whether the pattern sees a text as ending where digits start.
    ignores_merges: int = 0  # Whether a run that is a token stays whole.
    # For `byte_fallback`.
    prefixes_spaces: int = 0  # Whether a text that starts with a space gets the prefix too.


# A row of the symbols: its code point, the bytes of the text that it came from, and whether it starts a word.
SYMBOL, START, END, STARTS_WORD = range(4)
# A row of the tokens: its id, and its first and last symbol.
ID, FIRST, LAST = range(3)


class Scratch(NamedTuple):
    symbols: Annotated[Array, Buffer("int64", width=4, is_written=True)]
    tokens: Annotated[Array, Buffer("int32", width=3, is_written=True)]
    # For BPE, by token: its neighbours, and the rank and result of merging it with the next.
    before: OutInt32s
    after: OutInt32s
    ranks: OutInt32s
    merged: OutInt32s
    # For Unigram, by symbol: the best score up to it, and the last piece of that path with where it starts.
    best: OutFloat64s
    pieces: OutInt32s
    piece_starts: OutInt32s
    # What SentencePiece carries from word to word.
    score: OutFloat64s
    last_end: OutInt64s


def new_scratch() -> Scratch:
    def numbers() -> Array:
        return np.zeros(most_tokens, np.int32)

    most_tokens = 4 * MOST_SYMBOLS  # A character may fall back to four bytes.
    return Scratch(
        symbols=np.zeros((MOST_SYMBOLS, 4), np.int64),
        tokens=np.zeros((most_tokens, 3), np.int32),
        before=numbers(),
        after=numbers(),
        ranks=numbers(),
        merged=numbers(),
        best=np.zeros(MOST_SYMBOLS + 1, np.float64),
        pieces=numbers(),
        piece_starts=numbers(),
        score=np.zeros(1, np.float64),
        last_end=np.zeros(1, np.int64),
    )


# A row of the stretches: a text's number, a range of bytes, and where among the ids it belongs.
TEXT, FROM, TO, PLACE = range(4)
Stretches = Annotated[Array, Buffer("int64", width=4, is_written=True)]
UNKNOWNS, DEFERRED = range(2)


class Output(NamedTuple):
    ids: OutInt32s
    spans: Annotated[Array, Buffer("uint32", width=2, is_written=True)]  # As many as the ids, or none.
    words: OutBytes  # Likewise: 1 where a word starts.
    counts: OutInt64s  # Of each text's ids.
    dropped: OutInt32s  # Of each text's LOST characters.
    unknowns: Stretches  # One for each unknown token.
    deferred: Stretches  # What the reference must encode.
    totals: OutInt64s  # Of UNKNOWNS and DEFERRED.
