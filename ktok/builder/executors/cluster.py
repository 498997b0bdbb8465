"""The same tasks on a Dask cluster, over a shared file system."""

import os
import threading
import time
from contextlib import suppress
from typing import Any

from ktok.builder.encode import encode_chunk
from ktok.builder.executors.process import WorkerDiedError, WorkerProcess
from ktok.builder.job import Span, Task
from ktok.builder.recipe import library_versions
from ktok.errors import KtokError, UsageError, install_extra

CONNECT_SECONDS = 10
POLL_SECONDS = 1
ATTEMPTS = 2

# On a Dask worker: a process for each build and thread, since a JVM keeps its heap size and its user
# dictionary for life. A build is known by its marker file.
_processes: dict[tuple[str, int], WorkerProcess] = {}
_ended: set[str] = set()
_lock = threading.RLock()


class ClusterExecutor:
    def __init__(self, address: str, watchdog: float, marker: str) -> None:
        """`marker` is a file in the cache that every worker must be able to see."""
        try:
            from distributed import Client
        except ModuleNotFoundError:
            raise UsageError(f"--scheduler needs Dask. {install_extra('dask')}") from None
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise KtokError(
                f"--scheduler {address}: no Dask scheduler answers ({error}). Start one with `dask scheduler`."
            ) from None
        self._address = address
        self._watchdog = watchdog
        self._marker = marker
        self._counted = 0, 0.0

    @property
    def workers(self) -> int:
        if time.monotonic() - self._counted[1] > POLL_SECONDS:
            self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return self._counted[0]

    def submit(self, task: Task) -> "_Remote":
        call = _Call(task, self._watchdog, self._marker)
        return _Remote(self, self._client.submit(call, key=f"ktok-{os.urandom(12).hex()}"))

    def close(self) -> None:
        with suppress(Exception):  # The cluster may be gone, and the build's own error says so.
            self._client.run(_end_build, self._marker, on_error="ignore", callback_timeout=CONNECT_SECONDS)
        self._client.close()

    def wait(self, future: Any) -> None:
        last_seen = time.monotonic()
        try:
            while not _finishes(future):
                if self.workers:
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > self._watchdog:
                    raise KtokError(
                        f"the cluster at {self._address} has had no worker for {self._watchdog:g} seconds. "
                        "Start one with `dask worker`, or raise --watchdog to wait longer."
                    )
            failure = future.result()
        except KtokError:
            raise
        except Exception as error:
            raise KtokError(
                f"the cluster at {self._address} could not run a task: {type(error).__name__}: {error}\n"
                "Check that it is up, and that every worker has the same ktok and Dask as this machine."
            ) from None
        if failure is not None:
            raise failure


class _Remote:
    def __init__(self, executor: ClusterExecutor, future: Any) -> None:
        self._executor = executor
        self._future = future

    def result(self) -> None:
        self._executor.wait(self._future)


class _Call:
    """Runs on a Dask worker. As an object, its task is opaque to Dask, which takes tuples for graphs."""

    def __init__(self, task: Task, watchdog: float, marker: str) -> None:
        self._task = task
        self._watchdog = watchdog
        self._marker = marker

    def __call__(self) -> Exception | None:
        try:
            self._check_worker()
            for attempts_left in reversed(range(ATTEMPTS)):
                try:
                    self._process().call(encode_chunk, self._task)
                    break
                except WorkerDiedError:
                    if not attempts_left:
                        raise
        except (KtokError, OSError) as error:
            return error
        return None

    def _process(self) -> WorkerProcess:
        key = self._marker, threading.get_ident()
        with _lock:
            if self._marker in _ended:
                raise KtokError("the build was stopped")
            if key not in _processes or not _processes[key].is_alive:
                for killed in {marker for marker, _ in _processes if not os.path.exists(marker)}:
                    _end_build(killed)
                _processes[key] = WorkerProcess(self._watchdog)
            return _processes[key]

    def _check_worker(self) -> None:
        job, data, host = self._task.job, self._task.data, os.uname().nodename
        here = library_versions(job.analyzing.name if job.analyzing else None)
        if other := [f"{n} {here.get(n)}, not {v}" for n, v in job.versions.items() if here.get(n) != v]:
            raise KtokError(
                f"the Dask worker on {host} has other library versions than the build: {'; '.join(other)}. "
                "Install the same versions everywhere."
            )
        needed = {self._marker: f"the cache {job.cache.root}"}
        if isinstance(data, Span):
            needed[data.path] = f"the input {data.path}"
        for path, what in needed.items():
            if not os.access(path, os.R_OK):
                raise KtokError(
                    f"the Dask worker on {host} cannot see {what}. The inputs and $KTOK_CACHE must be on a "
                    "file system that every worker has at the same path."
                )


def _end_build(marker: str) -> None:
    with _lock:
        _ended.add(marker)
        for key in [key for key in _processes if key[0] == marker]:
            _processes.pop(key).stop()


def _finishes(future: Any) -> bool:
    try:
        future.exception(timeout=POLL_SECONDS)
    except TimeoutError:
        return False
    return True
