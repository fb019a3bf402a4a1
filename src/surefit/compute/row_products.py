"""The two products of a linear model with a few picked rows: `(X - centre) W` and `(X - centre)ᵀ S`.

Both work on up to `CHUNK` rows, which stay in cache from one to the other. Per-row values lie in an
array of shape `(outputs, CHUNK)`, so that whatever happens between the two runs across rows in vectors.
All sums are in float64.

For dense rows, coefficients have shape `(outputs, columns)`, padded with zeros to whole vectors, as is
the centre. For sparse rows they have shape `(columns, outputs)`, and the caller applies the centre.
"""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import by_layout, inline
from surefit.compute.simd import (
    Vector,
    fill,
    fma,
    lanes,
    load,
    load_first,
    load_like,
    prefetch,
    store,
    total,
)

CHUNK = 32


@inline
def _four_starts(picks: IntArray, first: int, stop: int, width: int) -> tuple[int, int, int, int]:
    """Where four picked rows begin. The last pick stands in for those beyond it."""
    last = stop - 1
    return (
        picks[first] * width,
        picks[min(first + 1, last)] * width,
        picks[min(first + 2, last)] * width,
        picks[min(first + 3, last)] * width,
    )


@inline
def _next_chunk(picks: IntArray, first: int, width: int) -> tuple[int, int, int, int]:
    return _four_starts(picks, min(first + CHUNK, len(picks) - 1), len(picks), width)


@inline
def _send_for(rows: Any, one: int, other: int, like: FloatArray) -> None:
    """Each of the two products prefetches half of the next chunk, so that memory is never idle."""
    for line in range(0, lanes(like), 8):
        prefetch(rows, one + line)
        prefetch(rows, other + line)


@inline
def _four_pieces(rows: Any, starts: Any, column: int, centre: FloatArray) -> tuple[Vector, ...]:
    """A vector of each of four rows, centred. Lanes past the last column are zero."""
    origin, left = load(centre, column), rows.shape[1] - column
    if left >= lanes(origin):
        return (
            load_like(rows, starts[0] + column, origin) - origin,
            load_like(rows, starts[1] + column, origin) - origin,
            load_like(rows, starts[2] + column, origin) - origin,
            load_like(rows, starts[3] + column, origin) - origin,
        )
    return (
        load_first(rows, starts[0] + column, left, origin) - origin,
        load_first(rows, starts[1] + column, left, origin) - origin,
        load_first(rows, starts[2] + column, left, origin) - origin,
        load_first(rows, starts[3] + column, left, origin) - origin,
    )


def _score_dense(
    rows: Any,
    picks: IntArray,
    first: int,
    stop: int,
    centre: FloatArray,
    coef: FloatArray,
    out: FloatArray,
    alone: bool,
) -> None:
    for i in range(first, stop, 4):
        starts, ahead = _four_starts(picks, i, stop, rows.shape[1]), _next_chunk(picks, i, rows.shape[1])
        for k in range(coef.shape[0]):
            a = b = c = d = fill(centre, 0)
            for column in range(0, rows.shape[1], lanes(centre)):
                if k == 0:
                    _send_for(rows, ahead[0] + column, ahead[1] + column, centre)
                    if alone:
                        _send_for(rows, ahead[2] + column, ahead[3] + column, centre)
                x = _four_pieces(rows, starts, column, centre)
                w = load(coef, k * coef.shape[1] + column)
                a, b, c, d = fma(x[0], w, a), fma(x[1], w, b), fma(x[2], w, c), fma(x[3], w, d)
            at = i - first
            out[k, at], out[k, at + 1], out[k, at + 2], out[k, at + 3] = (
                total(a),
                total(b),
                total(c),
                total(d),
            )


def _score_sparse(
    rows: Any,
    picks: IntArray,
    first: int,
    stop: int,
    centre: FloatArray,
    coef: FloatArray,
    out: FloatArray,
    alone: bool,
) -> None:
    outputs = coef.shape[1]
    for i in range(first, stop):
        begin, end = np.uint64(rows.indptr[picks[i]]), np.uint64(rows.indptr[picks[i] + 1])
        if outputs == 1:
            even = odd = 0.0
            for p in range(begin, end):  # two sums by turns, to hide the latency of adding
                even, odd = odd, even + rows.data[p] * coef[np.uint64(rows.indices[p]), 0]
            out[0, i - first] = even + odd
            continue
        for k in range(0, outputs, lanes(coef)):
            sums = fill(coef, 0)
            for p in range(begin, end):
                sums = fma(
                    load_first(coef, rows.indices[p] * outputs + k, outputs - k, sums), rows.data[p], sums
                )
            for lane in range(min(lanes(coef), outputs - k)):
                out[k + lane, i - first] = sums[lane]


#: `out[k, i - first] = (rows[picks[i]] - centre) · coef[k]` for i from `first` to `stop`.
#: `alone` says that `add_rows` will not follow.
score_rows = by_layout(_score_dense, _score_sparse)


def _add_dense(
    rows: Any,
    picks: IntArray,
    first: int,
    stop: int,
    centre: FloatArray,
    factors: FloatArray,
    sums: FloatArray,
    spare: FloatArray,
) -> None:
    for i in range(first, stop, 4):
        starts, ahead = _four_starts(picks, i, stop, rows.shape[1]), _next_chunk(picks, i, rows.shape[1])
        at = i - first
        for k in range(sums.shape[0]):
            a, b, c, d = factors[k, at], factors[k, at + 1], factors[k, at + 2], factors[k, at + 3]
            for column in range(0, rows.shape[1], lanes(centre)):
                if k == 0:
                    _send_for(rows, ahead[2] + column, ahead[3] + column, centre)
                x = _four_pieces(rows, starts, column, centre)
                place = k * sums.shape[1] + column
                store(sums, place, load(sums, place) + fma(x[0], a, fma(x[1], b, fma(x[2], c, x[3] * d))))


def _add_sparse(
    rows: Any,
    picks: IntArray,
    first: int,
    stop: int,
    centre: FloatArray,
    factors: FloatArray,
    sums: FloatArray,
    spare: FloatArray,
) -> None:
    outputs = sums.shape[1]
    for i in range(first, stop):
        begin, end = np.uint64(rows.indptr[picks[i]]), np.uint64(rows.indptr[picks[i] + 1])
        if outputs == 1:
            factor = factors[0, i - first]
            for p in range(begin, end if factor != 0 else begin):
                sums[np.uint64(rows.indices[p]), 0] += factor * rows.data[p]
        else:
            for k in range(outputs):
                spare[k] = factors[k, i - first]
            for p in range(begin, end):
                column, value = np.uint64(rows.indices[p]), np.float64(rows.data[p])
                for k in range(outputs):
                    sums[column, k] += value * spare[k]


#: `sums[k] += factors[k, i - first] * (rows[picks[i]] - centre)` for i from `first` to `stop`.
#: Factors beyond those must be zero. `spare` has room for a value for each output.
add_rows = by_layout(_add_dense, _add_sparse)
