"""`ktok.build`. It imports little, so that workers can start while the rest of the builder is imported."""

import errno
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from ktok.builder.config import load_settings
from ktok.builder.result import Result
from ktok.builder.settings import Progress, Settings
from ktok.errors import KtokError
from ktok.executors.local import LocalExecutor
from ktok.format.names import MANIFEST
from ktok.sources.inputs import default_output, find_files
from ktok.sources.objects import sort_inputs

BYTES_FOR_A_WORKER = 4 << 20

log = logging.getLogger("ktok")

PathLike = str | os.PathLike[str]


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
        with _masking_messages(chosen.mask) if chosen.mask else nullcontext():
            return _build(target, chosen, progress or (lambda *_: None))
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space (`ktok cache --prune` may help)" if is_full else "Check the path and its rights"
        raise KtokError(
            f"{error.filename or target}: {error.strerror or error}. {remedy}, and run the build again."
        ) from error


@contextmanager
def _masking_messages(kinds: tuple[str, ...]) -> Iterator[None]:
    """Errors and notices may quote the input."""
    from ktok.cleaning.personal import masked_message

    def mask_notice(record: logging.LogRecord) -> bool:
        record.msg, record.args = masked_message(record.getMessage(), kinds), None
        return True

    log.addFilter(mask_notice)
    try:
        yield
    except KtokError as error:
        error.args = (masked_message(str(error), kinds),)
        raise error from None
    finally:
        log.removeFilter(mask_notice)


def _build(target: Path, settings: Settings, progress: Progress) -> Result:
    files = find_files(settings.inputs, lambda note: log.info("%s", note))
    with closing(LocalExecutor(settings.workers, settings.watchdog)) as workers:
        if not (settings.check or settings.scheduler or (target / MANIFEST).exists()):  # There is work for sure.
            size = sum(file.path.stat().st_size for file in files if not file.is_stream)
            workers.start_early(size // BYTES_FOR_A_WORKER + 1, "ktok.builder.tasks")
        from ktok.builder import updating

        if settings.check:
            return updating.check(target, settings, files)
        return updating.update(target, settings, files, workers, progress)
