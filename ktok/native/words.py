"""A kernel that finds words, for counting a vocabulary."""

from ktok.native.buffers import Int64s, OutInt64s, Text
from ktok.native.kernel import Kernel
from ktok.native.utf8 import LINE_FEED, SPACE, character_at, is_space, skip_syllables


def separates(character: int, of_morphemes: int) -> bool:
    if of_morphemes:
        return character == SPACE or character == LINE_FEED
    return is_space(character) and not 0x1C <= character <= 0x1F  # Those are white space to Python alone.


def find_words(
    text: Text, offsets: Int64s, of_morphemes: int, starts: OutInt64s, ends: OutInt64s, counts: OutInt64s
) -> int:
    """Returns their number, and `counts` gets that of each text. There is room for a word in every other byte."""
    total = 0
    for number in range(len(offsets) - 1):
        place, limit, before = offsets[number], offsets[number + 1], total
        while place < limit:
            start, end = place, place
            while place == end and place < limit:
                character, place = character_at(text, place)
                if not separates(character, of_morphemes):
                    place = end = skip_syllables(text, place, limit)
            if end > start:
                starts[total], ends[total], total = start, end, total + 1
        counts[number] = total - before
    return total


FIND_WORDS = Kernel(find_words)
