"""Distances from dense or sparse rows to a few dense points, in float64 and free of cancellation."""

import math
from typing import Any, NamedTuple

import numpy as np

from surefit.compute import simd
from surefit.compute.arrays import FloatArray, Matrix, SparseRows
from surefit.compute.blocks import RowBlocks
from surefit.compute.jit import inline, kernel
from surefit.compute.tile import HEIGHT, squared_tile

_LANES = simd.lane_count(np.float64)

#: `|x|² - 2x·y + |y|²` is kept if it is at least this share of `|x|² + |y|²`: it then has 11 good digits.
UNCANCELLED = 1e-4


class Targets(NamedTuple):
    """Points laid out for sparse rows to be measured against."""

    points: FloatArray
    transposed: FloatArray  # (columns, points rounded up to whole vectors); no columns if the rows are few
    norms: FloatArray

    @staticmethod
    def of(points: FloatArray, X: SparseRows) -> Targets:
        k, d = points.shape
        worthwhile = X.indptr[-1] - X.indptr[0] > d / 2
        transposed = simd.aligned_zeros((d if worthwhile else 0, k + -k % _LANES), np.float64)
        if worthwhile:
            transposed[:, :k] = points.T
        return Targets(points, transposed, np.einsum("ij,ij->i", points, points))


def distances_to(X: Matrix, points: FloatArray, *, squared: bool, dtype: Any = np.float64) -> FloatArray:
    """The distance from each row to each point: `np.linalg.norm(X[:, None] - points, axis=2)`."""
    points = np.require(points, np.float64, ["C", "W"])
    result = np.empty((X.shape[0], len(points)), dtype)
    blocks = RowBlocks(X, result)
    cost = (0.1 * blocks.values_per_row + 0.5) * max(len(points), _LANES)
    if isinstance(blocks.rows, SparseRows):
        blocks.map(_from_sparse_block, Targets.of(points, blocks.rows), squared, ns_per_row=4 * cost)
    else:
        padded = np.zeros((len(points) + -len(points) % _LANES, points.shape[1]))
        padded[: len(points)] = points
        panels = padded.reshape(-1, _LANES, points.shape[1]).transpose(0, 2, 1).copy()
        blocks.map(_from_dense, panels, squared, ns_per_row=cost)
    return result


@kernel
def _from_dense(X: FloatArray, result: FloatArray, panels: FloatArray, squared: bool) -> None:
    n, k = result.shape
    for i in range(0, n, HEIGHT):
        for p in range(len(panels)):
            tile = squared_tile(panels[p], X, i)
            for r in range(min(HEIGHT, n - i)):
                values = tile[r] if squared else simd.sqrt(tile[r])
                if (p + 1) * _LANES <= k:
                    simd.store(result, (i + r) * k + p * _LANES, values)
                else:
                    for c in range(p * _LANES, k):
                        result[i + r, c] = values[c - p * _LANES]


def _from_sparse_block(X: SparseRows, result: FloatArray, targets: Targets, squared: bool) -> None:
    _from_sparse(X, result, targets, squared, np.empty(targets.transposed.shape[1]))


@kernel
def _from_sparse(X: SparseRows, result: FloatArray, targets: Targets, squared: bool, row: FloatArray) -> None:
    for i in range(len(result)):
        sparse_row_to_all(X, i, targets, row)
        for c in range(result.shape[1]):
            result[i, c] = row[c] if squared else math.sqrt(row[c])


@inline
def sparse_row_to_all(X: SparseRows, i: int, targets: Targets, squares: FloatArray) -> None:
    """Fill `squares`, which is as wide as `targets.transposed`, with row i's squared distances."""
    if len(targets.transposed) == 0:
        for c in range(len(targets.norms)):
            squares[c] = sparse_row_to_one(X, i, targets.points, targets.norms, c)
        return
    width, k = len(squares), len(targets.norms)
    values, columns = X.data[X.indptr[i] : X.indptr[i + 1]], X.indices[X.indptr[i] : X.indptr[i + 1]]
    for first in range(0, width, _LANES):
        dots, norm = simd.splat(0.0), 0.0
        for entry in range(len(values)):
            value = np.float64(values[entry])
            norm += value * value
            dots = simd.fma(simd.load(targets.transposed, columns[entry] * width + first), value, dots)
        both_norms = simd.load_first(targets.norms, first, k - first, dots) + norm
        expanded = simd.fma(dots, -2, both_norms)
        simd.store(squares, first, expanded)
        cancelled = simd.bits(~(expanded >= both_norms * UNCANCELLED))
        while cancelled:
            c, cancelled = first + simd.lowest_bit(cancelled), cancelled & (cancelled - 1)
            if c < k:
                squares[c] = _by_subtraction(X, i, targets.points, c)


@inline
def sparse_row_to_one(X: SparseRows, i: int, points: FloatArray, norms: FloatArray, c: int) -> float:
    """The squared distance from row i to `points[c]`, whose own square is `norms[c]`."""
    both_norms, dot = norms[c], 0.0
    values, columns = X.data[X.indptr[i] : X.indptr[i + 1]], X.indices[X.indptr[i] : X.indptr[i + 1]]
    point = points[c]
    for entry in range(len(values)):
        value = np.float64(values[entry])
        both_norms += value * value
        dot += value * point[np.uint64(columns[entry])]
    square = both_norms - 2 * dot
    return square if square >= UNCANCELLED * both_norms else _by_subtraction(X, i, points, c)


@inline
def _by_subtraction(X: SparseRows, i: int, points: FloatArray, c: int) -> float:
    """For when `|x|² + |y|² - 2x·y` has cancelled. It visits every column."""
    square, entry = 0.0, X.indptr[i]
    for f in range(points.shape[1]):
        difference = points[c, f]
        if entry < X.indptr[i + 1] and X.indices[entry] == f:
            difference -= X.data[entry]
            entry += 1
        square += difference * difference
    return square
