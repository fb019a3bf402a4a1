"""The silhouette's Euclidean sums for sparse rows, whose dot products come from an index by column."""

import math

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix, SparseRows, kernel_rows
from surefit.compute.blocks import spans
from surefit.compute.distances import UNCANCELLED
from surefit.compute.jit import inline, kernel
from surefit.compute.threads import spread


def by_shared_columns(X: Matrix, edges: IntArray) -> tuple[FloatArray, FloatArray]:
    """As `by_symmetric_tiles`, for a CSR matrix."""
    X = X.astype(np.float64)
    n, rows, columns = X.shape[0], kernel_rows(X), kernel_rows(X.T.tocsr())
    norms = X.power(2) @ np.ones(X.shape[1])
    own, other = np.empty(n), np.empty(n)

    def measure(span: slice) -> None:
        _measure_rows(rows, columns, norms, edges, span.start, own[span], other[span], np.empty(n))

    spread(measure, spans(n, 2 * n + np.square(np.diff(columns.indptr), dtype=float).sum() / n, least_rows=1))
    return own, other


@kernel(reorder=True)
def _measure_rows(
    rows: SparseRows,
    columns: SparseRows,
    norms: FloatArray,
    edges: IntArray,
    first: int,
    own: FloatArray,
    other: FloatArray,
    squares: FloatArray,
) -> None:
    for place in range(len(own)):
        i = first + place
        for j in range(len(squares)):
            squares[j] = norms[i] + norms[j]
        for entry in range(rows.indptr[i], rows.indptr[i + 1]):
            start, stop = columns.indptr[rows.indices[entry]], columns.indptr[rows.indices[entry] + 1]
            users, values, doubled = (
                columns.indices[start:stop],
                columns.data[start:stop],
                2 * rows.data[entry],
            )
            for user in range(len(users)):
                squares[np.uint64(users[user])] -= doubled * values[user]
        for j in range(len(squares)):
            if squares[j] < UNCANCELLED * (norms[i] + norms[j]):
                squares[j] = _by_subtraction(rows, i, j)
        other[place] = np.inf
        for cluster in range(len(edges) - 1):
            members, total = squares[edges[cluster] : edges[cluster + 1]], 0.0
            for j in range(len(members)):
                total += math.sqrt(members[j])
            if edges[cluster] <= i < edges[cluster + 1]:
                own[place] = total
            else:
                other[place] = min(other[place], total / len(members))


@inline
def _by_subtraction(X: SparseRows, i: int, j: int) -> float:
    p, q, square = X.indptr[i], X.indptr[j], 0.0
    while p < X.indptr[i + 1] or q < X.indptr[j + 1]:
        left = X.indices[p] if p < X.indptr[i + 1] else X.shape[1]
        right = X.indices[q] if q < X.indptr[j + 1] else X.shape[1]
        gap = (X.data[p] if left <= right else 0.0) - (X.data[q] if right <= left else 0.0)
        square, p, q = square + gap * gap, p + (left <= right), q + (right <= left)
    return square
