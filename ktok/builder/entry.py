"""What encoding a chunk gives: its records, with unpadded ids. Lines count from the chunk's start."""

import msgspec
import numpy as np

from ktok.format.tensors import Array
from ktok.sources.records import Cell


class Texts(msgspec.Struct):
    """The texts of some records, as ids laid end to end."""

    per_record: list[int]
    counts: list[int]
    ids: memoryview
    dtype: str
    cut_ranks: bytes | None  # Under --overflow sentence.
    tally: dict[str, int]
    unknown_words: dict[str, int]

    @property
    def id_array(self) -> Array:
        return np.frombuffer(self.ids, self.dtype)

    def ids_of(self, kept: Array) -> Array:
        """The ids of the records where `kept` is true."""
        ids = self.id_array
        return ids if kept.all() else ids[np.repeat(np.repeat(kept, self.per_record), self.counts)]


class Part(msgspec.Struct):
    """A chunk's records of one kind, a list for each field."""

    kind: str | None
    lines: list[int]
    ids: list[str | None]
    groups: list[list[str]]
    labels: list[str] | None
    columns: dict[str, list[Cell | None]]
    fingerprints: list[bytes | None] | None  # Under --dedup. An empty record has none.
    texts: dict[str, Texts]
    first_segments: Texts | None
    sections: list[str] | None  # For each text.


class Entry(msgspec.Struct):
    lines: int
    parts: list[Part]
    rejects: list[tuple[int, str]]
    tally: dict[str, int]
    words: list[str]  # What the ids stand for, in the counting pass of --build-vocab.
