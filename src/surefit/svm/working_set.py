"""The few hundred rows that one round of the solver improves while the others stand still."""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.simd import aligned_zeros
from surefit.compute.threads import single_threaded_blas
from surefit.svm.active_set import ActiveSet
from surefit.svm.free_rows import newton_steps
from surefit.svm.head_start import head_start
from surefit.svm.kernel_function import padded
from surefit.svm.kernel_matrix import ComputedMatrix, KernelMatrix, StoredMatrix
from surefit.svm.smo_steps import Buffers, Rows, Stop, choose, optimise

#: Rows in a working set.
USUAL_SET, _MOST_ROWS = 512, 2048
_SMALL = 3000  # rows in a problem
_NOBODY: IntArray = np.empty(0, np.int64)
#: A round ends when its violation has shrunk by this, since the other rows will have their say.
_REDUCTION = 0.3
#: Steps for each row after which a round is deemed to crawl.
_PATIENCE = 10


class Round(NamedTuple):
    steps: int
    #: In the dual objective.
    gain: float
    #: The work done, as a rough time on one core. It is reckoned, not timed, so that fits repeat exactly.
    seconds: float


_NO_ROUND = Round(0, 0.0, 0.0)


class WorkingSet:
    def __init__(self, n_rows: int, matrix: KernelMatrix) -> None:
        self.matrix = matrix
        self._n_rows, self._precision = n_rows, float(np.finfo(matrix.dtype).eps)
        self._newton_debt = 0.0
        # Larger sets need fewer passes over the other rows, but their own block costs the square.
        self._reserve(min(n_rows, USUAL_SET if n_rows < 15_000 else 2 * USUAL_SET), _NOBODY)

    def _reserve(self, capacity: int, members: IntArray) -> None:
        hands, dtype = padded(capacity * 3 // 8 + 1, np.float64), self.matrix.dtype
        self.capacity = capacity = max(capacity, 2 * hands)
        # One vector more keeps the rows of the block from competing for the same cache sets.
        floats = aligned_zeros((capacity + 4, padded(capacity + 1, dtype)), dtype)
        places, names, indices = np.empty((3, capacity), np.int64)
        best, taken = np.empty((4, hands)), np.zeros(self._n_rows, np.int64)
        self._buffers = Buffers(
            places, names, floats[4:], floats[:4], best, taken, indices, np.empty(capacity)
        )
        self._block_ids = _NOBODY
        self._admit(members)

    def _admit(self, members: IntArray) -> None:
        self._size = len(members)
        self._buffers.places[: self._size] = members

    def choose(self, rows: Rows) -> tuple[float, float]:
        """Pick the next set. Return the highest residual that can rise, and the lowest that can fall."""
        self._size, high, low = choose(rows, self._buffers, self._size)
        return high, low

    def follow(self, destinations: IntArray) -> None:
        """The active set has changed, and its rows have gone to these places (-1 for none)."""
        places = destinations[self._buffers.places[: self._size]]
        self._admit(places[places >= 0])

    def head_start(self, active: ActiveSet, tolerance: float) -> Round:
        """Several rounds at once, if the problem is small and its kernel values are quick to compute."""
        n, matrix = len(active.ids), self.matrix
        if not isinstance(matrix, ComputedMatrix) or matrix.dtype != np.float32:
            return _NO_ROUND
        if n <= self.capacity or n * max(matrix.rows.ns_per_value, 1) > _SMALL:
            return _NO_ROUND
        high, low = self.choose(active.rows)
        if high - low <= tolerance:
            return _NO_ROUND
        stop = Stop(tolerance, _REDUCTION, _PATIENCE * self.capacity, self._precision)
        table, sums = matrix.rows, np.zeros(padded(n, matrix.dtype))
        self._size, steps, gain = head_start(
            table.formula,
            table.points,
            table.workspace(),
            active.ids,
            active.rows,
            self._buffers,
            self._size,
            stop,
            sums,
        )
        self._block_ids = _NOBODY
        return Round(steps, gain, self._stepping_seconds(steps))

    def improve(self, active: ActiveSet, tolerance: float, most_steps: float) -> Round:
        """Optimise the set's multipliers, and bring all the active residuals up to date."""
        if is_everyone := len(active.ids) <= self.capacity:
            self._admit(np.arange(len(active.ids)))
        size, buffers = self._size, self._buffers
        places = buffers.places[:size]
        if not np.array_equal(ids := active.ids[places], self._block_ids):
            self.matrix.block(ids, buffers.block)
            self._block_ids = ids

        def spread_moves(moved: IntArray, moves: FloatArray) -> None:
            if is_everyone:
                change = StoredMatrix(buffers.block).times(moved, moves, places)
            else:
                change = self.matrix.times(ids[moved], moves, active.ids)
            np.subtract(active.rows.residuals, change, out=active.rows.residuals)

        patience = _PATIENCE * size + 1000
        stop = Stop(
            tolerance, 0.0 if is_everyone else _REDUCTION, int(min(patience, most_steps)), self._precision
        )
        count, steps, gain = optimise(active.rows, buffers, size, stop)
        spread_moves(buffers.indices[:count], buffers.moves[:count])
        seconds = 5e-5 + self._stepping_seconds(steps) + (size**2 + count * len(active.ids)) * 1e-9
        if steps < patience:
            return Round(steps, gain, seconds)

        # The round crawled. Make room for all the free rows if they do not fit; else try Newton's method.
        if not is_everyone and size == self.capacity < _MOST_ROWS:
            self._reserve(min(2 * size, _MOST_ROWS), places)
            return Round(steps, gain, seconds)
        self._newton_debt -= seconds
        if self._newton_debt > 0:
            return Round(steps, gain, seconds)
        before = active.rows.multipliers[places]
        with single_threaded_blas():
            leap, leaping = newton_steps(active.rows, places, buffers.block, self._precision)
        moves = active.rows.multipliers[places] - before
        spread_moves(np.flatnonzero(moves), moves[moves != 0])
        # If Newton's steps did no better for their time than pairs, they wait until pairs have had a turn.
        self._newton_debt = 0.0 if leap * seconds > gain * leaping else 2 * leaping
        return Round(steps, gain + leap, seconds + leaping)

    def _stepping_seconds(self, steps: int) -> float:
        return steps * (50 + self._size * self.matrix.dtype.itemsize / 7) * 1e-9
