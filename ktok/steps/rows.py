"""Write passages' ids, with their special tokens, into an array."""

import numpy as np

from ktok.batch import Batch, Passages
from ktok.format.manifest import Template
from ktok.format.tensors import Array, offsets_of, ranges
from ktok.native.kernel import MachineCode


class PassageWriter:
    """`copy_ranges` is that kernel, or None for numpy."""

    def __init__(self, batch: Batch, template: Template, copy_ranges: MachineCode | None) -> None:
        assert batch.tokens is not None
        self._ids = batch.tokens.id
        self._template = template
        self._copy_ranges = copy_ranges
        self._text_starts = offsets_of(batch.token_counts)
        self._first_segment_starts = batch.texts.from_first_segments(self._text_starts[:-1])

    def write(self, passages: Passages, target: Array, places: Array) -> None:
        """Each is `prefix A suffix`, or `prefix A middle B suffix` where A is a first segment."""
        places = _put(self._template.prefix, target, places)
        if passages.first_size is not None:
            starts = self._first_segment_starts[passages.text]
            places = _put(self._template.middle, target, self._copy(starts, passages.first_size, target, places))
        starts = self._text_starts[passages.text] + passages.window_start
        _put(self._template.suffix, target, self._copy(starts, passages.window_size, target, places))

    def _copy(self, starts: Array, sizes: Array, target: Array, places: Array) -> Array:
        if self._copy_ranges is None:
            target[ranges(places, sizes)] = self._ids[ranges(starts, sizes)]
        else:
            source, unit = self._ids.view(np.uint8), self._ids.itemsize
            if self._copy_ranges(target.view(np.uint8), places, source, starts, sizes, unit) != len(sizes):
                raise IndexError("a passage lies outside its tokens or its rows")
        return places + sizes


def _put(ids: tuple[int, ...], target: Array, places: Array) -> Array:
    for number, id in enumerate(ids):
        target[places + number] = id
    return places + len(ids)
