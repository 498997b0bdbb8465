"""Unigram: find the pieces with the best total score. Unknown characters that touch give one token.

`tokenizers` scores each word from zero in float64. SentencePiece carries a float32 total through the text, and
its rounding settles ties, so the same is done here.
"""

from math import inf

from ktok.native.primitives import as_float32
from ktok.native.tokenizer.layout import SYMBOL, WORD_ROOT, Scratch, Tables
from ktok.native.tokenizer.words import add_token
from ktok.native.trie import NONE, VALUE, first_node, next_node

SCORE_RESET = 100_000.0  # SentencePiece brings a larger total back to zero.


def offer(tables: Tables, scratch: Scratch, start: int, end: int, token: int, score: float) -> None:
    """Keep this piece as the way to reach `end` if it beats the best so far. A tie keeps the earlier."""
    total = scratch.best[start] + score
    if tables.is_sentencepiece:
        total = as_float32(total)
    if total > scratch.best[end]:
        scratch.best[end], scratch.piece_starts[end], scratch.pieces[end] = total, start, token


def piece_start(tables: Tables, scratch: Scratch, first: int, end: int) -> int:
    """Of the token that ends at `end` on the best path."""
    start = scratch.piece_starts[end]
    while scratch.pieces[end] == tables.unknown_id and start > first and scratch.pieces[start] == tables.unknown_id:
        start = scratch.piece_starts[start]
    return start


def encode_word(tables: Tables, scratch: Scratch, first: int, end: int, count: int) -> int:
    trie, best = tables.trie, scratch.best
    best[first] = scratch.score[0]
    for place in range(first + 1, end + 1):
        best[place] = -inf
    for start in range(first, end):
        so_far = best[start]
        if tables.is_sentencepiece and abs(so_far) > SCORE_RESET:
            for place in range(start, end + 1):
                best[place] = as_float32(best[place] - so_far)
        node, place = first_node(trie, WORD_ROOT, scratch.symbols[start, SYMBOL]), start + 1
        if node == NONE or trie[node, VALUE] == NONE:
            offer(tables, scratch, start, place, tables.unknown_id, tables.scores[len(tables.scores) - 1])
        while node != NONE:
            if trie[node, VALUE] != NONE:
                offer(tables, scratch, start, place, trie[node, VALUE], tables.scores[trie[node, VALUE]])
            node = next_node(trie, node, scratch.symbols[place, SYMBOL]) if place < end else NONE
            place += 1
    if tables.is_sentencepiece:
        scratch.score[0] = best[end]

    # The path is known from its end, so it is walked once to count its tokens and once to write them.
    place = end
    while place > first:
        place, count = piece_start(tables, scratch, first, place), count + 1
    place, row = end, count
    while place > first:
        start, row = piece_start(tables, scratch, first, place), row - 1
        add_token(scratch, row, scratch.pieces[place], start, place - 1)
        place = start
    return count
