"""The linear SVM, by the method that suits the table.

Small, narrow tables get a first try in one compiled call, and wide or sparse ones by coordinate descent.
Newton's method from `linear`, which no scale or correlation of the columns slows down and which copies
no rows, takes the rest, and finishes what those tries could not.
"""

import math
from dataclasses import replace

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix, values_per_row
from surefit.compute.convergence import Convergence
from surefit.compute.progress import Update
from surefit.compute.threads import single_threaded_blas
from surefit.linear.losses import SQUARED_HINGE
from surefit.linear.newton import newton
from surefit.linear.objective import Objective
from surefit.linear.prediction import linear_scores
from surefit.svm.augmented_lagrangian import TIGHT, augmented_lagrangian
from surefit.svm.coordinate_descent import coordinate_descent
from surefit.svm.duality_gap import MEASURE
from surefit.svm.finite_newton import finite_newton
from surefit.svm.solution import Goal, Solution

_SMALL = 10_000  # cells: a table this small is solved to many more digits, which costs next to nothing
_MOST_COPIED = 2**20  # cells
_MOST_SHUFFLED = 2**22  # stored values, beyond which visiting rows at random waits for memory


class LinearProblem:
    """A two-class problem on rows `ids` of `X`."""

    def __init__(
        self, X: Matrix, ids: IntArray, signs: FloatArray, weights: FloatArray, fit_intercept: bool = True
    ) -> None:
        self._table, self._X = X, _dense_if_no_larger(X if len(ids) == X.shape[0] else X[ids])
        self._signs, self._weights, self._fit_intercept = signs, weights, fit_intercept
        self._start: tuple[Solution, float] | None = None

    def solve(self, C: float, tol: float, max_iter: int | None, update: Update | None = None) -> Solution:
        X, signs, weights, fit_intercept = self._X, self._signs, self._weights, self._fit_intercept
        goal, passes = _goal(math.prod(X.shape), tol, max_iter), 0
        if tried := _first_try(X, signs, C * weights, goal, False, fit_intercept, update):
            passes = tried.convergence.n_iter
            if tried.convergence.converged or passes >= goal.max_iter:
                return self._clear_of_the_margin(tried, C)
            if tried.convergence.gap < 0.01:
                self._start = tried, C
        rest = goal._replace(max_iter=goal.max_iter - passes)
        with single_threaded_blas():
            solution = augmented_lagrangian(
                X, signs, weights, C, rest, fit_intercept=fit_intercept, start=self._start, update=update
            )
        passes += solution.convergence.n_iter
        if not solution.convergence.converged and passes < goal.max_iter and _last_try_suits(X, C):
            rest = goal._replace(max_iter=goal.max_iter - passes)
            last = finite_newton(X, signs, C * weights, rest, False, fit_intercept)
            passes += last.convergence.n_iter
            solution = last if last.convergence.converged else solution
        self._start = solution, C
        record = replace(solution.convergence, n_iter=passes)
        return self._clear_of_the_margin(replace(solution, convergence=record), C)

    def decide(self, solution: Solution, rows: IntArray) -> FloatArray:
        return linear_scores(self._table[rows], solution.coef[None], solution.intercept)[:, 0]

    def _clear_of_the_margin(self, solution: Solution, C: float) -> Solution:
        """If no row belongs inside the margin, stretch w and b by the hair that puts none there."""
        if not solution.convergence.converged or (np.abs(solution.multipliers) >= C * self._weights).any():
            return solution
        scores = linear_scores(self._X, solution.coef[None], solution.intercept)[:, 0]
        least = float((self._signs * scores).min())
        if not 1 - 1e-6 < least < 1:
            return solution
        return replace(solution, coef=solution.coef / least, intercept=solution.intercept / least)


