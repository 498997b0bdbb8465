"""Kernels that read JSON Lines: find each object's members, and unescape those that hold text.

They accept strict JSON only, and not all of that. Anything else is UNUSUAL, and the general reader then takes
the whole chunk, so no error is ever reported from here.
"""

from typing import Annotated

from ktok.format.tensors import Array
from ktok.native.buffers import BLOCK, Buffer, Int64s, OutBytes, OutInt64s, Text
from ktok.native.kernel import Kernel
from ktok.native.primitives import bytes_between, copy_bytes, first_bytes, lowest_bit
from ktok.native.utf8 import CARRIAGE_RETURN, LINE_FEED, LOWER_CASE, SPACE, TAB, is_blank, write_character

UNUSUAL = -1
FULL = -2  # An output has no room left.
DEEPEST = 60  # The open brackets are the bits of one number.
LONGEST_NUMBER = 100

QUOTE, BACKSLASH, SLASH, COMMA, COLON, OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST = b'"\\/,:{}[]'
ZERO, NINE, PLUS, MINUS, POINT, A, B, E, F, N, R, T, U = b"09+-.abefnrtu"
BACKSPACE, FORM_FEED = b"\b\f"
NULL, TRUE, FALSE = (int.from_bytes(word, "little") for word in (b"null", b"true", b"false"))

# A row for each member of a line's object. A key's range includes its quotes.
LINE, KEY_START, KEY_END, VALUE_START, VALUE_END = range(5)
Members = Annotated[Array, Buffer("int64", width=5, is_written=True)]


def peek(data: Text, place: int) -> int:
    """The data ends as a line does."""
    return data[place] if place < len(data) else LINE_FEED


def skip_spaces(data: Text, place: int) -> int:
    while place < len(data) and (data[place] == SPACE or data[place] == TAB or data[place] == CARRIAGE_RETURN):
        place += 1
    return place


def next_special(data: Text, place: int) -> int:
    """The next quote, backslash or control character, or else the data's end."""
    while place < len(data):
        found = bytes_between(data, place, QUOTE, QUOTE) | bytes_between(data, place, BACKSLASH, BACKSLASH)
        found |= bytes_between(data, place, 0, SPACE - 1)
        if found:
            return place + lowest_bit(found)
        place += BLOCK
    return len(data)


def hex_escape(data: Text, place: int) -> int:
    """The value of the `\\uXXXX` at `place`, or UNUSUAL."""
    if place + 6 > len(data) or data[place] != BACKSLASH or data[place + 1] != U:
        return UNUSUAL
    value = 0
    for digit in range(place + 2, place + 6):
        if ZERO <= data[digit] <= NINE:
            value = value * 16 + data[digit] - ZERO
        elif A <= data[digit] | LOWER_CASE <= F:
            value = value * 16 + (data[digit] | LOWER_CASE) - A + 10
        else:
            return UNUSUAL
    return value


def read_escape(data: Text, place: int) -> tuple[int, int]:
    """The character that the escape at `place` stands for, or UNUSUAL, and where the escape ends."""
    letter = peek(data, place + 1)
    if letter == N:
        return LINE_FEED, place + 2
    if letter == QUOTE or letter == BACKSLASH or letter == SLASH:
        return letter, place + 2
    if letter == T or letter == R:
        return TAB if letter == T else CARRIAGE_RETURN, place + 2
    if letter == B or letter == F:
        return BACKSPACE if letter == B else FORM_FEED, place + 2
    high = hex_escape(data, place)
    if high < 0xD800 or high > 0xDFFF:
        return high, place + 6
    low = hex_escape(data, place + 6)
    if high < 0xDC00 and 0xDC00 <= low <= 0xDFFF:
        return 0x10000 + (high - 0xD800 << 10) + low - 0xDC00, place + 12
    return UNUSUAL, place


def string_end(data: Text, place: int) -> int:
    """Of the string whose opening quote is at `place`."""
    place = next_special(data, place + 1)
    while peek(data, place) == BACKSLASH:
        character, place = read_escape(data, place)
        if character == UNUSUAL:
            return UNUSUAL
        place = next_special(data, place)
    return place + 1 if peek(data, place) == QUOTE else UNUSUAL


def digits_end(data: Text, start: int) -> int:
    """UNUSUAL if there is no digit."""
    place = start
    while place < len(data) and ZERO <= data[place] <= NINE:
        place += 1
    return place if start < place < start + LONGEST_NUMBER else UNUSUAL


