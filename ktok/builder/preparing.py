"""Before any chunk is encoded: load the tokenizer, and make the kernels and tables that the cache lacks.

Workers would do that themselves as they came to need each. Doing it all at once is faster, and it is done in
processes that end afterwards, so that the memory of transformers and Numba goes with them.
"""

from concurrent.futures import Future
from contextlib import closing
from functools import partial

from ktok.builder.plan import Plan
from ktok.builder.recipe import Recipe
from ktok.builder.settings import DEFAULT_TOKENIZER
from ktok.cache import KERNELS
from ktok.executors.local import LocalExecutor
from ktok.native import ranges, store, utf8
from ktok.native.kernel import Kernel
from ktok.sources import scanning
from ktok.tokenizing import cached
from ktok.tokenizing.cached import CachedTokenizer, TokenizerRequest

COMMON_KERNELS = (*scanning.KERNELS, utf8.MARK_UNSTABLE, ranges.COPY_RANGES)
PROCESSES = 2


def prepare(recipe: Recipe, plan: Plan, words: list[str] | None) -> CachedTokenizer:
    """`words` is the vocabulary of --build-vocab."""
    settings, cache = recipe.settings, plan.surroundings.cache
    request = TokenizerRequest(
        name=settings.tokenizer or DEFAULT_TOKENIZER,
        identity=recipe.described["tokenizer"] or "",
        words=words,
        of_morphemes=words is not None and bool(settings.analyzer),
        templates=sorted(set(({"": ""} | settings.template).values())),
        has_pairs=bool(settings.pair),
        allow_special=settings.allow_special,
    )
    wants_kernels = plan.surroundings.may_compile and store.are_enabled()
    with closing(LocalExecutor(PROCESSES, settings.watchdog)) as executor:

        def compile_missing(*kernels: Kernel) -> list[Future[str | None]]:
            missing = [kernel for kernel in kernels if not cache.claim(KERNELS, store.key_for(kernel))]
            return [executor.submit(partial(store.compile_into, cache, *missing))] if missing else []

        compiling = compile_missing(*COMMON_KERNELS) if wants_kernels else []
        tokenizer = cached.find_tokenizer(cache, request)
        tokenizer = tokenizer or executor.submit(partial(cached.load_tokenizer, cache, request)).result()
        if wants_kernels and tokenizer.facts.kernel_name:
            if not cached.has_tables(cache, tokenizer.facts.digest):
                compiling.append(executor.submit(partial(cached.make_tables, cache, tokenizer.facts.digest)))
            compiling += compile_missing(cached.kernel_named(tokenizer.facts.kernel_name))
        for outcome in compiling:
            plan.give_up_compiling(outcome.result())
    return tokenizer
