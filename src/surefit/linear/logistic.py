"""The estimator for logistic and softmax regression."""

import warnings
from typing import Any, Self

import numpy as np

from surefit.compute import progress
from surefit.compute.inputs import check_rows
from surefit.compute.parameters import check_choice, check_flag, check_integer, check_number
from surefit.compute.remote import is_dask
from surefit.compute.targets import Labels, check_labels
from surefit.compute.threads import single_threaded_blas
from surefit.linear.classifier import LogLossClassifier
from surefit.linear.cluster import ClusterClasses
from surefit.linear.likelihood import maximise_likelihood
from surefit.linear.logistic_summary import summarise_logistic
from surefit.linear.losses import class_targets, log_loss_of
from surefit.linear.objective import Objective
from surefit.linear.prediction import require_fitted
from surefit.linear.separation import SEPARATED, SeparationWarning
from surefit.linear.summary import Summary, column_names

_SOLVERS = (
    "auto",
    "lbfgs",
    "liblinear",
    "newton-cd",
    "newton-cd-gram",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
)


class LogisticRegression(LogLossClassifier):
    """Minimise `Σ w · log loss + alpha |coef|² / 2`: logistic for two classes, softmax for more.

    The intercept is never penalised, and the columns need no scaling.

    Parameters
    ----------
    alpha, C : float
        The penalty's strength, or its reciprocal; give at most one. It is 1 by default. `alpha=0`,
        `C=inf` and `penalty=None` each give the plain maximum-likelihood fit.
    fit_intercept : bool
    class_weight : None, "balanced" or dict
        Multiplies the rows' weights.
    tol : float
        The share of the objective that may remain removable.
    max_iter : int
    warm_start : bool
        Start from the last fit, if it has the same columns and classes.
    verbose : int
    solver, dual, random_state, n_jobs
        Accepted, and without effect.
    l1_ratio : 0
    intercept_scaling : 1

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_
    convergence_ : Convergence
    separated_ : bool
        Whether a fit with no penalty found that it has no finite optimum.

    >>> model = LogisticRegression(alpha=0).fit([[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1])
    >>> np.exp(model.coef_).round(6), model.predict_proba([[1]]).round(6)
    (array([[9.]]), array([[0.25, 0.75]]))
    """

    def __init__(
        self,
        penalty: str | None = "l2",
        *,
        alpha: float | None = None,
        C: float | None = None,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-12,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "auto",
        max_iter: int = 300,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        alpha, warm = self._strength(), check_flag("warm_start", self.warm_start)
        tol, max_iter = check_number("tol", self.tol, least=0), check_integer("max_iter", self.max_iter)
        if is_dask(X):
            rows = ClusterClasses(X, y, sample_weight, self, check_flag("fit_intercept", self.fit_intercept))
            classes, objective = rows.classes, rows.objective(log_loss_of(len(rows.classes)), alpha)
        else:
            X = check_rows(X, self)
            labels = check_labels(y, X.shape[0], sample_weight, self.class_weight)
            classes, objective = labels.classes, self._objective(X, labels, alpha)
        start = None
        if (
            warm
            and hasattr(self, "coef_")
            and not self.separated_
            and self.coef_.shape[1] == self.n_features_in_
            and np.array_equal(self.classes_, classes)
        ):
            start = objective.parameters_of(self.coef_, self.intercept_)
        with progress.task("LogisticRegression", verbose=self.verbose) as update:
            solution = maximise_likelihood(objective, start, tol, max_iter, update)

        self.classes_, self.coef_, self.intercept_ = classes, solution.coef, solution.intercept
        self.separated_: bool = solution.separated
        self.convergence_, self.n_iter_ = solution.convergence, np.array([solution.convergence.n_iter])
        if solution.separated:
            warnings.warn(SEPARATED, SeparationWarning, stacklevel=2)
        else:
            self.convergence_.warn_if_short(self, "Raise max_iter, tol or alpha.")
        return self

    def summary(self, X: Any, y: Any, sample_weight: Any = None, *, level: float = 0.95) -> Summary:
        """The coefficients with their uncertainty, and the quality of the fit, from the training rows.

        Weights count as frequencies. With more than two classes, each is compared with the first.
        """
        require_fitted(self)
        X = check_rows(X, self, reset=False)
        labels = check_labels(y, X.shape[0], sample_weight, self.class_weight, classes=self.classes_)
        objective = self._objective(X, labels, self._strength())
        with single_threaded_blas():
            return summarise_logistic(
                objective,
                self.coef_,
                self.intercept_,
                names=column_names(self),
                classes=[str(label) for label in self.classes_],
                level=check_number("level", level, above=0, below=1),
                convergence=self.convergence_,
                separated=self.separated_,
            )

    def _objective(self, X: Any, labels: Labels, alpha: float) -> Objective:
        count, centred = len(labels.classes), check_flag("fit_intercept", self.fit_intercept)
        targets = class_targets(labels.codes, count)
        return Objective.of(X, targets, labels.weights, log_loss_of(count), alpha, centred)

    def _strength(self) -> float:
        """The penalty as alpha, from whichever parameter gave it."""
        check_choice("penalty", self.penalty, ("l2", None))
        check_choice("solver", self.solver, _SOLVERS)
        if self.l1_ratio not in (0, None):
            raise ValueError(f"l1_ratio={self.l1_ratio!r} is not supported: the penalty is L2, or none")
        if self.intercept_scaling != 1:
            raise ValueError("intercept_scaling is not supported, or needed: the intercept is not penalised")
        if self.alpha is not None and self.C is not None:
            raise ValueError("give alpha or C, not both: each is the reciprocal of the other")
        if self.C is not None:
            alpha = 1 / check_number("C", self.C, least=1e-300, finite=False)
        elif self.alpha is not None:
            alpha = check_number("alpha", self.alpha, least=0)
        else:
            alpha = float(self.penalty is not None)
        if self.penalty is None and alpha:
            raise ValueError("penalty=None contradicts the alpha or C that was given; leave one of them out")
        return alpha
