"""What a batch has for each token besides its id: offsets, word ids and labels."""

from functools import lru_cache

import numpy as np

from ktok.format.strings import Strings
from ktok.format.tensors import Array
from ktok.reader.stored import StoredCollection

IGNORED = -100  # The label that torch's losses skip.
NO_WORD = -1


def token_columns(collection: StoredCollection, passages: Array, input_ids: Array) -> dict[str, Array]:
    info, found = collection.info, {}
    if "offsets" in info.token_columns:
        found["offset_mapping"] = np.zeros((*input_ids.shape, 2), np.int64)
        found["word_ids"] = np.full(input_ids.shape, NO_WORD)
    if info.labels_tokens:
        found["labels"] = np.full(input_ids.shape, IGNORED)
    classes = tuple(collection.files.manifest.classes or ())
    for row, (tensors, number) in enumerate(collection.side_rows("tokens", info.token_files or [], passages)):
        places = tensors["places"][number].tolist()
        for segment, place in enumerate(places):
            start, end = tensors["starts"][number * len(places) + segment :][:2].tolist()
            cells = row, slice(place, place + end - start)
            if "word_ids" in found:
                starts = tensors["offset_steps"][start:end].cumsum(dtype=np.int64)
                starts += tensors["offset_bases"][number, segment]
                words = tensors["word_steps"][start:end].cumsum(dtype=np.int64) + tensors["word_bases"][number, segment]
                found["offset_mapping"][cells] = np.column_stack([starts, starts + tensors["offset_sizes"][start:end]])
                found["word_ids"][cells] = words - 1
            if "learned" in info.token_columns:
                found["labels"][cells] = np.where(tensors["labels"][start:end] < 0, IGNORED, input_ids[cells])
            elif "labels" in found:
                names = (tensors[f"label_names/{part}"].tobytes() for part in ("bytes", "offsets"))
                found["labels"][cells] = _class_numbers(*names, classes)[tensors["labels"][start:end]]
    return found


@lru_cache(1024)
def _class_numbers(data: bytes, offsets: bytes, classes: tuple[str, ...]) -> Array:
    """For each of a file's names, and last for the tokens that have none. With no classes, the names are numbers."""
    names = Strings(np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int64))
    numbers = {name: number for number, name in enumerate(classes)}
    return np.array([*(numbers.get(name, IGNORED) if classes else int(name) for name in names), IGNORED])
