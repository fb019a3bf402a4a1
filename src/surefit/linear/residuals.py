"""The gradient of the squared error in doubled precision, which is what lets refinement gain digits."""

import math
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, read_only
from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import entries, entry
from surefit.compute.doubled import add_product, exact_sum
from surefit.compute.jit import kernel


def residual_sums(
    blocks: RowBlocks, coef: FloatArray, intercept: FloatArray, centre: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """For each target, with r = y - x · coef - intercept: Σ w r (x - centre), Σ w r and Σ w r².

    The companions of `blocks` are the targets, of shape `(rows, targets)`, and the weights.
    """
    row_ns = (10 + 2 * blocks.values_per_row) * len(coef)
    parts = np.concatenate(blocks.map(_block_sums, coef, intercept, centre, ns_per_row=row_ns))
    if len(parts) == 2:
        sums = parts[0] + parts[1]
    else:
        sums = np.reshape([*map(math.fsum, parts.reshape(len(parts), -1).T.tolist())], parts.shape[1:])
    return sums[:, :-2], sums[:, -2], sums[:, -1]


def residuals(
    rows: Any, targets: FloatArray, coef: FloatArray, intercept: float, weights: FloatArray | None = None
) -> FloatArray:
    """A block's residuals for one target, right to the last bit, as high and low parts."""
    out = np.empty((2, len(targets)))
    _residuals(rows, read_only(np.ascontiguousarray(targets)), read_only(coef), intercept, out)
    if weights is not None:
        out[:, weights == 0] = 0
    return out


def _block_sums(
    rows: Any, targets: FloatArray, weights: Any, coef: FloatArray, intercept: FloatArray, centre: FloatArray
) -> FloatArray:
    sums = np.zeros((2, len(coef), len(centre) + 2))
    factors = read_only(np.ones(len(targets)) if weights is None else weights)
    for t in range(len(coef)):
        errors = residuals(rows, targets[:, t], coef[t], intercept[t], weights)
        _add_rows(rows, errors, factors, centre, sums[0, t], sums[1, t])
    return sums


@kernel
def _residuals(rows: Any, targets: FloatArray, coef: FloatArray, intercept: float, out: FloatArray) -> None:
    for i in range(len(targets)):
        high, low = exact_sum(targets[i], -intercept)
        begin, end = entries(rows, i)
        for place in range(begin, end):
            column, value = entry(rows, i, place)
            high, low = add_product(high, low, -value, coef[column], 0.0)
        out[0, i], out[1, i] = exact_sum(high, low)


@kernel
def _add_rows(
    rows: Any, errors: FloatArray, weights: FloatArray, centre: FloatArray, high: FloatArray, low: FloatArray
) -> None:
    last = len(centre)
    for i in range(len(weights)):
        pull, pull_low = add_product(0.0, 0.0, weights[i], errors[0, i], errors[1, i])
        begin, end = entries(rows, i)
        for place in range(begin, end):
            column, value = entry(rows, i, place)
            high[column], low[column] = add_product(high[column], low[column], value, pull, pull_low)
        high[last], low[last] = add_product(high[last], low[last], 1.0, pull, pull_low)
        high[last + 1] += pull * errors[0, i]
    for j in range(last):
        high[j], low[j] = add_product(high[j], low[j], -centre[j], high[last], low[last])
