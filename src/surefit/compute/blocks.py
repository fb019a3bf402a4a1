"""Row blocks: "this function on every block of rows, reduced in a fixed order".

The blocks depend on the size of the job alone, never on the number of threads, so sums come out the
same to the last bit however they are shared out.
"""

import math
import threading
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from surefit.compute.arrays import Matrix, kernel_rows, read_only, slice_rows, values_per_row
from surefit.compute.by_column import Columns
from surefit.compute.threads import spread, stop_if_abandoned

_HAND_OVER_NS = 100e3  # what it costs to give a block to a thread, with room to spare
_LONGEST_BLOCK_NS = 50e6  # Ctrl-C waits for a running kernel
_ALIGNMENT = 64  # whole tiles, and no cache line of an output shared between threads


def spans(n_rows: int, ns_per_row: float, least_rows: int = _ALIGNMENT) -> list[slice]:
    """Cut `range(n_rows)` into blocks, given a rough time for one row on one core, in nanoseconds.

    More blocks balance better and cost more to hand over; the square root weighs one against the other.
    """
    total = n_rows * ns_per_row
    count = max(math.sqrt(total / _HAND_OVER_NS), total / _LONGEST_BLOCK_NS, 1)
    size = math.ceil(n_rows / 2 ** round(math.log2(count)))
    if least_rows >= _ALIGNMENT:
        size += -size % _ALIGNMENT
    size = max(size, least_rows, 1)
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


class RowBlocks:
    """The rows of a table, with arrays that hold an entry for each row (targets, weights, outputs).

    A block function is called as `function(rows, *companions, *shared)`, with `rows` a read-only array
    or `SparseRows`. A companion may be None. `Columns` are turned into rows a block at a time.

    >>> import numpy as np
    >>> blocks = RowBlocks(np.ones((1000, 2)), np.full(1000, 0.5))
    >>> blocks.sum(lambda rows, weights, factor: factor * weights @ rows, 3.0, ns_per_row=1e4)
    array([1500., 1500.])
    """

    def __init__(self, X: Matrix, *companions: NDArray[Any] | None) -> None:
        self._by_column = isinstance(X, Columns)
        self.rows = X if self._by_column else kernel_rows(X)
        self.companions = companions
        self.n_rows, self.n_columns = self.rows.shape
        self.values_per_row = values_per_row(self.rows)
        self._cuts: dict[tuple[float, int], list[tuple[Any, ...]]] = {}

    def map[Result](
        self, function: Callable[..., Result], *shared: Any, ns_per_row: float, least_rows: int = _ALIGNMENT
    ) -> list[Result]:
        """Each block's result, in the order of the rows."""
        return spread(lambda block: self._run(function, block, shared), self._cut(ns_per_row, least_rows))

    def sum[Result](
        self, function: Callable[..., Result], *shared: Any, ns_per_row: float, least_rows: int = _ALIGNMENT
    ) -> Result:
        """The blocks' results (numbers, fresh arrays, or tuples of them) added in the order of the rows.

        Each is added as soon as its turn comes, so only a few are held at once.
        """
        blocks = self._cut(ns_per_row, least_rows)
        if len(blocks) == 1:
            stop_if_abandoned()
            return self._run(function, blocks[0], shared)
        total: Any = None
        turn = 0
        waiting: dict[int, Result] = {}
        lock = threading.Lock()

        def contribute(index: int) -> None:
            nonlocal total, turn
            part = self._run(function, blocks[index], shared)
            with lock:
                waiting[index] = part
                while turn in waiting:
                    total = add_results(total, waiting.pop(turn)) if turn else waiting.pop(turn)
                    turn += 1

        spread(contribute, range(len(blocks)))
        return total  # type: ignore[no-any-return]

    def fill[Result](
        self, function: Callable[..., Result], *shared: Any, ns_per_row: float, least_rows: int = _ALIGNMENT
    ) -> Result:
        """`sum`, for a function that also overwrites the last companion, for later functions to read.

        Code that may run on a cluster writes to a companion only through this and `amend`.
        """
        return self.sum(function, *shared, ns_per_row=ns_per_row, least_rows=least_rows)

    def amend(self, function: Callable[..., None], *shared: Any, ns_per_row: float) -> None:
        """Change what `fill` wrote."""
        self.map(function, *shared, ns_per_row=ns_per_row)

    def _run[Result](self, function: Callable[..., Result], block: tuple[Any, ...], shared: Any) -> Result:
        if self._by_column:
            return function(read_only(self.rows.piece(block[0])), *block[1:], *shared)
        return function(*block, *shared)

    def _cut(self, ns_per_row: float, least_rows: int) -> list[tuple[Any, ...]]:
        if self._by_column:
            cuts = spans(self.n_rows, ns_per_row + 0.3 * self.n_columns, least_rows)
            cuts = max(cuts, self.rows.pieces(least_rows), key=len)
            return [(span, *self._companions_in(span)) for span in cuts]
        if self.n_rows * ns_per_row < 2 * _HAND_OVER_NS and self.n_rows:
            return [(self.rows, *self.companions)]
        key = ns_per_row, least_rows
        if key not in self._cuts:
            self._cuts[key] = [
                (slice_rows(self.rows, span), *self._companions_in(span))
                for span in spans(self.n_rows, ns_per_row, least_rows)
            ]
        return self._cuts[key]

    def _companions_in(self, span: slice) -> list[Any]:
        return [None if companion is None else companion[span] for companion in self.companions]


def add_results(total: Any, part: Any) -> Any:
    """Arrays in `total` are added to in place."""
    if isinstance(total, tuple):
        sums = map(add_results, total, part, strict=True)
        return total._make(sums) if hasattr(total, "_make") else tuple(sums)
    total += part
    return total
