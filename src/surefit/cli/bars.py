"""Progress bars, for a terminal."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console, RenderableType

from surefit.cli.progress import Lines
from surefit.compute.progress import Update

#: Work that ends sooner than this shows nothing.
_BAR_AFTER_SECONDS = 0.5


class Display(bars.Progress):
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


class Bars(Lines):
    def __init__(self, display: Display) -> None:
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
