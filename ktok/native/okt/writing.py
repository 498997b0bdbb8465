"""Pieces to the text that a tokenizer sees: morphemes with spaces between them, and a line feed between lines."""

from typing import NamedTuple

from ktok.native.buffers import OutBytes, OutInt64s, OutUint32s, Text
from ktok.native.kernel import Kernel
from ktok.native.memo import FIRST_VALUE, MISSED, QUEUE_LENGTH, ROW, Memo, claim, enqueue, recall
from ktok.native.okt.layout import END, KOREAN, LINE_END, LONGEST_WORD, START, TAG, TEXT_END, Options, Pieces, Tables
from ktok.native.okt.parsing import SIZE_MASK, SIZE_SHIFT, STEM_SHIFT, TAG_MASK, Scratch, parse_run
from ktok.native.primitives import copy_bytes
from ktok.native.trie import NONE
from ktok.native.utf8 import LINE_FEED, SPACE, SYLLABLE_BYTES

# What carries over from one call to the next. SEPARATOR goes before the next morpheme, and is 0 at a text's start.
WRITTEN, TEXTS_DONE, SEPARATOR, MORPHEMES = range(4)
MOST_GROWTH = 64 * LONGEST_WORD  # Bytes that a piece may gain: each syllable a stem, a label and a separator.


class Output(NamedTuple):
    text: OutBytes
    ends: OutInt64s  # Of each text.
    state: OutInt64s
    origins: OutUint32s  # Each morpheme's start and end in the input. Empty, or with room for one in every byte.


def write_morpheme(
    tables: Tables, options: Options, text: Text, start: int, end: int, tag: int, stem: int, out: Output
) -> None:
    if not options.is_kept[tag]:
        return
    written, number = out.state[WRITTEN], out.state[MORPHEMES]
    if len(out.origins):
        out.origins[2 * number], out.origins[2 * number + 1], out.state[MORPHEMES] = start, end, number + 1
    if out.state[SEPARATOR]:
        out.text[written], written = out.state[SEPARATOR], written + 1
    if options.gives_stems and stem != NONE:
        start, end = tables.stem_offsets[stem], tables.stem_offsets[stem + 1]
        copy_bytes(out.text, written, tables.stems, start, end - start)
    else:
        copy_bytes(out.text, written, text, start, end - start)
    written += end - start
    for place in range(options.label_offsets[tag], options.label_offsets[tag + 1]):
        out.text[written], written = options.labels[place], written + 1
    out.state[WRITTEN], out.state[SEPARATOR] = written, SPACE


def morphemes_of_run(
    tables: Tables, options: Options, text: Text, start: int, end: int, scratch: Scratch, memo: Memo, turn: int
) -> int:
    """Put them into the scratch, from the memo if it has them. Returns their number."""
    count, row = recall(memo, turn), memo.queue[turn, ROW]
    if count != MISSED:
        for number in range(count):
            scratch.morphemes[number] = memo.values[row, FIRST_VALUE + number]
        return count
    count = parse_run(tables, options, text, start, end, scratch)
    if claim(memo, turn, count):
        for number in range(count):
            memo.values[row, FIRST_VALUE + number] = scratch.morphemes[number]
    return count


def write_pieces(
    tables: Tables, options: Options, text: Text, pieces: Pieces, scratch: Scratch, memo: Memo, out: Output
) -> int:
    """Returns how many it wrote before the output ran short."""
    for piece in range(len(pieces)):
        turn = piece % QUEUE_LENGTH
        if turn == 0:
            for coming in range(piece, min(piece + QUEUE_LENGTH, len(pieces))):
                if pieces[coming, TAG] == KOREAN:
                    enqueue(memo, coming - piece, text, pieces[coming, START], pieces[coming, END], False)
        start, end, tag = pieces[piece, START], pieces[piece, END], pieces[piece, TAG]
        if out.state[WRITTEN] + end - start + MOST_GROWTH > len(out.text):
            return piece
        if tag == TEXT_END:
            out.ends[out.state[TEXTS_DONE]], out.state[SEPARATOR] = out.state[WRITTEN], 0
            out.state[TEXTS_DONE] += 1
        elif tag == LINE_END:
            out.state[SEPARATOR] = LINE_FEED if out.state[SEPARATOR] else 0
        elif tag != KOREAN:
            write_morpheme(tables, options, text, start, end, tag, NONE, out)
        else:
            for number in range(morphemes_of_run(tables, options, text, start, end, scratch, memo, turn)):
                morpheme = scratch.morphemes[number]
                end = start + SYLLABLE_BYTES * (morpheme >> SIZE_SHIFT & SIZE_MASK)
                write_morpheme(
                    tables, options, text, start, end, morpheme & TAG_MASK, (morpheme >> STEM_SHIFT) - 1, out
                )
                start = end
    return len(pieces)


WRITE_PIECES = Kernel(write_pieces)
