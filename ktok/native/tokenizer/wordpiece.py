"""WordPiece: take the longest piece, again and again. If one place has none, the whole word is unknown."""

from ktok.native.tokenizer.layout import CONTINUATION_ROOT, SYMBOL, WORD_ROOT, Scratch, Tables
from ktok.native.tokenizer.words import add_token
from ktok.native.trie import NONE, VALUE, first_node, next_node


def encode_word(tables: Tables, scratch: Scratch, first: int, end: int, count: int) -> int:
    start, root, found = first, WORD_ROOT, count
    while end - first <= tables.longest_word:
        token, last = NONE, start
        node = first_node(tables.trie, root, scratch.symbols[start, SYMBOL])
        place = start
        while node != NONE:
            if tables.trie[node, VALUE] != NONE:
                token, last = tables.trie[node, VALUE], place
            place += 1
            node = next_node(tables.trie, node, scratch.symbols[place, SYMBOL]) if place < end else NONE
        if token == NONE:
            break
        found = add_token(scratch, found, token, start, last)
        start, root = last + 1, CONTINUATION_ROOT
        if start == end:
            return found
    return add_token(scratch, count, tables.unknown_id, first, end - 1)
