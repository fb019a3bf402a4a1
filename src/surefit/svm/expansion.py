"""Decisions on new rows, `Σ α y K(support vector, x) + b`, for every pair of classes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from surefit.compute.arrays import FloatArray, IntArray, Matrix
from surefit.compute.blocks import spans
from surefit.compute.threads import single_threaded_blas, spread
from surefit.svm.kernel_function import Kernel, padded
from surefit.svm.placing import Placed, Space, place_exactly

_BLOCK_VALUES = 2**20  # held at once by each thread
_WORTH_PREPARING = 200  # rows


@dataclass(frozen=True)
class Expansion:
    """`SVC`'s `dual_coef_`, `intercept_` and `n_support_`."""

    dual_coef: FloatArray
    intercept: FloatArray
    n_support: IntArray

    def from_values(self, values: FloatArray) -> FloatArray:
        """Decisions of shape `(rows, pairs)`, from kernel values of shape `(support vectors, rows)`."""
        ends = np.cumsum(self.n_support)
        # parts[c, r] is what the vectors of class c add to its contest with its r-th rival.
        parts = np.empty((len(ends), len(ends) - 1, values.shape[1]))
        with single_threaded_blas():
            for part, start, end in zip(parts, ends - self.n_support, ends, strict=True):
                np.matmul(self.dual_coef[:, start:end], values[start:end], out=part)
        first, second = np.triu_indices(len(ends), 1)
        return (parts[first, second - 1] + parts[second, first]).T + self.intercept

    def by_blocks(self, finish_block: Callable[[slice], NDArray[Any]], n_rows: int) -> NDArray[Any]:
        """Join the results of blocks of rows that are small enough for their kernel values to be held."""
        per_row = self.dual_coef.shape[1] + 4 * len(self.intercept)
        size = min(max(_BLOCK_VALUES // per_row // 32 * 32, 32), spans(n_rows, 5.0 * per_row)[0].stop)
        return np.concatenate(spread(finish_block, [slice(at, at + size) for at in range(0, n_rows, size)]))

    def decide(
        self,
        kernel: Kernel,
        vectors: Matrix,
        X: Matrix,
        finish: Callable[[FloatArray], NDArray[Any]],
        *,
        signs_only: bool,
    ) -> NDArray[Any]:
        """`finish(decisions)`, block by block. With `signs_only`, their sizes may be rough."""
        n_rows, everyone = X.shape[0], np.arange(vectors.shape[0])
        if not len(everyone):
            return finish(np.tile(self.intercept, (n_rows, 1)))
        space = None
        if sparse.issparse(vectors) or sparse.issparse(X) or n_rows > _WORTH_PREPARING:
            space = Space(vectors, kernel)
        exact = space.place(vectors, np.float64) if space else place_exactly(vectors, kernel)

        def place(rows: Matrix, sources: Placed) -> tuple[Placed, IntArray]:
            placed = space.place(rows, sources.dtype, like=sources) if space else place_exactly(rows, kernel)
            return placed, np.arange(rows.shape[0])

        def for_several(span: slice) -> NDArray[Any]:
            rows, targets = place(_rows(X, span), exact)
            values = np.empty((len(everyone), padded(len(targets), np.float64)))
            exact.write(everyone, targets, values, everyone, rows)
            return finish(self.from_values(values[:, : len(targets)]))

        if len(self.intercept) > 1:
            return self.by_blocks(for_several, n_rows)

        def sums(rows: Matrix, sources: Placed) -> tuple[FloatArray, FloatArray]:
            placed, targets = place(rows, sources)
            return sources.times(everyone, self.dual_coef[0], targets, placed) + self.intercept, placed.reach

        quick = None
        if space and signs_only and kernel.name == "rbf" and n_rows > _WORTH_PREPARING:
            quick = space.place(vectors, np.float32)
            doubt = self._float32_error(quick)

        def for_two(span: slice) -> NDArray[Any]:
            rows = _rows(X, span)
            if quick is None:
                return finish(sums(rows, exact)[0][:, None])
            decisions, reach = sums(rows, quick)
            if len(close := np.flatnonzero(~((np.abs(decisions) > doubt) & (reach < 1e30)))):
                decisions[close] = sums(rows[close], exact)[0]
            return finish(decisions[:, None])

        row_ns = len(everyone) * (quick or exact).ns_per_value + 20 * X.shape[1] * (
            not space or not space.is_sparse
        )
        return np.concatenate(spread(for_two, spans(n_rows, row_ns)))

    def _float32_error(self, vectors: Placed) -> float:
        """How far a float32 decision can stray, if the errors of all its terms point the same way.

        A term errs by about `√columns · eps · K · γ(|x| + |y|)²`, and as K falls with the distance,
        `K · γ(|x| + |y|)²` is below `5γ|y|² + 2` for any x.
        """
        roundings = math.sqrt(vectors.longest_sparse_row or vectors.points.rows.shape[1]) + 2
        sizes = np.abs(self.dual_coef[0]) * (5 * vectors.reach + 2)
        return roundings * float(np.finfo(np.float32).eps) / 2 * float(sizes.sum())


def _rows(X: Matrix, span: slice) -> Matrix:
    """Slicing a CSR matrix is slow, even if the slice is all of it."""
    return X if span.start == 0 and span.stop >= X.shape[0] else X[span]
