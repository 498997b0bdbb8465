"""A kernel that finds a few short words in much text."""

from ktok.native.buffers import BLOCK, Int64s, OutBytes, Text
from ktok.native.kernel import Kernel
from ktok.native.primitives import bytes_between, first_bytes, lowest_bit


def mark_holders(text: Text, offsets: Int64s, words: Text, word_offsets: Int64s, marks: OutBytes) -> int:
    """Mark each text in which one of the words starts. Only a word's first eight bytes count."""
    for word in range(len(word_offsets) - 1):
        size = min(word_offsets[word + 1] - word_offsets[word], 8)
        wanted, last, number = first_bytes(words, word_offsets[word], size), word_offsets[word] + size - 1, 0
        # The last bytes of Hangul differ most, so few places have both.
        other = max(size - 4, 0)
        last_byte, other_byte = words[last], words[word_offsets[word] + other]
        for start in range(0, offsets[len(offsets) - 1] - size + 1, BLOCK):
            places = bytes_between(text, start + size - 1, last_byte, last_byte)
            places &= bytes_between(text, start + other, other_byte, other_byte)
            while places:
                place = start + lowest_bit(places)
                places &= places - 1
                if place < offsets[len(offsets) - 1] and first_bytes(text, place, size) == wanted:
                    while offsets[number + 1] <= place:
                        number += 1
                    marks[number] = 1
    return 0


MARK_HOLDERS = Kernel(mark_holders)
