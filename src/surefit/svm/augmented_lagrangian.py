"""The linear hinge problem of `solution.py`, as a series of smooth ones for Newton's method.

The hinge has a corner, which Newton's method cannot turn. The augmented Lagrangian method rounds it
over some *width*, shifts each row's corner by that row's multiplier, minimises, and takes the slopes
found there as the new multipliers. These converge to the exact α while the width stays far from zero.

A row's α is held as a *share* of its cost, from 0 to 1; under a hard margin, of its weight, from 0 up.
"""

import math
from dataclasses import replace

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.convergence import Convergence
from surefit.compute.progress import Update
from surefit.linear.losses import margin_loss
from surefit.linear.newton import newton
from surefit.linear.objective import Objective
from surefit.svm.duality_gap import MEASURE, relative_gap
from surefit.svm.kernel_function import squared_norms
from surefit.svm.solution import Goal, InseparableError, Solution

#: A Newton decrement at which the multipliers reproduce w.
TIGHT = 1e-15
_MOST_ROUNDS, _INNER_STEPS = 60, 100
_AGREEMENT, _MOST_POLISHES = 1e-7, 8
_CREDIBLE = 1e-5
_MOST_FAILURES = 8  # rounds in a row that use all their steps
#: Classes whose hulls come this close, in units of each column's range, are taken to touch.
_TOUCHING = 1e-9


def augmented_lagrangian(
    X: Matrix,
    signs: FloatArray,
    weights: FloatArray,
    C: float,
    goal: Goal,
    *,
    fit_intercept: bool,
    start: tuple[Solution, float] | None,
    update: Update | None,
) -> Solution:
    """`start` is a rough or nearby solution, with the C that it was found for."""
    hard = math.isinf(C)
    unit, cap = (1.0, math.inf) if hard else (C, 1.0)
    # Where C is huge for the rows' length, the shares that matter are tiny, and a wide start finds them.
    width = 1e-4 * unit * float(weights.mean()) * _scatter(X)
    width = (width or 1.0) if hard else max(width, 1.0)
    shares, shifts, parameters = np.zeros(len(signs)), np.zeros(len(signs)), None
    objective = Objective.of(X, signs, weights, margin_loss(width, cap), 1 / unit, fit_intercept, shifts)
    if start and not hard:
        near_by, its_C = start
        parameters = objective.parameters_of(near_by.coef[None], np.array([near_by.intercept]))
        shares, width = np.abs(near_by.multipliers) / (its_C * weights), width / 8

    steps, failures, polishes, inner_tol, history = 0, 0, 0, 1e-4, []
    best: Solution | None = None
    while True:
        objective.loss = margin_loss(width, cap)
        np.multiply(shares, width, out=shifts)
        fit = newton(objective, parameters, tol=inner_tol, max_iter=min(goal.max_iter - steps, _INNER_STEPS))
        parameters, inner = fit.parameters, fit.convergence
        steps += inner.n_iter
        margins = signs * objective.scores(parameters)[:, 0]
        # Less a constant, the smooth problem's minimum is a lower bound on the true one.
        dual = unit * (fit.value * (1 - inner.gap) - float((weights * shares) @ shifts) / 2)
        previous, shares = shares, np.clip(shares + (1 - margins) / width, 0, cap)

        squared_norm = float(np.vdot(fit.coef, fit.coef))
        history.append(relative_gap(squared_norm, margins, C * weights, dual, False))
        if update:
            update(steps, f"{MEASURE} {history[-1]:.2g}")
        near = width * float(np.abs(shares - previous).max()) <= goal.violation and history[-1] <= goal.gap
        # Rounding may keep the decrement a little above what was asked.
        converged = near and inner.gap <= (1000 * TIGHT if inner_tol == TIGHT else TIGHT)
        if converged or best is None or (history[-1] < best.convergence.gap and not polishes):
            record = Convergence(converged, steps, history[-1], MEASURE, ())
            multipliers = unit * weights * shares * signs
            best = Solution(multipliers, float(fit.intercept[0]), squared_norm, record, fit.coef[0])
            # Rounding can hide a direction from Newton's method. The multipliers then tell another story.
            if converged and (doubt := abs(1 - best.dual_objective / dual)) > _CREDIBLE:
                best = replace(best, convergence=replace(record, converged=False, gap=doubt))
        failures = failures + 1 if inner.n_iter >= _INNER_STEPS else 0
        hopeless = len(history) == _MOST_ROUNDS or failures == _MOST_FAILURES
        if hard and margins.min() <= 0:
            # w is the difference between a point in each class's hull, times Σα / 2.
            if np.abs(fit.coef * objective.frame.scale).max() <= _TOUCHING * float(weights @ shares):
                raise InseparableError("they overlap or touch")
            if hopeless and best.convergence.gap == 1:
                raise InseparableError.after(steps)
        rough = converged and (
            not best.convergence.converged
            or _disagreement(objective, parameters) > _AGREEMENT * float(weights @ shares)
        )
        polishes += rough or polishes > 0
        if (converged and not rough) or hopeless or polishes > _MOST_POLISHES or steps >= goal.max_iter:
            return replace(best, convergence=replace(best.convergence, n_iter=steps, history=tuple(history)))
        inner_tol = TIGHT if history[-1] < 30 * goal.gap else max(1e-4 * history[-1], TIGHT)
        if polishes:  # w is found; dividing by a narrow width has blurred the shares, which a wider one mends
            width, inner_tol = width * (100 if rough else 1), TIGHT
        elif not hard and width > 1e4 and history[-1] > 0.9999:  # the shares are not tiny after all
            width /= 1e4
        elif not near and inner.n_iter < 15:  # a narrower width needs fewer rounds, but harder ones
            width /= 4 if inner.n_iter > 2 else 16


def _disagreement(objective: Objective, parameters: FloatArray) -> float:
    """By how much the shares miss `w = Σ α y x`, in units of each column's range, or `Σ α y = 0`."""
    return float(np.abs(objective.at(parameters).gradient[:, 0] * np.append(objective.frame.scale, 1)).max())


def _scatter(X: Matrix) -> float:
    """The rows' mean squared distance from their mean, roughly."""
    centre = np.asarray(X.sum(axis=0, dtype=np.float64)) / X.shape[0]
    return max(float(squared_norms(X).mean() - np.square(centre).sum()), 0.0)
