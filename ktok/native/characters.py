"""A kernel that turns places among UTF-8's bytes into places among its characters."""

from ktok.native.buffers import OutUint32s, Text, Uint32s
from ktok.native.kernel import Kernel
from ktok.native.primitives import first_bytes

LOW_BITS = 0x0101010101010101  # One in each of eight bytes.


def continuations_in(word: int) -> int:
    """How many of its eight bytes start with the bits 10. The product sums a bit from each in the highest byte."""
    return (word >> 7 & ~(word >> 6) & LOW_BITS) * LOW_BITS >> 56


def count_characters(text: Text, places: Uint32s, before_words: OutUint32s, counts: OutUint32s) -> int:
    """For each place, the characters before it. `before_words` is scratch, with a number for every eighth byte."""
    continuations = 0
    for word in range(len(before_words)):
        before_words[word] = continuations
        continuations += continuations_in(first_bytes(text, 8 * word, len(text) - 8 * word))
    for number in range(len(places)):
        place = places[number]
        in_word = continuations_in(first_bytes(text, place & ~7, place & 7))
        counts[number] = place - before_words[place >> 3] - in_word
    return 0


COUNT_CHARACTERS = Kernel(count_characters)
