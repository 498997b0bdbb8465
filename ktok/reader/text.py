"""The text that --store-text kept."""

import zlib
from collections.abc import Iterator

import numpy as np

from ktok.errors import DatasetError, UsageError
from ktok.format.sealing import REBUILD
from ktok.format.tensors import Array
from ktok.reader.stored import StoredCollection


def spans_of(collection: StoredCollection, passages: Array, first: bool) -> Array:
    spans = [tensors["first_spans" if first else "spans"][row] for tensors, row in _rows(collection, passages, first)]
    return np.array(spans, np.int64).reshape(-1, 2)


def texts_of(collection: StoredCollection, passages: Array, first: bool) -> list[str]:
    prefix, texts = "first_" if first else "", []
    for tensors, row in _rows(collection, passages, first):
        start, end = tensors[f"{prefix}spans"][row].astype(np.int64) + tensors[f"{prefix}text_starts"][row]
        try:
            texts.append(_stretch(tensors, int(start), int(end)))
        except (zlib.error, UnicodeDecodeError) as error:
            path = collection.files.build.path / collection.name
            raise DatasetError(f"the text in {path} is damaged: {error}. {REBUILD}") from None
    return texts


def _rows(collection: StoredCollection, passages: Array, first: bool) -> Iterator[tuple[dict[str, Array], int]]:
    if (files := collection.info.text_files) is None:
        raise UsageError(f"{collection.name} holds only ids, and no text. Build it with --store-text.")
    if first and not collection.info.holds_pairs:
        raise UsageError(f"{collection.name} was built without --pair, so its passages have no first segment.")
    return collection.side_rows("text", files, passages)


def _stretch(tensors: dict[str, Array], start: int, end: int) -> str:
    """Of the characters of a file."""
    starts, offsets = tensors["block_starts"], tensors["block_offsets"]
    first, last = int(starts.searchsorted(start, "right")) - 1, int(starts.searchsorted(end))
    blocks = (zlib.decompress(tensors["blocks"][offsets[n] : offsets[n + 1]].data) for n in range(first, last))
    return b"".join(blocks).decode()[start - int(starts[first]) : end - int(starts[first])]
