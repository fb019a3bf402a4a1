"""Passes over a block of rows that read each row from memory once: losses, gradients, Hessian products."""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, read_only
from surefit.compute.jit import inline, kernel
from surefit.compute.row_products import CHUNK, add_rows, score_rows
from surefit.compute.simd import fill, lanes, load, store, total, where
from surefit.linear.losses import Loss, single_loss, softmax_loss
from surefit.linear.model import Model

_ABSENT = read_only(np.empty(0))
_UNWANTED = np.empty((0, 1))


class RowValues(NamedTuple):
    """What each row brings to its loss. Empty weights are all 1, and empty shifts all 0."""

    targets: FloatArray
    weights: FloatArray
    shifts: FloatArray

    @staticmethod
    def of(targets: FloatArray, weights: FloatArray | None, shifts: FloatArray | None) -> RowValues:
        return RowValues(
            *(_ABSENT if part is None else read_only(part) for part in (targets, weights, shifts))
        )


class Workspace(NamedTuple):
    """Room for one chunk. `gathered` holds its targets, weights and shifts."""

    scores: FloatArray
    curvature: FloatArray
    gathered: FloatArray
    spare: FloatArray

    @staticmethod
    def of(outputs: int) -> Workspace:
        room = np.zeros((2 * outputs + 3, CHUNK))
        return Workspace(room[:outputs], room[outputs:-3], room[-3:], np.empty(outputs))


def block_losses(
    rows: Any,
    targets: FloatArray,
    weights: FloatArray | None,
    shifts: FloatArray | None,
    curvature: FloatArray | None,
    loss: Loss,
    model: Model,
) -> tuple[float, float, FloatArray, FloatArray]:
    """The weighted loss, the weight of the rows classed rightly, and the loss's gradient in two parts.

    `curvature`, if given, receives each row's weighted second derivative (for softmax, its probabilities).
    """
    picks = np.arange(len(targets)) if weights is None else np.flatnonzero(weights)
    return picked_losses(rows, picks, RowValues.of(targets, weights, shifts), loss, model, curvature)


def block_loss_alone(
    rows: Any, targets: FloatArray, weights: Any, shifts: Any, curvature: Any, loss: Loss, model: Model
) -> tuple[float, float]:
    """The first two results of `block_losses`."""
    picks = np.arange(len(targets)) if weights is None else np.flatnonzero(weights)
    values, no_sums = RowValues.of(targets, weights, shifts), Model(_UNWANTED, np.empty(0), model.centre)
    return _losses(rows, picks, values, loss, model, Workspace.of(loss.outputs), no_sums, _UNWANTED)


def picked_losses(
    rows: Any,
    picks: IntArray,
    values: RowValues,
    loss: Loss,
    model: Model,
    curvature: FloatArray | None = None,
) -> tuple[float, float, FloatArray, FloatArray]:
    sums, wanted = model.zeros(), _UNWANTED if curvature is None else curvature
    value, right = _losses(rows, picks, values, loss, model, Workspace.of(loss.outputs), sums, wanted)
    return value, right, sums.coef, sums.intercept


def block_hessian_product(
    rows: Any, _: Any, weights: FloatArray | None, __: Any, curvature: FloatArray, direction: Model
) -> tuple[FloatArray, FloatArray]:
    """The loss's Hessian times a direction, in two parts. Rows with no curvature are not read."""
    outputs, sums = curvature.shape[1], direction.zeros()
    if outputs == 1 and not isinstance(rows, np.ndarray):
        sums.intercept[0] = _sparse_hessian_product(
            rows, curvature.ravel(), direction.coef.ravel(), direction.intercept[0], sums.coef.ravel()
        )
        return sums.coef, sums.intercept
    picks = np.flatnonzero(curvature[:, 0] > 0) if outputs == 1 else np.arange(len(curvature))
    factors = _ABSENT if weights is None else read_only(weights)
    _hessian_product(rows, picks, factors, curvature, direction, Workspace.of(outputs), sums)
    return sums.coef, sums.intercept


@inline
def _add_chunk(rows: Any, picks: IntArray, first: int, stop: int, work: Workspace, sums: Model) -> None:
    """Add the chunk's rows, and a column of ones, times the factors that have replaced its scores."""
    add_rows(rows, picks, first, stop, sums.centre, work.scores, sums.coef, work.spare)
    for k in range(len(work.scores)):
        factors = fill(work.scores, 0)
        for at in range(0, stop - first, lanes(factors)):
            factors += load(work.scores, k * CHUNK + at)
        sums.intercept[k] += total(factors)


