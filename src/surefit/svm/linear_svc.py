"""The linear support vector classifier, for many rows or many columns."""

from typing import Any, Self

import numpy as np

from surefit.compute import progress
from surefit.compute.convergence import Convergence
from surefit.compute.inputs import check_rows
from surefit.compute.mapped import is_mapped, kept_rows
from surefit.compute.parameters import check_choice, check_flag, check_integer, check_number
from surefit.compute.remote import is_dask
from surefit.compute.targets import check_labels
from surefit.linear.classifier import LinearClassifier
from surefit.linear.cluster import ClusterClasses
from surefit.linear.losses import SQUARED_HINGE, class_targets
from surefit.svm.linear_problem import LinearProblem, fit_squared_hinge, squared_hinge_by_newton
from surefit.svm.one_vs_one import side_by_side
from surefit.svm.solution import worst


class LinearSVC(LinearClassifier):
    """A linear boundary with a wide margin. For signs y = ±1, it minimises

        |w|²/2 + C Σ weight · max(0, 1 - y (w·x + b))²

    or the same without the square. b is not penalised, so shifting a column changes no prediction.
    With more than two classes, each is set against the rest.

    Parameters
    ----------
    loss : "squared_hinge" or "hinge".
    C : the cost of a row inside the margin.
    tol : the gap in `convergence_` is brought below a hundredth of this, and never left above 1e-6.
    fit_intercept : whether b is fitted, or held at 0.
    class_weight : None, "balanced", or a dict by class. It multiplies the rows' weights.
    verbose : print progress on stderr.
    max_iter : a limit on Newton steps and passes of coordinate descent together, for each class.
    dual, random_state : accepted. Neither changes the answer.
    penalty, multi_class, intercept_scaling : only the defaults are supported.

    Attributes
    ----------
    coef_, intercept_ : w and b; a row for each class if there are more than two.
    convergence_ : the Newton decrement or the duality gap, of the worst class.

    >>> years = [[2001], [2004], [2008], [2012], [2015], [2019]]
    >>> LinearSVC().fit(years, ["old"] * 3 + ["new"] * 3).predict([[2009], [2011]]).tolist()
    ['old', 'new']
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: bool | int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._check_parameters()
        fit = self._fit_on_cluster if is_dask(X) else self._fit_here
        with progress.task("LinearSVC", verbose=self.verbose) as update:
            classes, fits = fit(X, y, sample_weight, update)
        coefs, intercepts, records = zip(*fits, strict=True)
        self.classes_, self.coef_, self.intercept_ = classes, np.array(coefs), np.array(intercepts)
        self.n_iter_ = max(record.n_iter for record in records)
        self.convergence_ = worst(records)
        self.convergence_.warn_if_short(self, "Raise max_iter, or lower C.")
        return self

    def _fit_here(self, X: Any, y: Any, sample_weight: Any, update: progress.Update) -> tuple[Any, list[Any]]:
        C, tol, max_iter = float(self.C), float(self.tol), int(self.max_iter)
        X = check_rows(X, self)
        classes, codes, weights = check_labels(y, X.shape[0], sample_weight, self.class_weight)
        in_place = self.loss == "squared_hinge" and is_mapped(X)  # Newton's method skips rows of no weight
        if weights is not None and not weights.all() and not in_place:
            X, codes, weights = kept_rows(X, weights > 0), codes[weights > 0], weights[weights > 0]
        n, fit_intercept = X.shape[0], bool(self.fit_intercept)

        def against_the_rest(code: int) -> tuple[Any, float, Convergence]:
            signs = class_targets(codes == code, 2)
            if self.loss == "squared_hinge":
                return fit_squared_hinge(X, signs, weights, C, fit_intercept, tol, max_iter, update)
            problem = LinearProblem(
                X, np.arange(n), signs, np.ones(n) if weights is None else weights, fit_intercept
            )
            solution = problem.solve(C, tol, max_iter, update)
            return solution.coef, solution.intercept, solution.convergence

        return classes, side_by_side(against_the_rest, _contenders(classes), n, X)

    def _fit_on_cluster(
        self, X: Any, y: Any, sample_weight: Any, update: progress.Update
    ) -> tuple[Any, list[Any]]:
        if self.loss == "hinge":
            raise ValueError(
                "loss='hinge' needs all its rows in one process, but X is a Dask collection; use "
                "loss='squared_hinge', which fits on a cluster, or pass X.compute() or a sample of it"
            )
        rows = ClusterClasses(X, y, sample_weight, self, bool(self.fit_intercept))
        objectives = (rows.objective(SQUARED_HINGE, 1 / self.C, code) for code in _contenders(rows.classes))
        tol, max_iter = float(self.tol), int(self.max_iter)
        return rows.classes, [
            squared_hinge_by_newton(each, None, tol, max_iter, update) for each in objectives
        ]

    def _check_parameters(self) -> None:
        check_choice("penalty", self.penalty, ("l2",))
        check_choice("loss", self.loss, ("squared_hinge", "hinge"))
        check_choice("multi_class", self.multi_class, ("ovr",))
        if self.dual != "auto":
            check_flag("dual (or 'auto')", self.dual)
        if self.intercept_scaling != 1:
            raise ValueError(
                "intercept_scaling is not needed, since the intercept is not penalised; leave it at 1"
            )
        check_number("C", self.C, above=0)
        check_number("tol", self.tol, above=0)
        check_integer("max_iter", self.max_iter)
        check_flag("fit_intercept", self.fit_intercept)


def _contenders(classes: Any) -> range:
    """The classes to set against the rest. Of two, the second decides both."""
    return range(len(classes) == 2, len(classes))
