"""Kernels for `--overflow sentence`: rank the places between tokens, and cut windows at the best of them.

The patterns in `ktok.tokenizing.sentences` define the ranks. Here each is matched from its rarest part: a gap of
white space, or a mark that may end a sentence. What must precede that is then read backwards.
"""

from typing import NamedTuple

from ktok.native.buffers import BLOCK, Bytes, Int64s, OutBytes, OutInt64s, Spans, Text
from ktok.native.kernel import Kernel
from ktok.native.primitives import bytes_between, lowest_bit
from ktok.native.utf8 import LINE_FEED, SPACE, character_at, character_start, is_ascii_letter, is_space, is_syllable

# How good a place it is to cut before a token.
INSIDE, WORD, LINE, SENTENCE = range(4)

NO_CHARACTER = NONE = -1
POINT, COMMA, PERCENT, SLASH, PLUS, MINUS, UNDERSCORE, QUESTION, EXCLAMATION, QUOTE, APOSTROPHE = b".,%/+-_?!\"'"
ELLIPSIS, WIDE_STOP, FIRST_JAMO, LAST_JAMO, DA, YO = map(ord, "…。ㄱㅣ다요")
BEFORE_STOPS = tuple(map(ord, ")]”’"))
BRACKETS = tuple(map(ord, "”’)]」』"))


class Tokens(NamedTuple):
    bounds: Int64s  # Of each text's.
    spans: Spans
    ranks: OutBytes


def after(text: Text, place: int, limit: int) -> tuple[int, int]:
    """The character at `place`, and its end."""
    return character_at(text, place) if place < limit else (NO_CHARACTER, place)


def before(text: Text, place: int, first: int) -> tuple[int, int]:
    """The character that ends at `place`, and its start."""
    if place == first:
        return NO_CHARACTER, place
    start = character_start(text, place - 1)
    return character_at(text, start)[0], start


def is_in_tag(byte: int) -> bool:
    return is_ascii_letter(byte) or byte == PLUS or byte == MINUS or byte == UNDERSCORE


def skip_tag(text: Text, place: int, limit: int) -> int:
    """Such as `/Noun`, if there is one."""
    if place + 1 < limit and text[place] == SLASH and is_ascii_letter(text[place + 1]):
        place += 2
        while place < limit and is_in_tag(text[place]):
            place += 1
    return place


def before_tag(text: Text, end: int, first: int) -> tuple[int, int]:
    """As `before`, but past any tag that ends at `end`."""
    place = end
    while place > first and is_in_tag(text[place - 1]):
        place -= 1
    has_tag = first < place < end and text[place - 1] == SLASH and is_ascii_letter(text[place])
    return before(text, place - 1 if has_tag else end, first)


def before_space_and_tag(text: Text, end: int, first: int) -> tuple[int, int]:
    return before_tag(text, end - 1 if end > first and text[end - 1] == SPACE else end, first)


def is_digit(digits: Bytes, character: int) -> bool:
    return 0 <= character < len(digits) and digits[character] == 1


def is_inside_number(text: Text, space: int, first: int, limit: int, digits: Bytes) -> bool:
    following, _ = after(text, space + 1, limit)
    if not (following == POINT or following == COMMA or following == PERCENT or is_digit(digits, following)):
        return False
    preceding, start = before_tag(text, space, first)
    if preceding == POINT or preceding == COMMA:
        preceding, start = before_space_and_tag(text, start, first)
    return is_digit(digits, preceding)


def raise_rank(tokens: Tokens, token: int, last: int, place: int, rank: int) -> int:
    """Of the first token from this one on that starts at `place` or later. Returns that token."""
    while token < last and tokens.spans[token, 0] < place:
        token += 1
    if token < last and tokens.ranks[token] < rank:
        tokens.ranks[token] = rank
    return token


def rank_gaps(text: Text, first: int, limit: int, digits: Bytes, tokens: Tokens, token: int, last: int) -> None:
    """A gap ends a word. With a line feed in it, it ends a line, and with two a paragraph."""
    reached = first
    for block in range(first, limit, BLOCK):
        leads = bytes_between(text, block, 0, SPACE) | bytes_between(text, block, 0xC2, 0xC2)
        leads |= bytes_between(text, block, 0xE1, 0xE3)
        while leads:
            start, leads = block + lowest_bit(leads), leads & leads - 1
            if start < reached or start >= limit:
                continue
            reached, line_feeds = start, 0
            character, following = after(text, reached, limit)
            while is_space(character):
                reached, line_feeds = following, line_feeds + (character == LINE_FEED)
                character, following = after(text, reached, limit)
            if start == first or reached == start:
                continue
            if text[start] != SPACE or not is_inside_number(text, start, first, limit, digits):
                token = raise_rank(tokens, token, last, start, min(WORD + line_feeds, SENTENCE))
    if reached < limit or not is_space(before(text, limit, first)[0]):
        raise_rank(tokens, token, last, limit, WORD)