def fit_squared_hinge(
    X: Matrix,
    signs: FloatArray,
    weights: FloatArray | None,
    C: float,
    fit_intercept: bool,
    tol: float,
    max_iter: int,
    update: Update | None,
) -> tuple[FloatArray, float, Convergence]:
    """The w and b that minimise `|w|²/2 + C Σ weight · max(0, 1 - y (w·x + b))²`."""
    X = _dense_if_no_larger(X)
    goal, tried, passes = _goal(math.prod(X.shape), tol, max_iter), None, 0
    if weights is None or weights.all():
        costs = np.full(len(signs), C) if weights is None else C * weights
        tried = _first_try(X, signs, costs, goal, True, fit_intercept, update)
    if tried:
        passes = tried.convergence.n_iter
        if tried.convergence.converged or passes >= max_iter:
            return tried.coef, tried.intercept, tried.convergence
    objective, start = Objective.of(X, signs, weights, SQUARED_HINGE, 1 / C, fit_intercept), None
    if tried and tried.convergence.gap < 0.5:
        start = objective.parameters_of(tried.coef[None], np.array([tried.intercept]))
    coef, intercept, record = squared_hinge_by_newton(objective, start, tol, max_iter - passes, update)
    return coef, intercept, replace(record, n_iter=record.n_iter + passes)


def squared_hinge_by_newton(
    objective: Objective, start: FloatArray | None, tol: float, max_iter: int, update: Update | None
) -> tuple[FloatArray, float, Convergence]:
    gap = _goal(objective.blocks.n_rows * objective.blocks.n_columns, tol, max_iter).gap
    # The decrement cannot see rows that are about to leave the margin, so it is held to a higher standard.
    fit = newton(objective, start, tol=max(1e-5 * gap, TIGHT), max_iter=max_iter, update=update)
    return fit.coef[0], float(fit.intercept[0]), fit.convergence


def is_compact(n_rows: int, X: Matrix, squared: bool = False) -> bool:
    """Whether this many rows like those of `X` suit `finite_newton`."""
    d = X.shape[1]
    narrow = d < 128 or (d < 256 and n_rows > 1.5 * d and not squared)
    return bool(narrow and n_rows * max(d, 16) <= _MOST_COPIED and d < 64 + 4 * values_per_row(X))


def _last_try_suits(X: Matrix, C: float) -> bool:
    """`finite_newton` is slow on a table that is not compact, but a wild row does not stop it."""
    n, d = X.shape
    return not is_compact(n, X) and d < 512 and n * d <= _MOST_COPIED and math.isfinite(C)


def _first_try(
    X: Matrix,
    signs: FloatArray,
    costs: FloatArray,
    goal: Goal,
    squared: bool,
    fit_intercept: bool,
    update: Update | None,
) -> Solution | None:
    if is_compact(len(signs), X, squared) and math.isfinite(costs[0]):
        solution = finite_newton(X, signs, costs, goal, squared, fit_intercept)
        if update:
            update(solution.convergence.n_iter, f"{MEASURE} {solution.convergence.gap:.2g}")
        return solution
    if _descent_suits(X, costs, squared):
        return coordinate_descent(X, signs, costs, goal, squared, fit_intercept, update)
    return None


def _descent_suits(X: Matrix, costs: FloatArray, squared: bool) -> bool:
    n, d = X.shape
    if isinstance(X, np.ndarray):
        return bool(n < 3 * d if squared else n < 20 * d or n * d < 10 * _SMALL)
    if not squared or 3 * n < d:
        return True
    if X.nnz > _MOST_SHUFFLED:
        return False
    # The passes needed grow with a row's cost times its squared length, which is C for unit rows.
    stiffness = float(costs.mean()) * float(np.einsum("i,i", X.data, X.data, dtype=np.float64)) / n
    return bool(n < 1.5 * d or stiffness < (10 if X.nnz < 10 * _SMALL else 1.5))


def _dense_if_no_larger(X: Matrix) -> Matrix:
    """Dense rows are centred before they are multiplied, which sparse ones cannot be."""
    return X if isinstance(X, np.ndarray) or X.shape[0] * X.shape[1] > 1.5 * X.nnz else X.toarray()


def _goal(cells: int, tol: float, max_iter: int | None) -> Goal:
    gap = min(tol / 100, 1e-9 if cells <= _SMALL else 1e-6)
    return Goal(tol, max(gap, 1e-13), max_iter or 100_000)
