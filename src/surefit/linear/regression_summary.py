"""Standard errors, tests and intervals for least squares."""

from typing import Any

import numpy as np
lazy from scipy import special

from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import is_dense
from surefit.linear import summary
from surefit.linear.least_squares import Geometry, normal_equations
from surefit.linear.model import Model
from surefit.linear.objective import pass_ns
from surefit.linear.residuals import residual_sums, residuals
from surefit.linear.scores import scores_of
from surefit.linear.summary import Summary

_EPSILON = float(np.finfo(np.float64).eps)


def summarise_regression(
    X: Matrix,
    targets: FloatArray,
    weights: FloatArray | None,
    coef: FloatArray,
    intercept: float | None,
    *,
    alpha: float,
    names: list[str],
    level: float,
    robust: bool,
) -> Summary:
    """`targets` has one column. An `intercept` of None was not fitted."""
    centred, offset, terms = intercept is not None, intercept or 0.0, slice(intercept is None, None)
    table: dict[str, Any] = {
        "term": np.array([summary.INTERCEPT, *names][terms]),
        "coef": np.append(offset, coef)[terms],
    }
    notes = [] if centred else ["With no intercept, R² compares the fit with zero, not with the mean."]
    mass = np.float64(len(targets) if weights is None else weights.sum())
    spread = targets[:, 0] - targets[0, 0] * centred
    total = mass * np.average((spread - np.average(spread, weights=weights) * centred) ** 2, weights=weights)
    if alpha:
        error = residual_sums(RowBlocks(X, targets, weights), coef[None], np.array([offset]), 0 * coef)[2][0]
        quality = {"n": mass, "r2": 1 - error / total if total else np.nan, "rmse": np.sqrt(error / mass)}
        return Summary(
            f"Ridge regression (alpha={alpha:g})", table, _floats(quality), (*notes, summary.PENALISED), level
        )

    summary.require_summarisable(len(coef))
    equations = normal_equations(X, targets, weights, 0.0, centred)
    geometry, whitening = equations.geometry, equations.whitening
    error, gain = (value[0] for value in equations.correction(coef[None], np.array([offset]))[2:])
    size = np.abs(coef) @ whitening.lengths + np.sqrt(mass) * (
        np.abs(coef) @ np.abs(geometry.means) + abs(offset)
    )
    summary.require_training_rows(gain, 1e-9 * error + 1e-16 * total + (100 * _EPSILON * size) ** 2)
    freedom = mass - whitening.rank - centred
    if freedom <= 0:
        raise ValueError(
            f"standard errors need more rows than coefficients, but there are {mass:g} rows (weights count "
            f"as frequencies) for {whitening.rank + centred}"
        )

    # The covariance of the intercept and the coefficients is `root @ root.T` times the errors' variance.
    whitener = _whitener(geometry, centred)
    root = np.vstack([whitener[-1] - geometry.means @ whitener[:-1], whitener[:-1]])
    root[summary.unidentified(whitening.null, geometry.means)] = np.nan
    blocks = equations.blocks
    model, row_ns = Model.of(whitener, geometry.means, is_dense(blocks)), _row_ns(blocks, whitener)
    meat = blocks.sum(_block_meat, model, coef, offset, ns_per_row=row_ns)
    table["std_error"] = (np.sqrt(error / freedom) * np.hypot.reduce(root, axis=1))[terms]
    table["hc3_std_error"] = np.sqrt(np.maximum(np.einsum("ij,ij->i", root @ meat, root), 0))[terms]
    table |= summary.inference(
        table["coef"], table["hc3_std_error" if robust else "std_error"], level, freedom
    )

    if robust:
        notes.append("t, p and the intervals use the HC3 errors. F assumes errors of equal variance.")
    if np.isnan(meat).any():
        notes.append("HC3 errors are undefined, because some row alone decides a coefficient (leverage 1).")
    if whitening.null.size:
        notes.append(summary.aliasing_note([names[column] for column in whitening.aliased()]))
    quality = _quality(mass, whitening.rank, centred, error, total)
    return Summary("Least squares", table, _floats(quality), tuple(notes), level)


def _quality(mass: Any, rank: int, centred: bool, error: Any, total: Any) -> dict[str, Any]:
    freedom = mass - rank - centred
    with np.errstate(divide="ignore", invalid="ignore"):
        f = np.maximum(total - error, 0) / rank / (error / freedom) if rank else np.nan
        log_likelihood = -mass / 2 * (np.log(2 * np.pi * error / mass) + 1)
        return {
            "n": mass,
            "degrees_of_freedom": freedom,
            "r2": 1 - error / total,
            "adjusted_r2": 1 - error / total * (mass - centred) / freedom,
            "residual_sd": np.sqrt(error / freedom),
            "f": f,
            "f_p": special.fdtrc(rank, freedom, f),
            **summary.criteria(log_likelihood, rank + centred, mass),
        }


def _floats(statistics: dict[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in statistics.items()}


def half_widths(
    X: Matrix, geometry: Geometry, freedom: float, centred: bool, level: float, of_mean: bool
) -> FloatArray:
    """How far each row's interval reaches from its prediction, in standard deviations of the errors."""
    blocks, whitener = RowBlocks(X), _whitener(geometry, centred)
    model = Model.of(whitener, geometry.means, is_dense(blocks))
    leverage = np.concatenate(blocks.map(_block_leverage, model, ns_per_row=_row_ns(blocks, whitener)))
    return np.asarray(-special.stdtrit(freedom, (1 - level) / 2) * np.sqrt(leverage + (not of_mean)))


def _whitener(geometry: Geometry, centred: bool) -> FloatArray:
    """Parameters whose scores are orthonormal over the training rows. The last score is the constant."""
    whitener = np.pad(geometry.root, (0, 1))
    whitener[-1, -1] = centred / np.sqrt(geometry.mass)
    return whitener


def _row_ns(blocks: RowBlocks, whitener: FloatArray) -> float:
    return pass_ns(blocks.values_per_row, whitener.shape[1], is_dense(blocks)) + whitener.size / 30


def _block_leverage(rows: Any, whitener: Model) -> Any:
    scores = scores_of(rows, whitener)
    return np.einsum("ij,ij->i", scores, scores)


def _block_meat(
    rows: Any, targets: FloatArray, weights: Any, whitener: Model, coef: FloatArray, intercept: float
) -> FloatArray:
    """The middle of the HC3 sandwich: Σ w (r / (1 - leverage))² u uᵀ, for the whitened rows u."""
    scores, errors = scores_of(rows, whitener), residuals(rows, targets[:, 0], coef, intercept)[0]
    if weights is not None:
        scores, errors = scores[weights > 0], (errors * np.sqrt(weights))[weights > 0]
    slack = 1 - np.einsum("ij,ij->i", scores, scores)
    scores *= (errors / np.where(slack > 1e-10, slack, np.nan))[:, None]
    return scores.T @ scores
