"""Each record's origin, and an id for those that came without one."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ktok.batch import Records
from ktok.builder.pieces import Place
from ktok.builder.plan import PlacedBatch
from ktok.format.strings import Strings
from ktok.format.tensors import Array, offsets_of


class Names(NamedTuple):
    ids: Strings
    origins: Strings


def with_names(batches: Iterable[PlacedBatch], shares_lines: bool) -> Iterator[tuple[PlacedBatch, Names]]:
    """`shares_lines` says that a line may hold any number of records, and go on from one chunk to the next."""
    last_origin, last_sibling = "", 0
    for placed in batches:
        records = placed.batch.records
        origins, siblings = _origins(placed.place, records.line), records.sibling
        if shares_lines:
            siblings = np.empty(len(records), np.int64)
            for row, origin in enumerate(origins):
                siblings[row] = last_sibling = last_sibling + 1 if origin == last_origin else 1
                last_origin = origin
        yield placed, Names(_ids(records, origins, siblings), origins)


def _origins(place: Place, lines: Array) -> Strings:
    """`news.jsonl:812` for each. The lines rise, so those with the same number of digits stand together."""
    prefix, numbers = np.frombuffer(f"{place.name}:".encode(), np.uint8), place.line + lines.astype(np.int64)
    bounds = np.searchsorted(numbers, 10 ** np.arange(19)).tolist()
    blocks, sizes = [prefix[:0]], np.empty(len(numbers), np.int64)
    for digits, (first, last) in enumerate(pairwise(bounds), 1):
        if first < last:
            block, rest = np.empty((last - first, len(prefix) + digits), np.uint8), numbers[first:last]
            block[:, : len(prefix)], sizes[first:last] = prefix, block.shape[1]
            for column in range(1, digits + 1):
                tens = rest // 10
                block[:, -column], rest = ord("0") + rest - 10 * tens, tens
            blocks.append(block.ravel())
    return Strings(np.concatenate(blocks), offsets_of(sizes))


def _ids(records: Records, origins: Strings, siblings: Array | None) -> Strings:
    """A record with no id has its origin for one, with `#2` after it if it is the second made there."""
    if siblings is not None:
        origins = Strings.of(f"{origin}#{n}" if n else origin for origin, n in zip(origins, siblings.tolist()))
    missing = np.flatnonzero(records.id.sizes == 0)
    if len(missing) == len(records):
        return origins
    return records.id.replaced(missing, origins.take(missing)) if len(missing) else records.id
