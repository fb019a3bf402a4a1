"""Two ways to divide by the Hessian: factor it, or, with too many columns for that, conjugate gradients."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import lapack

from surefit.compute.arrays import FloatArray
from surefit.compute.columns import column_moments
from surefit.linear.hessian import hessian, total_curvature
from surefit.linear.objective import Objective

#: Multiplies an array shaped like the parameters by the inverse of a Hessian.
Inverse: TypeAlias = Callable[[FloatArray], FloatArray]

_EPSILON = float(np.finfo(np.float64).eps)


def scaled_hessian(
    objective: Objective, terms: float = np.inf, dtype: Any = np.float64
) -> tuple[FloatArray, FloatArray]:
    """The penalised Hessian as `(matrix, units)`, with `H⁻¹ = units · matrix⁻¹ · units` and a unit diagonal.

    An intercept that is not fitted is left out.
    """
    (size, outputs), scale = objective.shape, objective.frame.scale
    matrix = hessian(objective, terms, dtype)
    if objective.loss.is_margin and matrix[-1, -1] == 0:
        matrix[-1, -1] = 1 / objective.loss.width  # no row bends the loss here; the line search will find one
    if outputs > 1:
        # Adding one vector to every class's parameters changes no probability, and no step goes that
        # way. Curvature there keeps the matrix regular, and alters nothing else.
        blocks, each = matrix.reshape(size, outputs, size, outputs), np.arange(size)
        blocks[each, :, each, :] += (
            matrix.diagonal().reshape(size, 1, outputs).mean(2, keepdims=True) / outputs
        )
    scales = np.repeat(np.append(scale, 1), outputs)
    penalty = np.zeros(len(matrix))
    penalty[:-outputs] = np.sqrt(objective.alpha)
    lengths = np.hypot(np.sqrt(matrix.diagonal()) / scales, penalty)
    units = np.divide(1, lengths, out=np.zeros(len(matrix)), where=lengths > 0)
    factors = units / scales
    matrix *= factors
    matrix *= factors[:, None]
    np.fill_diagonal(matrix, lengths > 0)
    free = len(matrix) - outputs * (not objective.fit_intercept)
    return matrix[:free, :free], units[:free]


def factored(objective: Objective, terms: float, dtype: Any, exact: bool) -> Inverse | None:
    """The inverse of the Hessian, or None if it is not `exact` and too near singular to be trusted.

    An exact Hessian may be singular, since columns may repeat: no step is then taken in the flat directions.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        matrix, units = scaled_hessian(objective, terms, dtype)
    norm = np.abs(matrix).sum(axis=0).max()
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
    noise = float(np.finfo(dtype).eps) * (8 if dtype == np.float64 else 1 / 8)
    if not failed and np.isfinite(norm) and lapack.dpocon(factor, norm, uplo="L")[0] > noise:
        return _in_units(lambda vector: lapack.dpotrs(factor, vector, lower=True)[0], units)
    if not exact:
        return None
    values, vectors = np.linalg.eigh(matrix)
    kept = values > noise * values[-1]
    root = vectors[:, kept] / np.sqrt(values[kept])
    return _in_units(lambda vector: root @ (vector @ root), units)


def _in_units(solve: Inverse, units: FloatArray) -> Inverse:
    def inverse(gradient: FloatArray) -> FloatArray:
        step = np.zeros(gradient.size)
        step[: len(units)] = units * solve(units * gradient.ravel()[: len(units)])
        return step.reshape(gradient.shape)

    return inverse


def diagonal_inverse(objective: Objective) -> Inverse:
    """The inverse Hessian if the columns, once centred, were uncorrelated."""
    mass, sums, squares = objective.sum(_block_moments, objective.frame.centre)
    mass = np.where(mass > 0, mass, 1 / objective.loss.width)
    means = sums / mass * objective.fit_intercept
    spreads = np.maximum(squares - means * sums, 16 * _EPSILON * squares) + objective.alpha
    reciprocals = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)

    def inverse(gradient: FloatArray) -> FloatArray:
        step = np.zeros_like(gradient)
        np.multiply(gradient[:-1] - means * gradient[-1], reciprocals, out=step[:-1])
        if objective.fit_intercept:
            step[-1] = gradient[-1] / mass - np.einsum("jk,jk->k", means, step[:-1])
        if step.shape[1] > 1:
            step -= step @ np.full((step.shape[1], 1), 1 / step.shape[1])
        return step

    return inverse


def _block_moments(
    rows: Any, targets: Any, weights: Any, shifts: Any, curvature: FloatArray, centre: FloatArray
) -> tuple[FloatArray, ...]:
    if curvature.shape[1] > 1:
        curvature = curvature * (1 - curvature) * (1 if weights is None else weights[:, None])
    return column_moments(rows, curvature, centre)


def conjugate_gradients(
    objective: Objective, gradient: FloatArray, enough: Callable[[float], float], most_passes: int
) -> tuple[FloatArray, bool]:
    """About `H⁻¹ gradient`, and whether it got there within `most_passes`.

    Each pass adds to the Newton decrement. They end when the last few have added little: less than
    `enough(decrement)`. Unlike a residual, that does not depend on the units of the columns.
    """
    precondition = diagonal_inverse(objective)
    if objective.loss.is_margin and total_curvature(objective) == 0:
        return precondition(gradient), True
    step, residual = np.zeros_like(gradient), gradient.copy()
    search = precondition(residual)
    size = first_size = float(np.vdot(residual, search))
    gains: list[float] = []
    while len(gains) < most_passes:
        if size <= _EPSILON**2 * first_size:
            return step, True
        product = objective.hessian_times(search)
        bend = float(np.vdot(search, product))
        if not bend > 0:
            return (step if gains else search), True
        step += size / bend * search
        residual -= size / bend * product
        gains.append(size * size / bend / 2)
        improved = precondition(residual)
        last_size, size = size, float(np.vdot(residual, improved))
        decrement, recent = sum(gains), sum(gains[-(1 + len(gains) // 4) :])
        if max(recent, decrement * size / first_size) <= enough(decrement):
            return step, True
        search = improved + size / last_size * search
    return step, False
