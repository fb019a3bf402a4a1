"""Progress on standard error: bars in a terminal, and an occasional line anywhere else."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console, RenderableType

from surefit.compute.progress import Update, watched_by

COMPILING = "Compiling for this processor. That happens once for each method; later runs start quickly."
#: Work that ends sooner than this shows nothing.
_BAR_AFTER_SECONDS = 0.5
_LINE_EVERY_SECONDS = 10.0


@contextmanager
def showing_progress() -> Iterator[None]:
    if sys.stderr.isatty():
        with _Display() as display, watched_by(_Bars(display)):
            yield
    else:
        with watched_by(_Lines()):
            yield


class _Lines:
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


class _Display(bars.Progress):
    def __init__(self) -> None:
        super().__init__(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(20),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.fields[note]}", style="dim", markup=False),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,
        )

    def get_renderables(self) -> Iterable[RenderableType]:
        yield self.make_tasks_table(task for task in self.tasks if (task.elapsed or 0) > _BAR_AFTER_SECONDS)


class _Bars(_Lines):
    def __init__(self, display: _Display) -> None:
        super().__init__()
        self._display = display

    @contextmanager
    def task(self, name: str, total: float | None) -> Iterator[Update]:
        bar = self._display.add_task(name, total=total, note="")
        try:
            yield lambda done, note: self._display.update(bar, completed=done, note=note)
        finally:
            self._display.remove_task(bar)

    def _say(self, line: str) -> None:
        self._display.console.print(line, style="dim", highlight=False)
