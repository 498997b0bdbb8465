"""Run a recipe's pipeline over the inputs, into the staging folder."""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from ktok.builder.counting import count_vocabulary
from ktok.builder.packing.packer import Packer
from ktok.builder.packing.shards import ShardQueue
from ktok.builder.pipeline import pipeline_for
from ktok.builder.plan import Plan, Source
from ktok.builder.preparing import prepare, prepare_to_count
from ktok.builder.recipe import Recipe, versions
from ktok.builder.selecting.selection import select
from ktok.builder.settings import Progress
from ktok.builder.tasks import SHARED_DISK, Surroundings
from ktok.cache import Cache
from ktok.errors import KtokError
from ktok.executors import Executor
from ktok.format.manifest import Manifest
from ktok.format.names import TOKENIZER, USER_DICT
from ktok.format.publishing import Staging
from ktok.format.shared_disks import look_again
from ktok.sources.companies import Companies

# A tokenizer's library needs about a hundred times a text's size, so it is given this part of --max-record-bytes.
LIBRARY_SHARE = 16
LEAST_LIBRARY_LIMIT = 8 << 20

log = logging.getLogger("ktok")


def run_pipeline(
    recipe: Recipe, sources: list[Source], cache: Cache, staging: Staging, local: Executor, progress: Progress
) -> tuple[Manifest, Plan]:
    settings = recipe.settings
    with cache.in_use() as marker, ExitStack() as stack:
        encoders = local
        if settings.scheduler:
            from ktok.executors.cluster import ClusterExecutor

            find_versions = partial(versions, settings.analyzer, settings.store_text, bool(settings.chat))
            check = partial(_check_cluster_worker, find_versions, recipe.versions, cache, str(marker))
            cluster = ClusterExecutor(settings.scheduler, settings.watchdog, str(marker), check)
            encoders = stack.enter_context(closing(cluster))
        longest_text = max(LEAST_LIBRARY_LIMIT, settings.max_record_bytes // LIBRARY_SHARE)
        surroundings = Surroundings(marker.name, cache, settings.jvm_heap, longest_text)
        plan = Plan(sources, settings, encoders, surroundings, staging.scratch, progress)
        # A cluster need not see the output, so shards are written on this machine.
        return _encode_and_pack(recipe, plan, staging, ShardQueue(staging, local, plan)), plan


def _encode_and_pack(recipe: Recipe, plan: Plan, staging: Staging, shards: ShardQueue) -> Manifest:
    settings, words = recipe.settings, None
    selected = partial(select, settings=settings, scratch=staging.scratch, cache=plan.surroundings.cache)
    companies = None if recipe.companies is None else Companies(recipe.companies, str(settings.companies))
    if recipe.filing_list is not None:
        from ktok.sources.filing_list import FilingList

        plan.amend = FilingList(recipe.filing_list, str(settings.filing_list)).apply
    if settings.build_vocab:
        counting = pipeline_for(settings, None, recipe.maps, recipe.user_dict)
        prepare_to_count(recipe, plan)
        words = count_vocabulary(selected(plan.batches(counting)), settings, plan.surroundings.cache)
    elif not settings.tokenizer:
        log.info("Using the tokenizer of multilingual BERT. Pass your model's own with --tokenizer.")
    tokenizer, tokenizer_files = prepare(recipe, plan, words)
    for note in tokenizer.notes:
        log.info("%s", note)
    pipeline = pipeline_for(settings, tokenizer, recipe.maps, recipe.user_dict)
    assert pipeline.cut
    if list(settings.max_length) in ([], [""]) and list(settings.template) in ([], [""]):
        for text_name in settings.texts or [""]:
            pipeline.cut.shape(None, text_name)  # Refuse a window that cannot work before any encoding.

    packer = Packer(settings, tokenizer, pipeline.cut, companies, staging, shards)
    for batch in selected(plan.batches(pipeline)):
        packer.add(batch)
    packer.require_records()
    plan.check_flags_were_used()
    manifest = packer.finish()
    for name, content in tokenizer_files.items():
        staging.write(f"{TOKENIZER}/{name}", [content])
    if recipe.user_dict is not None:
        staging.write(USER_DICT, [recipe.user_dict])
    shards.wait()
    return replace(
        manifest,
        recipe=recipe.described,
        versions=recipe.versions,
        imports=dict(
            sorted((os.path.relpath(path, recipe.map_folder), digest) for path, digest in plan.imports.items())
        ),
        chunks=plan.chunks_encoded + plan.chunks_reused,
    )


def _check_cluster_worker(
    find_versions: Callable[[], dict[str, str]], wanted: dict[str, str], cache: Cache, marker: str
) -> None:
    here, host = find_versions(), os.uname().nodename
    if other := [
        f"{name} {here.get(name)}, not {version}" for name, version in wanted.items() if here.get(name) != version
    ]:
        raise KtokError(
            f"the Dask worker on {host} has other library versions than the build: {'; '.join(other)}. "
            "Install the same versions everywhere."
        )
    look_again(Path(marker), depth=2)
    if not os.access(marker, os.R_OK):
        raise KtokError(f"the Dask worker on {host} cannot see the cache {cache.root}. {SHARED_DISK}")
