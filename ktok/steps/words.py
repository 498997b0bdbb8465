"""The steps of --word-labels. As with `is_split_into_words`, the tokenizer sees each word by itself."""

import numpy as np
from msgspec.structs import replace

from ktok.batch import NO_LABEL, Batch, Coded, Positions, Targets
from ktok.format.deltas import differences, narrowed
from ktok.format.strings import Strings
from ktok.format.tensors import Array, offsets_of, ranges
from ktok.steps.base import Step, Workspace


class SplitWords(Step, frozen=True):
    """Each word becomes a text. What has been counted of the whole stays with the first."""

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        marks = batch.marks
        words = Strings.of(text[mark.start : mark.end] for text, some in zip(batch.content, marks) for mark in some)
        owners = np.arange(len(marks)).repeat(list(map(len, marks)))
        texts, is_first = batch.texts.rewritten(owners, words), np.diff(owners, prepend=-1) > 0
        counts = {name: np.where(is_first, column, 0) for name, column in texts.counts.items()}
        one_each = Coded.each([[mark] for some in marks for mark in some])
        return replace(batch, texts=replace(texts, marks=one_each, counts=counts))


class JoinWords(Step, frozen=True):
    """A record's words become one text again, with each word's label on its first token."""

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        marks, sizes = [mark for [mark] in batch.marks], batch.token_counts
        firsts = np.flatnonzero(np.diff(batch.texts.record, prepend=-1))
        bounds = np.append(firsts, len(marks))

        def by_text(values: Array) -> Array:
            return np.diff(offsets_of(values)[bounds])

        names, counts = Coded.of(mark.label for mark in marks), by_text(sizes)
        labels = np.full(sizes.sum(), NO_LABEL, np.int32)
        labels[offsets_of(sizes)[:-1][sizes > 0]] = names.codes[sizes > 0]
        word_ids = ranges(np.zeros_like(firsts), np.diff(bounds)).repeat(sizes)
        targets = Targets(narrowed(labels), differences(word_ids + 1, counts))
        if batch.tokens is not None and batch.tokens.positions is not None:
            starts, ends = batch.positions.bounds(sizes)
            shifts = np.array([mark.start for mark in marks], np.int64).repeat(sizes)
            targets = targets._replace(offsets=Positions.of(starts, ends, counts))
            batch = replace(batch, traced_positions=Positions.of(starts + shifts, ends + shifts, counts))
        counted = {name: by_text(column) for name, column in batch.texts.counts.items()}
        texts = replace(replace(batch.texts, marks=None).take(firsts), token_count=counts, counts=counted)
        batch = replace(batch, texts=texts, targets=targets, label_names=tuple(names.values))
        return batch.with_counts(targets_lost=by_text(sizes == 0))
