"""Greedy k-means++: each new centre is the best of a few rows drawn in proportion to squared distance."""

from collections.abc import Callable

import numpy as np

from surefit.compute import simd
from surefit.compute.arrays import FloatArray, Matrix, dense_rows, kernel_rows
from surefit.compute.blocks import spans
from surefit.compute.distances import distances_to
from surefit.compute.jit import kernel
from surefit.compute.panels import Frame, pack_all
from surefit.compute.threads import spread
from surefit.compute.tile import HEIGHT, squared_tile
from surefit.kmeans.bounds import less

_TRIALS = 2 * HEIGHT


def plus_plus(X: Matrix, weights: FloatArray | None, k: int, rng: np.random.Generator) -> FloatArray:
    n = X.shape[0]
    weights = np.ones(n) if weights is None else weights / weights.max()
    closest, cumulative = np.full(n, np.inf), np.cumsum(weights)
    draws = rng.random((k, _TRIALS))
    draws[0] = draws[0, 0]  # the first centre is one random row
    centres, squares_to = np.empty((k, X.shape[1])), _measurer(X)
    for c in range(k):
        candidates = dense_rows(X, cumulative[:-1].searchsorted(draws[c] * cumulative[-1], "right"))
        centres[c] = candidates[_adopt_best(squares_to(candidates), weights, closest, cumulative)]
    return centres


def random_rows(X: Matrix, weights: FloatArray | None, k: int, rng: np.random.Generator) -> FloatArray:
    chances = None if weights is None else weights / weights.sum()
    return dense_rows(X, rng.choice(X.shape[0], k, replace=False, p=chances))


def _measurer(X: Matrix) -> Callable[[FloatArray], FloatArray]:
    """A function that gives each candidate's squared distances from the rows, which it packs once."""
    if not isinstance(X, np.ndarray):
        rows = kernel_rows(X)
        return lambda candidates: distances_to(rows, candidates, squared=True).T.copy()
    panels = pack_all(X, np.arange(len(X)), Frame.plain(X.shape[1]), np.float64)
    squares = np.empty((_TRIALS, len(panels.norms)))
    blocks = spans(len(panels.values), 0.25 * panels.values[0].size, least_rows=1)

    def measure(candidates: FloatArray) -> FloatArray:
        spread(lambda span: _measure(panels.values, span.start, span.stop, candidates, squares), blocks)
        return squares

    return measure


@kernel
def _measure(panels: FloatArray, start: int, stop: int, candidates: FloatArray, squares: FloatArray) -> None:
    for p in range(start, stop):
        for first in range(0, _TRIALS, HEIGHT):
            tile = squared_tile(panels[p], candidates, first)
            for r in range(HEIGHT):
                simd.store(squares[first + r], p * simd.lanes(panels), tile[r])


@kernel(reorder=True)
def _adopt_best(squares: FloatArray, weights: FloatArray, closest: FloatArray, cumulative: FloatArray) -> int:
    """Pick the candidate that leaves the least inertia, and update `closest` and its running sum."""
    best, least = 0, np.inf
    for trial in range(_TRIALS):
        inertia = 0.0
        for i in range(len(closest)):
            inertia += weights[i] * less(closest[i], squares[trial, i])
        if inertia < least:
            best, least = trial, inertia
    total = 0.0
    for i in range(len(closest)):
        closest[i] = less(closest[i], squares[best, i])
        total += weights[i] * closest[i]
        cumulative[i] = total
    return best
