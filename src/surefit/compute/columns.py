"""A rough centre and scale for each column, so that sums of products neither cancel nor overflow."""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix, dense_rows, read_only
from surefit.compute.blocks import RowBlocks
from surefit.compute.jit import by_layout, kernel

_SAMPLE = 63
_LARGEST_EXPONENT = 400


class ColumnFrame(NamedTuple):
    """Coordinates `(x - centre) * scale` in which each column's typical values are of size one.

    A centre is one of its column's own values, so a constant column becomes exactly zero, and so does
    the centre of a sparse one. A scale is a power of two, so it adds no rounding.
    """

    centre: FloatArray
    scale: FloatArray

    @staticmethod
    def of(X: Matrix, weights: FloatArray | None, centred: bool) -> "ColumnFrame":
        low, middle, high = sampled_ranges(X, weights)
        return ColumnFrame.spanning(low, middle, high, centred)

    @staticmethod
    def spanning(low: FloatArray, middle: FloatArray, high: FloatArray, centred: bool) -> "ColumnFrame":
        centre = middle.copy() if centred else np.zeros(len(middle))
        with np.errstate(invalid="ignore", over="ignore"):  # the values may not have been checked yet
            reach = np.maximum(high - centre, centre - low)
        exponents = np.frexp(np.where(reach > 0, reach, centre))[1]
        return ColumnFrame(centre, np.ldexp(1.0, -np.maximum(exponents, -_LARGEST_EXPONENT)))

    def beside(self, other: "ColumnFrame") -> "ColumnFrame":
        return ColumnFrame(*np.concatenate([self, other], axis=1))


def sampled_ranges(X: Matrix, weights: FloatArray | None) -> FloatArray:
    """Each column's least, median and greatest value in a few rows, picked in proportion to their weights."""
    n_rows, n_columns = X.shape
    places = (np.arange(_SAMPLE) + 0.5) / _SAMPLE
    if weights is None:
        picks = (places * n_rows).astype(np.intp) if n_rows > _SAMPLE else np.arange(n_rows)
    else:
        running = np.cumsum(weights)
        picks = np.searchsorted(running, places * running[-1])
    seen: Any
    if isinstance(X, np.ndarray):
        seen, sample = slice(None), dense_rows(X, picks)
    else:
        starts, counts = X.indptr[picks], X.indptr[picks + 1] - X.indptr[picks]
        stored = np.arange(counts.sum()) + np.repeat(starts + counts - np.cumsum(counts), counts)
        seen, columns = np.unique(X.indices[stored], return_inverse=True)
        sample = np.zeros((len(picks), len(seen)))
        sample[np.repeat(np.arange(len(picks)), counts), columns] = X.data[stored]
    sample.sort(axis=0)
    ranges = np.zeros((3, n_columns))
    ranges[0, seen], ranges[1, seen], ranges[2, seen] = sample[0], sample[len(sample) // 2], sample[-1]
    return ranges


def is_dense(blocks: RowBlocks) -> bool:
    return isinstance(blocks.rows, np.ndarray)


def column_moments(rows: Any, weights: FloatArray, centre: FloatArray) -> tuple[FloatArray, ...]:
    """Σ w, Σ w (x - centre) and Σ w (x - centre)² over a block, for each column of `weights`."""
    sums, squares = np.zeros((2, rows.shape[1], weights.shape[1]))
    _add_moments(rows, read_only(weights), centre, sums.ravel(), squares.ravel())
    mass = weights.sum(axis=0)
    if not isinstance(rows, np.ndarray) and len(shifted := np.flatnonzero(centre)):
        # The zeros that are not stored lie at -centre. `stored` is the weight of the other rows.
        stored = np.zeros_like(sums)
        _add_stored(rows, read_only(weights), stored)
        absent = mass - stored[shifted]
        absent[absent < 1e-12 * mass] = 0
        sums[shifted] -= absent * centre[shifted, None]
        squares[shifted] += absent * centre[shifted, None] ** 2
    return mass, sums, squares


def _dense_entries(rows: Any, i: int) -> tuple[int, int]:
    return 0, rows.shape[1]


def _sparse_entries(rows: Any, i: int) -> tuple[int, int]:
    return rows.indptr[i], rows.indptr[i + 1]


def _dense_entry(rows: Any, i: int, place: int) -> tuple[Any, Any]:
    return np.uint64(place), np.float64(rows[i, np.uint64(place)])


def _sparse_entry(rows: Any, i: int, place: int) -> tuple[Any, Any]:
    return np.uint64(rows.indices[place]), np.float64(rows.data[place])


#: The range of places at which a row's values are stored.
entries = by_layout(_dense_entries, _sparse_entries)
#: The column and the value at one of those places.
entry = by_layout(_dense_entry, _sparse_entry)


@kernel
def _add_moments(
    rows: Any, weights: FloatArray, centre: FloatArray, sums: FloatArray, squares: FloatArray
) -> None:
    outputs = np.uint64(weights.shape[1])
    for i in range(len(weights)):
        begin, end = entries(rows, i)
        if outputs == 1:  # apart, so that it runs in vectors along a dense row
            weight = weights[i, 0]
            for place in range(begin, end if weight != 0 else begin):
                column, value = entry(rows, i, place)
                value -= centre[column]
                sums[column] += weight * value
                squares[column] += weight * value * value
        else:
            for place in range(begin, end):
                column, value = entry(rows, i, place)
                value -= centre[column]
                for k in range(outputs):
                    sums[column * outputs + k] += weights[i, k] * value
                    squares[column * outputs + k] += weights[i, k] * value * value


@kernel
def _add_stored(rows: Any, weights: FloatArray, stored: FloatArray) -> None:
    for i in range(len(weights)):
        for place in range(rows.indptr[i], rows.indptr[i + 1]):
            for k in range(weights.shape[1]):
                stored[rows.indices[place], k] += weights[i, k]
