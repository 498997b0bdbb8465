"""A progress bar on a terminal, and plain lines elsewhere."""

import sys
import time
from datetime import timedelta
from typing import Any

from ktok.cli.terminal import say, size_of

SECONDS_BETWEEN_LINES = 10


class ProgressDisplay:
    def __init__(self) -> None:
        self._bar: Any = None
        self._started = self._printed = 0.0

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if done == 0:
            self._start(total, now)
        elif self._bar is not None:
            self._bar.update(max(0, done - self._bar.n))
        elif done == total or now - self._printed >= SECONDS_BETWEEN_LINES:
            self._printed, speed = now, done / max(now - self._started, 1e-6)
            left = timedelta(seconds=round((total - done) / speed))
            say(f"{done * 100 // total:3}% of {size_of(total)}, {size_of(speed)}/s, {left} left", err=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _start(self, total: int, now: float) -> None:
        self.close()
        self._started = self._printed = now
        if sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(total=total, unit="B", unit_scale=True, leave=False, smoothing=0.05)
