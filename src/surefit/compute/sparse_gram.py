"""The Gram matrices of `gram.py`, for sparse rows."""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.columns import ColumnFrame
from surefit.compute.jit import inline, kernel


def sparse_grams(rows: Any, extras: FloatArray, selection: Any, frame: ColumnFrame) -> FloatArray:
    size = len(frame.centre) + 1
    out = np.zeros((len(selection.starts) - 1, size, size))
    shifted = frame.centre[: rows.shape[1]].nonzero()[0]
    _add_grams(rows, extras, selection, frame, shifted, np.empty(size, np.uint64), np.empty(size), out)
    return out


@inline
def _framed_row(
    rows: Any, row: int, frame: ColumnFrame, shifted: IntArray, columns: IntArray, values: FloatArray
) -> int:
    """List a row's values in the frame, and count them. The few `shifted` columns count as stored."""
    place, end, count = rows.indptr[row], rows.indptr[row + 1], 0
    for s in range(len(shifted) + 1):
        stop = shifted[s] if s < len(shifted) else rows.shape[1]
        while place < end and rows.indices[np.uint64(place)] < stop:
            column = np.uint64(rows.indices[np.uint64(place)])
            columns[count], values[count] = column, rows.data[np.uint64(place)] * frame.scale[column]
            place, count = place + 1, count + 1
        if s < len(shifted):
            value = -frame.centre[stop]
            if place < end and rows.indices[place] == stop:
                value += rows.data[place]
                place += 1
            columns[count], values[count] = stop, value * frame.scale[stop]
            count += value != 0
    return count


@inline
def _add_products(columns: IntArray, values: FloatArray, count: int, weight: float, out: FloatArray) -> None:
    """Two lines of the triangle at a time, which halves the loops of a length that cannot be foreseen."""
    if count % 2:
        out[columns[0], columns[0]] += weight * values[0] * values[0]
    for a in range(count % 2, count, 2):
        one, other = out[columns[a]], out[columns[a + 1]]
        first, second = weight * values[a], weight * values[a + 1]
        for b in range(a + 1):
            column, value = columns[b], values[b]
            one[column] += first * value
            other[column] += second * value
        other[columns[a + 1]] += second * values[a + 1]


@kernel
def _add_grams(
    rows: Any,
    extras: FloatArray,
    selection: Any,
    frame: ColumnFrame,
    shifted: IntArray,
    columns: IntArray,
    values: FloatArray,
    out: FloatArray,
) -> None:
    for g in range(len(out)):
        for i in range(selection.starts[g], selection.starts[g + 1]):
            row = selection.picks[i]
            count = _framed_row(rows, row, frame, shifted, columns, values)
            for e in range(extras.shape[1]):
                at = rows.shape[1] + e
                columns[count], values[count] = at, (extras[row, e] - frame.centre[at]) * frame.scale[at]
                count += 1
            columns[count], values[count] = out.shape[1] - 1, 1.0
            _add_products(columns, values, count + 1, selection.weights[i], out[g])
