"""The kernel matrix of the training rows as the solver sees it: computed, cached or stored."""

from typing import Any, Protocol

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray, read_only
from surefit.compute.blocks import spans
from surefit.compute.threads import spread
from surefit.svm.kernel_function import padded
from surefit.svm.placing import Placed
from surefit.svm.stored_tiles import add_rows, gather

_FETCH_NS, _SCATTERED_FETCH_NS = 0.4, 5.0


class KernelMatrix(Protocol):
    """Rows and columns are named by their number in the training table."""

    dtype: np.dtype[Any]

    def block(self, rows: IntArray, out: FloatArray) -> None:
        """Write `K[rows, rows]` into the corner of `out`, whose rows are padded to whole vectors."""

    def times(self, sources: IntArray, weights: FloatArray, targets: IntArray) -> FloatArray:
        """`weights @ K[sources, targets]`, summed in float64."""

    def focus(self, targets: IntArray, lively: BoolArray) -> None:
        """A hint: these are the targets for now, and the lively ones are likely to be sources again."""


class ComputedMatrix:
    """Every value is computed when it is needed."""

    def __init__(self, rows: Placed) -> None:
        self.dtype = rows.dtype
        self.times = rows.times
        self.rows = rows

    def block(self, rows: IntArray, out: FloatArray) -> None:
        self.rows.write(rows, rows, out, np.arange(len(rows)))

    def focus(self, targets: IntArray, lively: BoolArray) -> None:
        pass


class StoredMatrix:
    """Every value is already in a matrix."""

    def __init__(self, matrix: FloatArray) -> None:
        self.dtype = matrix.dtype
        self._matrix = read_only(matrix)

    def block(self, rows: IntArray, out: FloatArray) -> None:
        gather(self._matrix, rows, rows, np.arange(len(rows)), out)

    def times(self, sources: IntArray, weights: FloatArray, targets: IntArray) -> FloatArray:
        sums = np.zeros(len(targets))
        spread(
            lambda span: add_rows(self._matrix, sources, weights, targets[span], sums[span]),
            spans(len(targets), _FETCH_NS * len(sources), least_rows=1024),
        )
        return sums

    def focus(self, targets: IntArray, lively: BoolArray) -> None:
        pass


class CachedMatrix:
    """Rows of the matrix are kept once computed, while there is room.

    The solver sweeps its sources in turn, so dropping the least recently used row would drop each
    just before it is wanted. A full cache instead lets go of rows that are no longer lively, and of
    columns that are no longer targets.
    """

    def __init__(self, rows: Placed, n_bytes: int) -> None:
        self.dtype = rows.dtype
        self._rows = rows
        self._buffer = np.empty(n_bytes // self.dtype.itemsize, self.dtype)  # untouched pages cost nothing
        self._slot_of = np.full(len(rows.points.offsets), -1)
        self._column_of = np.full(len(self._slot_of), -1)
        self._vacant = np.empty(0, np.int64)
        self._lay_out(self._vacant, self._vacant)

    def block(self, rows: IntArray, out: FloatArray) -> None:
        slots = self._slot_of[rows]
        held, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        matrix, columns = read_only(self._matrix), self._column_of[rows]
        spread(
            lambda span: gather(matrix, slots[held[span]], columns, held[span], out),
            spans(len(held), _SCATTERED_FETCH_NS * len(rows), least_rows=16),
        )
        self._rows.write(rows[missing], rows, out, missing)

    def times(self, sources: IntArray, weights: FloatArray, targets: IntArray) -> FloatArray:
        columns = self._column_of[targets]
        if columns.min() < 0:
            return self._rows.times(sources, weights, targets)
        newcomers = sources[self._slot_of[sources] < 0][: len(self._vacant)]
        slots, self._vacant = self._vacant[: len(newcomers)], self._vacant[len(newcomers) :]
        self._rows.write(newcomers, self._columns, self._matrix, slots)
        self._slot_of[newcomers] = slots
        slots = self._slot_of[sources]
        held = slots >= 0
        sums = StoredMatrix(self._matrix).times(slots[held], weights[held], columns)
        return sums + self._rows.times(sources[~held], weights[~held], targets)

    def focus(self, targets: IntArray, lively: BoolArray) -> None:
        if self._column_of[targets].min() < 0:
            self._lay_out(targets, targets[:0])
        elif len(self._vacant) == 0:
            kept = targets[lively & (self._slot_of[targets] >= 0)]
            if len(targets) < 0.8 * len(self._columns):
                self._narrow(targets, kept[np.argsort(self._slot_of[kept])])
            else:
                self._keep(kept, self._slot_of[kept])

    def _narrow(self, columns: IntArray, kept: IntArray) -> None:
        """Move the kept rows to the front, in place: none lands on one that is still to move."""
        old, slots, places = self._matrix, self._slot_of[kept], self._column_of[columns]
        self._lay_out(columns, kept)
        for slot, old_slot in enumerate(slots):
            self._matrix[slot, : len(columns)] = old[old_slot].take(places)

    def _lay_out(self, columns: IntArray, kept: IntArray) -> None:
        width = padded(max(len(columns), 1), self.dtype)
        height = len(self._buffer) // width if len(columns) else 0
        self._matrix = self._buffer[: height * width].reshape(height, width)
        self._columns = columns
        self._column_of.fill(-1)
        self._column_of[columns] = np.arange(len(columns))
        self._keep(kept, np.arange(len(kept)))

    def _keep(self, rows: IntArray, slots: IntArray) -> None:
        self._slot_of.fill(-1)
        self._slot_of[rows] = slots
        vacant = np.ones(len(self._matrix), bool)
        vacant[slots] = False
        self._vacant = np.flatnonzero(vacant)
