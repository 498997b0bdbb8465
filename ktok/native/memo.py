"""A kernel's memory of short words and what they gave. Most words of a corpus are repeats.

A row is one cache line: the word's bytes, its tag and its number of values, and then the values. A new word
takes the row of any other with the same hash, so the memo never grows, and never changes a result.

The memo is larger than a processor's cache, and waiting for a row takes longer than encoding a word. So a kernel
first puts several words into the queue, which starts fetching their rows, and only then looks at them.
"""

import mmap
from contextlib import suppress
from typing import Annotated, NamedTuple

import numpy as np

from ktok.format.tensors import Array
from ktok.native.buffers import Buffer, CacheLines, Text
from ktok.native.primitives import first_bytes, prefetch

ROWS = 1 << 19
ROW_BYTES = 64
LONGEST_KEY = 24
HEADER, FIRST_VALUE, MOST_VALUES = 6, 7, 9  # As columns of `Memo.values`.
MISSED = -1
QUEUE_LENGTH = 32
ROW, WORD_START, WORD_END, TAG = range(3, 7)  # As columns of the queue, after three that hold the word's bytes.
# Odd numbers with well-mixed bits.
MIXERS = (0x1E3779B97F4A7C15, 0x42B2AE3D27D4EB4F, 0x165667B19E3779F9)


class Memo(NamedTuple):
    # Two views of the same rows.
    keys: CacheLines
    values: Annotated[Array, Buffer("int32", width=ROW_BYTES // 4, is_written=True)]
    queue: Annotated[Array, Buffer("int64", width=7, is_written=True)]


def new_memo() -> Memo:
    memory = mmap.mmap(-1, ROWS * ROW_BYTES, mmap.MAP_PRIVATE)  # Unlike numpy's, it starts on a cache line.
    if hasattr(mmap, "MADV_HUGEPAGE"):
        with suppress(OSError):  # The system has no huge pages, which only costs time.
            memory.madvise(mmap.MADV_HUGEPAGE)
    keys, values = (np.frombuffer(memory, dtype).reshape(ROWS, -1) for dtype in (np.int64, np.int32))
    return Memo(keys, values, np.zeros((QUEUE_LENGTH, 7), np.int64))


def enqueue(memo: Memo, turn: int, text: Text, start: int, end: int, is_first: bool) -> None:
    """A word that comes first in a text is another word than the same bytes elsewhere."""
    first = first_bytes(text, start, end - start)
    second = first_bytes(text, start + 8, end - start - 8)
    third = first_bytes(text, start + 16, end - start - 16)
    row = (first ^ second * MIXERS[1] ^ third * MIXERS[2]) * MIXERS[0] >> 44 & ROWS - 1
    prefetch(memo.keys, row)
    queue = memo.queue
    queue[turn, 0], queue[turn, 1], queue[turn, 2] = first, second, third
    queue[turn, ROW], queue[turn, WORD_START], queue[turn, WORD_END] = row, start, end
    queue[turn, TAG] = (end - start) << 1 | is_first


def recall(memo: Memo, turn: int) -> int:
    """The number of values in a queued word's row, or MISSED if the row is another word's."""
    queue, row = memo.queue, memo.queue[turn, ROW]
    header = memo.values[row, HEADER]
    difference = (header >> 8) ^ queue[turn, TAG]
    for part in range(LONGEST_KEY // 8):
        difference |= memo.keys[row, part] ^ queue[turn, part]
    return MISSED if difference else header & 0xFF


def claim(memo: Memo, turn: int, count: int) -> bool:
    """Give a queued word its row, if the word and its `count` values fit. The caller then writes the values."""
    row, size = memo.queue[turn, ROW], memo.queue[turn, WORD_END] - memo.queue[turn, WORD_START]
    if size > LONGEST_KEY or count > MOST_VALUES:
        return False
    for part in range(LONGEST_KEY // 8):
        memo.keys[row, part] = memo.queue[turn, part]
    memo.values[row, HEADER] = memo.queue[turn, TAG] << 8 | count
    return True
