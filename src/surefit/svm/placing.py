"""The form that rows take for a kernel to be evaluated on them quickly."""

import math
import threading
from typing import Any

import numpy as np
from scipy import sparse

from surefit.compute.arrays import FloatArray, IntArray, Matrix, SparseRows, read_only, values_per_row
from surefit.compute.blocks import spans
from surefit.compute.simd import lane_count
from surefit.compute.threads import spread
from surefit.svm import kernel_tiles
from surefit.svm.kernel_function import Kernel, padded, squared_norms
from surefit.svm.kernel_tiles import Formula, Points, Workspace, evaluate

_SAMPLE = 255  # rows that decide the origin and the layout
_SPARSE_COST = 4.0  # a stored value of a sparse row takes as long as this many dense ones
_MANY_COLUMNS = 32
_MOST_DENSIFIED = 2**27  # cells
#: `γ|x|²` beyond which `|x|² - 2x·y + |y|²` cancels too much, by the size of the float.
_CANCELS = {4: 100.0, 8: 1e9}

_NO_FLOATS, _NO_INDICES = np.empty(0), np.empty(0, np.int64)
_KINDS = {
    "rbf": kernel_tiles.RBF_BY_DIFFERENCES,
    "poly": kernel_tiles.POLYNOMIAL,
    "sigmoid": kernel_tiles.SIGMOID,
}


class Placed:
    """Rows ready for a kernel. They are the sources; the targets are rows of these or of `others`."""

    def __init__(self, points: Points, formula: Formula, reach: FloatArray) -> None:
        self.points = points
        self.formula = formula
        #: `γ|x - origin|²` for each row, on which float32's error depends.
        self.reach = reach
        self.dtype = points.offsets.dtype
        self.longest_sparse_row, work = None, values_per_row(points.rows)
        if isinstance(points.rows, SparseRows):
            self.longest_sparse_row, work = int(np.diff(points.rows.indptr).max()), _SPARSE_COST * work
        self.ns_per_value = (16 + work) / (2.5 * lane_count(self.dtype))
        self._no_matrix = np.empty((0, 0), self.dtype)
        self._workspaces: dict[int, Workspace] = {}

    def times(
        self, sources: IntArray, weights: FloatArray, targets: IntArray, others: Placed | None = None
    ) -> FloatArray:
        """`weights @ K[sources, targets]`."""
        sums = np.zeros(padded(len(targets), self.dtype))
        self._run(sources, others or self, targets, weights, sums, _NO_INDICES, self._no_matrix)
        return sums[: len(targets)]

    def write(
        self,
        sources: IntArray,
        targets: IntArray,
        matrix: FloatArray,
        slots: IntArray,
        others: Placed | None = None,
    ) -> None:
        """`matrix[slots, : len(targets)] = K[sources, targets]`, spilling into the padding of `matrix`."""
        self._run(sources, others or self, targets, _NO_FLOATS, _NO_FLOATS, slots, matrix)

    def workspace(self) -> Workspace:
        """The calling thread's own, for these rows as targets."""
        thread = threading.get_ident()
        if thread not in self._workspaces:
            n_columns = self.points.rows.shape[1]
            self._workspaces[thread] = Workspace.of(n_columns, self.longest_sparse_row, self.dtype)
        return self._workspaces[thread]

    def _run(self, sources: IntArray, others: Placed, targets: IntArray, *outputs: Any) -> None:
        def run(span: slice) -> None:
            work = others.workspace()
            arguments: Any = self.points, sources, others.points, targets[span], *outputs, span.start, work
            evaluate(self.formula, *arguments)

        if len(sources):
            spread(run, spans(len(targets), len(sources) * self.ns_per_value))