def scalar_end(data: Text, place: int) -> int:
    """Of the number, `true`, `false` or `null` at `place`."""
    if place + 5 <= len(data):
        if first_bytes(data, place, 5) == FALSE:
            return place + 5
        if first_bytes(data, place, 4) == NULL or first_bytes(data, place, 4) == TRUE:
            return place + 4
    if peek(data, place) == MINUS:
        place += 1
    place = place + 1 if peek(data, place) == ZERO else digits_end(data, place)
    if place != UNUSUAL and peek(data, place) == POINT:
        place = digits_end(data, place + 1)
    if place != UNUSUAL and peek(data, place) | LOWER_CASE == E:
        sign = peek(data, place + 1)
        place = digits_end(data, place + 2 if sign == PLUS or sign == MINUS else place + 1)
    return place


# What may come next in a line.
VALUE, KEY, AFTER_KEY, AFTER_VALUE = range(4)


def read_line(data: Text, place: int, line: int, members: Members, count: int) -> tuple[int, int]:
    """Check the object at `place`. Returns its end, and the new count of members or why there is none."""
    depth, lists, expected, may_close = 0, 0, VALUE, False  # Bit n of `lists` is set if depth n is a list.
    while True:
        start = skip_spaces(data, place)
        byte, place, in_list = peek(data, start), start + 1, lists >> depth & 1
        if expected == VALUE and depth == 1:
            members[count - 1, VALUE_START] = start
        if may_close and byte == (CLOSE_LIST if in_list else CLOSE_OBJECT):
            depth, expected = depth - 1, AFTER_VALUE
        elif expected == AFTER_VALUE and byte == COMMA:
            expected = VALUE if in_list else KEY
        elif expected == AFTER_KEY and byte == COLON:
            expected = VALUE
        elif byte == QUOTE and (expected == KEY or expected == VALUE):
            place, expected = string_end(data, start), AFTER_KEY if expected == KEY else AFTER_VALUE
        elif expected != VALUE or depth == DEEPEST:
            return place, UNUSUAL
        elif byte == OPEN_OBJECT or byte == OPEN_LIST:
            depth, expected = depth + 1, KEY if byte == OPEN_OBJECT else VALUE
            lists = lists | 1 << depth if byte == OPEN_LIST else lists & ~(1 << depth)
        else:
            place, expected = scalar_end(data, start), AFTER_VALUE
        if place == UNUSUAL:
            return start, UNUSUAL
        if depth == 0:
            return place, count
        may_close = expected == AFTER_VALUE or byte == OPEN_OBJECT or byte == OPEN_LIST
        if depth == 1 and expected == AFTER_KEY:
            if count == len(members):
                return place, FULL
            members[count, LINE], members[count, KEY_START], members[count, KEY_END] = line, start, place
            count += 1
        elif depth == 1 and expected == AFTER_VALUE:
            members[count - 1, VALUE_END] = place


def find_members(data: Text, size: int, members: Members, lines: OutInt64s) -> int:
    """Returns the number of members, UNUSUAL or FULL. `lines[0]` gets the number of lines."""
    place, count, line = 0, 0, 0
    while place < size:
        place = skip_spaces(data, place)
        if peek(data, place) == OPEN_OBJECT:
            before = count
            place, count = read_line(data, place, line, members, count)
            if count <= before:  # An object with no member has no text either.
                return FULL if count == FULL else UNUSUAL
            place = skip_spaces(data, place)
        if place < size and data[place] != LINE_FEED:
            return UNUSUAL
        place, line = place + 1, line + 1
    lines[0] = line
    return count


def unescape_texts(
    data: Text, starts: Int64s, ends: Int64s, text: OutBytes, offsets: OutInt64s, owners: OutInt64s
) -> int:
    """Write the strings that are not blank, of checked values that hold only strings, lists and null.

    Returns their number, UNUSUAL or FULL. `text` has room for the values as they are.
    """
    count, written = 0, 0
    offsets[0] = 0
    for value in range(len(starts)):
        place = starts[value]
        while place < ends[value]:
            byte, place = data[place], place + 1
            if byte == N:
                place += 3
            elif byte == QUOTE:
                while True:
                    special = next_special(data, place)
                    copy_bytes(text, written, data, place, special - place)
                    written, place = written + special - place, special + 1
                    if data[special] == QUOTE:
                        break
                    character, place = read_escape(data, special)
                    written = write_character(text, written, character)
                if is_blank(text, offsets[count], written):
                    written = offsets[count]
                elif count == len(owners):
                    return FULL
                else:
                    owners[count], offsets[count + 1] = value, written
                    count += 1
            elif byte > SPACE and byte != COMMA and byte != OPEN_LIST and byte != CLOSE_LIST:
                return UNUSUAL
    return count


FIND_MEMBERS = Kernel(find_members)
UNESCAPE_TEXTS = Kernel(unescape_texts)
