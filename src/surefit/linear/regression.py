"""The estimators for least squares."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.inputs import check_rows
from surefit.compute.lazy import by_partition
from surefit.compute.parameters import check_choice, check_integer, check_number
from surefit.linear.least_squares import Geometry
from surefit.linear.prediction import require_floats
from surefit.linear.regression_summary import half_widths
from surefit.linear.regressor import MOST_SPARSE_COLUMNS, LeastSquaresModel
from surefit.linear.summary import column_names, listed

_SOLVERS = "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"


class AliasingWarning(UserWarning):
    """Some columns are combinations of others, so many sets of coefficients fit equally well."""


@dataclass(frozen=True)
class Uncertainty:
    """All that intervals need from the training rows. There is a variance for each target."""

    geometry: Geometry
    variance: FloatArray
    degrees_of_freedom: float


class LinearRegression(LeastSquaresModel):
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
                f"at most {MOST_SPARSE_COLUMNS:,} columns"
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


class Ridge(LeastSquaresModel):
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
            self.coef_ = self.coef_[0]
        self.n_iter_ = self.convergence_.n_iter
        self.convergence_.warn_if_short(self, "Raise alpha or max_iter.")
        return self

    def _alphas(self, n_targets: int) -> FloatArray:
        alphas = [check_number("alpha", alpha, least=0) for alpha in np.ravel(self.alpha).tolist()]
        if len(alphas) not in (1, n_targets):
            raise ValueError(f"alpha has {len(alphas)} values, but y has {n_targets} targets")
        return np.full(n_targets, alphas)
