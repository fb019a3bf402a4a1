"""What `LinearRegression` and `Ridge` share: the choice of a method, predictions and the summary."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import MultiOutputMixin

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.by_column import Columns
from surefit.compute.gram import checking_by_gram
from surefit.compute.inputs import check_rows, check_weights, require_finite
from surefit.compute.lazy import RegressorMixin, by_partition
from surefit.compute.parameters import check_flag, check_integer, check_number
from surefit.compute.remote import is_dask
from surefit.compute.targets import check_targets
from surefit.compute.threads import single_threaded_blas
from surefit.linear import wide
from surefit.linear.cluster import ClusterRegression
from surefit.linear.least_squares import Fit, normal_equations
from surefit.linear.prediction import LinearModel, fitted_scores, require_fitted, require_floats
from surefit.linear.regression_summary import summarise_regression
from surefit.linear.summary import Summary, column_names

MOST_SPARSE_COLUMNS = 1000  # for a Gram matrix
_MOST_PENALISED_SPARSE_COLUMNS = 300  # fewer, since no rank or intervals are wanted of it
_FEW_COLUMNS = 64  # a Gram matrix suits these however few the rows

#: The shape of a row of y, and each group of targets with its fit.
type _Solved = tuple[tuple[int, ...], list[tuple[IntArray, Fit]]]


class LeastSquaresModel(MultiOutputMixin, RegressorMixin, LinearModel):  # type: ignore[misc]
    def _alphas(self, n_targets: int) -> FloatArray:
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, sample_weight: Any, max_iter: int) -> list[Fit]:
        centred, tol = check_flag("fit_intercept", self.fit_intercept), check_number("tol", self.tol, least=0)
        if check_flag("positive", self.positive):
            raise ValueError("positive=True is not supported; scipy.optimize.nnls solves that problem")
        if is_dask(X):
            shape, fits = self._fit_on_cluster(X, y, sample_weight, centred, tol, max_iter)
        else:
            shape, fits = self._fit_here(X, y, sample_weight, centred, tol, max_iter)
        coef, intercept = np.empty((math.prod(shape), self.n_features_in_)), np.empty(math.prod(shape))
        for group, fit in fits:
            coef[group], intercept[group] = fit.coef, fit.intercept
        self.coef_, self.intercept_ = (coef, intercept) if shape else (coef[0], intercept[0])
        self.convergence_ = max((fit.convergence for _, fit in fits), key=lambda c: (not c.converged, c.gap))
        return [fit for _, fit in fits]

    def _fit_here(
        self, X: Any, y: Any, sample_weight: Any, centred: bool, tol: float, max_iter: int
    ) -> _Solved:
        X = check_rows(X, self, check_values=False, by_column=True)
        given, weights = check_targets(y, X.shape[0], several=True), check_weights(sample_weight, X.shape[0])
        targets = given.reshape(len(given), -1)
        alphas, names = self._alphas(targets.shape[1]), getattr(self, "feature_names_in_", None)
        dense = not sparse.issparse(X)
        by_gram = X.shape[1] <= (max(X.shape[0], _FEW_COLUMNS) if dense else _most_sparse_columns(alphas))
        if not by_gram:
            X = X.whole() if isinstance(X, Columns) else X
            require_finite(X, names)

        def solve(group: IntArray, alpha: float) -> Fit:
            part = targets if len(group) == len(alphas) else np.ascontiguousarray(targets[:, group])
            if by_gram:
                with checking_by_gram(X, weights, names):
                    return normal_equations(X, part, weights, alpha, centred).solve()
            if dense:
                return wide.through_rows(X, part, weights, alpha, centred)
            return wide.iteratively(X, part[:, 0], weights, alpha, centred, tol, max_iter)

        return given.shape[1:], _by_groups(solve, alphas, max(X.shape[1], 64) if dense or by_gram else 1)

    def _fit_on_cluster(
        self, X: Any, y: Any, sample_weight: Any, centred: bool, tol: float, max_iter: int
    ) -> _Solved:
        """Solving through the rows would pair each with every other, so wide tables go as sparse ones do."""
        rows = ClusterRegression(X, y, sample_weight, self, centred)
        (n, d), alphas = rows.shape, self._alphas(math.prod(rows.target_shape))
        if d <= max(n * rows.dense, _most_sparse_columns(alphas)):
            return rows.target_shape, _by_groups(rows.by_gram, alphas, max(d, 64))
        return rows.target_shape, _by_groups(
            lambda group, alpha: rows.iteratively(group[0], alpha, tol, max_iter), alphas, 1
        )

    @by_partition
    def predict(self, X: Any) -> FloatArray:
        scores = fitted_scores(self, X)
        return scores if self.coef_.ndim == 2 else scores[:, 0]

    def summary(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        level: float = 0.95,
        robust: bool = False,
        target: int | None = None,
    ) -> Summary:
        """The coefficients with their uncertainty, and the quality of the fit, from the training rows.

        Weights count as frequencies. `level` is that of the confidence intervals. With `robust`, tests
        and intervals use the HC3 standard errors. `target` picks one of several targets.
        """
        require_fitted(self)
        X = check_rows(X, self, reset=False)
        targets = check_targets(y, X.shape[0], several=True).reshape(X.shape[0], -1)
        coef, intercept = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        if targets.shape[1] != len(coef):
            raise ValueError(f"y has {targets.shape[1]} targets, but the model was fitted to {len(coef)}")
        if target is None and len(coef) > 1:
            raise ValueError(f"the model has {len(coef)} targets; pick one, as in summary(X, y, target=0)")
        if (target := check_integer("target", target or 0, least=0)) >= len(coef):
            raise ValueError(f"target must be below {len(coef)}, the number of targets, not {target}")
        with single_threaded_blas():
            return summarise_regression(
                X,
                np.ascontiguousarray(targets[:, [target]]),
                check_weights(sample_weight, X.shape[0]),
                coef[target],
                float(intercept[target]) if self.fit_intercept else None,
                alpha=float(self._alphas(len(coef))[target]),
                names=column_names(self),
                level=check_number("level", level, above=0, below=1),
                robust=check_flag("robust", robust),
            )

    def _check_fitted_state(self) -> None:
        targets = np.shape(self.coef_)[:-1][:1]
        require_floats("coef_", self.coef_, (*targets, self.n_features_in_))
        lone = not targets and np.ndim(self.intercept_) == 1  # Ridge's, for a table of one target
        require_floats("intercept_", self.intercept_, (1,) if lone else targets)


def _most_sparse_columns(alphas: FloatArray) -> int:
    return _MOST_PENALISED_SPARSE_COLUMNS if alphas.all() and len(alphas) == 1 else MOST_SPARSE_COLUMNS


def _by_groups(
    solve: Callable[[IntArray, float], Fit], alphas: FloatArray, most: int
) -> list[tuple[IntArray, Fit]]:
    """Solve targets of one penalty together. A Gram matrix also pairs them with each other, hence `most`."""
    alike = (np.flatnonzero(alphas == alpha) for alpha in dict.fromkeys(alphas.tolist()))
    groups = [group[start : start + most] for group in alike for start in range(0, len(group), most)]
    with single_threaded_blas():
        return [(group, solve(group, alphas[group[0]])) for group in groups]
