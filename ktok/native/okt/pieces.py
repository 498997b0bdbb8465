"""Cut texts into words, and words into pieces, as Okt's patterns do.

Okt finds numbers first, and then runs of one kind of character. A run that overlaps a number is dropped, and
whatever no pattern has taken is Foreign: `3년간` is the Number `3년` and the Foreign `간`. A word that may hold a
link, or on which a guard may act, is left whole and UNUSUAL.
"""

from ktok.native.buffers import Int64s, OutInt64s, Text
from ktok.native.kernel import Kernel
from ktok.native.okt.layout import (
    ALPHA,
    END,
    FOREIGN,
    KOREAN,
    LINE_END,
    LONGEST_WORD,
    NUMBER,
    PARTICLE,
    PUNCTUATION,
    START,
    TAG,
    TEXT_END,
    UNUSUAL,
    Pieces,
)
from ktok.native.utf8 import (
    character_at,
    character_start,
    is_ascii_digit,
    is_ascii_letter,
    is_line_end,
    is_space,
    is_syllable,
    skip_syllables,
)

WHITE_SPACE = -4  # As a kind of character. The other kinds are tags.
NO_CHARACTER = 0x20  # What lies past a text's end.
ROWS_FOR_A_WORD = LONGEST_WORD + 2

AT, HASH, DOLLAR, POINT, COMMA, SLASH, TILDE, COLON, MINUS, PERCENT = b"@#$.,/~:-%"
WIDE_AT, WIDE_HASH, MIDDLE_DOT, ELLIPSIS, APOSTROPHE, FIRST_JAMO, LAST_JAMO = map(ord, "＠＃·…’ㄱㅣ")
MULTIPLIERS = tuple(map(ord, "천만억조"))
SHORT_UNITS = tuple(map(ord, "%원옌엔등년월일회시분초"))
LONG_UNITS = tuple(ord(first) << 16 | ord(second) for first, second in ("달러", "위안", "유로", "시간"))


def peek(text: Text, place: int, limit: int) -> tuple[int, int]:
    return character_at(text, place) if place < limit else (NO_CHARACTER, place)


def kind_of(character: int) -> int:
    if is_syllable(character):
        return KOREAN
    if is_space(character):
        return WHITE_SPACE
    if is_ascii_letter(character):
        return ALPHA
    if is_ascii_digit(character):
        return NUMBER
    if character < 0x20 or 0x7F <= character <= 0x9F:
        return UNUSUAL
    if character == AT or character == HASH or character == WIDE_AT or character == WIDE_HASH:
        return UNUSUAL
    if character < 0x7F or character == MIDDLE_DOT or character == ELLIPSIS or character == APOSTROPHE:
        return PUNCTUATION
    return PARTICLE if FIRST_JAMO <= character <= LAST_JAMO else FOREIGN


def digits_end(text: Text, place: int, limit: int) -> int:
    while place < limit and is_ascii_digit(text[place]):
        place += 1
    return place


def number_end(text: Text, place: int, limit: int) -> int:
    """Of the number whose first digit is at `place`."""
    place = digits_end(text, place, limit)
    while place + 4 <= limit and text[place] == COMMA and digits_end(text, place + 1, place + 4) == place + 4:
        place += 4
    if place + 1 < limit and is_ascii_digit(text[place + 1]) and text[place] in (SLASH, TILDE, COLON, POINT, MINUS):
        place = digits_end(text, place + 1, limit)
    first, after_first = peek(text, place, limit)
    while first in MULTIPLIERS:
        place = after_first
        first, after_first = peek(text, place, limit)
    second, after_second = peek(text, after_first, limit)
    if is_syllable(second) and first << 16 | second in LONG_UNITS:
        return after_second
    return after_first if first in SHORT_UNITS else place


