"""Characters in UTF-8, and kernels that check a whole text."""

import numpy as np

from ktok.native.buffers import BLOCK, Int32s, Int64s, OutBytes, Text
from ktok.native.kernel import Kernel
from ktok.native.primitives import bytes_between, lowest_bit

TAB, LINE_FEED, CARRIAGE_RETURN, SPACE = b"\t\n\r "
FIRST_SYLLABLE, LAST_SYLLABLE = ord("가"), ord("힣")
LOWER_CASE = 0x20  # The bit that makes an ASCII letter small.
SYLLABLE_BYTES = 3
SYLLABLE_BYTES_IN_BLOCK = BLOCK - BLOCK % SYLLABLE_BYTES

# The first and last of ranges that NFC leaves alone, and that never combine with what precedes them. It need not
# be complete: a text with any other character is left to `unicodedata`.
NFC_STABLE = np.array(
    [
        *(0x0000, 0x02FF, 0x0391, 0x0482, 0x2002, 0x20CF, 0x2100, 0x2125, 0x212C, 0x2328, 0x232B, 0x2ADB),
        *(0x3000, 0x3029, 0x3041, 0x3098, 0x309B, 0xA66E, 0xAC00, 0xD7A3, 0xE000, 0xF8FF, 0xFF00, 0xFFFF),
    ],
    np.int32,
)


def character_at(text: Text, place: int) -> tuple[int, int]:
    """The code point at `place` in valid UTF-8, and where the next one starts."""
    lead = text[place]
    if lead < 0x80:
        return lead, place + 1
    second = text[place + 1] & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, place + 2
    third = text[place + 2] & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, place + 3
    return (lead & 0x07) << 18 | second << 12 | third << 6 | text[place + 3] & 0x3F, place + 4


def character_start(text: Text, place: int) -> int:
    """Where the character starts that the byte at `place` belongs to."""
    while text[place] & 0xC0 == 0x80:
        place -= 1
    return place


def size_of(character: int) -> int:
    if character < 0x800:
        return 1 if character < 0x80 else 2
    return 3 if character < 0x10000 else 4


def write_character(target: OutBytes, place: int, character: int) -> int:
    """Returns where it ends."""
    size = size_of(character)
    for number in range(size - 1, 0, -1):
        target[place + number], character = 0x80 | character & 0x3F, character >> 6
    target[place] = character if size == 1 else (0xF00 >> size) & 0xFF | character  # A high bit for each byte.
    return place + size


def skip_syllables(text: Text, place: int, limit: int) -> int:
    """Pass over Hangul a block at a time. It may stop before the last, at a rare syllable or near the text's end."""
    while place < limit and place + BLOCK < len(text):
        common = bytes_between(text, place, 0x80, 0xBF) | bytes_between(text, place, 0xEB, 0xEC)
        common |= bytes_between(text, place, 0xEA, 0xEA) & bytes_between(text, place + 1, 0xB0, 0xBF)
        common |= bytes_between(text, place, 0xED, 0xED) & bytes_between(text, place + 1, 0x80, 0x9D)
        size = lowest_bit(~common | 1 << SYLLABLE_BYTES_IN_BLOCK)
        place += size
        if size < SYLLABLE_BYTES_IN_BLOCK:
            break
    return place if place < limit else limit


def is_space(character: int) -> bool:
    """As `str.isspace` has it."""
    if character < 0x1680:
        return 0x09 <= character <= 0x0D or 0x1C <= character <= 0x20 or character == 0x85 or character == 0xA0
    if 0x2000 <= character <= 0x200A or 0x2028 <= character <= 0x2029:
        return True
    return character == 0x1680 or character == 0x202F or character == 0x205F or character == 0x3000


def is_line_end(character: int) -> bool:
    """As `str.splitlines` has it."""
    return 0x0A <= character <= 0x0D or 0x1C <= character <= 0x1E or character == 0x85 or 0x2028 <= character <= 0x2029


def is_syllable(character: int) -> bool:
    return FIRST_SYLLABLE <= character <= LAST_SYLLABLE


def is_ascii_letter(character: int) -> bool:
    return 0x61 <= character | LOWER_CASE <= 0x7A


def is_ascii_digit(character: int) -> bool:
    return 0x30 <= character <= 0x39


def is_blank(text: Text, start: int, end: int) -> bool:
    while start < end:
        character, start = character_at(text, start)
        if not is_space(character):
            return False
    return True


def count_faults(text: Text) -> int:
    """0 if `bytes.decode` would accept the text."""
    faults = 0
    owed = 0  # A mask of the bytes that must continue a character. Its high bits carry into the next block.
    for start in range(0, len(text), BLOCK):
        owed |= bytes_between(text, start, 0xC0, 0xFF) << 1 | bytes_between(text, start, 0xE0, 0xFF) << 2
        owed |= bytes_between(text, start, 0xF0, 0xFF) << 3
        if bytes_between(text, start, 0x80, 0xBF) != owed & 0xFFFFFFFF or bytes_between(text, start, 0xC0, 0xC1):
            return 1
        owed >>= BLOCK
        if start + 1 == len(text):
            break
        # Some leads may spell a surrogate, a character in too many bytes, or one beyond Unicode.
        faults |= bytes_between(text, start, 0xED, 0xED) & bytes_between(text, start + 1, 0xA0, 0xBF)
        if not bytes_between(text, start, 0xE0, 0xE0) | bytes_between(text, start, 0xF0, 0xFF):
            continue
        low_second = bytes_between(text, start + 1, 0x80, 0x8F)
        faults |= bytes_between(text, start, 0xE0, 0xE0) & bytes_between(text, start + 1, 0x80, 0x9F)
        faults |= bytes_between(text, start, 0xF0, 0xF0) & low_second
        faults |= bytes_between(text, start, 0xF4, 0xF4) & ~low_second | bytes_between(text, start, 0xF5, 0xFF)
    return faults | owed


def mark_unstable(text: Text, offsets: Int64s, stable: Int32s, marks: OutBytes) -> int:
    """Mark each text that has a character outside the `stable` ranges. Those hold all Hangul and Latin-1."""
    number, end = 0, offsets[len(offsets) - 1]
    for start in range(0, end - 1, BLOCK):
        before_hangul = bytes_between(text, start, 0xEA, 0xEA) & bytes_between(text, start + 1, 0x80, 0xAF)
        after_hangul = bytes_between(text, start, 0xED, 0xED) & bytes_between(text, start + 1, 0x9F, 0x9F)
        leads = bytes_between(text, start, 0xCC, 0xE9) | bytes_between(text, start, 0xEE, 0xFF)
        leads |= before_hangul | after_hangul
        while leads:
            place = start + lowest_bit(leads)
            leads &= leads - 1
            character, _ = character_at(text, place)
            first = 0
            while first < len(stable) and stable[first + 1] < character:
                first += 2
            if first == len(stable) or character < stable[first]:
                while offsets[number + 1] <= place:
                    number += 1
                marks[number] = 1
    return 0


COUNT_FAULTS = Kernel(count_faults)
MARK_UNSTABLE = Kernel(mark_unstable)
