"""Two ways to divide by the Hessian: factor it, or, with too many columns for that, conjugate gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from surefit.compute.arrays import FloatArray
from surefit.compute.moments import column_moments
from surefit.linear.hessian import hessian, total_curvature
from surefit.linear.objective import Objective

#: Multiplies an array shaped like the parameters by the inverse of a Hessian.
type Inverse = Callable[[FloatArray], FloatArray]

MOST_FACTORED = 4000  # parameters: 128 MB, and most of a second

_EPSILON = float(np.finfo(np.float64).eps)
_TINY = float(np.finfo(np.float64).tiny)
# Reciprocal condition numbers.
WELL_CONDITIONED = 1e-7
SINGULAR = 1e-13
_SINGULAR_IN_FLOAT32 = 2e-8


def scaled_hessian(
    objective: Objective, terms: float = np.inf, dtype: Any = np.float64, damping: float = 0.0
) -> tuple[FloatArray, FloatArray]:
    """The penalised Hessian as `(matrix, units)`, with `H⁻¹ = units · matrix⁻¹ · units`, scaled to about 1.

    `damping` is added to the curvature of each framed column. An intercept that is not fitted is left out.
    """
    (size, outputs), scales = objective.shape, np.append(objective.frame.scale, 1)[:, None]
    matrix = hessian(objective, terms, dtype)
    if objective.loss.is_margin and matrix[-1, -1] == 0:
        matrix[-1, -1] = 1 / objective.loss.width  # no row bends the loss here; the line search will find one
    penalty = damping**0.5 / scales
    penalty[:-1] = np.hypot(penalty[:-1], objective.alpha**0.5)
    lengths = np.hypot(np.sqrt(matrix.diagonal()).reshape(size, outputs) / scales, penalty)
    units = (lengths > 0) / np.where(lengths > 0, lengths, 1)
    factors = (units / scales).ravel()
    matrix *= factors
    matrix *= factors[:, None]
    matrix.flat[:: len(matrix) + 1] = lengths.ravel() > 0
    if outputs > 1:
        # Adding one vector to every class's parameters changes no probability, and no step goes that
        # way. So that direction gives up its penalty for a curvature of 1, which keeps the matrix regular.
        shared = lengths / np.maximum(np.hypot.reduce(lengths, axis=1, keepdims=True), _TINY)
        penalised, each = penalty * units / outputs**0.5, np.arange(size)
        blocks = shared[:, :, None] * shared[:, None] - penalised[:, :, None] * penalised[:, None]
        matrix.reshape(size, outputs, size, outputs)[each, :, each, :] += blocks
    free = len(matrix) - outputs * (not objective.fit_intercept)
    return matrix[:free, :free], units.ravel()[:free]


def sound_factor(matrix: FloatArray, least: float) -> tuple[FloatArray, float] | None:
    """The lower Cholesky factor and the reciprocal condition number, if that is above `least`."""
    norm = np.abs(matrix).sum(axis=0).max()
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    if failed or not np.isfinite(norm):
        return None
    reciprocal = lapack.dpocon(factor, norm, uplo="L")[0]
    return (factor, reciprocal) if reciprocal > least else None


def factored(matrix: FloatArray, units: FloatArray, dtype: Any) -> Inverse | None:
    """The inverse of a scaled Hessian, or None if it is too near singular for its precision."""
    if (found := sound_factor(matrix, SINGULAR if dtype == np.float64 else _SINGULAR_IN_FLOAT32)) is None:
        return None
    factor = found[0]  # for one vector, LAPACK's own solve is several times slower
    return _in_units(lambda v: blas.dtrsv(factor, blas.dtrsv(factor, v, lower=1), lower=1, trans=1), units)


def inverse_root(matrix: FloatArray, least: float) -> FloatArray:
    """A root of the pseudo-inverse, counting eigenvalues below `least` times the largest as zero."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > least * values[-1]
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))


def pseudo_inverse(matrix: FloatArray, units: FloatArray) -> Inverse:
    """For a singular Hessian, as when columns repeat: no step is taken in the flat directions."""
    root = inverse_root(matrix, 16 * _EPSILON)
    return _in_units(lambda vector: root @ (vector @ root), units)


def floored_inverse(matrix: FloatArray, units: FloatArray) -> Inverse:
    """For a margin loss, which can slope where it does not bend. The line search finds where a slope ends."""
    values, vectors = np.linalg.eigh(matrix)
    root = vectors / np.sqrt(np.maximum(values, SINGULAR * values[-1]))
    return _in_units(lambda vector: root @ (vector @ root), units)


def _in_units(solve: Inverse, units: FloatArray) -> Inverse:
    def inverse(gradient: FloatArray) -> FloatArray:
        step = np.zeros(gradient.size)
        step[: len(units)] = units * solve(units * gradient.ravel()[: len(units)])
        return _without_shift(step.reshape(gradient.shape))

    return inverse


def diagonal_inverse(objective: Objective, scaled: bool = True) -> Inverse:
    """The inverse Hessian if the centred columns were uncorrelated (and, unless `scaled`, of one size)."""
    mass, sums, squares = curvature_moments(objective)
    mass = np.where(mass > 0, mass, 1 / objective.loss.width)
    means = sums / mass * objective.fit_intercept
    spreads = np.maximum(squares - means * sums, 16 * _EPSILON * squares) + objective.alpha
    if not scaled:
        spreads[:] = spreads.max()
    elif (spare := len(spreads) - objective.blocks.n_rows) > 0:
        # With more columns than rows, most directions curve by alpha alone, and one step serves them
        # all. Scaling would spread them out, so it is kept for the columns that stand out.
        spreads = np.maximum(spreads, 4 * np.partition(spreads, spare, axis=0)[spare])
    reciprocals = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)

    def inverse(gradient: FloatArray) -> FloatArray:
        step = np.zeros_like(gradient)
        np.multiply(gradient[:-1] - means * gradient[-1], reciprocals, out=step[:-1])
        if objective.fit_intercept:
            step[-1] = gradient[-1] / mass - np.einsum("jk,jk->k", means, step[:-1])
        return _without_shift(step)

    return inverse


def _without_shift(step: FloatArray) -> FloatArray:
    """A softmax step whose classes sum to zero, as they do at the optimum."""
    if (outputs := step.shape[1]) > 1:
        step -= step @ np.full((outputs, 1), 1 / outputs)
    return step


def curvature_moments(objective: Objective) -> tuple[FloatArray, ...]:
    """`column_moments`, weighted by each output's curvature at the point last visited."""
    return objective.sum(_block_moments, objective.frame.centre)


def _block_moments(
    rows: Any, targets: Any, weights: Any, shifts: Any, curvature: FloatArray, centre: FloatArray
) -> tuple[FloatArray, ...]:
    if curvature.shape[1] > 1:
        curvature = curvature * (1 - curvature) * (1 if weights is None else weights[:, None])
    return column_moments(rows, curvature, centre)


def conjugate_gradients(
    objective: Objective,
    gradient: FloatArray,
    precondition: Inverse,
    enough: Callable[[float], float],
    most_passes: int,
) -> tuple[FloatArray, bool]:
    """About `H⁻¹ gradient`, and whether it got there within `most_passes`.

    Each pass adds to the Newton decrement. They end when the last few have added little: less than
    `enough(decrement)`. Unlike a residual, that does not depend on the units of the columns.
    """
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
