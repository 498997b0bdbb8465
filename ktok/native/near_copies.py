"""A kernel that takes records in order, and matches each with the most similar earlier one that may be repeated.

Invariant: `earlier[r, band]` leads to the last record before r that shares that band. Once r is done, it leads to the
last such *original*. So a story's copies are never walked through, however many there are.
"""

from typing import Annotated, NamedTuple

from ktok.format.tensors import Array
from ktok.native.buffers import Buffer, Int64s, OutBytes, OutInt32s, Uint32s
from ktok.native.kernel import Kernel
from ktok.native.sketches import BANDS, SKETCH_SIZE

NONE = -1
WHOLE = 1 << 20  # A similarity of 1.
LONGEST_WALK = 64  # In one band. Texts of one template crowd some buckets, and true copies also share others.


class Candidates(NamedTuple):
    starts: Int64s  # Of each one's sketch.
    sizes: OutInt32s
    earlier: Annotated[Array, Buffer("int32", width=BANDS, is_written=True)]
    is_original: OutBytes  # Cleared for a copy.
    may_be_copy: OutBytes
    originals: OutInt32s  # What each repeats, or NONE.
    compared_with: OutInt32s  # Scratch, NONE at first.


def similarity(sketches: Uint32s, a: int, a_size: int, b: int, b_size: int) -> int:
    """Over the hashes up to where a full sketch ends, since both sets are known whole up to there."""
    a_end, b_end, shared, seen = a + a_size, b + b_size, 0, 0
    while a < a_end and b < b_end:
        ours, theirs = sketches[a], sketches[b]
        a, b, shared, seen = a + (ours <= theirs), b + (theirs <= ours), shared + (ours == theirs), seen + 1
    if not ((a == a_end and a_size == SKETCH_SIZE) or (b == b_end and b_size == SKETCH_SIZE)):
        seen += a_end - a + b_end - b
    return shared * WHOLE // seen


def match_copies(sketches: Uint32s, found: Candidates, least: int, first: int, most_compared: int) -> int:
    """From record `first`, until so many sketches have been read. Returns the record to go on from."""
    compared = 0
    for record in range(first, len(found.starts)):
        if compared >= most_compared:
            return record
        best, most = NONE, least
        for band in range(BANDS):
            other = found.earlier[record, band]
            if other != NONE and not found.is_original[other]:
                other = found.earlier[other, band]
                found.earlier[record, band] = other
            walked = 0
            while other != NONE and walked < LONGEST_WALK and found.may_be_copy[record]:
                if found.compared_with[other] != record:
                    found.compared_with[other], compared = record, compared + 1
                    share = similarity(
                        sketches, found.starts[record], found.sizes[record], found.starts[other], found.sizes[other]
                    )
                    if share > most or (share == most and (best == NONE or other < best)):
                        best, most = other, share
                other, walked = found.earlier[other, band], walked + 1
        found.originals[record] = best
        if best != NONE:
            found.is_original[record] = 0
    return len(found.starts)


MATCH_COPIES = Kernel(match_copies)
