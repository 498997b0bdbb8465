"""Tokenizers in the cache: resolved once, then turned into the fastest encoder that is ready."""

import os
import sys
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from ktok.builder.cache import KERNELS, TOKENIZERS, Cache, key_of
from ktok.builder.executors.process import WorkerProcess
from ktok.builder.recipe import Recipe
from ktok.builder.settings import DEFAULT_TOKENIZER, Settings
from ktok.errors import KtokError
from ktok.format.locks import locked
from ktok.tokenizing.kernel import layout, native
from ktok.tokenizing.kernel.encoder import KernelEncoder
from ktok.tokenizing.kernel.tables import Tables, build_tables
from ktok.tokenizing.reference import Reference, reference_for
from ktok.tokenizing.types import Definition, Encoder, Resolved

if TYPE_CHECKING:
    from ktok.tokenizing.loading import Loaded


class Prepared(NamedTuple):
    resolved: Resolved
    files: dict[str, bytes]


def prepare_tokenizer(recipe: Recipe, cache: Cache, words: list[str] | None) -> Prepared:
    """`words` is the vocabulary of --build-vocab."""
    s = recipe.settings
    source = recipe.described["tokenizer"] if words is None else (words, bool(s.analyzer))
    key = key_of(source, _template_texts(s), bool(s.pair), s.allow_special, recipe.versions)
    if prepared := _cached(cache, key):
        return prepared
    # In a process of its own, which takes the memory of transformers with it.
    with WorkerProcess(s.watchdog) as process:
        process.call(_resolve, s, words, cache, key)
    if prepared := _cached(cache, key):
        return prepared
    raise _cache_cleared(cache)


def _template_texts(settings: Settings) -> list[str]:
    return sorted(set(({"": ""} | settings.template).values()))


def _cached(cache: Cache, key: str) -> Prepared | None:
    raw = cache.get(TOKENIZERS, key)
    prepared = raw and msgspec.msgpack.decode(raw, type=Prepared)
    return prepared if prepared and cache.get(TOKENIZERS, key_of(prepared.resolved.digest)) else None


def _resolve(settings: Settings, words: list[str] | None, cache: Cache, key: str) -> None:
    sys.modules["torch"] = None  # type: ignore[assignment]  # transformers would import it for nothing.
    from ktok.tokenizing import loading, resolving, vocabulary

    loaded: Loaded
    if words is None:
        loaded = loading.load(settings.tokenizer or DEFAULT_TOKENIZER)
    else:
        loaded = vocabulary.word_tokenizer(words, bool(settings.analyzer))
    templates, pair = _template_texts(settings), bool(settings.pair)
    resolved, definition, files = resolving.resolve(loaded, templates, pair, settings.allow_special)
    cache.put(TOKENIZERS, key_of(resolved.digest), msgspec.msgpack.encode(definition))
    cache.put(TOKENIZERS, key, msgspec.msgpack.encode(Prepared(resolved, files)))


def _cache_cleared(cache: Cache) -> KtokError:
    return KtokError(f"the cache at {cache.root} was cleared during the build. Run the build again.")


class Encoders:
    """A worker's encoders for one tokenizer. The kernel and the reference give the same ids."""

    def __init__(self, cache: Cache, resolved: Resolved, versions: dict[str, str]) -> None:
        self._cache = cache
        self._resolved = resolved
        self._versions = versions
        self._has_kernel = resolved.model_type in layout.MODEL_TYPES and os.environ.get("KTOK_KERNELS") != "0"
        self._kernel: Encoder | None = None

    @cached_property
    def reference(self) -> Reference:
        raw = self._cache.get(TOKENIZERS, key_of(self._resolved.digest))
        if raw is None:
            raise _cache_cleared(self._cache)
        return reference_for(msgspec.msgpack.decode(raw, type=Definition))

    def fastest(self, may_compile: bool) -> Encoder:
        """No worker waits for another to compile: until the kernel is there, the reference serves."""
        if self._has_kernel and self._kernel is None:
            self._load_kernel(may_compile)
        return self._kernel or self.reference

    def _load_kernel(self, may_compile: bool) -> None:
        fingerprint, model_type = native.fingerprint(), self._resolved.model_type
        tables_key = key_of(fingerprint, self._resolved.digest, self._versions)
        tables = self._get_or_make(tables_key, self._make_tables, may_compile)
        if tables == b"":
            self._has_kernel = False
            return
        code_key = key_of(fingerprint, model_type)
        code = self._get_or_make(code_key, lambda: native.compile_kernel(model_type), may_compile)
        if tables and code:
            kernel = native.Kernel(bytes(code))
            self._kernel = KernelEncoder(kernel, Tables.from_bytes(tables), lambda: self.reference)

    def _make_tables(self) -> bytes:
        tables = build_tables(self.reference)
        return tables.to_bytes() if tables else b""

    def _get_or_make(self, key: str, make: Callable[[], bytes], may_make: bool) -> bytes | memoryview | None:
        def give_up() -> None:
            raise BlockingIOError

        found: bytes | memoryview | None = self._cache.get(KERNELS, key)
        if found is None and may_make:
            try:
                with locked(self._cache.lock_path(key), give_up):
                    self._cache.put(KERNELS, key, found := make())
            except BlockingIOError:
                return None
        return found
