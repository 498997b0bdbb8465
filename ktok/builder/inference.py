"""`ktok.encode`: a new text to the ids that a build would have given it."""

import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from ktok.analyzers import engine_named
from ktok.analyzers.analysis import Analysis
from ktok.builder.job import Analyzing, fields_of
from ktok.builder.packing.windows import Shape, cut_passages
from ktok.builder.settings import Settings
from ktok.builder.texts import TextEncoder
from ktok.errors import KtokError, UsageError, listing
from ktok.format.manifest import TOKENIZER, USER_DICT
from ktok.reader import dataset as reader
from ktok.reader.files import Files
from ktok.sources.chunks import BadRecordError
from ktok.sources.records import RecordReader
from ktok.tokenizing import loading, resolving
from ktok.tokenizing.reference import reference_for
from ktok.tokenizing.types import Template


def encode(
    dataset: reader.Dataset | str | os.PathLike[str],
    text: str | list[str],
    *,
    pair: str | list[str] | None = None,
    collection: str | None = None,
) -> list[list[int]]:
    """The passages of `text`, by the recipe of a dataset: a list of ids for each.

    `collection` chooses the `max_length` and template, where the dataset's collections differ in them. The
    analyzer runs in this process, so call this where you serve the model, never in a DataLoader worker.
    """
    data = dataset if isinstance(dataset, reader.Dataset) else reader.open(dataset)
    return _encoder(data.path, data.dataset_id).encode(text, pair, collection)


@lru_cache(8)
def _encoder(path: Path, dataset_id: str) -> "_DatasetEncoder":
    return _DatasetEncoder(reader.Dataset(Files(path, dataset_id)))


class _DatasetEncoder:
    def __init__(self, data: reader.Dataset) -> None:
        self._data = data
        self._settings = settings = Settings(**data.manifest["recipe"])
        saved = [name for name in data.manifest["files"] if name.startswith(f"{TOKENIZER}/")]
        loaded = loading.load_saved({Path(name).name: data._files.read(name) for name in saved})
        resolved, definition, _ = resolving.resolve(loaded, [], False, settings.allow_special)
        analyzing = Analyzing.of(settings, data._files.read(USER_DICT) if settings.user_dict else None)
        self._analysis = analyzing and Analysis(engine_named(analyzing.name), analyzing.options)
        reference = reference_for(definition)
        finder = (lambda: reference) if settings.overflow == "sentence" else None
        self._encoder = TextEncoder(reference, resolved, analyzing, finder)
        plain = replace(settings, text={}, pair="pair" if settings.pair else None, label=None, keep=())
        self._fields = fields_of(plain)

    def encode(self, text: object, pair: object, collection: str | None) -> list[list[int]]:
        if (pair is None) != (self._settings.pair is None):
            how = "with --pair, so pass pair=" if pair is None else "without --pair, so it takes no pair="
            raise UsageError(f"{self._data.path} was built {how}")
        shape = self._shape(collection)
        try:
            record = RecordReader(self._fields, has_kind=True, is_filing=False).read({"text": text, "pair": pair})
        except BadRecordError:
            raise UsageError("a text is a string or a list of strings") from None
        if self._analysis:
            tagged = self._analysis.tag(record.strings())
            if tagged.failures:
                raise KtokError(listing(tagged.failures.values()))
            record = record.with_strings(iter(tagged.texts))
        firsts = None if record.first_segment is None else self._encoder.encode([[record.first_segment]])
        passages = cut_passages(shape, self._encoder.encode([record.texts[""]]), firsts, np.ones(1, bool))
        return [
            [id for start, size in zip(starts, sizes) for id in passages.pool[start : start + size].tolist()]
            for starts, sizes in zip(passages.piece_starts, passages.piece_sizes)
        ]

    def _shape(self, collection: str | None) -> Shape:
        entries = [self._data[name]._entry for name in ([collection] if collection else self._data)]
        shapes = {(entry["max_length"], msgspec.convert(entry["template"], Template)) for entry in entries}
        if len(shapes) > 1:
            raise UsageError(f"the collections differ in their passages. Pass collection=: {listing(self._data)}")
        return Shape(*shapes.pop(), self._settings.overflow, self._settings.overlap)