@inline
def add_losses(
    rows: Any,
    picks: IntArray,
    first: int,
    stop: int,
    values: RowValues,
    loss: Loss,
    model: Model,
    work: Workspace,
    sums: Model,
) -> tuple[float, float]:
    """A chunk's loss and the weight classed rightly. `sums`, unless empty, gain their gradient."""
    scores, gathered, count = work.scores, work.gathered, stop - first
    score_rows(rows, picks, first, stop, model.centre, model.coef, scores, len(sums.intercept) == 0)
    for i in range(count):
        row = np.uint64(picks[first + i])
        gathered[0, i] = values.targets[row]
        gathered[1, i] = values.weights[row] if len(values.weights) else 1.0
        gathered[2, i] = values.shifts[row] if len(values.shifts) else 0.0
    for i in range(count, CHUNK):
        gathered[1, i] = 0.0
    paid = right = fill(scores, 0)
    for at in range(0, count, lanes(scores)):
        target, weight = load(gathered, at), load(gathered, CHUNK + at)
        for k in range(loss.outputs):
            store(scores, k * CHUNK + at, load(scores, k * CHUNK + at) + model.intercept[k])
        if loss.outputs == 1:
            score = load(scores, at)
            value, slope, curvature = single_loss(loss, score, target, load(gathered, 2 * CHUNK + at))
            winner = where(score > 0, fill(score, 1), -1)
            store(scores, at, where(weight > 0, weight * slope, 0))
            store(work.curvature, at, weight * curvature)
        else:
            value, winner = softmax_loss(scores, at, target, weight, work.curvature)
        paid += where(weight > 0, weight * value, 0)
        right += where(winner == target, weight, 0)
    if len(sums.intercept):
        _add_chunk(rows, picks, first, stop, work, sums)
    return total(paid), total(right)


@kernel
def _losses(
    rows: Any,
    picks: IntArray,
    values: RowValues,
    loss: Loss,
    model: Model,
    work: Workspace,
    sums: Model,
    curvature: FloatArray,
) -> tuple[float, float]:
    paid = right = 0.0
    for first in range(0, len(picks), CHUNK):
        stop = min(first + CHUNK, len(picks))
        more = add_losses(rows, picks, first, stop, values, loss, model, work, sums)
        paid, right = paid + more[0], right + more[1]
        if len(curvature):
            for k in range(loss.outputs):
                for i in range(stop - first):
                    curvature[np.uint64(picks[first + i]), k] = work.curvature[k, i]
    return paid, right


@kernel
def _hessian_product(
    rows: Any,
    picks: IntArray,
    weights: FloatArray,
    curvature: FloatArray,
    direction: Model,
    work: Workspace,
    sums: Model,
) -> None:
    scores, outputs = work.scores, curvature.shape[1]
    for first in range(0, len(picks), CHUNK):
        stop = min(first + CHUNK, len(picks))
        score_rows(rows, picks, first, stop, direction.centre, direction.coef, scores, False)
        for i in range(stop - first):
            row, mean, weight = picks[first + i], 0.0, 1.0
            if outputs > 1:  # softmax: w (diag(p) - p pᵀ)
                weight = weights[row] if len(weights) else 1.0
                for k in range(outputs):
                    mean += curvature[row, k] * (scores[k, i] + direction.intercept[k])
            for k in range(outputs):
                scores[k, i] = weight * curvature[row, k] * (scores[k, i] + direction.intercept[k] - mean)
        for k in range(outputs):
            for i in range(stop - first, CHUNK):
                scores[k, i] = 0.0
        _add_chunk(rows, picks, first, stop, work, sums)


@kernel
def _sparse_hessian_product(
    rows: Any, curvature: FloatArray, coef: FloatArray, intercept: float, sums: FloatArray
) -> float:
    """Row by row, so that the second loop's length is foreseen from the first's."""
    pulls = 0.0
    for i in range(len(curvature)):
        if curvature[i] > 0:
            begin, end = np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])
            even, odd = intercept, 0.0
            for p in range(begin, end):
                even, odd = odd, even + rows.data[p] * coef[np.uint64(rows.indices[p])]
            pull = curvature[i] * (even + odd)
            for p in range(begin, end):
                sums[np.uint64(rows.indices[p])] += pull * rows.data[p]
            pulls += pull
    return pulls
