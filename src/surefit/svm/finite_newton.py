"""A small, narrow linear problem, solved exactly in one compiled call.

With the hinge squared, or rounded over some *width* as in `augmented_lagrangian.py`, the objective is
quadratic in pieces. A row's *pull* is `α₀ + rate (1 - margin) / width`, and its α is that pull held
between 0 and a ceiling. The rows at neither bound form the *band*, and they alone bend the objective.
So Newton's method with an exact line search is at the minimum once no row crosses a bound (Keerthi
and DeCoste), and from step to step the Hessian changes only by the rows that came or went.

The squared hinge is one such *round*, with α₀ = 0, the costs as rates, a width of 1/2 and no ceiling.
The hinge takes several, each narrower than the last and with its α as α₀. Any rates then lead to the
same answer, so a row long enough to drown the others in the Hessian is given a lower one.
"""

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix, kernel_rows
from surefit.compute.convergence import Convergence
from surefit.svm.duality_gap import MEASURE
from surefit.svm.finite_newton_steps import Work, minimise, pack
from surefit.svm.solution import Goal, Solution

_MOST_STEPS, _MOST_ROUNDS = 300, 30
_LONG = 1e3  # times the median of the rows' squared lengths


def finite_newton(
    X: Matrix, signs: FloatArray, costs: FloatArray, goal: Goal, squared: bool, fit_intercept: bool
) -> Solution:
    """The hinge problem of `solution.py`, or with the hinge `squared`. It works on a dense copy of `X`."""
    n, d = X.shape
    work = Work.of(n, d)
    centre, lengths = np.zeros(len(work.parameters)), np.empty(n)
    pack(kernel_rows(X), signs, fit_intercept, centre, work.rows, lengths)
    if squared:
        work.rates[:n], work.ceilings[:n], width = costs, np.inf, 0.5
    else:
        longest = _LONG * np.partition(lengths, n // 2)[n // 2] or np.inf
        work.rates[:n], work.ceilings[:n] = costs / np.maximum(lengths / longest, 1), costs
        # Where the costs are high for the rows' length, a narrow band would admit one row at each step.
        width = max(0.002 * float((work.rates[:n] * lengths).sum()) / n, 1.0)
    history, limits = np.empty(_MOST_ROUNDS), (goal.violation, goal.gap, min(goal.max_iter, _MOST_STEPS))
    converged, steps, rounds = minimise(work, costs, squared, width, limits, history)
    coef, gaps = work.parameters[:d].copy(), tuple(history[:rounds].tolist())
    intercept = float(work.parameters[d] - centre[:d] @ coef)
    record = Convergence(converged, steps, gaps[-1], MEASURE, gaps)
    return Solution(work.alphas[:n] * signs, intercept, float(coef @ coef), record, coef)
