"""Worker processes on this machine."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

from ktok.builder.encode import encode_chunk
from ktok.builder.executors.process import WorkerProcess
from ktok.builder.job import Task
from ktok.errors import KtokError


def usable_cores() -> int:
    """Those of the affinity mask, or fewer under a container's CPU quota."""
    from loky import cpu_count

    return cpu_count()


class LocalExecutor:
    """Each thread drives one worker process, which starts with its first task."""

    def __init__(self, workers: int | None, watchdog: float) -> None:
        self.workers = workers or usable_cores()
        self._watchdog = watchdog
        self._threads = ThreadPoolExecutor(self.workers)
        self._processes: dict[int, WorkerProcess] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def submit(self, task: Task) -> Future[None]:
        return self._threads.submit(self._run, task)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes.values():
            process.stop()
        self._threads.shutdown()

    def _run(self, task: Task) -> None:
        thread = threading.get_ident()
        with self._lock:
            if self._is_closed:
                raise KtokError("the build was stopped")
            if thread not in self._processes:
                self._processes[thread] = WorkerProcess(self._watchdog)
        self._processes[thread].call(encode_chunk, task)
