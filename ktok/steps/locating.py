"""From ranges of bytes, which kernels give, to ranges of characters, which users count in."""

import numpy as np

from ktok.batch import Positions
from ktok.errors import BadFileError
from ktok.format.deltas import differences, narrowed
from ktok.format.strings import Strings, character_starts
from ktok.format.tensors import Array
from ktok.native.buffers import BLOCK
from ktok.native.characters import COUNT_CHARACTERS, LOCATE_SPANS
from ktok.steps.base import Workspace

MOST_LOCATED_BYTES = (1 << 31) - 1  # Places have 32 bits.


def require_locatable(texts: Strings) -> None:
    if len(texts.data) > MOST_LOCATED_BYTES:
        raise BadFileError("a record has over 2 GB of text, too much to locate its tokens. Split it into several.")


def characters_before(data: Array, places: Array, workspace: Workspace) -> Array:
    """For each of these places among the bytes."""
    if (count_characters := workspace.kernel(COUNT_CHARACTERS)) is None:
        return np.searchsorted(character_starts(data), places)
    counts = np.empty(places.size, np.int64)
    count_characters(data, _blocks_for(data), places.astype(np.int64, copy=False).ravel(), counts)
    return counts.reshape(places.shape)


def locate(texts: Strings, counts: Array, spans: Array, workspace: Workspace) -> Positions:
    """`spans` are ranges of all the texts' bytes, and `counts` says how many lie in each text."""
    if locate_spans := workspace.kernel(LOCATE_SPANS):
        steps, sizes = np.empty((2, len(spans)), np.int16)
        counts, spans = counts.astype(np.int64, copy=False), np.ascontiguousarray(spans, np.uint32)
        if locate_spans(texts.data, _blocks_for(texts.data), texts.offsets, counts, spans, steps, sizes):
            return Positions(narrowed(steps), narrowed(sizes))
    starts, ends = characters_before(texts.data, spans, workspace).T
    text_starts = characters_before(texts.data, texts.offsets[:-1], workspace)
    return Positions(differences(starts, counts, text_starts), narrowed(ends - starts))


def _blocks_for(data: Array) -> Array:
    return np.empty(len(data) // BLOCK + 1, np.int64)
