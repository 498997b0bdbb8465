"""The last step: cut each text's tokens into passages. It is cheap and never cached, so a new length costs little."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ktok.batch import Batch, Passages
from ktok.errors import UsageError
from ktok.format.manifest import Template
from ktok.format.names import names_of
from ktok.format.tensors import Array, offsets_of, ranges
from ktok.native.sentences import CUT_WINDOWS, FULL, Windows, cut_windows
from ktok.steps.base import Step, Workspace


class Shape(NamedTuple):
    """How one collection's passages are cut and wrapped."""

    max_length: int
    template: Template
    is_pair: bool

    @property
    def room(self) -> int:
        """For text."""
        return self.max_length - len(self.template.ids)


class Cut(Step, frozen=True):
    # By a collection's name, or a part of it. What all others get is under "".
    max_lengths: dict[str, int]
    templates: dict[str, Template]  # A template with $B is among the next instead.
    pair_templates: dict[str, Template]
    paired: tuple[str, ...]  # The names of the texts that have --pair.
    overflow: str
    overlap: int
    counts_doubles: bool  # Of special tokens, where they may be typed.

    def shape(self, kind: str | None, text_name: str) -> Shape:
        """Of a collection. Refuses a window or a template that cannot work."""
        names, is_pair = [*names_of(kind, text_name), ""], text_name in self.paired
        max_length = next(self.max_lengths[name] for name in names if name in self.max_lengths)
        chosen = next(name for name in names if name in self.templates or name in self.pair_templates)
        if (template := (self.pair_templates if is_pair else self.templates).get(chosen)) is None:
            has, needs = ("", "with") if is_pair else ("no ", "without")
            raise UsageError(
                f"{names[0]} has {has}--pair, so give it a template {needs} $B: --template '{names[0]}=...'"
            )
        shape = Shape(max_length, template, is_pair)
        sum_shown = f"--max-length {shape.max_length} less {len(shape.template.ids)} special tokens"
        if shape.room < (2 if shape.is_pair else 1):
            raise UsageError(f"{sum_shown} leaves no room for text. Raise --max-length.")
        window = shape.room - (shape.room // 2 if shape.is_pair else 0)
        if self.overlap >= window:
            raise UsageError(
                f"--overlap {self.overlap} must be smaller than the window, which holds {window} tokens "
                f"({sum_shown}{', halved for --pair' if shape.is_pair else ''}). Lower it, or raise --max-length."
            )
        return shape

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        texts, all_counts = batch.texts, batch.token_counts
        all_first_counts = texts.from_first_segments(all_counts)
        chosen = np.flatnonzero(~texts.is_first & (all_counts + all_first_counts > 0))
        counts, first_counts = all_counts[chosen], all_first_counts[chosen]

        shapes = [self.shape(*collection) for collection in batch.collections]
        collections = batch.collection_of_texts()[chosen]
        rooms = np.array([shape.room for shape in shapes], np.int64)[collections]
        specials = np.array([len(shape.template.ids) for shape in shapes], np.int64)[collections]
        first_sizes = self._first_sizes(rooms, first_counts, counts) if self.paired else first_counts
        owners, starts, sizes = self._windows(batch, chosen, rooms - first_sizes, workspace)

        tokens_cut = np.zeros(len(texts), np.int64)
        tokens_cut[chosen] = first_counts - first_sizes + (counts - sizes if self.overflow == "truncate" else 0)
        passages = Passages(
            text=chosen[owners],
            window_start=starts,
            window_size=sizes,
            length=(sizes + (first_sizes + specials)[owners]).astype(np.int32),
            text_length=(counts + first_counts + specials)[owners],
        )
        if self.counts_doubles:
            batch = batch.with_counts(doubled_specials=_doubled_specials(batch, shapes))
        if self.paired:
            in_first_type = np.array([len(t.prefix) + t.middle_of_first_type for _, t, _ in shapes], np.int64)[
                collections
            ]
            passages = replace(
                passages, first_size=first_sizes[owners], pair_start=(first_sizes + in_first_type)[owners]
            )
        return replace(batch.with_counts(tokens_cut=tokens_cut), passages=passages)

    def _first_sizes(self, rooms: Array, firsts: Array, seconds: Array) -> Array:
        """A first segment gets what the second leaves, and at least half of the room."""
        halves = rooms // 2
        if self.overflow == "truncate":
            # Of an odd room, the library's `longest_first` gives the spare token to the longer segment.
            halves = np.where(firsts > seconds, rooms - halves, halves)
        return np.minimum(firsts, np.maximum(halves, rooms - seconds))

    def _windows(self, batch: Batch, chosen: Array, rooms: Array, workspace: Workspace) -> Windows:
        counts = batch.token_counts[chosen]
        if self.overflow == "truncate":
            return Windows(np.arange(len(counts)), np.zeros_like(counts), np.minimum(counts, rooms))
        if self.overflow == "window":
            return _full_windows(counts, rooms, self.overlap)
        assert batch.tokens is not None and batch.tokens.cut_rank is not None
        ranks, firsts = batch.tokens.cut_rank, offsets_of(batch.token_counts)[chosen]
        cut = workspace.kernel(CUT_WINDOWS) or cut_windows  # As plain Python it is its own fallback.
        total, most = FULL, 2 * int((counts // rooms + 1).sum())
        while total == FULL:
            found, most = np.empty((3, most), np.int64), 2 * most
            total = cut(ranks, firsts, counts, rooms, self.overlap, Windows(*found))
        return Windows(*found[:, :total])


def _doubled_specials(batch: Batch, shapes: list[Shape]) -> Array:
    """For each text: whether it starts with the token that its template puts before it, or ends with that after it."""
    assert batch.tokens is not None
    bounds, doubled = offsets_of(batch.token_counts), np.zeros(len(batch.texts), np.int32)
    for collection, (_, template, _) in enumerate(shapes):
        texts = np.flatnonzero(batch.texts_of(collection, None) & (batch.token_counts > 0))
        starts_with = np.isin(batch.tokens.id[bounds[texts]], template.prefix[-1:])
        doubled[texts] = starts_with | np.isin(batch.tokens.id[bounds[texts + 1] - 1], template.suffix[:1])
    return doubled


def _full_windows(counts: Array, rooms: Array, overlap: int) -> Windows:
    strides, beyond_first = np.maximum(rooms - overlap, 1), np.maximum(counts - rooms, 0)
    per_text = 1 + (beyond_first + strides - 1) // strides
    owners = np.repeat(np.arange(len(counts)), per_text)
    starts = ranges(np.zeros_like(per_text), per_text) * strides[owners]
    return Windows(owners, starts, np.minimum(counts[owners] - starts, rooms[owners]))
