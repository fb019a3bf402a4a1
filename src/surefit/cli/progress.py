"""Progress on standard error: bars in a terminal, and an occasional line anywhere else."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from surefit.compute.progress import Update, watched_by
lazy from surefit.cli.bars import Bars, Display

COMPILING = "Compiling for this processor. That happens once for each method; later runs start quickly."
_LINE_EVERY_SECONDS = 10.0


@contextmanager
def showing_progress() -> Iterator[None]:
    if sys.stderr.isatty():
        with Display() as display, watched_by(Bars(display)):
            yield
    else:
        with watched_by(Lines()):
            yield


class Lines:
    def __init__(self) -> None:
        self._first = threading.Lock()
        self._due = time.monotonic() + _LINE_EVERY_SECONDS

    def compiling(self) -> None:
        if self._first.acquire(blocking=False):
            self._say(COMPILING)

    @contextmanager
    def task(self, name: str, total: float | None) -> Iterator[Update]:
        def update(done: float, note: str) -> None:
            if time.monotonic() >= self._due:
                self._due = time.monotonic() + _LINE_EVERY_SECONDS
                self._say(f"{name}: {done:,.0f} done" + (f" ({note})" if note else ""))

        yield update

    def _say(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)
