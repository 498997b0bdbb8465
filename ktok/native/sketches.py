"""A kernel that sums up a text's set of character 5-grams twice, with white space folded.

The *sketch* is the set's smallest hashes. Two of them give the Jaccard similarity: exactly for short texts, and else
within a few hundredths. The *bands* are hashes of a few MinHash values each, so similar texts very likely share one.
The values come from "fast similarity sketching" (Dahlgaard, Knudsen and Thorup, 2017), which hashes a long text once.

No number here passes 63 bits, so plain Python gives the same.
"""

from typing import NamedTuple

from ktok.native.buffers import Int64s, OutInt64s, OutUint32s, Text
from ktok.native.kernel import Kernel
from ktok.native.utf8 import SPACE, character_at, is_space

SKETCH_SIZE = 256
BANDS = 17  # The first is a hash of the whole sketch, so that a crowded bucket never hides an exact copy.
MOST_ROWS = 8  # MinHash values in a band.
SLOTS = 1024  # Of the table that sorts the smallest hashes. It has SKETCH_SIZE more for those that are pushed on.

HASHES = 1 << 32
LOW_32 = HASHES - 1
BASE = 0x5BD1E995
BASE_TO_THE_5 = pow(BASE, 5, HASHES)
EMPTY = 1 << 62


class Scratch(NamedTuple):
    grams: OutUint32s  # As many as the longest text has bytes.
    table: OutInt64s  # SLOTS + SKETCH_SIZE.
    bins: OutInt64s  # The rows of a band, for each band but the first.


def mixed(value: int) -> int:
    value = (value ^ value >> 16) * 0x21F0AAAD & LOW_32
    value = (value ^ value >> 15) * 0x735A2D97 & LOW_32
    return value ^ value >> 15


def hash_grams(text: Text, bounds: Int64s, first: int, last: int, grams: OutUint32s) -> int:
    """Of some texts in a row, with a space between them. Under five characters are one gram. Returns how many."""
    rolled = seen = a = b = c = d = e = 0
    for number in range(first, last):
        place, end, owes_space = bounds[number], bounds[number + 1], seen > 0
        while place < end:
            character, after = character_at(text, place)
            if character < 0xAC00 and is_space(character):
                place, owes_space = after, seen > 0
                continue
            if owes_space:
                character, after, owes_space = SPACE, place, False
            rolled = (rolled * BASE + (character + 1 - a * BASE_TO_THE_5)) & LOW_32
            a, b, c, d, e = b, c, d, e, character + 1
            grams[max(seen - 4, 0)] = rolled
            place, seen = after, seen + 1
    count = max(seen - 4, min(seen, 1))
    for gram in range(count):
        grams[gram] = mixed(grams[gram])
    return count


def sort_below(grams: OutUint32s, count: int, limit: int, table: OutInt64s) -> int:
    """Put the hashes below `limit` into the table, in order and each once. Returns about how many there are."""
    for slot in range(len(table)):
        table[slot] = EMPTY
    scale, distinct = (SLOTS << 32) // limit, 0
    for gram in range(count):
        value = grams[gram]
        if value < limit:
            slot = value * scale >> 32
            while slot < len(table) and table[slot] != value and value != EMPTY:
                value, table[slot] = max(value, table[slot]), min(value, table[slot])
                slot += 1
            distinct += value == EMPTY
    return distinct


def write_sketch(scratch: Scratch, count: int, sketches: OutUint32s, start: int) -> int:
    """Returns its size."""
    limit = min(HASHES // count * (SKETCH_SIZE * 3 // 2) + 1, HASHES)
    while sort_below(scratch.grams, count, limit, scratch.table) < SKETCH_SIZE and limit < HASHES:
        limit = min(2 * limit, HASHES)
    size = 0
    for slot in range(len(scratch.table)):
        sketches[start + size] = scratch.table[slot] & LOW_32
        size += scratch.table[slot] != EMPTY and size < SKETCH_SIZE
    return size


def fill_bins(grams: OutUint32s, first: int, count: int, bins: OutInt64s) -> None:
    """In each round every gram falls into a bin, which keeps the smallest of the first round that reaches it."""
    for bin in range(len(bins)):
        bins[bin] = EMPTY
    round, empty = 0, len(bins)
    while empty:
        for gram in range(first, first + count):
            value = mixed(grams[gram] + round * BASE & LOW_32)
            bin = value * len(bins) >> 32
            empty -= bins[bin] == EMPTY
            bins[bin] = min(bins[bin], round << 32 | value)
        round += 1


def sketch_records(
    text: Text,
    bounds: Int64s,
    firsts: Int64s,
    scratch: Scratch,
    sketches: OutUint32s,
    ends: OutInt64s,
    bands: OutUint32s,
) -> int:
    """`firsts` has each record's first text. `sketches` are laid end to end, and need room for one hash more."""
    start, rows = 0, len(scratch.bins) // (BANDS - 1)
    for record in range(len(ends)):
        count = hash_grams(text, bounds, firsts[record], firsts[record + 1], scratch.grams)
        if count:
            size, key = write_sketch(scratch, count, sketches, start), 0
            if size < SKETCH_SIZE:  # It is the whole set, and without repeats.
                fill_bins(sketches, start, size, scratch.bins)
            else:
                fill_bins(scratch.grams, 0, count, scratch.bins)
            for place in range(start, start + size):
                key += sketches[place]
            bands[record * BANDS] = key & LOW_32
            for band in range(1, BANDS):
                key = 0
                for row in range(rows):
                    key = mixed(key ^ scratch.bins[row * (BANDS - 1) + band - 1] & LOW_32)
                bands[record * BANDS + band] = key
            start += size
        ends[record] = start
    return start


SKETCH_RECORDS = Kernel(sketch_records)
