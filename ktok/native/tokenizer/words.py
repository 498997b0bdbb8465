"""A run to its tokens: normalize it by the character table, split it into words, and give each to the model.

A run is a space and what follows, up to the next one or to an added token. Where that changes no token, it also
ends at a line break, which keeps the last word of a line and the first of the next apart in the memo.
"""

from ktok.native.buffers import BLOCK, Text
from ktok.native.primitives import bytes_between, lowest_bit
from ktok.native.tokenizer.layout import (
    ALONE,
    BREAK,
    END,
    FIRST,
    HARD,
    HARD_TEXT,
    ID,
    IRREGULAR,
    LAST,
    LONGEST_EXPANSION,
    LOST,
    MARK,
    MOST_SYMBOLS,
    PART,
    ROLE_MASK,
    RUN_TO_REFERENCE,
    SEVERAL,
    START,
    STARTS_WORD,
    SYMBOL,
    TEXT_TO_REFERENCE,
    VALUE_SHIFT,
    Scratch,
    Tables,
)
from ktok.native.trie import NONE
from ktok.native.utf8 import CARRIAGE_RETURN, SPACE, character_at


def encode_word(tables: Tables, scratch: Scratch, first: int, end: int, count: int) -> int:
    """Add the tokens of the symbols from `first` to `end` to the `count` in the scratch. Returns the new count."""
    raise NotImplementedError("a kernel chooses a model's function in place of this one")


def add_token(scratch: Scratch, count: int, token: int, first: int, last: int) -> int:
    scratch.tokens[count, ID], scratch.tokens[count, FIRST], scratch.tokens[count, LAST] = token, first, last
    return count + 1


def add_symbol(scratch: Scratch, size: int, symbol: int, start: int, end: int, starts_word: bool) -> int:
    scratch.symbols[size, SYMBOL], scratch.symbols[size, STARTS_WORD] = symbol, starts_word
    scratch.symbols[size, START], scratch.symbols[size, END] = start, end
    return size + 1


def end_of_run(tables: Tables, text: Text, start: int, limit: int) -> int:
    place = start + 1
    while place < limit:
        found = bytes_between(text, place, SPACE, SPACE)
        found |= bytes_between(text, place - tables.splits_after_break, tables.line_break, tables.line_break)
        if not found:
            place += BLOCK
            continue
        place += lowest_bit(found)
        if text[place - 1] != CARRIAGE_RETURN or text[place] == SPACE:  # A normalizer may take CR LF as one.
            break
        place += 1
    return place if place < limit else limit


def read_symbols(
    tables: Tables, text: Text, start: int, end: int, is_first: bool, scratch: Scratch
) -> tuple[int, int, int]:
    """Returns the number of symbols or who must take over, the number of LOST characters, and all flags seen."""
    size, lost, flags, previous, is_hard = 0, 0, 0, BREAK if is_first else PART, False
    while start < end:
        character, after = character_at(text, start)
        entry = tables.characters[character]
        role, parts, expansion = entry & ROLE_MASK, 1, NONE
        flags |= entry
        if entry & LOST:
            lost += 1
        if role == HARD_TEXT:
            return TEXT_TO_REFERENCE, 0, 0
        if role == HARD or size + 2 * LONGEST_EXPANSION > MOST_SYMBOLS:
            is_hard, parts = True, 0
        elif role == SEVERAL:
            expansion = entry >> VALUE_SHIFT
            parts = tables.expansions[expansion]
        for part in range(parts):
            symbol = entry if expansion == NONE else tables.expansions[expansion + 1 + part]
            role = symbol & ROLE_MASK
            if role != BREAK:
                starts_word = role != PART or previous == BREAK or previous == ALONE
                if starts_word and role != MARK and tables.word_prefix != NONE:
                    size, starts_word = add_symbol(scratch, size, tables.word_prefix, start, after, True), False
                size = add_symbol(scratch, size, symbol >> VALUE_SHIFT, start, after, starts_word)
            previous = role
        start = after
    return RUN_TO_REFERENCE if is_hard else size, lost, flags


def tile_offsets(scratch: Scratch, size: int) -> None:
    """SentencePiece's offsets leave no gaps: a symbol starts where the one before ends, and spaces go with the
    word after them. Of the symbols from one character, all but the last are empty."""
    for place in range(size):
        start = scratch.symbols[place, START]
        if place + 1 < size and scratch.symbols[place + 1, START] == start:
            scratch.symbols[place, END] = start
        scratch.symbols[place, START] = start if scratch.last_end[0] == NONE else scratch.last_end[0]
        scratch.last_end[0] = scratch.symbols[place, END]


def encode_run(
    tables: Tables, text: Text, start: int, end: int, is_first: bool, scratch: Scratch
) -> tuple[int, int, bool]:
    """Put the run's tokens into the scratch. `is_first` says that it starts a text, or follows an added token.

    Returns their number or who must take over, the number of LOST characters, and whether offsets are right.
    """
    size, lost, flags = read_symbols(tables, text, start, end, is_first, scratch)
    if is_first and (size == RUN_TO_REFERENCE or flags & IRREGULAR):  # There the library may shift every later offset.
        return TEXT_TO_REFERENCE, 0, False
    # The reference cannot take a run alone if a score runs through the text, or if the run starts inside a word.
    is_inside_word = tables.splits_after_break and text[start] != SPACE
    if size == RUN_TO_REFERENCE and (tables.is_sentencepiece or is_inside_word):
        return TEXT_TO_REFERENCE, 0, False
    if size < 0:
        return size, 0, False
    if tables.is_sentencepiece:
        tile_offsets(scratch, size)
    count, first = 0, 0
    for place in range(1, size + 1):
        if place == size or scratch.symbols[place, STARTS_WORD]:
            count, first = encode_word(tables, scratch, first, place, count), place
    return count, lost, not flags & IRREGULAR
