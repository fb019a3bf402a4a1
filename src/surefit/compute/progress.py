"""How long work tells whoever is watching what it is doing. By default nobody is."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol

#: Called with the number of steps done so far and a short note, such as the current gap.
type Update = Callable[[float, str], None]


class Watcher(Protocol):
    """Shows progress. Its methods may be called from any thread."""

    def compiling(self) -> None:
        """A kernel is about to be compiled."""

    def task(self, name: str, total: float | None) -> AbstractContextManager[Update]:
        """A piece of work, lasting as long as the context."""


_watchers: list[Watcher] = []


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def compiling() -> None:
    if _watchers:
        _watchers[-1].compiling()


def task(name: str, total: float | None = None, *, verbose: object = False) -> AbstractContextManager[Update]:
    """Announce a piece of work. With `verbose` and no watcher, its progress is printed on stderr."""
    if _watchers:
        return _watchers[-1].task(name, total)
    return _printed(name) if verbose else _UNWATCHED


_UNWATCHED: AbstractContextManager[Update] = nullcontext(lambda done, note: None)


@contextmanager
def _printed(name: str) -> Iterator[Update]:
    """The first line, the last, and two a second between them."""
    due = 0.0
    unprinted = ""

    def update(done: float, note: str) -> None:
        nonlocal due, unprinted
        unprinted = f"{name}: step {done:,.0f}" + (f", {note}" if note else "")
        if time.monotonic() >= due:
            print(unprinted, file=sys.stderr)
            due, unprinted = time.monotonic() + 0.5, ""

    yield update
    if unprinted:
        print(unprinted, file=sys.stderr)
