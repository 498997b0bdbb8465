"""Fit passages into rows. It works on how many there are of each length, so more passages take no longer."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

CLOSE_ENOUGH = 0.005  # The share of a row that may stay empty before a better fit is searched for.
LENGTHS_SEARCHED = 48
COPIES_SEARCHED = 4


def patterns(counts: dict[int, int], width: int) -> Iterator[tuple[Counter[int], int]]:
    """The lengths that fill one row, and how many such rows there are. Each has the longest passage that is left."""
    left, lengths = dict(counts), sorted(counts)
    while lengths:
        row = _longest_first(left, lengths, width)
        if (gap := width - _total(row)) > CLOSE_ENOUGH * width:
            searched = _searched(left, lengths, width)
            row = searched if width - _total(searched) < gap else row
        rows = min(left[length] // uses for length, uses in row.items())
        for length, uses in row.items():
            left[length] -= rows * uses
            if not left[length]:
                del lengths[bisect_right(lengths, length) - 1]
        yield row, rows


def _total(row: Counter[int]) -> int:
    return sum(length * uses for length, uses in row.items())


def _longest_first(left: dict[int, int], lengths: list[int], room: int) -> Counter[int]:
    row, below = Counter[int](), len(lengths)
    while below := bisect_right(lengths, room, 0, below):
        length, below = lengths[below - 1], below - 1
        row[length] = min(left[length], room // length)
        room -= length * row[length]
    return row


def _searched(left: dict[int, int], lengths: list[int], width: int) -> Counter[int]:
    """The fullest row from a sample of the lengths. Bit n of a number says that some of them add up to n."""
    longest, row = lengths[-1], Counter([lengths[-1]])
    room = width - longest
    fitting = lengths[: bisect_right(lengths, room)]
    sample = fitting[:: -(len(fitting) // LENGTHS_SEARCHED + 1)]
    items = [n for n in sample for _ in range(min(left[n] - (n == longest), room // n, COPIES_SEARCHED))]
    sums = [1]
    for length in items:
        sums.append((sums[-1] | sums[-1] << length) & (2 << room) - 1)
    wanted = sums[-1].bit_length() - 1
    for length, without in zip(items[::-1], sums[-2::-1]):  # Short passages are spared, since they fit anywhere.
        if not without >> wanted & 1:
            row[length] += 1
            wanted -= length
    return row
