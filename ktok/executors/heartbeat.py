"""A worker tells its parent which line it is on, and that it is still moving, through three shared numbers."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager

from ktok.errors import BadFileError, KtokError

HEARTBEAT_BYTES = 24
_BEATS, _LINE_PLUS_ONE, _IS_WATCHED = range(3)


class Heartbeat:
    def __init__(self) -> None:
        self._numbers = memoryview(bytearray(HEARTBEAT_BYTES)).cast("q")
        self.lines_before = 0  # Of the task's earlier chunks. The parent, which has none, so sees the task's line.

    def share(self, descriptor: int) -> None:
        self._numbers = memoryview(mmap.mmap(descriptor, HEARTBEAT_BYTES)).cast("q")

    @property
    def beats(self) -> int:
        return self._numbers[_BEATS]

    @property
    def line(self) -> int | None:
        """Counted from the start of the chunk. None while the work is on the chunk as a whole."""
        return self._numbers[_LINE_PLUS_ONE] - 1 - self.lines_before if self._numbers[_LINE_PLUS_ONE] else None

    @property
    def is_watched(self) -> bool:
        return bool(self._numbers[_IS_WATCHED])

    def beat(self, line: int | None) -> None:
        self._numbers[_LINE_PLUS_ONE] = 0 if line is None else self.lines_before + line + 1
        self._numbers[_BEATS] += 1

    @contextmanager
    def watched(self, is_watched: bool = True) -> Iterator[None]:
        """Whether --watchdog limits the time between beats. It does for work on records, and not for loading a tool."""
        before, self._numbers[_IS_WATCHED] = self._numbers[_IS_WATCHED], is_watched
        self._numbers[_BEATS] += 1
        try:
            yield
        finally:
            self._numbers[_BEATS] += 1
            self._numbers[_IS_WATCHED] = before

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Give a failure the line of the last beat."""
        try:
            yield
        except KtokError as error:
            raise (error if self.line is None else BadFileError(str(error), self.line)) from None
        finally:
            self.beat(None)


heartbeat = Heartbeat()  # This process's own.
