"""Where tasks run. An executor takes a task and gives a future; results travel through the cache."""

from typing import Protocol

from ktok.builder.job import Task


class Pending(Protocol):
    def result(self) -> object: ...


class Executor(Protocol):
    @property
    def workers(self) -> int: ...

    def submit(self, task: Task) -> Pending: ...

    def close(self) -> None: ...
