"""One pool of threads for the whole library, and the limit that keeps BLAS out of its way."""

import functools
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any

import joblib
from threadpoolctl import ThreadpoolController

_MOST_THREADS = 256

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_abandoned: ContextVar[list[BaseException] | None] = ContextVar("abandoned", default=None)


class _Process:
    """What belongs to one process: a forked child has none of its parent's threads, and starts again."""

    def __init__(self) -> None:
        self.offers: SimpleQueue[tuple[threading.Lock, weakref.ref[Callable[[], None]]]] = SimpleQueue()
        self.n_workers = 0
        self.lock = threading.Lock()
        self.blas_users = 0
        self.blas_limit: Any = None

    @functools.cached_property
    def cores(self) -> int:
        return int(joblib.cpu_count())  # honours CPU affinity and container quotas

    def offer(self, work: Callable[[], None], count: int) -> list[threading.Lock]:
        """Let `count` workers join in. Acquiring a ticket waits for its worker, or withdraws the offer."""
        with self.lock:
            while self.n_workers < count:
                threading.Thread(target=self._serve, name="surefit", daemon=True).start()
                self.n_workers += 1
        tickets = [threading.Lock() for _ in range(count)]
        for ticket in tickets:
            # A withdrawn offer stays queued until a worker wakes, and must not keep the caller's arrays.
            self.offers.put((ticket, weakref.ref(work)))
        return tickets

    def _serve(self) -> None:
        while True:
            ticket, offer = self.offers.get()
            if ticket.acquire(blocking=False):
                if work := offer():
                    work()
                del work
                ticket.release()


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_process=_Process()))


def thread_count() -> int:
    """How many threads work may use: `limit_threads`, else `OMP_NUM_THREADS`, else the usable cores."""
    if limit := _limit.get():
        return limit
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(asked) if asked.isdecimal() and int(asked) else _process.cores, _MOST_THREADS)


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Use `count` threads for the work that this thread starts inside the block."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def spread[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`[function(item) for item in items]`, shared between the pool and the calling thread.

    A `spread` inside another runs on its own thread. After an error or Ctrl-C no new item starts,
    and an item under way ends at its next `spread` or `stop_if_abandoned`.
    """
    items = list(items)
    helpers = min(thread_count(), len(items)) - 1 if len(items) > 1 else 0
    if helpers == 0:
        stop_if_abandoned()
        return [function(item) for item in items]

    results: list[Any] = [None] * len(items)
    unclaimed = iter(range(len(items)))
    errors: list[BaseException] = []

    def work() -> None:
        tokens = _limit.set(1), _abandoned.set(errors)
        try:
            for index in unclaimed:
                if errors:
                    break
                results[index] = function(items[index])
        except BaseException as error:
            errors.append(error)
        finally:
            _limit.reset(tokens[0])
            _abandoned.reset(tokens[1])

    try:
        tickets = _process.offer(work, helpers)
        work()
        for ticket in tickets:
            ticket.acquire()
    except BaseException as interruption:
        errors.append(interruption)
    if errors:
        raise errors[0]
    return results


class _AbandonedError(Exception):
    """Unwinds an item whose `spread` has already failed. Callers see only the first error."""


def stop_if_abandoned() -> None:
    """Call this between kernels in a long item, since Ctrl-C reaches the main thread alone."""
    if _abandoned.get():
        raise _AbandonedError


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS and LAPACK to one thread, on which their results do not depend on the machine's cores.

    The limit is process-wide, so it is lifted when the last user leaves.
    """
    process = _process
    with process.lock:
        if process.blas_users == 0:
            process.blas_limit = _blas().limit(limits=1)
        process.blas_users += 1
    try:
        yield
    finally:
        with process.lock:
            process.blas_users -= 1
            if process.blas_users == 0:
                process.blas_limit.restore_original_limits()
