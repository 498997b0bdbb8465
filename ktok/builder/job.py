"""The small description from which a worker, here or on a cluster, encodes a chunk."""

from typing import NamedTuple

import msgspec

from ktok.analyzers import engine_named
from ktok.analyzers.base import Options
from ktok.analyzers.dictionary import parse_dictionary
from ktok.builder.cache import Cache, key_of
from ktok.builder.recipe import Recipe, split_map
from ktok.builder.settings import Settings
from ktok.errors import KtokError
from ktok.sources.chunks import BadFileError, Dialect, Reading
from ktok.sources.fields import Fields
from ktok.sources.text import decode
from ktok.tokenizing.types import Resolved


class Analyzing(msgspec.Struct, frozen=True):
    name: str
    options: Options
    tags: bool
    keep_tags: tuple[str, ...]

    @classmethod
    def of(cls, settings: Settings, dictionary: bytes | None) -> "Analyzing | None":
        if settings.analyzer is None:
            return None
        options = Options(settings.stem, (), settings.jvm_heap)
        if dictionary is not None:
            path = str(settings.user_dict)
            try:
                entries = parse_dictionary(decode(dictionary), path, engine_named(settings.analyzer))
            except BadFileError as error:
                raise KtokError(f"{path}, line {(error.line or 0) + 1}: {error}") from None
            options = options._replace(dictionary=entries)
        return cls(settings.analyzer, options, settings.tags, settings.keep_tags)

    def key(self, versions: dict[str, str]) -> str:
        """Of all that decides the tagged morphemes."""
        libraries = [versions[name] for name in ("ktok", "encoder", "unicode", *engine_named(self.name).libraries)]
        return key_of(self.name, self.options.stem, self.options.dictionary, libraries)


def fields_of(s: Settings) -> Fields:
    return Fields(
        texts=s.text or {"": ()},
        id=s.id,
        group=s.group,
        kind=s.kind,
        pair=s.pair,
        label=s.label,
        classes=s.classes,
        keep=s.keep,
        merge=s.merge,
        normalize=s.normalize == "nfc",
        strip_html=s.strip_html,
    )


class Job(msgspec.Struct, frozen=True):
    cache: Cache
    versions: dict[str, str]
    reading: Reading
    fields: Fields
    mapping: tuple[bytes, str, str] | None  # Source, path and function.
    dedup: bool
    analyzing: Analyzing | None
    tokenizer: Resolved | None  # None in the counting pass of --build-vocab.
    finds_sentences: bool

    @classmethod
    def of(cls, recipe: Recipe, cache: Cache, tokenizer: Resolved | None) -> "Job":
        s = recipe.settings
        return cls(
            cache=cache,
            versions=recipe.versions,
            reading=Reading(s.max_record_bytes, s.section, s.tables == "keep"),
            fields=fields_of(s),
            mapping=(recipe.files["map"], *split_map(s.map)) if s.map else None,
            dedup=s.dedup,
            analyzing=Analyzing.of(s, recipe.files.get("user_dict")),
            tokenizer=tokenizer,
            finds_sentences=s.overflow == "sentence" and tokenizer is not None,
        )

    def key(self) -> str:
        """Of all that decides a chunk's entry, other than the chunk."""
        analyzing, tokenizer = self.analyzing, self.tokenizer
        return key_of(
            (self.versions, self.reading, self.fields, self.dedup, self.finds_sentences),
            self.mapping and self.mapping[::2],
            analyzing and (analyzing.key(self.versions), analyzing.tags, analyzing.keep_tags),
            tokenizer and (tokenizer.digest, tokenizer.control_tokens),
        )


class Span(NamedTuple):
    """Bytes that the worker reads for itself."""

    path: str
    offset: int
    size: int
    digest: str


class Task(NamedTuple):
    job: Job
    key: str
    dialect: Dialect
    data: bytes | Span
    has_kind: bool  # Whether the input was given as NAME=PATH.
    may_compile: bool  # Whether the corpus is large enough to wait for a kernel.
