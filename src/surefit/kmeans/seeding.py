"""Greedy k-means++: each new centre is the best of a few rows drawn in proportion to squared distance."""

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix, dense_rows, kernel_rows
from surefit.compute.distances import distances_to
from surefit.compute.jit import kernel

_TRIALS = 8  # a tile measures this many for the price of one


def plus_plus(X: Matrix, weights: FloatArray | None, k: int, rng: np.random.Generator) -> FloatArray:
    n = X.shape[0]
    rows = kernel_rows(X)
    weights = np.ones(n) if weights is None else weights / weights.max()
    closest, cumulative = np.full(n, np.inf), np.cumsum(weights)
    draws = rng.random((k, _TRIALS))
    draws[0] = draws[0, 0]  # the first centre is one random row
    centres = np.empty((k, X.shape[1]))
    for c in range(k):
        candidates = dense_rows(
            X, np.minimum(cumulative.searchsorted(draws[c] * cumulative[-1], "right"), n - 1)
        )
        squares = distances_to(rows, candidates, squared=True)
        centres[c] = candidates[_adopt_best(squares, weights, closest, cumulative, np.zeros(_TRIALS))]
    return centres


def random_rows(X: Matrix, weights: FloatArray | None, k: int, rng: np.random.Generator) -> FloatArray:
    chances = None if weights is None else weights / weights.sum()
    return dense_rows(X, rng.choice(X.shape[0], k, replace=False, p=chances))


@kernel
def _adopt_best(
    squares: FloatArray,
    weights: FloatArray,
    closest: FloatArray,
    cumulative: FloatArray,
    inertias: FloatArray,
) -> int:
    """Pick the candidate that leaves the least inertia, and update `closest` and its running sum."""
    for i in range(len(closest)):
        weight, square = weights[i], closest[i]
        for t in range(_TRIALS):
            inertias[t] += weight * min(square, squares[i, t])
    best = 0
    for t in range(_TRIALS):
        best = t if inertias[t] < inertias[best] else best
    total = 0.0
    for i in range(len(closest)):
        closest[i] = min(closest[i], squares[i, best])
        total += weights[i] * closest[i]
        cumulative[i] = total
    return best
