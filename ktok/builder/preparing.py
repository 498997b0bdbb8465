"""Before any chunk is encoded: load the tokenizer, and make the kernels and tables that the cache lacks.

Workers would do that themselves as they came to need each. Doing it all at once is faster, and it is done in
processes that end afterwards, so that the memory of transformers, Numba and Java goes with them.
"""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from typing import Any, Self

from ktok.builder.plan import Plan
from ktok.builder.recipe import Recipe
from ktok.builder.settings import DEFAULT_TOKENIZER
from ktok.cache import KERNELS
from ktok.executors.local import LocalExecutor
from ktok.native import characters, near_copies, ranges, searching, sentences, sketches, store, utf8, words
from ktok.native.kernel import Kernel
from ktok.native.tokenizer import driver
from ktok.sources import scanning
from ktok.tokenizing import cached
from ktok.tokenizing.cached import CachedTokenizer, TokenizerRequest

COMMON_KERNELS = (*scanning.KERNELS, utf8.MARK_UNSTABLE, ranges.COPY_RANGES)


def prepare_to_count(recipe: Recipe, plan: Plan) -> None:
    """For the first pass of --build-vocab."""
    with _Preparation(recipe, plan) as preparation:
        preparation.start_on_analyzer()
        preparation.compile_if_worthwhile(*COMMON_KERNELS, words.FIND_WORDS)


def prepare(recipe: Recipe, plan: Plan, vocabulary: list[str] | None) -> CachedTokenizer:
    """`vocabulary` is what --build-vocab counted."""
    settings, cache = recipe.settings, plan.surroundings.cache
    request = TokenizerRequest(
        name=settings.tokenizer or DEFAULT_TOKENIZER,
        identity=recipe.described["tokenizer"] or "",
        words=vocabulary,
        of_morphemes=vocabulary is not None and bool(settings.analyzer),
        templates=sorted(set(({"": ""} | settings.template).values())),
        has_pairs=bool(settings.pair) if len(settings.pair) in (0, len(settings.text) or 1) else None,
        allow_special=settings.allow_special,
        added_tokens=settings.add_tokens,
        is_saved=recipe.has_saved_tokenizer,
    )
    with _Preparation(recipe, plan) as preparation:
        preparation.start_on_analyzer()
        tokenizer = cached.find_tokenizer(cache, request)
        loading = None if tokenizer else preparation.submit(partial(cached.load_tokenizer, cache, request))
        preparation.compile_if_worthwhile(
            *COMMON_KERNELS,
            *(sentences.KERNELS if settings.overflow == "sentence" else ()),
            *(characters.KERNELS if settings.locates_tokens else ()),
            *((sketches.SKETCH_RECORDS, near_copies.MATCH_COPIES) if settings.similarity else ()),
            *([searching.MARK_HOLDERS] if settings.clean else ()),
        )
        if loading:
            preparation.start_on_tokenizer_kernel()
            tokenizer = loading.result()
        assert tokenizer
        if preparation.wants_kernels and tokenizer.facts.kernel_name:
            if not cached.has_tables(cache, tokenizer.facts.digest):
                preparation.submit(partial(cached.make_tables, cache, tokenizer.facts.digest))
            preparation.compile_tokenizer_kernel(cached.kernel_named(tokenizer.facts.kernel_name))
    return tokenizer


class _Preparation:
    """Tasks that run side by side. Leaving it waits for all."""

    def __init__(self, recipe: Recipe, plan: Plan) -> None:
        self.wants_kernels = plan.surroundings.may_compile and store.are_enabled()
        self._settings = recipe.settings
        self._plan = plan
        self._cache = plan.surroundings.cache
        self._executor = LocalExecutor(2, recipe.settings.watchdog)
        self._tokenizer_compiler = LocalExecutor(1, recipe.settings.watchdog)
        self._tasks: list[Future[Any]] = []
        self._compiling: list[Future[str | None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        with closing(self._executor), closing(self._tokenizer_compiler):
            if failure is None:
                for task in self._tasks:
                    task.result()
                for outcome in self._compiling:
                    death = outcome.exception()  # Of the compiler's process.
                    self._plan.give_up_compiling(str(death) if death else outcome.result())

    def submit(self, task: Callable[[], Any]) -> Future[Any]:
        self._tasks.append(self._executor.submit(task))
        return self._tasks[-1]

    def compile_if_worthwhile(self, *kernels: Kernel) -> None:
        if self.wants_kernels:
            self._compile(self._executor, *kernels)

    def start_on_tokenizer_kernel(self) -> None:
        """Only if other kernels are missing too. Nothing waits for it, since the kernel may prove to be cached."""
        if self._compiling and self.wants_kernels:
            self._tokenizer_compiler.submit(partial(store.compile_ahead, *driver.SHARED))

    def compile_tokenizer_kernel(self, kernel: Kernel) -> None:
        self._compile(self._tokenizer_compiler, kernel)

    def start_on_analyzer(self) -> None:
        """If Okt's export fails, the workers meet the same and report it."""
        if self._settings.analyzer == "okt" and store.are_enabled():
            from ktok.analyzers.native_okt import analyzer, tables

            if not self._cache.claim(KERNELS, tables.data_key()):
                self.submit(partial(tables.make_data, self._cache))
            self._compile(self._executor, *analyzer.KERNELS)

    def _compile(self, executor: LocalExecutor, *kernels: Kernel) -> None:
        if missing := [kernel for kernel in kernels if not self._cache.claim(KERNELS, store.key_for(kernel))]:
            self._compiling.append(executor.submit(partial(store.compile_into, self._cache, *missing)))
