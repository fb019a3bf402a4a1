"""Newton's method with a line search, for any of the losses.

It stops on the Newton decrement, `gᵀ H⁻¹ g / 2`, as a share of the objective. That estimates how much
of the objective could still be removed, and does not depend on the units or the origin of any column.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from surefit.compute import progress
from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.blocks import RowBlocks
from surefit.compute.cluster_blocks import ClusterBlocks
from surefit.compute.convergence import Convergence
from surefit.compute.mapped import is_mapped
from surefit.compute.threads import single_threaded_blas
from surefit.linear.directions import Directions
from surefit.linear.losses import SQUARED
from surefit.linear.objective import Objective, Point
from surefit.linear.separation import falls_for_ever, proof_of_separation

MEASURE = "relative Newton decrement"

_MOST_TRIALS = 60
_SEPARATION_SHOWS = 1e-10  # the gap by which all the parameters that have a finite optimum have settled
_REHEARSAL_STRIDE = 17  # a prime, lest the rows repeat a pattern
_REHEARSAL_ROWS = 50  # for each parameter
_MOST_SAMPLED_BYTES = 2**26  # of a memory map


@dataclass(frozen=True)
class Solution:
    """`parameters` can start another solve of the same objective. `coef` is `(outputs, columns)`."""

    parameters: FloatArray
    coef: FloatArray
    intercept: FloatArray
    value: float
    convergence: Convergence
    separated: bool
    singular: bool


def newton(
    objective: Objective,
    start: FloatArray | None = None,
    *,
    tol: float = 1e-12,
    max_iter: int = 100,
    update: progress.Update | None = None,
) -> Solution:
    with single_threaded_blas():
        point = _first_point(objective) if start is None else objective.at(start)
        directions = Directions(objective)
        may_separate = objective.loss.is_log_loss and objective.alpha == 0
        floor = proof_of_separation(objective) if may_separate else 0.0
        tol = min(tol, _SEPARATION_SHOWS) if may_separate else tol
        history: list[float] = []
        separated, length = False, 1.0
        while True:
            direction, gap = directions.next(point, tol, length)
            if may_separate and gap <= _SEPARATION_SHOWS:
                if not directions.exact:
                    direction, gap = directions.exactly(point, tol)
                separated = gap <= _SEPARATION_SHOWS and falls_for_ever(objective, direction)
            separated = separated or point.value < floor
            history.append(gap)
            if update:
                update(len(history), f"{MEASURE} {gap:.2g}")
            if gap <= tol or separated or len(history) > max_iter or (length == 0 and directions.exact):
                break
            point, length = _line_search(objective, point, direction)

        converged = gap <= tol and directions.reliable and not separated
        # The last step is known already, and so short that a smooth loss needs no look at where it lands.
        finish = converged and gap < 1e-8 and not objective.loss.is_margin
        parameters = point.parameters + direction if finish else point.parameters
        record = Convergence(converged, min(len(history), max_iter), gap, MEASURE, tuple(history))
        coef, intercept = objective.coefficients(parameters)
        return Solution(parameters, coef, intercept, point.value, record, separated, directions.singular)


def _line_search(objective: Objective, point: Point, direction: FloatArray) -> tuple[Point, float]:
    """The full step if it helps; else a shorter one that nearly levels the slope; else none."""
    start_slope = float(np.vdot(point.gradient, direction))
    rounding = 1e-9 * point.value
    low, high, length = (0.0, point.value, start_slope), (1.0, np.inf, np.inf), 1.0
    for _ in range(_MOST_TRIALS):
        with np.errstate(over="ignore", invalid="ignore"):
            trial = objective.at(point.parameters + length * direction)
            slope = float(np.vdot(trial.gradient, direction))
        level = abs(slope) <= -0.5 * start_slope
        # Near the minimum the values differ by less than their rounding, but the slopes still tell.
        lower = trial.value <= point.value + 1e-4 * length * start_slope or (
            level and trial.value <= point.value + rounding
        )
        if (lower and level) or (length == 1 and (lower or slope <= 0) and trial.value < np.inf):
            return trial, length
        if slope < 0 and trial.value < np.inf:
            low = length, trial.value, slope
        else:
            high = length, trial.value, slope
        length = _between(low, high)
        if high[0] - low[0] < 1e-12 * high[0]:
            break
    return objective.at(point.parameters + low[0] * direction), low[0]


def _between(low: tuple[float, float, float], high: tuple[float, float, float]) -> float:
    """The minimum of the cubic through two `(length, value, slope)`, kept away from both ends."""
    span = high[0] - low[0]
    with np.errstate(all="ignore"):
        bulge = np.float64(low[2] + high[2] - 3 * (high[1] - low[1]) / span)
        root = np.sqrt(bulge * bulge - low[2] * high[2])
        share = float(1 - (high[2] + root - bulge) / (high[2] - low[2] + 2 * root))
        # A loss that turns sharply into a straight line has its minimum near where the tangents meet.
        corner = float(np.float64(high[2] - (high[1] - low[1]) / span) / (high[2] - low[2]))
    if corner < 0.1:
        share = 2 * corner
    return low[0] + span * (min(max(share, 1e-3), 0.9) if np.isfinite(share) else 1e-3)


def _first_point(objective: Objective) -> Point:
    """With many dense rows, a rough fit to a sample saves the first several passes."""
    if isinstance(objective.blocks, ClusterBlocks):
        return _pooled_rehearsals(objective, objective.blocks) or objective.at(_blank(objective))
    rough = _rehearsal(objective)
    return objective.at(_blank(objective) if rough is None else rough)


def _blank(objective: Objective) -> FloatArray:
    # With several classes, giving each its share would leave the rare ones too little curvature to go by.
    return objective.blank() if objective.loss.outputs == 1 else np.zeros(objective.shape)


def _worth_rehearsing(objective: Objective, n_rows: int, stride: int = _REHEARSAL_STRIDE) -> bool:
    return objective.dense and n_rows >= stride * max(_REHEARSAL_ROWS * math.prod(objective.shape), 2000)


def _rehearsal(objective: Objective) -> FloatArray | None:
    blocks, stride = objective.blocks, _REHEARSAL_STRIDE
    if is_mapped(blocks.rows):
        stride *= (1 + blocks.rows.nbytes // stride // _MOST_SAMPLED_BYTES) | 1
    if not _worth_rehearsing(objective, blocks.n_rows, stride):
        return None
    parts = zip(*blocks.map(_sample, stride, ns_per_row=objective.row_ns), strict=True)
    rows, *companions = (None if part[0] is None else np.concatenate(part) for part in parts)
    sample = RowBlocks(rows, *companions)
    # The penalty shrinks by less than the rows do, which holds back what the sample has seen too little of.
    fit = newton(replace(objective, blocks=sample, alpha=objective.alpha / 4), tol=1e-4, max_iter=15)
    return fit.parameters if fit.convergence.converged else None


def _pooled_rehearsals(objective: Objective, blocks: ClusterBlocks) -> Point | None:
    """Each partition rehearses where it is. Their mean is used if it beats zero: they may be unalike."""
    partitions, loss = blocks.partitions, objective.loss
    if not _worth_rehearsing(objective, max(partitions.lengths)) or loss == SQUARED:
        return None
    problem = objective.frame, loss, objective.alpha, objective.fit_intercept
    total, rehearsed, mass = partitions.sum(_rehearse_partition, problem)
    if not rehearsed:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        point = objective.at(total / rehearsed)
    at_zero = math.log(max(loss.outputs, 2)) if loss.is_log_loss else 0.5 / loss.width
    return point if point.value < mass * at_zero else None


def _rehearse_partition(
    X: Matrix, targets: FloatArray, weights: Any, shifts: Any, problem: Any
) -> tuple[FloatArray, float, float]:
    """The rough fit times its weight, that weight, and the weight of the rows whether or not they fitted."""
    curvature = np.zeros((len(targets), problem[1].outputs))
    objective = Objective(RowBlocks(X, targets, weights, shifts, curvature), *problem)
    masses = objective.class_masses()
    rough, mass = _rehearsal(objective) if masses.all() else None, float(masses.sum())
    return (np.zeros(objective.shape), 0.0, mass) if rough is None else (mass * rough, mass, mass)


def _sample(*arguments: Any) -> list[Any]:
    *block, stride = arguments
    return [None if part is None else part[::stride] for part in block]
