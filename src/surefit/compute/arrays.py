"""Names for the arrays that pass between the layers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.integer[Any]]
type BoolArray = NDArray[np.bool_]

#: A validated table: a C-ordered float array or a SciPy CSR matrix. SciPy's has no type of its own.
type Matrix = Any


class SparseRows(NamedTuple):
    """Rows of a CSR matrix, as a kernel sees them. `indptr` need not start at 0."""

    data: FloatArray
    indices: IntArray
    indptr: IntArray
    shape: tuple[int, int]


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be written to.

    Numba compiles a kernel anew for a read-only argument, so users' data always arrives this way.
    """
    view = array.view(np.ndarray)
    view.setflags(write=False)
    return view


def kernel_rows(X: Matrix) -> Any:
    """`X` in the form that kernels take: a read-only array, or `SparseRows`."""
    if isinstance(X, np.ndarray):
        return read_only(X)
    if isinstance(X, SparseRows):
        return X
    return SparseRows(read_only(X.data), read_only(X.indices), read_only(X.indptr), X.shape)


def slice_rows(rows: Any, span: slice) -> Any:
    """A run of rows of an array or of `SparseRows`, without copying."""
    if isinstance(rows, SparseRows):
        indptr = rows.indptr[span.start : span.stop + 1]
        return SparseRows(rows.data, rows.indices, indptr, (len(indptr) - 1, rows.shape[1]))
    return rows[span]


def dense_rows(X: Matrix, picks: Any) -> FloatArray:
    """The chosen rows of `X` as a new dense float64 array."""
    rows = X[picks]
    return np.array(rows if isinstance(rows, np.ndarray) else rows.toarray(), np.float64, order="C")


def values_per_row(X: Matrix) -> float:
    """How many stored values an average row of a table holds."""
    if not hasattr(X, "indptr"):
        return float(X.shape[1])
    return float((X.indptr[-1] - X.indptr[0]) / max(X.shape[0], 1))
