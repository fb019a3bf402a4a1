"""Per-cluster sums, from which the means and the inertia follow.

Dense rows are summed as offsets from an *anchor* near their cluster, so that a far origin costs no digits.
Sparse rows are summed as they are, which keeps the work to their stored values.
"""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute import simd
from surefit.compute.arrays import FloatArray, IntArray, Matrix, SparseRows
from surefit.compute.blocks import RowBlocks
from surefit.compute.distances import sparse_row_to_one
from surefit.compute.jit import by_layout, inline, kernel

_LANES = simd.lane_count(np.float64)
_WEIGHT, _COUNT, _SQUARES = range(3)
_TOTALS = 3


class Sums(NamedTuple):
    anchors: FloatArray
    #: For each cluster: three totals, then the weighted sum of row - anchor, with room for a ragged vector.
    table: FloatArray

    @staticmethod
    def of(X: Matrix, weights: FloatArray | None, labels: IntArray, centres: FloatArray) -> Sums:
        """One pass over the rows, measuring each against its own centre."""
        return Sums.gather(RowBlocks(X, weights, labels), _count, centres)

    @staticmethod
    def gather(blocks: RowBlocks, add_rows: Any, centres: FloatArray) -> Sums:
        """Run a kernel with the signature of `_count` on blocks of rows, weights and labels."""
        sparse = isinstance(blocks.rows, SparseRows)
        table = blocks.sum(
            _sum_block,
            add_rows,
            centres,
            norms_for(blocks.rows, centres),
            ns_per_row=3 + blocks.values_per_row * (4 if sparse else 0.5),
            least_rows=64
            + int(2 * centres.size / (1 + blocks.values_per_row)),  # each has a table of its own
        )
        return Sums(np.zeros(centres.shape) if sparse else centres, table)

    @property
    def weights(self) -> FloatArray:
        return self.table[:, _WEIGHT]

    @property
    def counts(self) -> FloatArray:
        return self.table[:, _COUNT]

    @property
    def squares(self) -> FloatArray:
        """Each cluster's inertia when it was counted. Moving rows does not keep this up."""
        return self.table[:, _SQUARES]

    def means(self, centres: FloatArray) -> tuple[FloatArray, int]:
        """Each cluster's mean, and how many are empty. Those keep their place in `centres`."""
        means = centres.copy()
        return means, _fill_means(self.anchors, self.table, means)


def empty_table(centres: FloatArray) -> FloatArray:
    return np.zeros((len(centres), _TOTALS + centres.shape[1] + _LANES))


def own_squares(X: Matrix, labels: IntArray, centres: FloatArray) -> FloatArray:
    """Each row's squared distance to its own centre."""
    squares = np.empty(len(labels))
    blocks = RowBlocks(X, labels, squares)
    blocks.map(_own_squares, centres, norms_for(blocks.rows, centres), ns_per_row=2 + blocks.values_per_row)
    return squares


def norms_for(rows: Any, points: FloatArray) -> Any:
    """The squared norms that `square_to` needs, which for dense rows is none."""
    return np.einsum("ij,ij->i", points, points) if isinstance(rows, SparseRows) else None


_ONE = np.ones(1)
_ONE.setflags(write=False)


def each_weight(weights: FloatArray | None) -> tuple[FloatArray, int]:
    """Weights and the step between them. With none, every row reads one 1, so no kernel compiles twice."""
    return (_ONE, 0) if weights is None else (weights, 1)


def weighty(weights: FloatArray | None) -> IntArray | None:
    """The positions of the rows of positive weight, or None if that is all of them."""
    return None if weights is None or weights.all() else np.flatnonzero(weights)


@inline
def _offset(X: FloatArray, i: int, points: FloatArray, c: int, f: int) -> Any:
    """A vector of `X[i] - points[c]` from column f on, with zeros past the last."""
    d, like = X.shape[1], simd.splat(0.0)
    if f + _LANES <= d:
        return simd.load_like(X, i * d + f, like) - simd.load(points, c * d + f)
    return simd.load_first(X, i * d + f, d - f, like) - simd.load_first(points, c * d + f, d - f, like)


def _dense_square_to(X: FloatArray, i: int, points: FloatArray, norms: Any, c: int) -> Any:
    squares = simd.splat(0.0)
    for f in range(0, X.shape[1], _LANES):
        offset = _offset(X, i, points, c, f)
        squares = simd.fma(offset, offset, squares)
    return simd.total(squares)


def _sparse_square_to(X: SparseRows, i: int, points: FloatArray, norms: Any, c: int) -> Any:
    return sparse_row_to_one(X, i, points, norms, c)


def _add_dense(X: FloatArray, i: int, weight: float, anchors: FloatArray, table: FloatArray, c: int) -> None:
    for f in range(0, X.shape[1], _LANES):
        position = c * table.shape[1] + _TOTALS + f
        simd.store(
            table, position, simd.fma(_offset(X, i, anchors, c, f), weight, simd.load(table, position))
        )


def _add_sparse(X: SparseRows, i: int, weight: float, anchors: FloatArray, table: FloatArray, c: int) -> None:
    values, columns = X.data[X.indptr[i] : X.indptr[i + 1]], X.indices[X.indptr[i] : X.indptr[i + 1]]
    sums = table[c, _TOTALS:]
    for entry in range(len(values)):
        sums[np.uint64(columns[entry])] += weight * values[entry]


square_to = by_layout(_dense_square_to, _sparse_square_to)
_add_offset = by_layout(_add_dense, _add_sparse)


@inline
def add_row(X: Any, i: int, weight: float, anchors: FloatArray, table: FloatArray, c: int, sign: int) -> None:
    _add_offset(X, i, sign * weight, anchors, table, c)
    table[np.uint32(c), _WEIGHT] += sign * weight
    table[np.uint32(c), _COUNT] += sign if weight > 0 else 0


@inline
def move_row(
    X: FloatArray, i: int, old: int, new: int, weight: float, anchors: FloatArray, table: FloatArray
) -> None:
    add_row(X, i, weight, anchors, table, old, -1)
    add_row(X, i, weight, anchors, table, new, 1)


def _sum_block(
    rows: Any, weights: FloatArray | None, labels: IntArray, add_rows: Any, centres: FloatArray, norms: Any
) -> FloatArray:
    table = empty_table(centres)
    add_rows(rows, *each_weight(weights), labels, centres, norms, table)
    return table


@kernel
def _count(
    X: Any,
    weights: FloatArray,
    step: int,
    labels: IntArray,
    centres: FloatArray,
    norms: Any,
    table: FloatArray,
) -> None:
    for i in range(len(labels)):
        c, weight = labels[i], weights[i * step]
        table[np.uint32(c), _SQUARES] += weight * square_to(X, i, centres, norms, c)
        add_row(X, i, weight, centres, table, c, 1)


@kernel
def _fill_means(anchors: FloatArray, table: FloatArray, means: FloatArray) -> int:
    empty = 0
    for c in range(len(means)):
        if table[c, _COUNT] == 0 or table[c, _WEIGHT] <= 0:
            empty += 1
            continue
        for f in range(means.shape[1]):
            means[c, f] = anchors[c, f] + table[c, _TOTALS + f] / table[c, _WEIGHT]
    return empty


@kernel
def _own_squares(X: Any, labels: IntArray, squares: FloatArray, centres: FloatArray, norms: Any) -> None:
    for i in range(len(labels)):
        squares[i] = square_to(X, i, centres, norms, labels[i])
