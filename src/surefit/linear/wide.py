"""Least squares with too many columns for a Gram matrix: through the rows if dense, iteratively if sparse."""

from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import ColumnFrame
from surefit.compute.convergence import Convergence
from surefit.compute.gram import gram, scatter
from surefit.compute.mapped import empty_beside
from surefit.linear.curvature import (
    WELL_CONDITIONED,
    conjugate_gradients,
    curvature_moments,
    diagonal_inverse,
    sound_factor,
)
from surefit.linear.least_squares import MEASURE, Fit, normal_equations
from surefit.linear.losses import SQUARED
from surefit.linear.newton import newton
from surefit.linear.objective import Objective

_EPSILON = float(np.finfo(np.float64).eps)
_SHORTEST_PASSES = 3000
_PROBE_PASSES = 100
_UNEVEN = 100  # the ratio of the largest sum of squares to the least
_PIECE_CELLS = 2**17


def through_rows(
    X: FloatArray, targets: FloatArray, weights: FloatArray | None, alpha: float, centred: bool
) -> Fit:
    """The shortest solution is a combination of the rows, so there are only as many unknowns as rows."""
    kept = slice(None) if weights is None or weights.all() else np.flatnonzero(weights)
    origin = X[0 if isinstance(kept, slice) else kept[0]] * centred  # so that constants become exactly 0
    targets, weights = targets[kept], np.ones(len(X)) if weights is None else weights[kept]
    roots, shares = np.sqrt(weights), weights / weights.sum() * centred
    columns, step = empty_beside(X, (X.shape[1], len(weights))), 1 + _PIECE_CELLS // len(weights)
    for span in (slice(start, start + step) for start in range(0, len(columns), step)):
        np.subtract(X[kept, span].T, origin[span, None], out=columns[span], dtype=np.float64)
    offsets, target_means = columns @ shares, shares @ targets
    columns -= offsets[:, None]
    columns *= roots
    means, wanted = origin + offsets, (targets - target_means) * roots[:, None]
    fit = _by_row_products(columns, wanted, roots * centred, alpha)
    if fit is None:
        magnitudes = np.linalg.norm(X[kept] * roots[:, None], axis=0)
        fit = _in_row_space(columns, wanted, magnitudes * float(np.finfo(X.dtype).eps), alpha)
    return replace(fit, intercept=target_means - fit.coef @ means)


def _by_row_products(columns: FloatArray, wanted: FloatArray, flat: FloatArray, alpha: float) -> Fit | None:
    """`Xᵀ (X Xᵀ + alpha I)⁻¹ y`, if that is well conditioned. Centred rows sum to 0 along `flat`."""
    size = len(wanted)
    frame = ColumnFrame(np.zeros(size), np.ones(size))
    matrix = scatter(RowBlocks(columns, None, None), gram, frame, False).matrix + alpha * np.eye(size)
    if flat.any():
        matrix += np.outer(flat, flat * matrix.trace() / size / (flat @ flat))
    if (found := sound_factor(matrix, WELL_CONDITIONED)) is None:
        return None
    factor, reciprocal = found
    multipliers = lapack.dpotrs(factor, wanted, lower=True)[0]
    coef = multipliers.T @ columns.T
    left_over = wanted - (coef @ columns).T - alpha * multipliers
    coef += lapack.dpotrs(factor, left_over, lower=True)[0].T @ columns.T
    error = _EPSILON / reciprocal**0.5
    return Fit(coef, np.empty(0), Convergence(True, 2, error, MEASURE, (error,)), size - int(flat.any()))


def _in_row_space(columns: FloatArray, wanted: FloatArray, rounding: FloatArray, alpha: float) -> Fit:
    """Judge the rank on scaled columns, and solve the tall problem in an orthonormal basis of the rows."""
    lengths = np.linalg.norm(columns, axis=1)
    varied = np.flatnonzero(lengths > rounding)
    # So sorted, QR keeps the small ones accurate.
    varied = varied[np.argsort(-lengths[varied], kind="stable")]
    coef = np.zeros((wanted.shape[1], len(columns)))
    if not len(varied):
        return Fit(coef, np.empty(0), Convergence(True, 1, 0.0, MEASURE, (0.0,)), 0)
    noise = (rounding + 8 * _EPSILON * lengths)[varied, None]
    left, values, right = linalg.svd(columns[varied] / noise, full_matrices=False)
    rank = int(np.sum(values > max(1 + (len(varied) / len(wanted)) ** 0.5, 64 * _EPSILON * values[0])))
    rank = max(rank, 1)
    basis, triangle, order = linalg.qr(left[:, :rank] * noise, mode="economic", pivoting=True)
    tall = np.ascontiguousarray((right[:rank].T * values[:rank])[:, order] @ triangle.T)
    fit = normal_equations(tall, wanted, None, alpha, False).solve()
    coef[:, varied] = fit.coef @ basis.T
    return Fit(coef, np.empty(0), fit.convergence, rank)


def iteratively(
    X: Matrix,
    target: FloatArray,
    weights: FloatArray | None,
    alpha: float,
    centred: bool,
    tol: float,
    max_iter: int,
) -> Fit:
    """For one target, by conjugate gradients."""
    level = float(np.average(target, weights=weights)) * centred
    return descend(Objective.of(X, target - level, weights, SQUARED, alpha, centred), level, tol, max_iter)


def descend(objective: Objective, level: float, tol: float, max_iter: int) -> Fit:
    """For an objective whose targets have had `level` subtracted."""
    start = np.zeros(objective.shape)
    origin = objective.at(start)
    objective.constant = 1e-5 * origin.value  # or a perfect fit would never be near enough to its minimum
    if objective.alpha == 0 and not _has_one_solution(objective):
        # Scaling the columns speeds the descent, but leads away from the shortest of many solutions.
        unscaled = diagonal_inverse(objective, scaled=False)
        start -= conjugate_gradients(
            objective, origin.gradient, unscaled, lambda decrement: 1e-16 * decrement, _SHORTEST_PASSES
        )[0]
    solution = newton(objective, start, tol=tol, max_iter=max_iter)
    return Fit(solution.coef, solution.intercept + level, solution.convergence)


def _has_one_solution(objective: Objective) -> bool:
    """Whether random coefficients can be recovered from their product with the Hessian.

    It costs a solve, so it is tried only if the columns differ enough in size for scaling to repay that.
    """
    squares = curvature_moments(objective)[2]
    sizes = squares[squares > 0]
    if not 0 < len(sizes) < objective.blocks.n_rows or sizes.max() < _UNEVEN * sizes.min():
        return False
    lengths, probe = np.sqrt(squares), np.zeros(objective.shape)
    drawn = np.random.default_rng(0).normal(size=squares.shape) * (squares > 0)
    np.divide(drawn, lengths, out=probe[:-1], where=squares > 0)
    product, scaled = objective.hessian_times(probe), diagonal_inverse(objective)
    found = conjugate_gradients(
        objective, product, scaled, lambda decrement: 1e-16 * decrement, _PROBE_PASSES
    )[0]
    return bool(np.abs(found[:-1] * lengths - drawn).max() < 1e-6)
