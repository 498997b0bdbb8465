"""`ktok.build`: check what is there, and build and publish the dataset unless it is current."""

import errno
import logging
import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ktok.builder.config import load_settings
from ktok.builder.gates import check_gates
from ktok.builder.recipe import Recipe, changes, describe_input
from ktok.builder.settings import Progress, Settings
from ktok.cache import Cache, default_folder
from ktok.errors import CHANGED, KtokError
from ktok.executors.local import LocalExecutor
from ktok.format.names import MANIFEST
from ktok.format.publishing import Staging, staged
from ktok.reader import dataset
from ktok.reader.summary import summarize
from ktok.sources.inputs import InputFile, default_output, find_files, spooled
from ktok.sources.objects import sort_inputs

BYTES_FOR_A_WORKER = 4 << 20

log = logging.getLogger("ktok")

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    output: Path
    changes: list[str]  # Why the output was not current. Empty if there was nothing to do.
    chunks_encoded: int = 0
    chunks_reused: int = 0
    # As `ktok show --json` prints it. "ran" adds, for each stage, how many chunks a kernel or a library took.
    summary: dict[str, Any] = field(default_factory=dict)


def build(
    inputs: PathLike | Iterable[Any] | Mapping[str, Any] = (),
    output: PathLike | None = None,
    *,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Build a dataset. The settings are the flags of `ktok build`, with `_` for `-`.

    An input is a path, an iterable of dicts, a pandas or Arrow table or a `datasets.Dataset`. Give one, a list
    of them, or a dict of them by the name of their collection. `map` also takes callables.

        ktok.build({"train": [{"text": "매출이 늘었다"}]}, "corpus.ktok", map=lambda record: record)

    `progress` is called with the bytes of input done and their total. With `check=True` nothing is built,
    and the result's `changes` say why the output is not current. Notices go to the `ktok` logger.
    """
    chosen = load_settings(settings | {"inputs": sort_inputs(inputs) or None, "output": output}, config)
    target = Path(chosen.output or default_output(chosen.inputs[0])).expanduser()
    try:
        files, recipe = find_files(chosen.inputs, lambda note: log.info("%s", note)), Recipe.of(chosen)
        if chosen.check:
            with tempfile.TemporaryDirectory() as scratch:
                found = changes(target, recipe, [describe_input(file) for file in _spool(files, Path(scratch))])
            return Result(target, found) if found else _current(target, chosen)
        with staged(target, lambda: log.info("Waiting for another build of %s", target)) as staging:
            result = _build(target, recipe, _spool(files, staging.scratch), staging, progress or (lambda *_: None))
            (target / MANIFEST).touch()  # It is Make's target.
            return result
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space (`ktok cache --prune` may help)" if is_full else "Check the path and its rights"
        raise KtokError(
            f"{error.filename or target}: {error.strerror or error}. {remedy}, and run the build again."
        ) from error


def _spool(files: list[InputFile], scratch: Path) -> list[InputFile]:
    return [spooled(file, scratch / f"input-{n}") if file.is_stream else file for n, file in enumerate(files)]


def _current(target: Path, settings: Settings) -> Result:
    data = dataset.open(target)
    manifest = dataset.files_of(data).manifest
    check_gates(manifest.report, settings)
    return Result(target, [], 0, manifest.chunks, summarize(data) | {"ran": {}})


def _build(target: Path, recipe: Recipe, files: list[InputFile], staging: Staging, progress: Progress) -> Result:
    settings, states = recipe.settings, [_state(file) for file in files]
    inputs = [describe_input(file) for file in files]
    if not (found := changes(target, recipe, inputs)):
        return _current(target, settings)

    cache = Cache(default_folder() if settings.cache else staging.scratch / "cache")
    with closing(LocalExecutor(settings.workers, settings.watchdog)) as workers:
        if not settings.scheduler:  # They import what they need while this process does.
            workers.start_early(sum(file.bytes for file in inputs) // BYTES_FOR_A_WORKER + 1, "ktok.builder.tasks")
        from ktok.builder.running import run_pipeline

        manifest, plan = run_pipeline(recipe, files, cache, staging, workers, progress)
    check_gates(manifest.report, settings)
    for file, state in zip(files, states):
        if _state(file) != state:
            raise KtokError(f"{file.shown}: {CHANGED}")
    staging.publish(replace(manifest, inputs=inputs))
    cache.prune(settings.cache_size)

    summary = summarize(dataset.open(target))
    summary["ran"] = {stage: dict(sorted(paths.items())) for stage, paths in plan.ran.items()}
    if plan.compile_failure:
        summary["warnings"].append(
            f"The kernels could not be compiled: {plan.compile_failure.rstrip('.')}. "
            "The libraries gave the same ids, more slowly."
        )
    return Result(target, found, plan.chunks_encoded, plan.chunks_reused, summary)


def _state(file: InputFile) -> tuple[int, ...]:
    status = file.path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
