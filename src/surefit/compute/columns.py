"""A rough centre and scale for each column, so that sums of products neither cancel nor overflow."""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix, SparseRows
from surefit.compute.blocks import RowBlocks
from surefit.compute.by_column import Columns
from surefit.compute.jit import by_layout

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
    def of(X: Matrix, weights: FloatArray | None, centred: bool) -> ColumnFrame:
        low, middle, high = sampled_ranges(X, weights)
        return ColumnFrame.spanning(low, middle, high, centred)

    @staticmethod
    def spanning(low: FloatArray, middle: FloatArray, high: FloatArray, centred: bool) -> ColumnFrame:
        centre = middle.copy() if centred else np.zeros(len(middle))
        with np.errstate(invalid="ignore", over="ignore"):  # the values may not have been checked yet
            reach = np.maximum(high - centre, centre - low)
        exponents = np.frexp(np.where(reach > 0, reach, centre))[1]
        return ColumnFrame(centre, np.ldexp(1.0, -np.maximum(exponents, -_LARGEST_EXPONENT)))

    def beside(self, other: ColumnFrame) -> ColumnFrame:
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
    if isinstance(X, np.ndarray | Columns):
        seen, sample = slice(None), X[picks]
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
    return not isinstance(blocks.rows, SparseRows)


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
