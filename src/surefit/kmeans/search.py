"""Which centre is nearest to each row, kept up to date as the centres move."""

import math
import threading
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix, SparseRows
from surefit.compute.blocks import RowBlocks
from surefit.compute.distances import Targets
from surefit.compute.panels import Frame
from surefit.compute.simd import aligned_zeros
from surefit.compute.tile import HEIGHT, rounding_error
from surefit.kmeans.bounds import Drift, Rows, Screen, fill_screen, measure_drift
from surefit.kmeans.coarse import CoarseScreen
from surefit.kmeans.groups import Elkan, GroupBounds
from surefit.kmeans.nearest import Scratch, reassign_dense, reassign_sparse
from surefit.kmeans.sums import Sums, each_weight, empty_table

_NO_TABLE = np.zeros((0, 0))
_MOST_SCREENED_COLUMNS = 400_000  # with more, float32 sums prove nothing


class Search:
    """Nearest centres for the rows of `X`. `move_to` gives what a search from scratch would, only sooner.

    With `once`, the centres are not expected to move, and no memory is spent on Elkan's bounds.
    """

    def __init__(
        self, X: Matrix, weights: FloatArray | None, centres: FloatArray, *, once: bool = False
    ) -> None:
        (n, d), k = X.shape, len(centres)
        self.centres = centres
        self.dense = not hasattr(X, "indptr")
        self.labels = np.empty(n, np.int32)
        self.upper, self._lower = np.empty(n, np.float32), np.empty(n, np.float32)
        self._frame = Frame.around(centres[:: 1 + k // 64], X.dtype) if self.dense else _sparse_frame(X)
        self._drift = Drift(np.zeros(k, np.float32), 0.0, 0.0)
        self._elkan = GroupBounds.if_worthwhile(X, centres, self._frame) if self.dense and not once else None
        if self.dense:
            self._norms = np.full(k + -k % HEIGHT, np.inf, np.float32)
            spare = 2 if self._elkan else 0  # its last vectors may reach past the last centre
            self._doubled = aligned_zeros((len(self._norms) + spare, d), np.float32)
            self._error = rounding_error(d) if d < _MOST_SCREENED_COLUMNS else math.inf
        group_bounds = self._elkan.stored if self._elkan else None
        self._blocks = RowBlocks(X, weights, self.labels, self.upper, self._lower, group_bounds)
        self._cost = 2 + 0.03 * k + self._blocks.values_per_row * (0.2 + k * (0.01 if self.dense else 0.3))
        self._scratch: dict[int, tuple[Scratch, Any]] = {}
        self._fresh = True
        self._reassign(None)
        self._fresh = False

    def move_to(self, centres: FloatArray, sums: Sums | None = None) -> tuple[int, float]:
        """Return how many rows change cluster, and the centres' summed squared shift.

        Dense rows that change are moved in `sums` too.
        """
        *longest, shift = measure_drift(self.centres, centres, self._frame.scale, self._drift.each)
        self.centres, self._drift = centres, Drift(self._drift.each, *longest)
        if self._elkan:
            self._elkan.travel(self._drift.each)
        return self._reassign(sums), shift

    def forget(self, rows: Any = slice(None)) -> None:
        """Drop what is known about these rows, so that the next move measures them against every centre."""
        self.upper[rows] = self._lower[rows] = 0
        if self._elkan:
            self._elkan.stored[rows] = 0

    def distances(self, rows: Any = slice(None)) -> tuple[FloatArray, FloatArray]:
        """For each row, at most how far its own centre is and at least how far the next one is."""
        scale = np.float64(self._frame.scale)
        return np.minimum(self.upper[rows], 1e38) / scale, self._lower[rows] / scale

    def _reassign(self, sums: Sums | None) -> int:
        if not self.dense:
            return self._blocks.sum(
                self._reassign_sparse, Targets.of(self.centres, self._blocks.rows), ns_per_row=self._cost
            )
        largest_norm = fill_screen(self.centres, self._frame, self._doubled, self._norms)
        screen = Screen(self._doubled, self._norms, largest_norm, self._error)
        coarse = self._elkan and CoarseScreen.of(screen)
        changed, moved = self._blocks.sum(self._reassign_dense, screen, coarse, sums, ns_per_row=self._cost)
        if sums is not None:
            np.add(sums.table, moved, out=sums.table)
        return changed

    def _reassign_dense(
        self,
        X: FloatArray,
        weights: FloatArray | None,
        labels: IntArray,
        upper: FloatArray,
        lower: FloatArray,
        group_bounds: Any,
        screen: Screen,
        coarse: Any,
        sums: Sums | None,
    ) -> tuple[int, FloatArray]:
        scratch, group_scratch = self._own_scratch(X.shape[1])
        elkan = self._elkan and Elkan(group_bounds, self._elkan.groups, coarse, group_scratch)
        anchors, moved = (
            (self.centres, _NO_TABLE) if sums is None else (sums.anchors, empty_table(self.centres))
        )
        # Points on a map and colours deserve tiles with no loop over the columns.
        narrow = X.shape[1] * (0,) if X.shape[1] in (2, 3) else None
        ledger = *each_weight(weights), anchors, moved
        rows = self._known(labels, upper, lower, group_bounds)
        return reassign_dense(
            X, rows, self._drift, self.centres, screen, self._frame, scratch, elkan, narrow, ledger
        ), moved

    def _reassign_sparse(
        self,
        X: SparseRows,
        _: Any,
        labels: IntArray,
        upper: FloatArray,
        lower: FloatArray,
        __: None,
        targets: Targets,
    ) -> int:
        lists, squares = self._own_scratch(0)[0].lists, np.empty(targets.transposed.shape[1])
        rows = self._known(labels, upper, lower, None)
        return reassign_sparse(X, rows, self._drift, targets, self._frame.scale, lists, squares)

    def _known(self, labels: IntArray, upper: FloatArray, lower: FloatArray, group_bounds: Any) -> Rows:
        """At first nothing is: bounds of 0 overlap, so every row is a suspect.

        Each thread clears its own rows. Reading untouched memory before writing it would fault twice.
        """
        if self._fresh:
            labels[:] = upper[:] = lower[:] = 0
            if group_bounds is not None:
                group_bounds.view(np.uint8).fill(0)
        return Rows(labels, upper, lower)

    def _own_scratch(self, n_columns: int) -> tuple[Scratch, Any]:
        if (thread := threading.get_ident()) not in self._scratch:
            self._scratch[thread] = (
                Scratch.for_columns(n_columns),
                self._elkan and self._elkan.scratch(n_columns),
            )
        return self._scratch[thread]


def nearest_centres(X: Matrix, centres: FloatArray) -> IntArray:
    return Search(X, None, centres, once=True).labels


def _sparse_frame(X: Matrix) -> Frame:
    """Sparse rows are not centred, but their bounds still need units in which float32 can hold them."""
    values = np.r_[0.0, X.data[:: 1 + len(X.data) // 64]]
    return Frame(np.zeros(0), Frame.around(values[:, None], np.float64).scale)
