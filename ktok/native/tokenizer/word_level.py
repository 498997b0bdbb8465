"""A word-level vocabulary: a word is one token, or unknown."""

from ktok.native.tokenizer.layout import SYMBOL, WORD_ROOT, Scratch, Tables
from ktok.native.tokenizer.words import add_token
from ktok.native.trie import NONE, first_node, next_node, value_at


def whole_token(tables: Tables, scratch: Scratch, first: int, end: int) -> int:
    """The token that spells all of these symbols, or NONE."""
    node, place = first_node(tables.trie, WORD_ROOT, scratch.symbols[first, SYMBOL]), first + 1
    while node != NONE and place < end:
        node, place = next_node(tables.trie, node, scratch.symbols[place, SYMBOL]), place + 1
    return value_at(tables.trie, node)


def encode_word(tables: Tables, scratch: Scratch, first: int, end: int, count: int) -> int:
    token = whole_token(tables, scratch, first, end)
    return add_token(scratch, count, tables.unknown_id if token == NONE else token, first, end - 1)
