"""Tokenizers in the cache: each is loaded once, and its definition and its kernel's tables are kept."""

import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from ktok import serializing
from ktok.cache import KERNELS, TOKENIZERS, Cache, key_of
from ktok.code_digest import code_digest
from ktok.executors.heartbeat import heartbeat
from ktok.executors.process import WorkerProcess
from ktok.format.locks import locked
from ktok.libraries import library_versions
from ktok.native.kernel import Kernel
from ktok.native.store import KernelStore, are_enabled
from ktok.native.tokenizer import driver
from ktok.native.tokenizer.layout import Tables
from ktok.tokenizing.kernel_encoder import KernelEncoder
from ktok.tokenizing.reference import Reference, reference_for
from ktok.tokenizing.types import Definition, Encoder, TokenizerFacts

LIBRARIES = ("tokenizers", "sentencepiece")  # Those that encode. transformers only loads.


class TokenizerRequest(NamedTuple):
    """A tokenizer as the flags ask for it."""

    name: str
    identity: str  # A hub name, or a digest of the files.
    words: list[str] | None  # In place of those, the vocabulary that --build-vocab counted.
    of_morphemes: bool
    templates: list[str]
    has_pairs: bool | None  # None if only some collections have.
    allow_special: bool
    added_tokens: tuple[str, ...] = ()
    is_saved: bool = False  # Whether the name is a copy of a dataset's own `tokenizer/`.

    @property
    def key(self) -> str:
        code = code_digest("ktok.tokenizing.loading", "ktok.tokenizing.resolving", "ktok.tokenizing.vocabulary")
        return key_of(self._replace(name=""), code, library_versions(*LIBRARIES, "transformers"))


class CachedTokenizer(NamedTuple):
    facts: TokenizerFacts
    files: dict[str, bytes]  # Of the dataset's `tokenizer/`.


class KernelTables(NamedTuple):
    kernel_name: str
    tables: Tables


def kernel_named(name: str) -> Kernel:
    return driver.KERNELS[name]


def find_tokenizer(cache: Cache, request: TokenizerRequest) -> CachedTokenizer | None:
    raw = cache.get(TOKENIZERS, request.key)
    found = None if raw is None else msgspec.msgpack.decode(raw, type=CachedTokenizer)
    return found if found and cache.get(TOKENIZERS, key_of(found.facts.digest)) else None


def load_tokenizer(cache: Cache, request: TokenizerRequest) -> CachedTokenizer:
    """A task for a process that ends soon after, and takes the memory of transformers with it."""
    sys.modules["torch"] = None  # type: ignore[assignment]  # transformers would import it for nothing.
    from ktok.tokenizing import loading, pretrained, resolving, vocabulary

    if request.is_saved:
        source = pretrained.load_saved({file.name: file.read_bytes() for file in Path(request.name).iterdir()})
    elif request.words is None:
        source = loading.load(request.name, request.identity)
    else:
        source = vocabulary.word_tokenizer(request.words, request.of_morphemes)
    source.add_tokens(request.added_tokens)
    facts, definition, files = resolving.resolve(source, request.templates, request.has_pairs, request.allow_special)
    cache.put(TOKENIZERS, key_of(facts.digest), [msgspec.msgpack.encode(definition)])
    cache.put(TOKENIZERS, request.key, [msgspec.msgpack.encode(found := CachedTokenizer(facts, files))])
    return found


def has_tables(cache: Cache, digest: str) -> bool:
    return cache.claim(KERNELS, _tables_key(digest))


def find_tables(cache: Cache, digest: str) -> list[KernelTables] | None:
    """None if they are not made yet, and an empty list if no kernel follows this tokenizer."""
    raw = cache.get(KERNELS, _tables_key(digest))
    return None if raw is None else serializing.load(raw, list[KernelTables])


def make_tables(cache: Cache, digest: str) -> None:
    """A task for a process that ends soon after."""
    from ktok.tokenizing.tables.building import build_tables

    with locked(cache.lock_path(key := _tables_key(digest))):
        if cache.get(KERNELS, key) is None:
            built = build_tables(reference_for(_definition(cache, digest)))
            cache.put(KERNELS, key, serializing.dump([built] if built else []))


class Encoders:
    """One process's encoders for a tokenizer. The kernel and the reference give the same results."""

    def __init__(
        self, cache: Cache, digest: str, longest_text: int | None, definition: Definition | None = None
    ) -> None:
        """`longest_text` is the most bytes that the reference may be given at once."""
        self._longest_text = longest_text
        self._cache = cache
        self._digest = digest
        self._definition: Callable[[], Definition] = lambda: definition or _definition(cache, digest)
        self._tables: list[KernelTables] | None = None
        self._kernel: KernelEncoder | None = None

    @cached_property
    def reference(self) -> Reference:
        with heartbeat.watched(False):
            reference = reference_for(self._definition())
        reference.longest_text = self._longest_text
        return reference

    def fastest(self, kernels: KernelStore, may_compile: bool) -> Encoder:
        if self._kernel is None and are_enabled():
            for found in self._find_tables(may_compile and kernels.failure is None):
                if code := kernels.load(kernel_named(found.kernel_name), may_compile=may_compile):
                    self._kernel = KernelEncoder(code[0], found.tables, lambda: self.reference)
        return self._kernel or self.reference

    def _find_tables(self, may_make: bool) -> list[KernelTables]:
        if self._tables is None:
            self._tables = find_tables(self._cache, self._digest)
        if self._tables is None and may_make:
            with heartbeat.watched(False), WorkerProcess() as process:
                process.call(partial(make_tables, self._cache, self._digest))
            self._tables = find_tables(self._cache, self._digest)
        return self._tables or []


def _definition(cache: Cache, digest: str) -> Definition:
    return msgspec.msgpack.decode(cache.require(TOKENIZERS, key_of(digest)), type=Definition)


def _tables_key(digest: str) -> str:
    return key_of(digest, code_digest("ktok.tokenizing.tables.building"), library_versions(*LIBRARIES))
