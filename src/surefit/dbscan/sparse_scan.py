"""Neighbour search among wide sparse rows, where no tree helps: each row is screened against all."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from surefit.compute.arrays import FloatArray, IntArray, Matrix, SparseRows, read_only
from surefit.compute.blocks import spans
from surefit.compute.threads import spread
from surefit.compute.union_find import flatten
from surefit.dbscan import sparse_kernels as kernels
from surefit.dbscan.ball import NOISE, Ball


class SparseScan:
    """A `Search` over the rows of a CSR matrix, which are known by the numbers `rows`.

    Copies of a row are searched once.
    """

    def __init__(self, X: Matrix, ball: Ball, rows: IntArray | None = None) -> None:
        self.rows = np.arange(X.shape[0], dtype=np.int32) if rows is None else rows
        self._ball = ball
        self._firsts, self._kinds = _distinct(X)
        self._distinct = X if len(self._firsts) == X.shape[0] else X[self._firsts]
        columns = _kernel_rows(self._distinct.T.tocsr())
        self._targets = kernels.index_rows(_kernel_rows(self._distinct), columns, ball)
        shared = float(np.square(np.diff(columns.indptr), dtype=np.float64).sum()) / len(self._firsts)
        unscreened = 0 if self._targets.share else 4 * self._distinct.nnz
        self._ns_per_row = 200 + len(self._firsts) + 2 * shared + unscreened

    def crowding(self, weights: FloatArray | None, enough: float) -> IntArray:
        out = np.empty(len(self._firsts), np.int8)
        pooled = np.bincount(self._kinds, None if weights is None else weights[self.rows]).astype(np.float64)
        self._ask(kernels.weigh, len(out), pooled, enough, out)
        return out[self._kinds]

    def select(self, picks: IntArray) -> SparseScan:
        if len(picks) == len(self.rows):
            return self
        return SparseScan(self._distinct[self._kinds[picks]], self._ball, self.rows[picks])

    def components(self) -> IntArray:
        parents = np.arange(len(self._firsts), dtype=np.int32)
        self._ask(kernels.join, len(parents), parents, np.zeros(1, np.int64))
        flatten(parents)
        return self._firsts[parents[self._kinds]]

    def set_labels(self, labels: IntArray) -> None:
        self._labels, self._copies = labels[self._firsts], np.bincount(self._kinds)

    def lowest_labels(self, source: SparseScan, picks: IntArray) -> IntArray:
        return self._nearest(source._distinct[source._kinds[picks]], 1, lowest=True)[1]

    def nearest_labels(self, points: Matrix) -> IntArray:
        return self._nearest(points, 1)[1]

    def kth_distances(self, points: Matrix, k: int) -> FloatArray:
        return self._ball.distances(self._nearest(points, k)[0])

    def _nearest(self, X: Matrix, k: int, lowest: bool = False) -> tuple[FloatArray, IntArray]:
        heaps, found = np.full((X.shape[0], k), self._ball.limit), np.full(X.shape[0], NOISE, np.int32)
        self._ask(
            kernels.nearest, len(found), _kernel_rows(X), self._labels, self._copies, lowest, heaps, found
        )
        return heaps[:, 0], found

    def _ask(self, question: Callable[..., None], n_queries: int, *more: Any) -> None:
        spread(
            lambda s: question(self._targets, s.start, s.stop, np.empty(kernels.LONGEST_STRETCH), *more),
            spans(n_queries, self._ns_per_row, 1),
        )


def _kernel_rows(X: Matrix) -> SparseRows:
    """One type for every matrix, so that the kernels are compiled once."""
    data, indices = np.asarray(X.data, np.float64), np.asarray(X.indices, np.int32)
    return SparseRows(read_only(data), read_only(indices), read_only(np.asarray(X.indptr, np.int64)), X.shape)


def _distinct(X: Matrix) -> tuple[IntArray, IntArray]:
    """The first row of each kind, and each row's kind. Rows of one kind are equal."""
    own = np.arange(X.shape[0])
    scrambled = sparse.csr_array((X.data * np.sin(X.indices + 1.0), X.indices, X.indptr), X.shape)
    _, firsts, kinds = np.unique(scrambled.sum(axis=1), return_index=True, return_inverse=True)
    if len(firsts) == len(own):
        return own, own
    twins = firsts[kinds]
    suspects = np.flatnonzero(twins != own)
    cleared = suspects[np.diff((X[suspects] != X[twins[suspects]]).indptr) > 0]
    twins[cleared] = cleared
    return np.flatnonzero(twins == own), np.cumsum(twins == own)[twins] - 1
