"""Join one collection. A file that would come out the same is handed over as it is."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ktok.builder.joining.columns import Cells, joined_column
from ktok.builder.joining.fates import Fate
from ktok.builder.joining.parts import Part
from ktok.builder.packing.groups import RECORD_BITS, group_index
from ktok.builder.packing.shards import rows_per_shard
from ktok.builder.placing import place_in_rows
from ktok.builder.settings import Settings
from ktok.format.deltas import narrowed
from ktok.format.manifest import CollectionInfo, ColumnInfo, ShardInfo
from ktok.format.names import COLUMNS, INDEX, TIME, TIME_END
from ktok.format.staging import Staging
from ktok.format.strings import Strings
from ktok.format.tensors import Array, Tensor, offsets_of, ranges, serialize
from ktok.reader.collection import Collection, stored

Tensors = dict[str, Array]


class Share(NamedTuple):
    """One part's."""

    part: Part
    collection: Collection
    fate: Fate
    passages: Array  # A mask of those that stay.
    groups: Array  # The new number of each of the part's.

    @classmethod
    def of(cls, part: Part, name: str, fate: Fate, groups: Array) -> "Share":
        collection = part.data[name]
        per_record = np.diff(stored(collection).index["record_offsets"])
        return cls(part, collection, fate, fate.kept.repeat(per_record), groups)

    @property
    def info(self) -> CollectionInfo:
        return stored(self.collection).info


def join_collection(
    name: str, shares: list[Share], groups: int, classes: list[str] | None, settings: Settings, staging: Staging
) -> CollectionInfo:
    first = shares[0].info
    lengths = np.concatenate([share.collection.lengths[share.passages] for share in shares])
    per_record = np.concatenate([np.diff(stored(s.collection).index["record_offsets"])[s.fate.kept] for s in shares])
    offsets = _offsets(shares[0], lengths, settings.layout == "packed")
    index = {"offsets": offsets, "lengths": lengths, "record_offsets": offsets_of(per_record)}
    index |= group_index(np.concatenate(list(map(_memberships, shares))), groups)
    staging.write(f"{name}/{INDEX}", _file_of(index))

    is_dated = all(share.info.dated for share in shares)
    levels = {column: info.level for share in shares for column, info in share.info.columns.items()}
    if not is_dated and any(share.info.dated for share in shares):
        del levels[TIME], levels[TIME_END]
    columns = {
        c: joined_column(c, [_cells(share, c, level, classes) for share in shares]) for c, level in levels.items()
    }
    staging.write(f"{name}/{COLUMNS}", serialize({k: t for _, tensors in columns.values() for k, t in tensors.items()}))

    text_files = _side_files(f"{name}/text", [(s, s.info.text_files or []) for s in shares], _text_rows, staging)
    token_files = _side_files(f"{name}/tokens", [(s, s.info.token_files or []) for s in shares], _token_rows, staging)
    return replace(
        first,
        records=len(per_record),
        passages=len(lengths),
        tokens=int(lengths.sum(dtype=np.int64)),
        columns={column: ColumnInfo(type, levels[column]) for column, (type, _) in columns.items()},
        shards=list(_shards(name, shares, offsets, lengths, settings.rows_per_shard, staging)),
        dated=is_dated,
        text_files=None if first.text_files is None else text_files,
        token_files=None if first.token_files is None else token_files,
    )


def _unmoved(first: Share) -> int:
    """How many passages keep their numbers and places."""
    return len(first.passages) if first.passages.all() else int(first.passages.argmin())


def _offsets(first: Share, lengths: Array, is_packed: bool) -> Array:
    held = stored(first.collection).index["offsets"][: _unmoved(first)]
    end = int(held[-1] + lengths[len(held) - 1]) if len(held) else 0
    return np.append(held, place_in_rows(lengths[len(held) :], end, first.info.max_length, is_packed))


def _memberships(share: Share) -> Array:
    records, groups = stored(share.collection).memberships()
    numbers = share.fate.numbers[records]
    return (share.groups[groups] << RECORD_BITS | numbers)[numbers >= 0]


