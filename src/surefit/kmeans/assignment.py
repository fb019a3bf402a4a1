"""The state of Lloyd's algorithm: centres, each row's cluster, and the clusters' sums."""

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix, dense_rows, kernel_rows
from surefit.kmeans.search import Search
from surefit.kmeans.sums import Sums, own_squares


class Assignment:
    """Rows, each with its nearest centre. Every weight must be positive."""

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
        """Rows that their clusters can spare. One of identical rows has none, however its mean is rounded."""
        counts = self.counted().counts.copy()
        a_member = np.zeros(len(counts), np.intp)
        a_member[self.labels] = np.arange(len(self.labels))
        varied = Sums.of(self._rows, None, self.labels, dense_rows(self.X, a_member)).squares > 0
        squares = own_squares(self._rows, self.labels, self.centres)
        squares[~varied[self.labels]] = 0
        rows: list[int] = []
        while len(rows) < wanted and squares[row := int(squares.argmax())] > 0:
            squares[row] = 0
            if counts[self.labels[row]] > 1:
                counts[self.labels[row]] -= 1
                rows.append(row)
        return rows