def may_be_link(text: Text, place: int, word_start: int, limit: int) -> bool:
    """By the punctuation at `place`: a cash tag's start, the `://` of an address, or a dot in a Latin host name."""
    following, _ = peek(text, place + 1, limit)
    if text[place] == DOLLAR:
        return is_ascii_letter(following)
    if text[place] == COLON:
        return following == SLASH
    if text[place] != POINT or place == word_start or not (is_ascii_letter(following) or following > 0x7F):
        return False
    preceding, _ = character_at(text, character_start(text, place - 1))
    return is_ascii_letter(preceding) or is_ascii_digit(preceding) or 0xC0 <= preceding < 0x2000


def next_piece(text: Text, start: int, word_start: int, limit: int) -> tuple[int, int]:
    """Its tag or WHITE_SPACE, and its end."""
    character, after = peek(text, start, limit)
    kind = kind_of(character)
    if kind == NUMBER or (character == DOLLAR and after < limit and is_ascii_digit(text[after])):
        return NUMBER, number_end(text, start if kind == NUMBER else after, limit)
    if kind == WHITE_SPACE or kind == UNUSUAL:
        return kind, after
    end = skip_syllables(text, start, limit) if kind == KOREAN else start
    while True:
        character, after = peek(text, end, limit)
        if kind_of(character) != kind:
            break
        if character == DOLLAR and after < limit and is_ascii_digit(text[after]):
            return FOREIGN, end  # The next number takes this run's end.
        if kind == PUNCTUATION and may_be_link(text, end, word_start, limit):
            return UNUSUAL, after
        end = after
    if start > word_start:
        preceding, _ = character_at(text, character_start(text, start - 1))
        if (kind == KOREAN and is_syllable(preceding)) or (kind == PUNCTUATION and preceding == PERCENT):
            return FOREIGN, end  # The last number took this run's start.
    return kind, end


def add_piece(pieces: Pieces, count: int, start: int, end: int, tag: int) -> int:
    pieces[count, START], pieces[count, END], pieces[count, TAG] = start, end, tag
    return count + 1


def is_too_long(text: Text, start: int, end: int) -> bool:
    if end - start <= LONGEST_WORD or end - start > 4 * LONGEST_WORD:
        return end - start > LONGEST_WORD
    characters = 0
    for place in range(start, end):
        characters += text[place] & 0xC0 != 0x80
    return characters > LONGEST_WORD


def cut_word(text: Text, word_start: int, limit: int, pieces: Pieces, first_row: int) -> tuple[int, int]:
    """Returns the word's end, and the new count of pieces. There is room for ROWS_FOR_A_WORD."""
    start, count, is_unusual = word_start, first_row, False
    while True:
        tag, end = next_piece(text, start, word_start, limit)
        if tag == WHITE_SPACE:
            break
        if tag == UNUSUAL or count - first_row == LONGEST_WORD:
            is_unusual = True
        elif tag == FOREIGN and count > first_row and pieces[count - 1, TAG] == FOREIGN:
            pieces[count - 1, END] = end
        else:
            count = add_piece(pieces, count, start, end, tag)
        start = end
    if is_unusual or is_too_long(text, word_start, start):
        count = add_piece(pieces, first_row, word_start, start, UNUSUAL)
    return start, count


PLACE, TEXTS_DONE = range(2)


def cut_texts(text: Text, offsets: Int64s, reached: OutInt64s, pieces: Pieces) -> int:
    """Go on from what is `reached`, until the texts end or the pieces are full. Returns the number of pieces."""
    place, number, count = reached[PLACE], reached[TEXTS_DONE], 0
    while number < len(offsets) - 1 and count + ROWS_FOR_A_WORD <= len(pieces):
        if place == offsets[number + 1]:
            count, number = add_piece(pieces, count, place, place, TEXT_END), number + 1
            continue
        character, after = character_at(text, place)
        if not is_space(character):
            after, count = cut_word(text, place, offsets[number + 1], pieces, count)
        elif is_line_end(character):
            count = add_piece(pieces, count, place, place, LINE_END)
        place = after
    reached[PLACE], reached[TEXTS_DONE] = place, number
    return count


CUT_TEXTS = Kernel(cut_texts)