def _cells(share: Share, name: str, level: str, classes: list[str] | None) -> Cells:
    values = share.collection.column(name) if name in share.info.columns else None
    if name == "label" and share.info.labelled and classes and not isinstance(values, Strings):
        values = np.array([classes.index(label) for label in share.part.manifest.classes or ()], np.int64)[values]
    return Cells(values, share.fate.kept if level == "record" else share.passages)


def _shards(
    name: str, shares: list[Share], offsets: Array, lengths: Array, rows: int | None, staging: Staging
) -> Iterator[ShardInfo]:
    first, width, manifest = shares[0], shares[0].info.max_length, shares[0].part.manifest
    id_type = np.dtype("uint16" if manifest.vocab_size <= 1 << 16 else "int32")
    capacity = width * rows_per_shard(rows, width * id_type.itemsize)
    starts = np.arange(0, offsets[-1] + 1 + capacity if len(offsets) else 0, capacity)
    bounds, old_bounds = offsets.searchsorted(starts), stored(first.collection).index["offsets"].searchsorted(starts)
    firsts, unmoved = offsets_of([share.passages.sum() for share in shares]), _unmoved(first)
    numbers = [np.flatnonzero(share.passages) for share in shares]
    for number, (start, end) in enumerate(zip(bounds[:-1].tolist(), bounds[1:].tolist())):
        file = f"{name}/shard-{number:05d}.safetensors"
        if end <= unmoved and end == old_bounds[number + 1]:
            first.part.hand_over(file, staging, file)
            yield first.info.shards[number]
            continue
        places = offsets[start:end] - starts[number]
        row_lengths = np.bincount(places // width, lengths[start:end]).astype(np.int32)
        ids = np.full(len(row_lengths) * width, manifest.pad_id, id_type)
        views = (
            view
            for share, own, before in zip(shares, numbers, firsts)
            for view in _views(share, own[max(0, start - before) : max(0, end - before)])
        )
        for place, view in zip(places.tolist(), views, strict=True):
            ids[place : place + len(view)] = view
        staging.write(file, _file_of({"input_ids": ids.reshape(-1, width), "lengths": row_lengths}))
        yield ShardInfo(file, len(row_lengths))


def _views(share: Share, passages: Array) -> Iterator[Array]:
    if len(passages):
        shards, offsets = share.info.shards, stored(share.collection).index["offsets"][passages[[0, -1]]]
        first, last = offsets // (shards[0].rows * share.info.max_length)
        share.part.check(*(shard.file for shard in shards[first : last + 1]))
    return stored(share.collection).views(passages)


def _side_files(
    stem: str,
    files: list[tuple[Share, list[ShardInfo]]],
    rows_of: Callable[[Tensors, Array], Tensors],
    staging: Staging,
) -> list[ShardInfo]:
    found: list[ShardInfo] = []
    for share, own in files:
        for file, start in zip(own, offsets_of([file.rows for file in own])):
            kept, name = share.passages[start : start + file.rows], f"{stem}-{len(found):05d}.safetensors"
            if not kept.any():
                continue
            if kept.all():
                share.part.hand_over(file.file, staging, name)
            else:
                staging.write(name, _file_of(rows_of(share.part.tensors(file.file), kept)))
            found.append(ShardInfo(name, int(kept.sum())))
    return found


def _text_rows(tensors: Tensors, kept: Array) -> Tensors:
    """The blocks stay whole, so a copy's text lies unused among them."""
    return {name: array if name.startswith("block") else array[kept] for name, array in tensors.items()}


def _token_rows(tensors: Tensors, kept: Array) -> Tensors:
    segments = kept.repeat(tensors["places"].shape[1])
    starts = tensors["starts"].astype(np.int64)
    sizes = np.diff(starts)[segments]
    tokens, found = ranges(starts[:-1][segments], sizes), tensors | {"starts": narrowed(offsets_of(sizes))}
    for name in tensors.keys() - {"starts", "label_names/bytes", "label_names/offsets"}:
        found[name] = tensors[name][kept if tensors[name].ndim == 2 else tokens]
    return found


def _file_of(tensors: Tensors) -> Iterator[bytes | memoryview]:
    return serialize({name: Tensor.of(array) for name, array in tensors.items()})
