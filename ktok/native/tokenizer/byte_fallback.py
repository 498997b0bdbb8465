"""BPE with no pre-tokenizer, in which a space is `▁` and a character that is no token falls back to its bytes.

The library merges a whole text at once. But no merge crosses a place that no token spans, so a run ends before a
space or a line feed, unless some token has one after that character. In these tables `characters` has an entry for
each byte, which is 1 if such a character ends with it.
"""

from ktok.native.buffers import BLOCK, Text
from ktok.native.primitives import bytes_between, lowest_bit
from ktok.native.tokenizer.bpe import merge, token_of
from ktok.native.tokenizer.layout import BYTE_ROOT, MOST_SYMBOLS, TEXT_TO_REFERENCE, WORD_ROOT, Scratch, Tables
from ktok.native.tokenizer.words import add_symbol, add_token
from ktok.native.trie import NONE
from ktok.native.utf8 import LINE_FEED, SPACE, character_at

SPACE_MARK = ord("▁")


def end_of_run(tables: Tables, text: Text, start: int, limit: int) -> int:
    place = start + 1
    while place < limit:
        found = bytes_between(text, place, SPACE, SPACE) | bytes_between(text, place, LINE_FEED, LINE_FEED)
        if not found:
            place += BLOCK
            continue
        place += lowest_bit(found)
        if not tables.characters[text[place - 1]]:
            break
        place += 1
    return place if place < limit else limit


def encode_run(
    tables: Tables, text: Text, start: int, end: int, is_first: bool, scratch: Scratch
) -> tuple[int, int, bool]:
    if end - start >= MOST_SYMBOLS:
        return TEXT_TO_REFERENCE, 0, False
    size, count, needs_prefix = 0, 0, is_first and tables.word_prefix != NONE
    while start < end:
        character, after = character_at(text, start)
        symbol = SPACE_MARK if character == SPACE else character
        if needs_prefix and (symbol != SPACE_MARK or tables.prefixes_spaces):
            count = add_token(scratch, count, token_of(tables, WORD_ROOT, SPACE_MARK), size, size)
            size = add_symbol(scratch, size, SPACE_MARK, start, after, False)
        token = token_of(tables, WORD_ROOT, symbol)
        if token != NONE:
            count = add_token(scratch, count, token, size, size)
        else:
            for place in range(start, after):
                count = add_token(scratch, count, token_of(tables, BYTE_ROOT, text[place]), size, size)
        size, start, needs_prefix = add_symbol(scratch, size, symbol, start, after, False), after, False
    return merge(tables, scratch, 0, count), 0, True
