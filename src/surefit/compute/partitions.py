"""A table whose rows stay on Dask's workers: "this function on every partition, reduced in a fixed order".

Each call of `map` or `sum` is one *round*: a small message to each partition, and a small answer from it.
A task changes nothing that it is given, so Dask may repeat it wherever it likes.
"""

import copy
import functools
import pickle
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy from dask.base import compute, get_scheduler, persist
lazy from dask.delayed import delayed

from surefit.compute.arrays import Matrix, read_only
from surefit.compute.blocks import add_results
from surefit.compute.threads import limit_threads, single_threaded_blas

_FAN_IN = 16  # with more partitions, the workers add up the answers in groups of this many


@dataclass(frozen=True)
class Partitions:
    """For each partition that has rows: a `Delayed` matrix, and a tuple of arrays with an entry for each row.

    A function is called as `function(X, *companions, *shared)`, and given `each`, with the partition's own
    item of that last. It must be importable by name, as the workers' compiled kernels are found that way.
    """

    rows: Sequence[Any]
    companions: Sequence[Any]
    #: Each one's place in the user's collection, for messages.
    numbers: Sequence[int]
    lengths: Sequence[int]
    #: A matrix of no rows, with the layout, dtype and columns of the others.
    like: Matrix
    values_per_row: float

    @property
    def shape(self) -> tuple[int, int]:
        return sum(self.lengths), self.like.shape[1]

    @property
    def dtype(self) -> Any:
        return self.like.dtype

    @property
    def dense(self) -> bool:
        return isinstance(self.like, np.ndarray)

    def map[Result](self, function: Callable[..., Result], *shared: Any, each: Any = None) -> list[Result]:
        """Each partition's result, in the order of the rows."""
        return gathered(self._tasks("round", function, shared, each))

    def sum[Result](self, function: Callable[..., Result], *shared: Any) -> Result:
        """The results added in an order that depends on the partitions alone, not on the workers."""
        parts = self._tasks("round", function, shared, None)
        while len(parts) > _FAN_IN:
            groups = [parts[start : start + _FAN_IN] for start in range(0, len(parts), _FAN_IN)]
            parts = tasks("total", _total, groups)
        return _total(*gathered(parts))  # type: ignore[no-any-return]

    def with_companions(self, function: Callable[..., Any], *shared: Any, each: Any = None) -> Partitions:
        """The same rows, beside the tuple of arrays that the function returns."""
        return replace(self, companions=held(self._tasks("companions", function, shared, each)))

    def with_rows(self, n_columns: int, function: Callable[..., Any], *shared: Any) -> Partitions:
        """The same companions, beside the dense float64 rows that the function returns."""
        rows = held(self._tasks("rows", function, shared, None))
        return replace(self, rows=rows, like=np.empty((0, n_columns)), values_per_row=float(n_columns))

    def _tasks(self, name: str, function: Callable[..., Any], shared: Any, each: Any) -> list[Any]:
        # Packed once for all the tasks. Dask does not look inside, and each task unpacks a copy of its own.
        call = pickle.dumps((function, shared, np.geterr()), protocol=5)
        owns = [b""] * len(self.rows) if each is None else [pickle.dumps(own) for own in each]
        arguments = zip(self.numbers, owns, self.rows, self.companions, strict=True)
        return tasks(name, functools.partial(_run, call), list(arguments))


def _run(call: bytes, number: int, own: bytes, X: Matrix, companions: Any) -> Any:
    function, shared, errors = pickle.loads(call)
    shared += (pickle.loads(own),) if own else ()
    with np.errstate(**errors):
        return as_task(number, function, X, *(c if c is None else read_only(c) for c in companions), *shared)


def as_task[Result](number: int, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call on one thread, since Dask shares out the cores. An error says which partition it is about."""
    try:
        with limit_threads(1), single_threaded_blas():
            return function(*arguments)
    except ValueError as error:
        raise ValueError(f"in partition {number}, {error}") from error


def _total(first: Any, *others: Any) -> Any:
    return functools.reduce(add_results, others, copy.deepcopy(first))


def tasks(name: str, function: Callable[..., Any], arguments: Sequence[Sequence[Any]]) -> list[Any]:
    """A `Delayed` call for each list of arguments. Dask learns how long tasks take by their `name`."""
    call, key = delayed(function, name=name, traverse=False), f"surefit_{name}-{uuid.uuid4().hex}"
    return [call(*given, dask_key_name=(key, place)) for place, given in enumerate(arguments)]


def gathered(parts: Sequence[Any]) -> list[Any]:
    return list(compute(*parts, traverse=False, optimize_graph=False))


def held(parts: Sequence[Any]) -> list[Any]:
    """Kept on the workers between rounds. With no cluster, that would be here, so they are made anew."""
    on_a_cluster = hasattr(getattr(get_scheduler(), "__self__", None), "scheduler_info")
    if not on_a_cluster:
        return list(parts)
    return list(persist(*parts, traverse=False, optimize_graph=False))
