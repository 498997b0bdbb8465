"""Byte-level BPE: a pattern cuts the text into runs, and each run's bytes are merged.

The patterns are followed by hand here, and `ktok.tokenizing.tables.byte_level` has their text. In these tables a
character's entry is its kind, and the trie's words are spelled in bytes.
"""

from ktok.native.buffers import Text
from ktok.native.tokenizer.bpe import merge, token_of
from ktok.native.tokenizer.layout import MOST_SYMBOLS, TEXT_TO_REFERENCE, WORD_ROOT, Scratch, Tables
from ktok.native.tokenizer.word_level import whole_token
from ktok.native.tokenizer.words import add_symbol, add_token
from ktok.native.trie import NONE
from ktok.native.utf8 import (
    CARRIAGE_RETURN,
    LINE_FEED,
    LOWER_CASE,
    SPACE,
    character_at,
    character_start,
    skip_syllables,
)

LETTER, NUMBER, WHITE_SPACE, OTHER, NO_MORE = range(5)
KIND_MASK = 7
UNSETTLED = 8  # A flag: the reference must take a text that has this character.

APOSTROPHE, D, E, L, M, R, S, T, V = b"'delmrstv"


def kind_at(tables: Tables, text: Text, place: int, limit: int) -> tuple[int, int]:
    """And where the next character starts."""
    if place == limit:
        return NO_MORE, place
    character, after = character_at(text, place)
    return tables.characters[character] & KIND_MASK, after


def end_of_kind(tables: Tables, text: Text, place: int, limit: int, kind: int) -> int:
    if kind == LETTER:
        place = skip_syllables(text, place, limit)
    while True:
        found, after = kind_at(tables, text, place, limit)
        if found != kind:
            return place
        place = after


def end_of_contraction(text: Text, start: int, limit: int, case_bit: int) -> int:
    """`'s|'t|'re|'ve|'m|'ll|'d`, or NONE."""
    if text[start] != APOSTROPHE or start + 1 == limit:
        return NONE
    first = text[start + 1] | case_bit
    second = text[start + 2] | case_bit if start + 2 < limit else NONE
    if first == S or first == T or first == M or first == D:
        return start + 2
    return start + 3 if ((first == R or first == V) and second == E) or (first == L and second == L) else NONE


def end_of_digits(tables: Tables, text: Text, place: int, limit: int) -> int:
    for _ in range(tables.most_digits):
        kind, after = kind_at(tables, text, place, limit)
        if kind != NUMBER:
            break
        place = after
    return place


def end_of_spaces(tables: Tables, text: Text, start: int, end: int, limit: int) -> int:
    """`\\s+(?!\\S)|\\s+`, in white space that ends at `end`: its last character goes with a word that follows."""
    following, _ = kind_at(tables, text, end, limit)
    if following == NO_MORE or (following == NUMBER and tables.isolates_digits):
        return end
    last = character_start(text, end - 1)
    return last if last > start else end


def end_of_gpt2_run(tables: Tables, text: Text, start: int, limit: int) -> int:
    contraction = end_of_contraction(text, start, limit, 0)
    if contraction != NONE:
        return contraction
    place = start + 1 if text[start] == SPACE else start
    kind, _ = kind_at(tables, text, place, limit)
    if kind == LETTER or kind == OTHER:
        return end_of_kind(tables, text, place, limit, kind)
    if kind == NUMBER and (place == start or not tables.isolates_digits):
        return end_of_digits(tables, text, place, limit)
    return end_of_spaces(tables, text, start, end_of_kind(tables, text, start, limit, WHITE_SPACE), limit)


def is_line_break(byte: int) -> bool:
    return byte == LINE_FEED or byte == CARRIAGE_RETURN


def end_of_llama_run(tables: Tables, text: Text, start: int, limit: int) -> int:
    """Qwen's pattern differs only in its number of digits."""
    contraction = end_of_contraction(text, start, limit, LOWER_CASE)
    if contraction != NONE:
        return contraction
    kind, after = kind_at(tables, text, start, limit)
    if kind == NUMBER:
        return end_of_digits(tables, text, start, limit)
    following, _ = kind_at(tables, text, after, limit)
    if kind == LETTER or (following == LETTER and not is_line_break(text[start])):
        return end_of_kind(tables, text, after, limit, LETTER)
    if kind == OTHER or (following == OTHER and text[start] == SPACE):
        end = end_of_kind(tables, text, after, limit, OTHER)
        while end < limit and is_line_break(text[end]):
            end += 1
        return end
    end = end_of_kind(tables, text, after, limit, WHITE_SPACE)
    for place in range(end, start, -1):
        if is_line_break(text[place - 1]):
            return place
    return end_of_spaces(tables, text, start, end, limit)


def encode_run(
    tables: Tables, text: Text, start: int, end: int, is_first: bool, scratch: Scratch
) -> tuple[int, int, bool]:
    """A token that has part of a character spans all of it."""
    if end - start > MOST_SYMBOLS:
        return TEXT_TO_REFERENCE, 0, False
    size = 0
    while start < end:
        character, after = character_at(text, start)
        if tables.characters[character] & UNSETTLED:
            return TEXT_TO_REFERENCE, 0, False
        for place in range(start, after):
            add_token(scratch, size, token_of(tables, WORD_ROOT, text[place]), size, size)
            size = add_symbol(scratch, size, text[place], start, after, size == 0)
        start = after
    token = whole_token(tables, scratch, 0, size) if tables.ignores_merges else NONE
    return merge(tables, scratch, 0, size) if token == NONE else add_token(scratch, 0, token, 0, size - 1), 0, True