class Space:
    """An origin and a layout (dense or sparse) that suit some rows, however those rows are stored.

    The RBF kernel does not change under a shift, so its origin is the median. That stops offsets from
    cancelling, and it reveals that one-hot columns are sparse even after they have been standardised.
    """

    def __init__(self, X: Matrix, kernel: Kernel) -> None:
        self.kernel = kernel
        sample = X[:: -(-X.shape[0] // _SAMPLE)]
        self.origin = _medians(sample) if kernel.name == "rbf" else np.zeros(X.shape[1])
        self.is_sparse = (
            X.shape[1] >= _MANY_COLUMNS
            and _SPARSE_COST * values_per_row(_sparse_from(sample, self.origin)) < X.shape[1]
            and not self._cancels_if_sparse(X)
        )

    def _cancels_if_sparse(self, X: Matrix) -> bool:
        if self.kernel.name != "rbf":
            return False
        cells = _sparse_from(X, self.origin).data if sparse.issparse(X) else X
        reach = max(float(cells.max(initial=0)), -float(cells.min(initial=0)))
        cancels = self.kernel.gamma * reach**2 > _CANCELS[8]
        if cancels and sparse.issparse(X) and X.shape[0] * X.shape[1] > _MOST_DENSIFIED:
            raise ValueError(
                f"X holds values of size {reach:g}, too large for the RBF kernel with gamma="
                f"{self.kernel.gamma:g} on sparse rows; scale the columns or lower gamma"
            )
        return cancels

    def place(self, X: Matrix, dtype: Any, *, like: Placed | None = None) -> Placed:
        """The rows of `X`, ready for evaluation in `dtype`, against themselves or against `like`."""
        kernel = self.kernel
        if self.is_sparse:
            return _place_sparse(_sparse_from(X, self.origin), kernel, dtype)
        X = X.toarray() if sparse.issparse(X) else X
        if np.dtype(dtype).itemsize == 8:
            return _place_wide(_place_dense(X, kernel), like)
        moved = _dense_from(X, self.origin, math.sqrt(kernel.gamma), dtype)
        reach, kind = squared_norms(moved), like.formula.kind if like else _KINDS[kernel.name]
        if not like and kernel.name == "rbf" and reach.max() < _CANCELS[4]:
            kind = kernel_tiles.RBF_BY_PRODUCTS
        with np.errstate(over="ignore"):
            offsets = (-reach / 2 if kind == kernel_tiles.RBF_BY_PRODUCTS else np.zeros(len(X))).astype(dtype)
        return Placed(
            Points(read_only(moved), offsets), Formula(kind, 1.0, kernel.coef0, kernel.degree), reach
        )


def formula_of(kernel: Kernel) -> Formula:
    """For rows as they were given."""
    return Formula(_KINDS[kernel.name], kernel.gamma, kernel.coef0, kernel.degree)


def _place_sparse(X: Matrix, kernel: Kernel, dtype: Any) -> Placed:
    """Values too large for `dtype` give their row an infinite reach."""
    with np.errstate(over="ignore"):
        values = np.multiply(X.data, math.sqrt(kernel.gamma), dtype=np.float64).astype(dtype, copy=False)
        rows = SparseRows(values, X.indices.astype(np.int32), X.indptr.astype(np.int64), X.shape)
        reach = squared_norms(rows)
        offsets = (-reach / 2 if kernel.name == "rbf" else np.zeros(len(reach))).astype(dtype)
    kind = kernel_tiles.RBF_BY_PRODUCTS if kernel.name == "rbf" else _KINDS[kernel.name]
    return Placed(Points(rows, offsets), Formula(kind, 1.0, kernel.coef0, kernel.degree), reach)


def _place_dense(X: FloatArray, kernel: Kernel) -> Placed:
    """Dense rows in float64 need no preparation, and so no copy."""
    points = Points(read_only(np.ascontiguousarray(X, np.float64)), np.zeros(len(X)))
    return Placed(points, formula_of(kernel), _NO_FLOATS)


def _place_wide(placed: Placed, like: Placed | None) -> Placed:
    """For long rows, products take half the time of differences, and are as good near the origin."""
    rows, formula = placed.points.rows, placed.formula
    if formula.kind != kernel_tiles.RBF_BY_DIFFERENCES or rows.shape[1] < _MANY_COLUMNS:
        return placed
    norms = squared_norms(rows)
    if (like.formula == formula) if like else formula.gamma * norms.max() > _CANCELS[4]:
        return placed
    quicker = formula._replace(kind=kernel_tiles.RBF_BY_PRODUCTS)
    return Placed(Points(rows, -norms / 2), quicker, _NO_FLOATS)


def _medians(sample: Matrix) -> FloatArray:
    middle = sample.shape[0] // 2
    medians, columns = np.zeros(sample.shape[1]), slice(None)
    if sparse.issparse(sample):  # only a column that is half full can have another median than 0
        columns = np.flatnonzero(np.bincount(sample.indices) >= middle)  # type: ignore[assignment]
        sample = sample[:, columns].toarray()
    medians[columns] = np.partition(sample, middle, axis=0)[middle]
    return medians


def _sparse_from(X: Matrix, origin: FloatArray) -> Matrix:
    """`X - origin`, as a CSR matrix."""
    if sparse.issparse(X):
        if not origin.any():
            return X
        return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None])
    cells = np.flatnonzero(origin != X)
    columns = cells % X.shape[1]
    starts = np.searchsorted(cells, np.arange(len(X) + 1) * X.shape[1])
    return sparse.csr_array((X.reshape(-1)[cells] - origin[columns], columns, starts), X.shape)


def _dense_from(X: FloatArray, origin: FloatArray, scale: float, dtype: Any) -> FloatArray:
    moved = np.empty(X.shape, dtype)

    def move(span: slice) -> None:
        with np.errstate(over="ignore"):
            np.multiply(X[span] - origin, scale, out=moved[span], casting="same_kind")

    spread(move, spans(len(X), 2.0 * X.shape[1]))
    return moved
