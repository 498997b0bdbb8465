"""The same tasks on a Dask cluster, over a shared file system."""

import os
import threading
import time
from typing import Any

from ktok.builder.encode import encode_chunk
from ktok.builder.job import Span, Task
from ktok.builder.process import WorkerDiedError, WorkerProcess
from ktok.builder.recipe import library_versions
from ktok.errors import KtokError, UsageError, install_extra

CONNECT_SECONDS = 10
POLL_SECONDS = 1
ATTEMPTS = 2

_on_this_thread = threading.local()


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
        """One for each build: a JVM keeps its heap size and its user dictionary for life."""
        process: WorkerProcess | None = getattr(_on_this_thread, "process", None)
        if process and process.is_alive and _on_this_thread.marker == self._marker:
            return process
        if process:
            process.stop()
        _on_this_thread.process, _on_this_thread.marker = WorkerProcess(self._watchdog), self._marker
        return _on_this_thread.process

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


def _finishes(future: Any) -> bool:
    try:
        future.exception(timeout=POLL_SECONDS)
    except TimeoutError:
        return False
    return True
