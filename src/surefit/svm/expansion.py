"""Decisions on new rows, `Σ α y K(support vector, x) + b`, for every pair of classes."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surefit.compute.arrays import FloatArray, IntArray, Matrix, kernel_rows, values_per_row
from surefit.compute.blocks import spans
from surefit.compute.threads import single_threaded_blas, spread
from surefit.svm.kernel_function import Kernel, padded, squared_norms
from surefit.svm.placing import Placed, Space, formula_of
from surefit.svm.plain_decisions import add_decisions

_BLOCK_VALUES = 2**20  # held at once by each thread
_FEW_ROWS, _PLAIN_NS = 4, 150e3  # up to either, tiles do not repay laying them out


@dataclass(frozen=True)
class Expansion:
    """`SVC`'s `dual_coef_`, `intercept_` and `n_support_`."""

    dual_coef: FloatArray
    intercept: FloatArray
    n_support: IntArray

    def from_values(self, values: FloatArray) -> FloatArray:
        """Decisions of shape `(rows, pairs)`, from kernel values of shape `(support vectors, rows)`."""
        ends = np.cumsum(self.n_support)
        parts = np.empty((len(ends), len(ends) - 1, values.shape[1]))
        with single_threaded_blas():
            for part, start, end in zip(parts, ends - self.n_support, ends, strict=True):
                np.matmul(self.dual_coef[:, start:end], values[start:end], out=part)
        return self._from_parts(parts)

    def _from_parts(self, parts: FloatArray) -> FloatArray:
        """`parts[c, r]` is what the vectors of class c add to its contest with its r-th rival."""
        firsts, seconds = _places_of_parts(len(parts))
        parts = parts.reshape(-1, parts.shape[2])
        return (parts.take(firsts, axis=0) + parts.take(seconds, axis=0)).T + self.intercept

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
        n_rows = X.shape[0]
        if not vectors.shape[0]:
            return finish(np.tile(self.intercept, (n_rows, 1)))
        if (decisions := self._plainly(kernel, vectors, X)) is not None:
            return finish(decisions)
        space = Space(vectors, kernel)
        exact = space.place(vectors, np.float64)

        def exactly(rows: Matrix) -> FloatArray:
            return self._from_rows(exact, space.place(rows, np.float64, like=exact))

        if len(self.intercept) > 1:
            return self.by_blocks(lambda span: finish(exactly(X[span])), n_rows)
        blocks = spans(n_rows, vectors.shape[0] * exact.ns_per_value / 2 + 10 * values_per_row(X))
        if not (signs_only and kernel.name == "rbf"):
            return np.concatenate(spread(lambda span: finish(exactly(X[span])), blocks))

        quick = space.place(vectors, np.float32)
        doubt = self._float32_error(quick)

        def screened(span: slice) -> NDArray[Any]:
            rows = X[span]
            placed = space.place(rows, np.float32, like=quick)
            decisions = self._from_rows(quick, placed)
            sure = (np.abs(decisions[:, 0]) > doubt) & (placed.reach < 1e30)
            if not sure.all():
                decisions[~sure] = exactly(rows[~sure])
            return finish(decisions)

        return np.concatenate(spread(screened, blocks))

    def _plainly(self, kernel: Kernel, vectors: Matrix, X: Matrix) -> FloatArray | None:
        """Decisions on a few rows. None if there are more, or if their squares would cancel."""
        (n_rows, n_columns), n_classes = X.shape, len(self.n_support)
        dense = isinstance(vectors, np.ndarray)
        ns_per_row = vectors.shape[0] * (10 + n_classes + values_per_row(vectors) / (4 if dense else 1))
        if n_rows > _FEW_ROWS and n_rows * (ns_per_row + n_columns) > _PLAIN_NS:
            return None
        rows = np.array(X if isinstance(X, np.ndarray) else X.toarray(), np.float64, order="C")
        norms, parts = squared_norms(rows), np.zeros((n_classes, n_classes - 1, n_rows))
        if not dense and kernel.name == "rbf" and kernel.gamma * norms.max() > 100:
            return None
        formula = formula_of(kernel)
        add_decisions(formula, kernel_rows(vectors), self.dual_coef, self.n_support, rows, norms, parts)
        return self._from_parts(parts)

    def _from_rows(self, vectors: Placed, rows: Placed) -> FloatArray:
        sources, targets = np.arange(vectors.points.rows.shape[0]), np.arange(rows.points.rows.shape[0])
        if len(self.intercept) == 1:
            return vectors.times(sources, self.dual_coef[0], targets, rows)[:, None] + self.intercept
        values = np.empty((len(sources), padded(len(targets), np.float64)))
        vectors.write(sources, targets, values, sources, rows)
        return self.from_values(values[:, : len(targets)])

    def _float32_error(self, vectors: Placed) -> float:
        """How far a float32 decision can stray, if the errors of all its terms point the same way.

        A term errs by about `√columns · eps · K · γ(|x| + |y|)²`, and as K falls with the distance,
        `K · γ(|x| + |y|)²` is below `5γ|y|² + 2` for any x.
        """
        roundings = math.sqrt(vectors.longest_sparse_row or vectors.points.rows.shape[1]) + 2
        sizes = np.abs(self.dual_coef[0]) * (5 * vectors.reach + 2)
        return roundings * float(np.finfo(np.float32).eps) / 2 * float(sizes.sum())


@functools.cache
def _places_of_parts(n_classes: int) -> tuple[IntArray, IntArray]:
    first, second = np.triu_indices(n_classes, 1)
    return first * (n_classes - 1) + second - 1, second * (n_classes - 1) + first
