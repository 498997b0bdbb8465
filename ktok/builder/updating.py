"""Compare an output with its recipe and inputs, and build and publish it unless it is current."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

from ktok.builder.gates import check_gates
from ktok.builder.recipe import Recipe, changes, describe_input, inputs_left_out
from ktok.builder.result import Result
from ktok.builder.settings import Progress, Settings
from ktok.cache import Cache, default_folder
from ktok.errors import CHANGED, KtokError, listing
from ktok.executors import Executor
from ktok.format.names import MANIFEST
from ktok.format.publishing import Staging, staged
from ktok.reader import dataset
from ktok.reader.summary import summarize
from ktok.sources.fingerprints import fingerprint
from ktok.sources.inputs import InputFile, spooled

log = logging.getLogger("ktok")


def check(target: Path, settings: Settings, files: list[InputFile]) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = [describe_input(file, fingerprint(file.path)) for file in _spool(files, Path(scratch))]
    found = changes(target, Recipe.of(settings), inputs)
    return Result(target, found) if found else _current(target, settings)


def update(target: Path, settings: Settings, files: list[InputFile], workers: Executor, progress: Progress) -> Result:
    recipe = Recipe.of(settings)
    with staged(target, lambda: log.info("Waiting for another build of %s", target)) as staging:
        result = _update(target, recipe, _spool(files, staging.scratch), staging, workers, progress)
        (target / MANIFEST).touch()  # It is Make's target.
        return result


def _update(
    target: Path, recipe: Recipe, files: list[InputFile], staging: Staging, workers: Executor, progress: Progress
) -> Result:
    settings, states = recipe.settings, [_state(file) for file in files]
    sources = [(file, fingerprint(file.path)) for file in files]
    inputs = [describe_input(*source) for source in sources]
    if not (found := changes(target, recipe, inputs)):
        return _current(target, settings)
    from ktok.builder.running import run_pipeline

    cache = Cache(default_folder() if settings.cache else staging.scratch / "cache")
    try:
        manifest, plan = run_pipeline(recipe, sources, cache, staging, workers, progress)
    finally:
        workers.close()  # None may still be writing when the staging folder is cleared.
    check_gates(manifest.report, settings)
    for file, state in zip(files, states):
        if _state(file) != state:
            raise KtokError(f"{file.shown}: {CHANGED}")
    left_out = inputs_left_out(target, inputs)
    staging.publish(replace(manifest, inputs=inputs))
    cache.prune(settings.cache_size)

    summary = summarize(dataset.open(target))
    summary["ran"] = {stage: dict(sorted(paths.items())) for stage, paths in plan.ran.items()}
    if plan.compile_failure:
        summary["warnings"].append(
            f"The kernels could not be compiled: {plan.compile_failure.rstrip('.')}. "
            "The libraries gave the same ids, more slowly."
        )
    if left_out:
        summary["warnings"].append(f"This replaced a dataset that was made from other inputs: {listing(left_out, 5)}")
    summary["warnings"] += sorted(plan.warnings)
    return Result(target, found, plan.chunks_encoded, plan.chunks_reused, summary)


def _current(target: Path, settings: Settings) -> Result:
    data = dataset.open(target)
    manifest = dataset.files_of(data).manifest
    check_gates(manifest.report, settings)
    return Result(target, [], 0, manifest.chunks, summarize(data) | {"ran": {}})


def _spool(files: list[InputFile], scratch: Path) -> list[InputFile]:
    return [spooled(file, scratch / f"input-{n}") if file.is_stream else file for n, file in enumerate(files)]


def _state(file: InputFile) -> tuple[int, ...]:
    status = file.path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
