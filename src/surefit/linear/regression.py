"""The estimators for least squares."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import MultiOutputMixin

from surefit.compute.arrays import FloatArray, IntArray, Matrix
from surefit.compute.gram import NotFiniteError
from surefit.compute.inputs import check_rows, check_weights, require_finite
from surefit.compute.lazy import RegressorMixin, by_partition
from surefit.compute.parameters import check_choice, check_flag, check_integer, check_number
from surefit.compute.remote import is_dask
from surefit.compute.targets import check_targets
from surefit.compute.threads import single_threaded_blas
from surefit.linear import wide
from surefit.linear.cluster import ClusterRegression
from surefit.linear.least_squares import Fit, Geometry, normal_equations
from surefit.linear.prediction import LinearModel, fitted_scores, require_fitted, require_floats
from surefit.linear.regression_summary import half_widths, summarise_regression
from surefit.linear.summary import Summary, column_names, listed

_MOST_SPARSE_COLUMNS = 1000  # for a Gram matrix
_MOST_PENALISED_SPARSE_COLUMNS = 300  # fewer, since no rank or intervals are wanted of it
_FEW_COLUMNS = 64  # a Gram matrix suits these however few the rows
_SOLVERS = "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"

#: The shape of a row of y, and each group of targets with its fit.
_Solved: TypeAlias = tuple[tuple[int, ...], list[tuple[IntArray, Fit]]]


class AliasingWarning(UserWarning):
    """Some columns are combinations of others, so many sets of coefficients fit equally well."""


@dataclass(frozen=True)
class Uncertainty:
    """All that intervals need from the training rows. There is a variance for each target."""

    geometry: Geometry
    variance: FloatArray
    degrees_of_freedom: float


class _LeastSquares(MultiOutputMixin, RegressorMixin, LinearModel):  # type: ignore[misc]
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
        X = check_rows(X, self, check_values=False)
        given, weights = check_targets(y, X.shape[0], several=True), check_weights(sample_weight, X.shape[0])
        targets = given.reshape(len(given), -1)
        alphas, names = self._alphas(targets.shape[1]), getattr(self, "feature_names_in_", None)
        dense = isinstance(X, np.ndarray)
        by_gram = X.shape[1] <= (max(X.shape[0], _FEW_COLUMNS) if dense else _most_sparse_columns(alphas))
        if not by_gram or (weights is not None and not weights.all()):  # else the Gram matrix will tell
            require_finite(X, names)

        def solve(group: IntArray, alpha: float) -> Fit:
            part = targets if len(group) == len(alphas) else np.ascontiguousarray(targets[:, group])
            if by_gram:
                return _by_gram(X, part, weights, alpha, centred, names)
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
        require_floats("intercept_", self.intercept_, targets)


def _most_sparse_columns(alphas: FloatArray) -> int:
    return _MOST_PENALISED_SPARSE_COLUMNS if alphas.all() and len(alphas) == 1 else _MOST_SPARSE_COLUMNS


def _by_groups(
    solve: Callable[[IntArray, float], Fit], alphas: FloatArray, most: int
) -> list[tuple[IntArray, Fit]]:
    """Solve targets of one penalty together. A Gram matrix also pairs them with each other, hence `most`."""
    alike = (np.flatnonzero(alphas == alpha) for alpha in dict.fromkeys(alphas.tolist()))
    groups = [group[start : start + most] for group in alike for start in range(0, len(group), most)]
    with single_threaded_blas():
        return [(group, solve(group, alphas[group[0]])) for group in groups]


def _by_gram(X: Matrix, targets: FloatArray, weights: Any, alpha: float, centred: bool, names: Any) -> Fit:
    try:
        return normal_equations(X, targets, weights, alpha, centred).solve()
    except NotFiniteError as error:
        failure = error
    require_finite(X, names)
    raise failure


class LinearRegression(_LeastSquares):
    """Least squares: minimise `Σ w (y - x · coef - intercept)²`.

    If many coefficients fit equally well, it takes those of the least norm, and warns.

    Parameters
    ----------
    fit_intercept : bool
    tol : float
        For sparse X of over 1,000 columns: the share of the squared error that may remain removable.
    copy_X, n_jobs
        Accepted, and without effect. X is never changed.
    positive : False

    Attributes
    ----------
    coef_, intercept_
    rank_ : int or None
        Of the centred columns, judged after scaling them. None for sparse X of over 1,000 columns.
    aliased_ : array of int or None
        The columns that are combinations of those before them. None where X is too wide to look.
    convergence_ : Convergence

    >>> model = LinearRegression().fit([[1], [2], [3], [4], [5]], [2, 4, 5, 4, 5])
    >>> model.coef_, float(model.intercept_)
    (array([0.6]), 2.2)
    >>> model.predict_interval([[6]]).round(3)
    array([[1.675, 9.925]])
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-15,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        fits = self._fit(X, y, sample_weight, max_iter=100)
        self.rank_, self.aliased_, geometry = fits[0].rank, fits[0].aliased, fits[0].geometry
        self.uncertainty_ = None
        if (
            geometry is not None
            and (spare := geometry.mass - geometry.root.shape[1] - self.fit_intercept) > 0
        ):
            errors = np.concatenate([np.asarray(fit.squared_error) for fit in fits])
            self.uncertainty_ = Uncertainty(geometry, errors / spare, float(spare))
        if self.rank_ is not None and self.rank_ < self.n_features_in_:
            warnings.warn(self._aliasing(), AliasingWarning, stacklevel=2)
        self.convergence_.warn_if_short(self, "Drop columns that nearly repeat others, or use Ridge.")
        return self

    def _aliasing(self) -> str:
        cause = f"the {self.n_features_in_:,} columns have a rank of only {self.rank_:,}"
        if self.aliased_ is not None:
            names = listed([column_names(self)[column] for column in self.aliased_])
            cause = f"these columns are constant or combinations of earlier ones: {names}"
        return f"{cause}. Of the many best fits, this one has the least norm; drop columns or use Ridge."

    @by_partition
    def predict_interval(self, X: Any, level: float = 0.95, *, of_mean: bool = False) -> FloatArray:
        """The low and high ends (on the last axis) of where a new y will fall with probability `level`.

        With `of_mean`, they bound the mean of y there instead. Both assume independent normal errors
        of equal variance.
        """
        level, middle = check_number("level", level, above=0, below=1), self.predict(X)
        if (known := self.uncertainty_) is None:
            raise ValueError(
                "this fit has no intervals: they need more rows than coefficients, and if X is sparse, "
                f"at most {_MOST_SPARSE_COLUMNS:,} columns"
            )
        X = check_rows(X, self, reset=False, check_values=False)
        widths = half_widths(X, known.geometry, known.degrees_of_freedom, self.fit_intercept, level, of_mean)
        widths = np.outer(widths, np.sqrt(known.variance)).reshape(middle.shape)
        return np.stack([middle - widths, middle + widths], axis=-1)

    @property
    def singular_(self) -> FloatArray:
        """The singular values of the centred, weighted X, where the fit kept what gives them."""
        if self.uncertainty_ is None:
            raise AttributeError("singular_ needs more rows than coefficients")
        inverses = np.linalg.svd(self.uncertainty_.geometry.root, compute_uv=False)
        return np.pad(1 / inverses[::-1], (0, self.n_features_in_ - len(inverses)))

    def _alphas(self, n_targets: int) -> FloatArray:
        return np.zeros(n_targets)

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        size = self.n_features_in_
        if self.aliased_ is not None and not np.isin(self.aliased_, np.arange(size)).all():
            raise ValueError(f"aliased_ should hold column numbers below {size}")
        if (known := self.uncertainty_) is not None:
            require_floats("the columns' means", known.geometry.means, (size,))
            require_floats("the root of the covariance", known.geometry.root, (size, self.rank_ or 0))
            require_floats("the variance", known.variance, (np.size(self.intercept_),))