def end_of_closers(text: Text, place: int, limit: int) -> int:
    """The last place among the quotes and brackets here that white space follows, or NONE."""
    end = NONE
    while True:
        place = skip_tag(text, place, limit)
        character, following = after(text, place, limit)
        if is_space(character):
            end = place
        if character == SPACE:
            character, following = after(text, following, limit)
            if character not in BRACKETS:
                return end
        elif not (character == QUOTE or character == APOSTROPHE or character in BRACKETS):
            return end
        place = following


def is_stop(character: int) -> bool:
    return character == POINT or character == ELLIPSIS


def is_strong_stop(character: int) -> bool:
    return character == QUESTION or character == EXCLAMATION or character == WIDE_STOP


def follows_a_word(text: Text, stop: int, first: int, reached: int) -> bool:
    """Whether Hangul or a bracket precedes it, which starts no line and is not in the last match."""
    character, start = before_space_and_tag(text, stop, first)
    may_precede = is_syllable(character) or FIRST_JAMO <= character <= LAST_JAMO or character in BEFORE_STOPS
    return may_precede and start > first and start >= reached and text[start - 1] != LINE_FEED


def is_stop_with_no_space(text: Text, point: int, first: int, limit: int) -> bool:
    ending, ending_start = before(text, point, first)
    following, following_end = after(text, point + 1, limit)
    is_between_hangul = is_syllable(before(text, ending_start, first)[0]) and is_syllable(following)
    return (ending == DA or ending == YO) and is_between_hangul and is_syllable(after(text, following_end, limit)[0])


def rank_sentences(text: Text, first: int, limit: int, tokens: Tokens, token: int, last: int) -> None:
    reached, passed = first, first  # The ends of the last match, and of the last run of stops.
    for block in range(first, limit, BLOCK):
        leads = bytes_between(text, block, POINT, POINT) | bytes_between(text, block, QUESTION, QUESTION)
        leads |= bytes_between(text, block, EXCLAMATION, EXCLAMATION) | bytes_between(text, block, 0xE2, 0xE3)
        while leads:
            start, leads = block + lowest_bit(leads), leads & leads - 1
            character, following = after(text, start, limit)
            is_strong = is_strong_stop(character)
            if start < passed or not (is_strong or is_stop(character)):
                continue
            while is_strong_stop(character) if is_strong else is_stop(character):
                passed = following
                character, following = after(text, passed, limit)
            end = (
                end_of_closers(text, passed, limit)
                if is_strong or follows_a_word(text, start, first, reached)
                else NONE
            )
            if end == NONE and text[start] == POINT and is_stop_with_no_space(text, start, first, limit):
                end = start + 1
            if end != NONE:
                reached, token = end, raise_rank(tokens, token, last, end, SENTENCE)


def rank_cuts(text: Text, offsets: Int64s, digits: Bytes, tokens: Tokens) -> int:
    """The ranks start as INSIDE. `digits` has a 1 for each code point that is one."""
    for number in range(len(offsets) - 1):
        first, limit = offsets[number], offsets[number + 1]
        if first < limit:
            rank_gaps(text, first, limit, digits, tokens, tokens.bounds[number], tokens.bounds[number + 1])
            rank_sentences(text, first, limit, tokens, tokens.bounds[number], tokens.bounds[number + 1])
    return 0


FULL = -1


class Windows(NamedTuple):
    owners: OutInt64s  # Among the texts that were given.
    starts: OutInt64s
    sizes: OutInt64s


def cut_windows(ranks: Bytes, firsts: Int64s, counts: Int64s, rooms: Int64s, overlap: int, out: Windows) -> int:
    """End each window at the last of its best places, past what it repeats. Returns their number, or FULL."""
    total = 0
    for owner in range(len(counts)):
        start, is_last = 0, False
        while not is_last:
            is_last = counts[owner] - start <= rooms[owner]
            size = counts[owner] - start if is_last else rooms[owner]
            window = firsts[owner] + start
            for smaller in range(size - 1, size if is_last else overlap, -1):
                if ranks[window + size] == SENTENCE:
                    break
                if ranks[window + smaller] > ranks[window + size]:
                    size = smaller
            if total == len(out.owners):
                return FULL
            out.owners[total], out.starts[total], out.sizes[total] = owner, start, size
            start, total = start + size - overlap, total + 1
    return total


RANK_CUTS = Kernel(rank_cuts)
CUT_WINDOWS = Kernel(cut_windows)
KERNELS = (RANK_CUTS, CUT_WINDOWS)
