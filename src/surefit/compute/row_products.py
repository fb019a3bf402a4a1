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
from surefit.compute.cpu import REGISTER_BYTES
from surefit.compute.jit import by_layout, inline
from surefit.compute.registers import four_totals, one_register
from surefit.compute.simd import Vector, fill, fma, lanes, load, load_first, load_like, prefetch, store

CHUNK = 32
_1, _2, _3 = map(np.uint64, (1, 2, 3))  # unsigned indices need no check for wrapping around
_MANY_REGISTERS = REGISTER_BYTES == 64
_OUTPUTS_AT_ONCE = 5 if _MANY_REGISTERS else 2  # each holds four registers of sums


@inline
def four_starts(picks: IntArray, first: int, stop: int, width: int) -> tuple[int, int, int, int]:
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
    return four_starts(picks, min(first + CHUNK, len(picks) - 1), len(picks), width)


@inline
def _send_for(rows: Any, one: int, other: int, like: Vector) -> None:
    """Each of the two products prefetches half of the next chunk, so that memory is never idle."""
    for line in range(0, lanes(like), 8):
        prefetch(rows, one + line)
        prefetch(rows, other + line)


@inline
def four_pieces(rows: Any, starts: Any, column: int, origin: Vector) -> tuple[Vector, ...]:
    """A vector of each of four rows, centred. Lanes past the last column are zero."""
    left = rows.shape[1] - column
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


@inline
def _times(x: Any, coef: FloatArray, place: int, sums: Any) -> tuple[Vector, ...]:
    """Four sums, after each has gained a row's piece times the coefficients at `place`."""
    w = load_like(coef, place, x[0])
    return fma(x[0], w, sums[0]), fma(x[1], w, sums[1]), fma(x[2], w, sums[2]), fma(x[3], w, sums[3])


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
    zero, step = one_register(centre), coef.shape[1]
    for i in range(first, stop, 4):
        starts, ahead = four_starts(picks, i, stop, rows.shape[1]), _next_chunk(picks, i, rows.shape[1])
        for k in range(0, len(coef), _OUTPUTS_AT_ONCE):
            left, at = len(coef) - k, k * CHUNK + i - first
            a = b = c = d = e = zero, zero, zero, zero
            for column in range(0, rows.shape[1], lanes(zero)):
                if k == 0:
                    _send_for(rows, ahead[0] + column, ahead[1] + column, zero)
                    if alone:
                        _send_for(rows, ahead[2] + column, ahead[3] + column, zero)
                x, place = (
                    four_pieces(rows, starts, column, load_like(centre, column, zero)),
                    k * step + column,
                )
                a = _times(x, coef, place, a)
                if left > 1:
                    b = _times(x, coef, place + step, b)
                    if _MANY_REGISTERS and left > 2:  # the last output stands in for those beyond it
                        c = _times(x, coef, place + 2 * step, c)
                        d = _times(x, coef, place + min(3, left - 1) * step, d)
                        e = _times(x, coef, place + min(4, left - 1) * step, e)
            store(out, at, four_totals(a))
            if left > 1:
                store(out, at + CHUNK, four_totals(b))
                if _MANY_REGISTERS and left > 2:
                    store(out, at + 2 * CHUNK, four_totals(c))
                    store(out, at + min(3, left - 1) * CHUNK, four_totals(d))
                    store(out, at + min(4, left - 1) * CHUNK, four_totals(e))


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
        starts, ahead = four_starts(picks, i, stop, rows.shape[1]), _next_chunk(picks, i, rows.shape[1])
        at = np.uint64(i - first)
        for column in range(0, rows.shape[1], lanes(centre)):
            origin = load(centre, column)
            _send_for(rows, ahead[2] + column, ahead[3] + column, origin)
            x = four_pieces(rows, starts, column, origin)
            for k in range(len(sums)):
                a, b, c, d = factors[k, at], factors[k, at + _1], factors[k, at + _2], factors[k, at + _3]
                place = k * sums.shape[1] + column
                store(sums, place, fma(x[0], a, fma(x[1], b, fma(x[2], c, fma(x[3], d, load(sums, place))))))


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
