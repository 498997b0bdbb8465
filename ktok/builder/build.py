"""`ktok.build`: check what is there, then plan, encode, pack and publish."""

import errno
import logging
import os
import tempfile
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ktok.builder.cache import Cache, default_folder
from ktok.builder.config import load_settings
from ktok.builder.counting import count_vocabulary
from ktok.builder.encode import CHANGED
from ktok.builder.executors import Executor
from ktok.builder.executors.local import LocalExecutor
from ktok.builder.gates import check_gates
from ktok.builder.job import Job
from ktok.builder.packing.packer import Packer
from ktok.builder.packing.shards import Output
from ktok.builder.packing.windows import Shape
from ktok.builder.plan import Plan, Progress
from ktok.builder.recipe import Recipe, changes, describe_input
from ktok.builder.settings import Settings
from ktok.builder.tokenizer import prepare_tokenizer
from ktok.errors import KtokError
from ktok.format import manifest
from ktok.format.publishing import Staging, staged
from ktok.reader import dataset
from ktok.reader.summary import summarize
from ktok.sources.companies import Companies
from ktok.sources.inputs import InputFile, default_output, find_files, spooled

log = logging.getLogger("ktok")

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    output: Path
    changes: list[str]  # Why the output was not current. Empty if there was nothing to do.
    chunks_encoded: int = 0
    chunks_reused: int = 0
    summary: dict[str, Any] = field(default_factory=dict)  # As `ktok show --json` prints it.


def build(
    inputs: PathLike | Iterable[PathLike] = (),
    output: PathLike | None = None,
    *,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Build a dataset. The settings are the flags of `ktok build`, with `_` for `-`.

    `progress` is called with the bytes of input done and their total. With `check=True` nothing is built,
    and the result's `changes` say why the output is not current. Notices go to the `ktok` logger.
    """
    typed = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    chosen = load_settings(settings | {"inputs": typed or None, "output": output}, config)
    target = Path(chosen.output or default_output(chosen.inputs[0])).expanduser()
    try:
        files, recipe = find_files(chosen.inputs, lambda note: log.info("%s", note)), Recipe.of(chosen)
        if chosen.check:
            with tempfile.TemporaryDirectory() as scratch:
                found = changes(target, recipe, [describe_input(file) for file in _spool(files, Path(scratch))])
            return Result(target, found) if found else _current(target, chosen)
        with staged(target, lambda: log.info("Waiting for another build of %s", target)) as staging:
            return _build(target, recipe, _spool(files, staging.scratch), staging, progress or (lambda *_: None))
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
    check_gates(data.manifest["report"], settings)
    return Result(target, [], 0, data.manifest["chunks"], summarize(data))


def _build(target: Path, recipe: Recipe, files: list[InputFile], staging: Staging, progress: Progress) -> Result:
    settings, states = recipe.settings, [_state(file) for file in files]
    inputs = [describe_input(file) for file in files]
    found = changes(target, recipe, inputs)
    if not found:
        result = _current(target, settings)
        (target / manifest.MANIFEST).touch()
        return result

    cache = Cache(default_folder() if settings.cache else staging.scratch / "cache")
    with cache.in_use() as marker, closing(_executor(settings, marker)) as executor:
        plan = Plan(files, executor, settings.max_rejects, progress)
        body = _encode_and_pack(recipe, plan, cache, staging)
    check_gates(body["report"], settings)
    for file, state in zip(files, states):
        if _state(file) != state:
            raise KtokError(f"{file.shown}: {CHANGED}")
    chunks = plan.chunks_encoded + plan.chunks_reused
    staging.publish(
        {"recipe": recipe.described, "versions": recipe.versions, "inputs": inputs, "chunks": chunks} | body
    )
    cache.prune(settings.cache_size)
    (target / manifest.MANIFEST).touch()
    return Result(target, found, plan.chunks_encoded, plan.chunks_reused, summarize(dataset.open(target)))


def _encode_and_pack(recipe: Recipe, plan: Plan, cache: Cache, staging: Staging) -> dict[str, Any]:
    settings, words = recipe.settings, None
    companies = Companies(recipe.files["companies"], settings.companies) if settings.companies else None
    if settings.build_vocab:
        words = count_vocabulary(plan.entries(Job.of(recipe, cache, None)), settings)
    elif not settings.tokenizer:
        log.info("Using the tokenizer of multilingual BERT. Pass your model's own with --tokenizer.")
    tokenizer, tokenizer_files = prepare_tokenizer(recipe, cache, words)
    for note in tokenizer.notes:
        log.info("%s", note)
    for name in settings.max_length or [""]:
        Shape.of(settings, tokenizer, [name])  # Refuse a window that cannot work before any encoding.

    with closing(Output(staging)) as output:
        for name, content in tokenizer_files.items():
            output.write(f"{manifest.TOKENIZER}/{name}", [content])
        if settings.user_dict:
            output.write(manifest.USER_DICT, [recipe.files["user_dict"]])
        packer = Packer(settings, tokenizer, companies, output)
        for place, entry in plan.entries(Job.of(recipe, cache, tokenizer)):
            packer.add(place, entry)
        packed = packer.finish()
        output.wait()
    ids = {"pad_id": tokenizer.pad_id, "vocab_size": tokenizer.vocab_size, "special_ids": tokenizer.special_ids}
    return ids | packed


def _executor(settings: Settings, marker: Path) -> Executor:
    if settings.scheduler is None:
        return LocalExecutor(settings.workers, settings.watchdog)
    from ktok.builder.executors.cluster import ClusterExecutor

    return ClusterExecutor(settings.scheduler, settings.watchdog, str(marker))


def _state(file: InputFile) -> tuple[int, ...]:
    status = file.path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
