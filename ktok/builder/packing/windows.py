"""Cut texts' ids into passages."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ktok.builder.entry import Texts
from ktok.builder.settings import DEFAULT_MAX_LENGTH, Settings
from ktok.errors import UsageError
from ktok.format.tensors import Array, offsets_of, ranges
from ktok.tokenizing.types import Resolved, Template


def names_of(kind: str | None, text: str) -> list[str]:
    """A collection's name, then the other names that a flag may call it by, the closest first."""
    return list(filter(None, [".".join(filter(None, (kind, text))) or "default", text, kind]))


@dataclass(frozen=True)
class Shape:
    """How one collection's passages are cut and wrapped."""

    max_length: int
    template: Template
    overflow: str
    overlap: int

    @classmethod
    def of(cls, settings: Settings, tokenizer: Resolved, names: list[str]) -> "Shape":
        lengths, templates = settings.max_length, settings.template
        shape = cls(
            next((lengths[name] for name in (*names, "") if name in lengths), DEFAULT_MAX_LENGTH),
            tokenizer.templates[next((templates[name] for name in (*names, "") if name in templates), "")],
            settings.overflow,
            settings.overlap,
        )
        specials = f"--max-length {shape.max_length} less {len(shape.template.ids)} special tokens"
        if shape.room < (2 if settings.pair else 1):
            raise UsageError(f"{specials} leaves no room for text. Raise --max-length.")
        window = shape.room - (shape.room // 2 if settings.pair else 0)
        if shape.overlap >= window:
            raise UsageError(
                f"--overlap {shape.overlap} must be smaller than the window, which holds {window} tokens "
                f"({specials}{', halved for --pair' if settings.pair else ''}). Lower it, or raise --max-length."
            )
        return shape

    @property
    def room(self) -> int:
        return self.max_length - len(self.template.ids)


class Passages(NamedTuple):
    """Arrays with a value for each passage, and the pieces that make it up."""

    records: Array  # Among the records that were given.
    texts: Array
    window_starts: Array
    text_lengths: Array
    pair_starts: Array
    pool: Array  # Holds every id that the passages use.
    piece_starts: Array  # [passages, pieces], in the pool.
    piece_sizes: Array
    tokens_cut: int

    @property
    def lengths(self) -> Array:
        return self.piece_sizes.sum(axis=1)


def cut_passages(shape: Shape, texts: Texts, firsts: Texts | None, kept: Array) -> Passages:
    """The passages of the records where `kept` is true. With `firsts`, `texts` are second segments."""
    record_of = np.repeat(np.arange(len(kept)), texts.per_record)
    counts = np.array(texts.counts, np.int64)
    first_counts = np.array(firsts.counts, np.int64)[record_of] if firsts else np.zeros_like(counts)
    chosen = np.flatnonzero(kept[record_of] & (counts + first_counts > 0))
    starts, record_of = offsets_of(counts)[chosen], record_of[chosen]
    counts, first_counts = counts[chosen], first_counts[chosen]

    first_sizes = _first_sizes(shape, first_counts, counts)
    rooms = shape.room - first_sizes
    if shape.overflow == "truncate":
        owners, begins, sizes = np.arange(len(counts)), np.zeros_like(counts), np.minimum(counts, rooms)
    elif texts.cut_ranks is None:
        owners, begins, sizes = _full_windows(counts, rooms, shape.overlap)
    else:
        ranks = np.frombuffer(texts.cut_ranks, np.uint8)
        owners, begins, sizes = _sentence_windows(ranks, starts, counts, rooms, shape.overlap)
    cut = (first_counts - first_sizes).sum() + ((counts - sizes).sum() if shape.overflow == "truncate" else 0)

    template, ids = shape.template, texts.id_array
    parts = [template.prefix, firsts.id_array if firsts else (), template.middle, ids, template.suffix]
    piece_starts = np.tile(offsets_of([len(part) for part in parts])[:-1], (len(owners), 1))
    piece_sizes = np.tile(np.array([len(part) for part in parts]), (len(owners), 1))
    piece_starts[:, 1] += offsets_of(firsts.counts)[record_of[owners]] if firsts else 0
    piece_starts[:, 3] += starts[owners] + begins
    piece_sizes[:, 1], piece_sizes[:, 3] = first_sizes[owners], sizes
    return Passages(
        records=record_of[owners],
        texts=chosen[owners],
        window_starts=begins,
        text_lengths=(counts + first_counts)[owners] + len(template.ids),
        pair_starts=first_sizes[owners] + len(template.prefix) + template.middle_of_first_type,
        pool=np.concatenate([np.asarray(part, ids.dtype) for part in parts]),
        piece_starts=piece_starts,
        piece_sizes=piece_sizes,
        tokens_cut=int(cut),
    )


def _first_sizes(shape: Shape, firsts: Array, seconds: Array) -> Array:
    """A first segment gets what the second leaves, and at least half of the room."""
    # Of an odd room, `longest_first` gives the spare token to the longer segment, or to the second.
    half = (shape.room + (firsts > seconds) * (shape.overflow == "truncate")) // 2
    return np.minimum(firsts, np.maximum(half, shape.room - seconds))


def _full_windows(counts: Array, rooms: Array, overlap: int) -> tuple[Array, Array, Array]:
    strides = np.maximum(rooms - overlap, 1)
    windows = 1 - (-np.maximum(counts - rooms, 0) // strides)
    owners = np.repeat(np.arange(len(counts)), windows)
    begins = ranges(np.zeros_like(windows), windows) * strides[owners]
    return owners, begins, np.minimum(counts[owners] - begins, rooms[owners])


def _sentence_windows(
    ranks: Array, starts: Array, counts: Array, rooms: Array, overlap: int
) -> tuple[Array, Array, Array]:
    """End each window at the last of its best places, past what it repeats."""
    windows = []
    for owner, (start, count, room) in enumerate(zip(starts.tolist(), counts.tolist(), rooms.tolist())):
        begin = 0
        while count - begin > room:
            size = room - int(ranks[start + begin + overlap + 1 : start + begin + room + 1][::-1].argmax())
            windows.append((owner, begin, size))
            begin += size - overlap
        windows.append((owner, begin, count - begin))
    owners, begins, sizes = np.array(windows, np.int64).reshape(-1, 3).T
    return owners, begins, sizes
