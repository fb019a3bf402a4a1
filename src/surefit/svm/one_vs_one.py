"""Several classes, as a contest between each pair of them.

Pairs are in the order (0, 1), (0, 2), ..., (1, 2), ..., and a positive decision favours the first.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix, values_per_row
from surefit.compute.threads import limit_threads, spread, thread_count
from surefit.svm.gram import Gram
from surefit.svm.linear_problem import LinearProblem, is_compact
from surefit.svm.smo import KernelProblem
from surefit.svm.solution import Problem

_ROWS_PER_THREAD = 2000  # that a single problem needs to keep a thread busy
# In problems smaller than these, threads would mostly wait for the interpreter.
_LEAST_KERNEL_ROWS, _LEAST_LINEAR_VALUES, _LEAST_COMPACT_VALUES = 450, 300_000, 10_000


class Pair(NamedTuple):
    """The rows of two classes, in the table's order. The first class has the sign +1."""

    first: int
    second: int
    ids: IntArray
    signs: FloatArray

    def pose(self, table: Gram | Matrix, weights: FloatArray) -> Problem:
        """`table` is a kernel matrix or, for the linear kernel, the rows themselves."""
        if isinstance(table, Gram):
            return KernelProblem(table, self.ids, self.signs, weights[self.ids])
        return LinearProblem(table, self.ids, self.signs, weights[self.ids])


def members_of(codes: IntArray, weights: FloatArray, n_classes: int) -> list[IntArray]:
    """Each class's rows, leaving out those of no weight."""
    rows = np.flatnonzero(weights)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    return np.split(rows, np.cumsum(np.bincount(codes[rows], minlength=n_classes))[:-1])


def class_pairs(n_classes: int) -> Iterator[tuple[int, int]]:
    return combinations(range(n_classes), 2)


def pair_of(members: list[IntArray], first: int, second: int) -> Pair:
    ids = np.concatenate([members[first], members[second]])
    order = np.argsort(ids, kind="stable")
    return Pair(first, second, ids[order], np.where(order < len(members[first]), 1.0, -1.0))


def side_by_side[Item, Result](
    solve: Callable[[Item], Result], items: Sequence[Item], n_rows: int, table: Gram | Matrix
) -> list[Result]:
    """Solve problems of up to `n_rows` rows: a thread each, or in turn with all the threads on each.

    Each may use as much cache as it would alone, so that no result depends on the number of threads.
    Only as many run at once as then fit in the cache's size.
    """
    at_once = min(thread_count(), len(items))
    if isinstance(table, Gram) and (each := table.cache_bytes(n_rows)):
        at_once = min(at_once, table.n_bytes // each)
    in_turn = at_once < thread_count() and at_once <= max(n_rows // _ROWS_PER_THREAD, 1)
    if isinstance(table, Gram):
        too_small = n_rows < _LEAST_KERNEL_ROWS and not table.is_dear(n_rows)
    elif is_compact(n_rows, table):  # each is one compiled call, on one thread
        in_turn, too_small = False, n_rows * table.shape[1] < _LEAST_COMPACT_VALUES
    else:
        too_small = n_rows * values_per_row(table) < _LEAST_LINEAR_VALUES
    if in_turn or too_small:
        return [solve(item) for item in items]
    with limit_threads(at_once):
        return spread(solve, items)
