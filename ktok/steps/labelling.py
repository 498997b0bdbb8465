"""Steps that turn marks on a text into targets for its tokens. A token belongs to a mark that it overlaps."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ktok.batch import NO_LABEL, Batch, Coded, Mark, Targets
from ktok.format.deltas import narrowed
from ktok.format.tensors import Array, offsets_of, ranges
from ktok.steps.base import Step, Workspace
from ktok.steps.tracing import PLACE_BITS, through_all_texts

LONGEST_REACH = 64  # White space beside a span that a token may take along.


class NoteSpaces(Step, frozen=True):
    """Before the text is used up: a token that also has the white space beside a span does not split that span."""

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        def with_reach(mark: Mark, text: str) -> Mark:
            before, after = text[max(0, mark.start - LONGEST_REACH) : mark.start], text[mark.end :][:LONGEST_REACH]
            return mark._replace(spaces=(len(before) - len(before.rstrip()), len(after) - len(after.lstrip())))

        marks = [[with_reach(mark, text) for mark in some] for some, text in zip(batch.marks, batch.content)]
        return batch.with_texts(marks=Coded.each(marks))


class _Covered(NamedTuple):
    """For each mark of a batch."""

    marks: list[Mark]
    texts: Array
    firsts: Array  # Among all the batch's tokens.
    counts: Array
    is_inside_token: Array

    @classmethod
    def of(cls, batch: Batch) -> "_Covered":
        by_text = batch.marks
        marks = [mark for some in by_text for mark in some]
        texts = np.arange(len(by_text)).repeat(list(map(len, by_text)))
        columns = np.array([(mark.start, mark.end, *mark.spaces) for mark in marks], np.int64).reshape(-1, 4).T
        mark_starts, mark_ends = columns[:2] + (texts << PLACE_BITS)
        starts, ends = through_all_texts(batch.positions, batch.token_counts)
        firsts = np.searchsorted(np.maximum.accumulate(ends), mark_starts, side="right")
        counts = np.where(mark_ends > mark_starts, np.searchsorted(starts, mark_ends) - firsts, 0).clip(0)
        found, is_inside = counts > 0, np.zeros(len(marks), bool)
        is_inside[found] = starts[firsts[found]] < (mark_starts - columns[2])[found]
        is_inside[found] |= ends[(firsts + counts - 1)[found]] > (mark_ends + columns[3])[found]
        return cls(marks, texts, firsts, counts, is_inside)

    def counted_in(self, batch: Batch) -> Batch:
        def by_text(mask: Array) -> Array:
            return np.bincount(self.texts[mask], minlength=len(batch.texts))

        counts = {"spans_inside_tokens": by_text(self.is_inside_token), "targets_lost": by_text(self.counts == 0)}
        return batch.with_texts(marks=None).with_counts(**counts)


class LabelSpans(Step, frozen=True):
    """B- on a span's first token, I- on its others, and O elsewhere. A token that two spans share goes to the first."""

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        covered = _Covered.of(batch)
        ends = np.where(covered.counts > 0, covered.firsts + covered.counts, 0)
        firsts = np.maximum(covered.firsts, np.maximum.accumulate(np.append(0, ends))[:-1])
        covered = covered._replace(firsts=firsts, counts=(ends - firsts).clip(0))
        types, found = Coded.of(mark.label for mark in covered.marks), covered.counts > 0
        labels = np.where(batch.texts.is_first, NO_LABEL, 0).astype(np.int32).repeat(batch.token_counts)
        labels[ranges(firsts, covered.counts)] = (2 * types.codes + 2).repeat(covered.counts)
        labels[firsts[found]] -= 1
        names = ("O", *(f"{place}-{label}" for label in types.values for place in "BI"))
        return replace(covered.counted_in(batch), targets=Targets(narrowed(labels)), label_names=names)


class LocateAnswers(Step, frozen=True):
    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        covered, (firsts, counts) = _Covered.of(batch), np.zeros((2, len(batch.texts)), np.int64)
        firsts[covered.texts] = covered.firsts - offsets_of(batch.token_counts)[covered.texts]
        counts[covered.texts] = covered.counts
        return covered.counted_in(batch).with_texts(answer_start=firsts, answer_size=counts)


class MarkLearned(Step, frozen=True):
    """Of a conversation."""

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        covered, bounds = _Covered.of(batch), offsets_of(batch.token_counts)
        labels, first_learned = np.full(bounds[-1], NO_LABEL, np.int8), batch.token_counts.astype(np.int64)
        labels[ranges(covered.firsts, covered.counts)] = 0
        np.minimum.at(first_learned, covered.texts, covered.firsts - bounds[covered.texts])
        return replace(batch.with_texts(marks=None, first_learned=first_learned), targets=Targets(labels))