class Ridge(_LeastSquares):
    """Penalised least squares: minimise `Σ w (y - x · coef - intercept)² + alpha |coef|²`.

    Parameters
    ----------
    alpha : float, or one for each target
    fit_intercept : bool
    tol, max_iter
        For sparse X of over 300 columns: the share of the objective that may remain removable, and
        the most Newton steps (100 if None).
    copy_X, solver, random_state
        Accepted, and without effect. X is never changed.
    positive : False

    Attributes
    ----------
    coef_, intercept_, n_iter_
    convergence_ : Convergence

    >>> Ridge(alpha=2).fit([[1], [2], [3], [4], [5]], [2, 4, 5, 4, 5]).coef_
    array([0.5])
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-15,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_choice("solver", self.solver, _SOLVERS)
        self._fit(
            X, y, sample_weight, check_integer("max_iter", 100 if self.max_iter is None else self.max_iter)
        )
        if self.coef_.ndim == 2 and len(self.coef_) == 1:  # as scikit-learn's Ridge does
            self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        self.n_iter_ = self.convergence_.n_iter
        self.convergence_.warn_if_short(self, "Raise alpha or max_iter.")
        return self

    def _alphas(self, n_targets: int) -> FloatArray:
        alphas = [check_number("alpha", alpha, least=0) for alpha in np.ravel(self.alpha).tolist()]
        if len(alphas) not in (1, n_targets):
            raise ValueError(f"alpha has {len(alphas)} values, but y has {n_targets} targets")
        return np.full(n_targets, alphas)
