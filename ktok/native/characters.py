"""Kernels that turn places among UTF-8's bytes into places among its characters.

Both first fill `blocks`, which has a number for every 32 bytes and one more: the characters before those bytes in its
high half, and in its low half a bit for each byte that starts a character.
"""

from ktok.native.buffers import BLOCK, Int64s, OutInt16s, OutInt64s, Spans, Text
from ktok.native.kernel import Kernel
from ktok.native.primitives import bytes_between, count_bits

WHOLE_BLOCK = (1 << BLOCK) - 1
MOST_INT16 = (1 << 15) - 1


def fill_blocks(text: Text, blocks: OutInt64s) -> None:
    before = 0
    for block in range(len(blocks)):
        starts = WHOLE_BLOCK & ~bytes_between(text, block * BLOCK, 0x80, 0xBF) if block * BLOCK < len(text) else 0
        blocks[block] = before << BLOCK | starts
        before += count_bits(starts)


def characters_up_to(blocks: OutInt64s, place: int) -> int:
    block = blocks[place >> 5]
    return (block >> BLOCK) + count_bits(block & (1 << (place & BLOCK - 1)) - 1)


def count_characters(text: Text, blocks: OutInt64s, places: Int64s, counts: OutInt64s) -> int:
    """For each place, the characters before it."""
    fill_blocks(text, blocks)
    for number in range(len(places)):
        counts[number] = characters_up_to(blocks, places[number])
    return 0


def locate_spans(
    text: Text, blocks: OutInt64s, offsets: Int64s, counts: Int64s, spans: Spans, steps: OutInt16s, sizes: OutInt16s
) -> int:
    """Fills the columns of `Positions`. Returns 1 if all their numbers fit, and else 0."""
    fill_blocks(text, blocks)
    first = reach = 0
    for number in range(len(counts)):
        before = characters_up_to(blocks, offsets[number])
        for span in range(first, first + counts[number]):
            start, end = characters_up_to(blocks, spans[span, 0]), characters_up_to(blocks, spans[span, 1])
            steps[span], sizes[span] = start - before, end - start
            reach |= abs(start - before) | abs(end - start)
            before = start
        first += counts[number]
    return 1 if reach <= MOST_INT16 else 0


COUNT_CHARACTERS, LOCATE_SPANS = KERNELS = Kernel(count_characters), Kernel(locate_spans)
