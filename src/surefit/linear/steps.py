"""The steps of gradient descent and of Adam, and a run of mini-batches in one kernel.

The walk is in coordinates where parameter j is `units[j]` times its own. With units of 1 and no
centre, these are the textbook updates.
"""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import inline, kernel
from surefit.compute.row_products import CHUNK
from surefit.linear.losses import Loss
from surefit.linear.model import Model
from surefit.linear.passes import RowValues, Workspace, add_losses

# Adam's constants, as Kingma and Ba give them.
_FIRST_DECAY = 0.9
_SECOND_DECAY = 0.999
_GUARD = 1e-8


class Walk(NamedTuple):
    """Flat arrays with an entry for each parameter: a `Model`'s coefficients, and then its intercepts."""

    position: FloatArray
    first_moment: FloatArray
    second_moment: FloatArray
    units: FloatArray


class Pace(NamedTuple):
    """Step number t, counted from 0, has the learning rate `rate - t · slowing`.

    `penalty` and `unit_weight` are alpha and the mean weight's reciprocal, as the mean loss needs them.
    """

    adam: bool
    rate: float
    slowing: float
    penalty: float
    unit_weight: float
    n_coef: int


@inline
def _step(walk: Walk, sums: FloatArray, share: float, pace: Pace, number: int) -> None:
    """Move against the gradient, whose loss part is `share * sums`, and clear the sums."""
    position, first, second, units = walk
    rate = pace.rate - number * pace.slowing
    if pace.adam:
        rate /= 1 - _FIRST_DECAY ** (number + 1.0)
        unbias = 1 / (1 - _SECOND_DECAY ** (number + 1.0))
        for j in range(len(position)):
            slope = units[j] * (share * sums[j] + (pace.penalty if j < pace.n_coef else 0.0) * position[j])
            # Left to decay, a moment would become a subnormal number, and those are very slow.
            first[j] = _FIRST_DECAY * first[j] * (abs(first[j]) > 1e-200) + (1 - _FIRST_DECAY) * slope
            second[j] = _SECOND_DECAY * second[j] * (second[j] > 1e-200) + (1 - _SECOND_DECAY) * slope * slope
            position[j] -= rate * units[j] * first[j] / (np.sqrt(second[j] * unbias) + _GUARD)
            sums[j] = 0.0
    else:
        for j in range(len(position)):
            slope = units[j] * (share * sums[j] + (pace.penalty if j < pace.n_coef else 0.0) * position[j])
            position[j] -= rate * units[j] * slope
            sums[j] = 0.0


@kernel
def take_step(walk: Walk, sums: FloatArray, share: float, pace: Pace, number: int) -> None:
    _step(walk, sums, share, pace, number)


@kernel
def take_steps(
    rows: Any,
    picks: IntArray,
    batch_size: int,
    values: RowValues,
    loss: Loss,
    model: Model,
    work: Workspace,
    gradient: Model,
    sums: FloatArray,
    shifted: IntArray,
    walk: Walk,
    pace: Pace,
    number: int,
) -> None:
    """A step for each batch of `picks`, the first being step `number`.

    `model.coef` is a view of `walk.position`, and `gradient` of `sums`. `shifted` lists the columns of
    sparse rows that have a centre, which is applied here.
    """
    for start in range(0, len(picks), batch_size):
        stop = min(start + batch_size, len(picks))
        for k in range(loss.outputs):
            model.intercept[k] = walk.position[pace.n_coef + k]
            for column in shifted:
                model.intercept[k] -= model.centre[column] * model.coef[column, k]
        for first in range(start, stop, CHUNK):
            add_losses(rows, picks, first, min(first + CHUNK, stop), values, loss, model, work, gradient)
        for column in shifted:
            for k in range(loss.outputs):
                gradient.coef[column, k] -= model.centre[column] * gradient.intercept[k]
        _step(walk, sums, pace.unit_weight / (stop - start), pace, number)
        number += 1
