"""Dual coordinate descent (Hsieh, Chang, Lin, Keerthi and Sundararajan), with a free intercept.

Each step optimises one row's α, at the cost of reading that row. That is the quickest way when rows
are sparse or nearly orthogonal, and hopeless when columns are badly scaled, so it gets a limited try.

A free intercept demands Σ α y = 0, which one α alone cannot keep. So the imbalance is charged
`stiffness × (Σ α y)² / 2`, and after each sweep the intercept, which is that constraint's multiplier,
moves by `stiffness × Σ α y`.
"""

import math

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix, kernel_rows, values_per_row
from surefit.compute.convergence import Convergence
from surefit.compute.progress import Update
from surefit.compute.threads import stop_if_abandoned
from surefit.linear.prediction import linear_scores
from surefit.svm.descent_steps import Coordinates, Sweep, descend
from surefit.svm.duality_gap import MEASURE, audit, relative_gap
from surefit.svm.kernel_function import squared_norms
from surefit.svm.solution import Goal, Solution

_PASSES, _TRIAL_PASSES = 300, 60
_PROMISING = 0.05  # a gap
_MOST_CHECKS = 40
_STIFFNESS = 0.1  # as a share of a row's squared length


def _typical_row(X: Matrix, centred: bool) -> tuple[FloatArray, float]:
    """A centre (empty if sparse), and a typical row's squared distance from it. Outliers are left out."""
    sample = X if X.shape[0] < 256 else X[:: X.shape[0] // 256 + 1]
    while True:
        if isinstance(X, np.ndarray):
            centre = sample.mean(axis=0, dtype=np.float64) * centred
            lengths = squared_norms(sample - centre)
        else:
            centre, lengths = np.empty(0), squared_norms(sample)
        usual = lengths <= 100 * np.sort(lengths)[len(lengths) // 2]
        if usual.all() or not lengths[usual].any():
            return centre, float(lengths.mean())
        sample = sample[usual]


def coordinate_descent(
    X: Matrix,
    signs: FloatArray,
    costs: FloatArray,
    goal: Goal,
    squared: bool,
    fit_intercept: bool,
    update: Update | None,
) -> Solution:
    """The hinge problem of `solution.py`, or with the hinge `squared`. An iteration visits n rows."""
    n, rows = len(signs), kernel_rows(X)
    centre, length = _typical_row(X, fit_intercept)
    # Small costs allow only a small imbalance, which must still be able to move the intercept.
    stiffness = max(_STIFFNESS * length, 1 / float(costs.sum())) * fit_intercept
    ceilings, ridges = (np.full(n, np.inf), 0.5 / costs) if squared else (costs, np.zeros(n))
    coordinates = Coordinates(signs, np.zeros(n), ceilings, ridges, np.zeros(n), np.arange(n))
    coef, alphas = np.zeros(X.shape[1]), coordinates.alphas
    visit_ns = 20 + values_per_row(X)
    most_visits = min(_PASSES * n + int(3e6 / visit_ns), (goal.max_iter + 1) // 2 * n)
    # On a tall table Newton's method is never slow, so there the try is dropped early if it goes badly.
    deadline = min(most_visits, _TRIAL_PASSES * n) if n > 3 * X.shape[1] else most_visits
    sweep, tolerance, history = Sweep(n, math.inf, 0.0, 0.0, 0), 0.1, []
    while True:
        stop_if_abandoned()
        pause = min(deadline, sweep.visits + int(5e7 / visit_ns))
        sweep = Sweep(*descend(rows, centre, coordinates, coef, stiffness, sweep, tolerance, pause))
        if sweep.violation > tolerance and sweep.in_play and sweep.visits < deadline:
            continue

        intercept = sweep.intercept - (float((centre * coef).sum()) if len(centre) else 0.0)
        margins = signs * linear_scores(X, coef[None], intercept)[:, 0]
        (violation, dual), squared_norm = audit(alphas, margins, costs, squared), float((coef * coef).sum())
        imbalance = sweep.imbalance * fit_intercept
        dual -= squared_norm / 2 + sweep.intercept * imbalance + abs(imbalance) * violation
        history.append(relative_gap(squared_norm, margins, costs, dual, squared))
        passes = -(-sweep.visits // n)
        if update:
            update(passes, f"{MEASURE} {history[-1]:.2g}")
        if sweep.visits >= deadline and history[-1] < _PROMISING:
            deadline = most_visits
        balanced = abs(imbalance) <= goal.gap * float(alphas.sum())
        converged = violation <= goal.violation and history[-1] <= goal.gap and balanced
        if converged or sweep.visits >= deadline or len(history) == _MOST_CHECKS or not math.isfinite(dual):
            record = Convergence(converged, passes, history[-1], MEASURE, tuple(history))
            return Solution(alphas * signs, intercept, squared_norm, record, coef)
        # Every row comes back into play, and the bar is raised if it was cleared by those that sat out too.
        if violation <= 3 * tolerance:
            needed = min(goal.violation / (violation or 1), goal.gap / (history[-1] or 1))
            tolerance *= min(max(needed / 2, 0.01), 0.5)
        sweep = sweep._replace(in_play=n, violation=max(violation, tolerance))
