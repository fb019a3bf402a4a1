"""Weighted sums, and sums of squares, of each column."""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, read_only
from surefit.compute.jit import inline, kernel
from surefit.compute.row_products import four_pieces, four_starts
from surefit.compute.simd import fma, lane_count, lanes, load, store

_LANES = lane_count(np.float64)


def column_moments(rows: Any, weights: FloatArray, centre: FloatArray) -> tuple[FloatArray, ...]:
    """Σ w, Σ w (x - centre) and Σ w (x - centre)² over a block, for each column of `weights`."""
    mass, size, outputs = np.einsum("ik->k", weights), len(centre), weights.shape[1]
    if isinstance(rows, np.ndarray):
        room = np.zeros((2 * outputs + 1, size + -size % _LANES))
        room[-1, :size], sums, squares = centre, room[:outputs], room[outputs:-1]
        picks = np.flatnonzero(weights if outputs == 1 else weights.any(axis=1))
        _add_dense(rows, picks, read_only(weights), room[-1], sums, squares)
        return mass, sums[:, :size].T, squares[:, :size].T
    sums, squares, stored = np.zeros((3, size, outputs))
    _add_sparse(rows, read_only(weights), centre, sums, squares, stored)
    if len(shifted := np.flatnonzero(centre)):  # the zeros that are not stored lie at -centre
        absent = mass - stored[shifted]
        absent[absent < 1e-12 * mass] = 0
        sums[shifted] -= absent * centre[shifted, None]
        squares[shifted] += absent * centre[shifted, None] ** 2
    return mass, sums, squares


@inline
def _add_four(sums: FloatArray, place: int, x: Any, w: Any) -> None:
    store(sums, place, fma(x[0], w[0], fma(x[1], w[1], fma(x[2], w[2], fma(x[3], w[3], load(sums, place))))))


@kernel
def _add_dense(
    rows: Any, picks: IntArray, weights: FloatArray, centre: FloatArray, sums: FloatArray, squares: FloatArray
) -> None:
    for i in range(0, len(picks), 4):
        starts, four = four_starts(picks, i, len(picks), rows.shape[1]), four_starts(picks, i, len(picks), 1)
        left = len(picks) - i
        for k in range(len(sums)):
            w = (
                weights[four[0], k],
                weights[four[1], k] * (left > 1),
                weights[four[2], k] * (left > 2),
                weights[four[3], k] * (left > 3),
            )
            for column in range(0, rows.shape[1], lanes(centre)):
                x, place = four_pieces(rows, starts, column, load(centre, column)), k * len(centre) + column
                _add_four(sums, place, x, w)
                _add_four(squares, place, (x[0] * x[0], x[1] * x[1], x[2] * x[2], x[3] * x[3]), w)


@kernel
def _add_sparse(
    rows: Any,
    weights: FloatArray,
    centre: FloatArray,
    sums: FloatArray,
    squares: FloatArray,
    stored: FloatArray,
) -> None:
    """`stored` receives the weight of the rows that hold a value, for the columns with a centre."""
    for i in range(len(weights)):
        begin, end = np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])
        for k in range(weights.shape[1]):
            weight = weights[i, k]
            for place in range(begin, end if weight != 0 else begin):
                column = np.uint64(rows.indices[place])
                value = rows.data[place] - centre[column]
                sums[column, k] += weight * value
                squares[column, k] += weight * value * value
                if centre[column] != 0:
                    stored[column, k] += weight
