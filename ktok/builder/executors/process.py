"""A worker process, seen from its parent and from inside.

It is a fresh interpreter, never a fork, and never imports the caller's `__main__`. No signal interrupts a
Java call, so a stuck worker is killed. That takes a pulse from each task, which process pools lack.
"""

import gc
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, Self

from ktok.errors import KtokError
from ktok.sources.chunks import BadFileError

# Loading a tokenizer or an analyzer gets this long, whatever the limit for a record.
SETUP_SECONDS = 900
PULSE_SECONDS = 0.25
ENVIRONMENT = {
    "TOKENIZERS_PARALLELISM": "false",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
}


class WorkerDiedError(BadFileError):
    pass


class WorkerProcess:
    def __init__(self, watchdog: float) -> None:
        self.watchdog = watchdog
        self._scratch = tempfile.mkdtemp(prefix="ktok-")
        self._connection, theirs = Pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()}, {self._scratch!r})"],
            stdin=subprocess.PIPE,  # Never written: the worker exits when it closes.
            stdout=2,  # Standard output is for --json.
            pass_fds=[theirs.fileno()],
            process_group=0,  # Ctrl-C goes to the parent alone, which then stops the workers.
            env=os.environ | ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        theirs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., None], *arguments: Any) -> None:
        line = None
        try:
            self._connection.send((function, arguments))
            while self._connection.poll(limit := self.watchdog if line is not None else SETUP_SECONDS):
                is_done, message = self._connection.recv()
                if is_done:
                    break
                line = message
            else:
                self.stop()
                raise BadFileError(
                    f"a worker was stuck here for {limit:g} seconds, and was killed. "
                    "Mend or remove the record, or raise --watchdog.",
                    line or 0,
                )
        except (EOFError, OSError):
            code = self.stop(patience=2)
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
            raise WorkerDiedError(
                f"a worker died at or after this line: it {how}. If memory ran out, use fewer --workers. "
                "Finished chunks are kept for the next run.",
                line or 0,
            ) from None
        if message is not None:
            raise message

    def stop(self, patience: float = 0) -> int:
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            self._process.kill()
        code = self._process.wait()
        assert self._process.stdin
        self._process.stdin.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
        return code


class Pulse:
    """Tells the parent which record a worker is on, and that it is still moving."""

    def __init__(self) -> None:
        self.connection: Connection | None = None
        self.line: int | None = None
        self._sent = 0.0

    def beat(self, line: int | None) -> None:
        now = time.monotonic()
        if self.connection and (line != self.line or now - self._sent > PULSE_SECONDS):
            self.connection.send((False, line))
            self._sent = now
        self.line = line


pulse = Pulse()


def serve(descriptor: int, scratch: str) -> None:
    def exit_with_parent() -> None:
        os.read(0, 1)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    gc.set_threshold(50_000)  # A chunk makes many small objects, and hardly a cycle.
    tempfile.tempdir = scratch  # So that a killed worker leaves no temporary file.
    threading.Thread(target=exit_with_parent, daemon=True).start()
    connection = pulse.connection = Connection(descriptor)
    try:
        while True:
            function, arguments = connection.recv()
            connection.send((True, _failure_of(function, arguments)))
    except (EOFError, OSError):
        exit_with_parent()


def _failure_of(function: Callable[..., None], arguments: tuple[Any, ...]) -> Exception | None:
    try:
        function(*arguments)
    except (KtokError, OSError) as error:
        return error
    except MemoryError:
        return BadFileError("a worker ran out of memory at or after this line. Use fewer --workers.", 0)
    except BaseException:  # It may not pickle, and a panic in Rust is no Exception.
        return BadFileError(f"a worker failed at or after this line. Please report this:\n{traceback.format_exc()}", 0)
    finally:
        sys.stdout.flush()
    return None
