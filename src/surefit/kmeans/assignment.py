"""The state of Lloyd's algorithm: centres, each row's cluster, and the clusters' sums."""

import functools
from typing import Any

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray, Matrix, dense_rows, kernel_rows
from surefit.kmeans.search import Search
from surefit.kmeans.sums import Sums, own_squares, weighty

_SAMPLE_ROWS, _SAMPLE_CELLS = 256, 2**18


class Assignment:
    """Rows, each with its nearest centre. Those of no weight are labelled, and count for nothing."""

    def __init__(self, X: Matrix, weights: FloatArray | None, centres: FloatArray) -> None:
        self.X, self.weights = X, weights
        self.search = Search(X, weights, centres)
        self._rows = kernel_rows(X)
        self._sums: Sums | None = None
        self._counted = False  # whether the sums were counted afresh, about these very centres

    @property
    def centres(self) -> FloatArray:
        return self.search.centres

    @property
    def labels(self) -> IntArray:
        return self.search.labels

    def move_to(self, centres: FloatArray) -> tuple[int, float]:
        """Reassign the rows. Return how many changed cluster, and the centres' summed squared shift."""
        self._counted = False
        if not self.search.dense:
            self._sums = None
        return self.search.move_to(centres, self._sums)

    def counted(self) -> Sums:
        """Sums free of the rounding that moving rows in and out leaves behind."""
        if self._sums is None or not self._counted:
            self._sums, self._counted = Sums.of(self._rows, self.weights, self.labels, self.centres), True
        return self._sums

    def inertia(self) -> float:
        return float(self.counted().squares.sum())

    def slack(self) -> float:
        """How much inertia would fall if each centre moved to the mean of its rows."""
        sums = self.counted()
        return float(sums.weights @ np.square(sums.means(self.centres)[0] - self.centres).sum(axis=1))

    def sample(self) -> FloatArray:
        """A few evenly spaced rows, as a new array."""
        return dense_rows(self.X, self._sampled)

    def sample_labels(self) -> IntArray:
        return self.labels[self._sampled]  # type: ignore[no-any-return]

    @functools.cached_property
    def _sampled(self) -> Any:
        if (kept := weighty(self.weights)) is None:
            return slice(None, None, sample_stride(*self.X.shape))
        return kept[:: sample_stride(len(kept), self.X.shape[1])].copy()

    def means(self) -> FloatArray:
        """The next centres. An empty cluster takes over the row that is farthest from its own centre."""
        means, empty = (self._sums or self.counted()).means(self.centres)
        if empty:
            clusters = np.flatnonzero(self.counted().counts == 0)
            rows = self._farthest_rows(len(clusters))
            self.labels[rows] = clusters[: len(rows)]
            self.search.forget(rows)
            self._sums = None
            means = self.counted().means(self.centres)[0]
            means[clusters[: len(rows)]] = dense_rows(self.X, rows)
        return means

    def _farthest_rows(self, wanted: int) -> list[int]:
        """A cluster of identical rows has none to spare, however its mean is rounded."""
        varied = members_and_variety(self.X, self.weights, self.labels, len(self.centres))[2]
        squares = own_squares(self._rows, self.labels, self.centres)
        squares[~varied[self.labels]] = 0
        if self.weights is not None:
            squares[self.weights == 0] = 0
        return spare_rows(squares, self.labels, self.counted().counts, wanted)


def sample_stride(n_rows: int, n_columns: int) -> int:
    return (1 + n_rows // max(8, min(_SAMPLE_ROWS, _SAMPLE_CELLS // n_columns))) | 1


def members_and_variety(
    X: Matrix, weights: FloatArray | None, labels: IntArray, k: int
) -> tuple[FloatArray, BoolArray, BoolArray]:
    """For each cluster: one of its rows, whether it has any, and whether any other differs from that one."""
    kept = weighty(weights)
    positions, a_member = np.arange(len(labels)) if kept is None else kept, np.zeros(k, np.intp)
    a_member[labels[positions]] = positions
    members = dense_rows(X, a_member)
    sums = Sums.of(X, None if kept is None else weights, labels, members)
    return members, sums.counts > 0, sums.squares > 0


def spare_rows(squares: FloatArray, labels: IntArray, counts: FloatArray, wanted: int) -> list[int]:
    """The rows with the largest `squares` that leave their clusters some other row. This spoils `squares`."""
    counts = counts.copy()
    rows: list[int] = []
    while len(rows) < wanted and squares[row := int(squares.argmax())] > 0:
        squares[row] = 0
        if counts[labels[row]] > 1:
            counts[labels[row]] -= 1
            rows.append(row)
    return rows
