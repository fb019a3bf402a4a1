"""The Hessian of an objective as a matrix, from all the rows or from a sample of those that matter.

With one score it is `Σ h z zᵀ`, where h is a row's curvature. For softmax, each pair of classes k and l
adds `(e[k] - e[l]) (e[k] - e[l])ᵀ ⊗ Σ w p[k] p[l] z zᵀ`, a form in which nothing cancels. Either way it
is made of weighted Gram matrices, most of whose weights are small once the fit is good. So a term of
weight h below some `threshold` can be kept with chance h / threshold, and given the threshold as its
weight: the sum is right on average, and much cheaper.
"""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.cluster_blocks import ClusterBlocks
from surefit.compute.columns import ColumnFrame
from surefit.compute.gram import Selection, gram_ns, grams, least_gram_rows, mirrored
from surefit.compute.jit import kernel
from surefit.compute.simd import bits, lane_count, lanes, load, lowest_bit
from surefit.linear.objective import Objective

_PERIOD = 1 << 14
# The same on every run, so that a fit needs no seed. The spare end lets a vector start anywhere.
_LUCK = np.random.default_rng(0).random(_PERIOD + 64)


def term_count(objective: Objective) -> int:
    """How many rows the Gram matrices of the exact Hessian hold between them."""
    outputs = objective.loss.outputs
    return int(objective.blocks.n_rows * max(outputs * (outputs - 1) // 2, 1))


def total_curvature(objective: Objective) -> float:
    """The sum of the weights of those terms, at the point last visited."""
    return objective.blocks.sum(_block_mass, ns_per_row=objective.loss.outputs / 2)


def hessian(objective: Objective, terms: float = np.inf, dtype: Any = np.float64) -> FloatArray:
    """At the point last visited, from about `terms` terms at most, without the penalty.

    It is in the objective's frame, and ordered like the flattened parameters.
    """
    blocks, (size, outputs), every = objective.blocks, objective.shape, term_count(objective)
    block_grams: Any = _block_grams
    if terms < every and isinstance(blocks, ClusterBlocks):  # the total would cost a round
        block_grams, limit = _block_grams_by_quota, terms / blocks.n_rows
    else:
        limit = total_curvature(objective) / terms if terms < every else 0.0
    term_ns = gram_ns(blocks.values_per_row, objective.dense, dtype)
    row_ns = (min(terms, every) * term_ns + every) / blocks.n_rows
    least_rows = least_gram_rows(size**2 * every / blocks.n_rows, row_ns)
    pairs = mirrored(
        blocks.sum(block_grams, objective.frame, limit, dtype, ns_per_row=row_ns, least_rows=least_rows)
    )
    if outputs == 1:
        return pairs[0]  # type: ignore[no-any-return]
    matrix = np.zeros((outputs, outputs, size, size))
    first, second = np.tril_indices(outputs, -1)
    matrix[first, second] = matrix[second, first] = -pairs
    matrix[range(outputs), range(outputs)] = -matrix.sum(axis=0)
    return np.ascontiguousarray(matrix.transpose(2, 0, 3, 1)).reshape(size * outputs, -1)


def _block_mass(rows: Any, targets: Any, weights: Any, shifts: Any, curvature: FloatArray) -> float:
    if curvature.shape[1] == 1:
        return float(curvature.sum())
    masses = np.maximum(1 - np.einsum("ik,ik->i", curvature, curvature), 0) / 2
    return float(masses.sum() if weights is None else masses @ weights)


def _block_grams_by_quota(*arguments: Any) -> FloatArray:
    """With a threshold of the block's own, which keeps about so many terms for each row."""
    *block, frame, terms_per_row, dtype = arguments
    rows, targets, weights, shifts, curvature = block
    threshold = _block_mass(*block) / (terms_per_row * len(curvature))
    return _block_grams(rows, targets, weights, shifts, curvature, frame, threshold, dtype)


def _block_grams(
    rows: Any,
    targets: Any,
    weights: FloatArray | None,
    shifts: Any,
    curvature: FloatArray,
    frame: ColumnFrame,
    threshold: float,
    dtype: Any,
) -> FloatArray:
    n_rows, outputs = curvature.shape
    factors = np.zeros((max(outputs, 2), n_rows + -n_rows % lane_count(np.float64)))
    factors[:outputs, :n_rows] = curvature.T
    if outputs == 1:
        factors[1] = 1
    elif weights is not None:
        factors[:, :n_rows] *= np.sqrt(weights)
    pairs = len(factors) * (len(factors) - 1) // 2
    selection = Selection(
        np.empty(pairs * n_rows, np.intp), np.empty(pairs * n_rows), np.zeros(pairs + 1, np.intp)
    )
    _select(factors, threshold, _LUCK, *selection)
    picks, chosen, starts = selection
    return grams(rows, None, Selection(picks[: starts[-1]], chosen[: starts[-1]], starts), frame, dtype)


@kernel
def _select(
    factors: FloatArray,
    threshold: float,
    luck: FloatArray,
    picks: IntArray,
    weights: FloatArray,
    starts: IntArray,
) -> None:
    """For each pair of rows of `factors`, draw among the terms whose weights are their products."""
    length, pair, count = factors.shape[1], 0, 0
    for first in range(len(factors)):
        for second in range(first):
            for at in range(0, length, lanes(factors)):
                products = load(factors, first * length + at) * load(factors, second * length + at)
                drawn = bits(products > load(luck, (at + 1009 * pair) % _PERIOD) * threshold)
                while drawn:
                    row = at + lowest_bit(drawn)
                    picks[count] = row
                    weights[count] = max(factors[first, row] * factors[second, row], threshold)
                    count += 1
                    drawn &= drawn - 1
            pair += 1
            starts[pair] = count
