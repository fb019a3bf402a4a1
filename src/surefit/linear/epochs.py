"""One epoch of gradient descent: a step on all the rows, or a step on each batch of them in turn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.blocks import spans
from surefit.compute.simd import aligned_zeros
from surefit.compute.threads import spread, stop_if_abandoned
from surefit.linear.model import Model, as_parameters
from surefit.linear.objective import Objective, Point
from surefit.linear.passes import RowValues, Workspace, picked_losses
from surefit.linear.steps import Pace, Walk, take_step, take_steps

_CALL_NS = 30e6  # Ctrl-C waits for a running kernel
_SHARED_NS = 400e3  # a batch that takes longer is spread over the threads


@dataclass(frozen=True)
class State:
    """Where a descent stands. The arrays have the shape of the parameters."""

    parameters: FloatArray
    first_moment: FloatArray
    second_moment: FloatArray
    steps: int = 0


def run_epoch(
    objective: Objective,
    point: Point,
    state: State,
    units: FloatArray,
    pace: Pace,
    order: IntArray,
    batch_size: int,
) -> State:
    """Visit the rows `order`, from `state`, at which the objective is `point`."""
    arrays, outputs = (
        (state.parameters, state.first_moment, state.second_moment, units),
        objective.loss.outputs,
    )
    if batch_size >= len(order):  # no kernel reads rows here, so the parameters keep their layout
        copies = np.array([*arrays, point.gradient])  # the gradient includes the penalty
        *flat, gradient = copies.reshape(len(copies), -1)
        take_step(
            Walk(*flat), gradient, pace.unit_weight / len(order), pace._replace(penalty=0.0), state.steps
        )
        return State(copies[0], copies[1], copies[2], state.steps + 1)
    walk = Walk(*(_flat(array, objective.dense) for array in arrays))
    pace = pace._replace(n_coef=len(walk.position) - outputs)
    large = batch_size * objective.row_ns > _SHARED_NS + 10 * len(walk.position)
    (_large_batches if large else _small_batches)(objective, walk, pace, order, batch_size, state.steps)
    parameters, first, second = (_shaped(flat, objective) for flat in walk[:3])
    return State(parameters, first, second, state.steps - (-len(order) // batch_size))


def _small_batches(
    objective: Objective, walk: Walk, pace: Pace, order: IntArray, size: int, steps: int
) -> None:
    loss, layout, sums = (
        objective.loss,
        objective.model(np.zeros(objective.shape)),
        aligned_zeros(walk.position.shape, np.float64),
    )
    model = layout._replace(coef=walk.position[: pace.n_coef].reshape(layout.coef.shape))
    gradient = Model(sums[: pace.n_coef].reshape(layout.coef.shape), sums[pace.n_coef :], layout.centre)
    shifted = np.flatnonzero(layout.centre[: 0 if objective.dense else None])
    rows, values, work = objective.blocks.rows, _values(objective), Workspace.of(loss.outputs)
    per_call = max(int(_CALL_NS / (size * objective.row_ns + 3 * len(sums) + 100)), 1)
    for batch in range(0, -(-len(order) // size), per_call):
        stop_if_abandoned()
        picks = order[batch * size : (batch + per_call) * size]
        take_steps(
            rows, picks, size, values, loss, model, work, gradient, sums, shifted, walk, pace, steps + batch
        )


def _large_batches(
    objective: Objective, walk: Walk, pace: Pace, order: IntArray, size: int, steps: int
) -> None:
    rows, values = objective.blocks.rows, _values(objective)

    def gradient(picks: IntArray) -> FloatArray:
        model = objective.model(_shaped(walk.position, objective))
        parts = spread(
            lambda span: picked_losses(rows, picks[span], values, objective.loss, model),
            spans(len(picks), objective.row_ns),
        )
        coef, intercept = (sum(part[field] for part in parts) for field in (2, 3))
        return as_parameters(np.asarray(coef), np.asarray(intercept), objective.frame.centre, objective.dense)

    for number, start in enumerate(range(0, len(order), size), steps):
        picks = order[start : start + size]
        take_step(walk, _flat(gradient(picks), objective.dense), pace.unit_weight / len(picks), pace, number)


def _values(objective: Objective) -> RowValues:
    companions: Any = objective.blocks.companions
    return RowValues.of(*companions[:3])


def _flat(parameters: FloatArray, dense: bool) -> FloatArray:
    """A copy, in the order of a `Model`'s coefficients and then its intercepts."""
    coef = Model.uncentred(parameters[:-1].T, parameters[-1], dense).coef
    flat = aligned_zeros((coef.size + parameters.shape[1],), np.float64)
    return np.concatenate([coef.ravel(), parameters[-1]], out=flat)  # type: ignore[no-any-return]


def _shaped(flat: FloatArray, objective: Objective) -> FloatArray:
    size, outputs = objective.shape
    if not objective.dense:
        return flat.reshape(size, outputs)
    return as_parameters(flat[:-outputs].reshape(outputs, -1), flat[-outputs:], objective.frame.centre, True)
