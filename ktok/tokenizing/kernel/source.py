"""Texts to ids, a run at a time.

Invariant: a text's ids are those of its runs laid end to end. So a run that the tables cannot settle is
left as a hole for the reference, and the rest of the text stays here. SentencePiece is the exception: its
score runs through the text, so there a hole takes the whole text.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import carray

from ktok.tokenizing.kernel import layout as at
from ktok.tokenizing.kernel import models
from ktok.tokenizing.kernel.models import inlined, longest_match, unsigned
from ktok.tokenizing.kernel.tables import Tables

SPACE = ord(" ")
GAVE_UP = -1
MODELS = dict(zip(at.MODEL_TYPES, (models.wordpiece, models.bpe, models.unigram)))


class Work(NamedTuple):
    symbols: Any
    word: Any
    tokens: Any
    ranks: Any
    links: Any
    best: Any


class Output(NamedTuple):
    ids: Any
    counts: Any
    holes: Any
    unknown: Any
    totals: Any


@inlined
def read_run(tables: Any, text: Any, start: int, end: int, symbols: Any) -> tuple[int, int, int, int]:
    """Normalize the run at `start`. Returns its end, its symbols and lost characters, and its worst role."""
    place, size, lost, worst = start, 0, 0, at.PART
    while place < end:
        character = text[unsigned(place)]
        if character == SPACE and place > start:
            break
        entry = tables.characters[unsigned(character)] if character < at.TABLE_SIZE else at.HARD
        if entry & at.STARTS_ADDED and longest_match(tables.trie, at.ADDED_ROOT, text, place, end)[1] > place:
            break
        place += 1
        role = entry & at.ROLE_MASK
        lost += entry & at.LOST != 0
        if role >= at.HARD or place - start > at.LONGEST_RUN:
            worst = max(worst, role, at.HARD)
        elif role == at.SEVERAL:
            first = entry >> at.VALUE_SHIFT
            for part in range(tables.expansions[first]):
                symbols[size] = tables.expansions[first + 1 + part]
                size += 1
        else:
            symbols[unsigned(size)] = entry
            size += 1
    return place, size, lost, worst


@inlined
def read_word(prefix: int, work: Any, start: int, size: int) -> tuple[int, int]:
    """Put the next word of a run into `work.word`. Returns where it ends, and its length."""
    role = work.symbols[unsigned(start)] & at.ROLE_MASK
    if role == at.BREAK:
        return start + 1, 0
    work.word[0] = prefix
    length = int(prefix != at.NONE and role != at.MARK)
    while True:
        work.word[unsigned(length)] = work.symbols[unsigned(start)] >> at.VALUE_SHIFT
        start, length = start + 1, length + 1
        if role == at.ALONE or start == size or work.symbols[unsigned(start)] & at.ROLE_MASK != at.PART:
            return start, length


@inlined
def leave_hole(out: Any, number: int, written: int, start: int, end: int) -> None:
    row = out.totals[at.HOLES]
    out.holes[row, at.HOLE_TEXT], out.holes[row, at.HOLE_PLACE] = number, written
    out.holes[row, at.HOLE_START], out.holes[row, at.HOLE_END] = start, end
    out.totals[at.HOLES] = row + 1


def entry_point(model_type: str) -> Callable[..., None]:
    """The function that `native` compiles for one model."""
    encode_word = MODELS[model_type]

    @inlined
    def encode_text(tables: Any, work: Any, out: Any, text: Any, number: int, start: int, end: int) -> int:
        """Returns the new end of the ids, or GAVE_UP."""
        written = out.totals[at.WRITTEN]
        work.best[0] = 0.0
        while start < end:
            run_end, size, lost, worst = read_run(tables, text, start, end, work.symbols)
            # A symbol gives at most a prefix and itself, and as unknown words, their ends too.
            if max(written, out.totals[at.UNKNOWN_SIZE]) + 4 * size + 1 > len(out.ids):
                return GAVE_UP
            if run_end == start:
                token, run_end = longest_match(tables.trie, at.ADDED_ROOT, text, start, end)
                if token == at.TEXT_TO_REFERENCE:
                    return GAVE_UP
                out.ids[written], work.best[0] = token, 0.0
                written += 1
            elif worst == at.PART:
                out.totals[at.DROPPED] += lost
                place = 0
                while place < size:
                    place, length = read_word(tables.options[at.PREFIX], work, place, size)
                    if length:
                        written = encode_word(tables, work, length, out, written)
            elif worst == at.HARD and not tables.options[at.IS_SENTENCEPIECE]:
                leave_hole(out, number, written, start, run_end)
            else:
                return GAVE_UP
            start = run_end
        return written

    def encode_texts(buffers: Any, sizes: Any) -> None:
        """The buffers come in the order of `KernelEncoder.encode`, each with its number of elements."""
        tables = Tables(
            carray(buffers[0], sizes[0], np.int32),
            carray(buffers[1], sizes[1], np.int32),
            carray(buffers[2], sizes[2], np.int32),
            carray(buffers[3], (sizes[3] // 4, 4), np.int32),
            carray(buffers[4], (sizes[4] // 4, 4), np.int32),
            carray(buffers[5], sizes[5], np.float64),
        )
        text, offsets = carray(buffers[6], sizes[6], np.int32), carray(buffers[7], sizes[7], np.int64)
        rows = carray(buffers[8], (5, at.SCRATCH), np.int32)
        work = Work(rows[0], rows[1], rows[2], rows[3], rows[4], carray(buffers[9], sizes[9], np.float64))
        out = Output(
            carray(buffers[10], sizes[10], np.int32),
            carray(buffers[11], sizes[11], np.int64),
            carray(buffers[12], (sizes[12] // 4, 4), np.int64),
            carray(buffers[13], sizes[13], np.int32),
            carray(buffers[14], sizes[14], np.int64),
        )
        totals = out.totals
        for number in range(len(offsets) - 1):
            before = totals[at.HOLES], totals[at.UNKNOWN_SIZE], totals[at.DROPPED]
            written = encode_text(tables, work, out, text, number, offsets[number], offsets[number + 1])
            if written == GAVE_UP:
                totals[at.HOLES], totals[at.UNKNOWN_SIZE], totals[at.DROPPED] = before
                written = totals[at.WRITTEN]
                leave_hole(out, number, written, offsets[number], offsets[number + 1])
            out.counts[number], totals[at.WRITTEN] = written - totals[at.WRITTEN], written

    return encode_texts
