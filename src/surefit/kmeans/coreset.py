"""A small weighted sample whose inertia, for any centres, is close to that of all the rows.

A uniform sample would miss the small, distant groups that most deserve a centre. So half of each row's
chance follows its squared distance from rough centres, and its weight makes up for its chance.
"""

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix, read_only
from surefit.compute.jit import inline, kernel
from surefit.kmeans.search import Search
from surefit.kmeans.seeding import plus_plus
from surefit.kmeans.sums import each_weight


def coreset(
    X: Matrix, weights: FloatArray | None, k: int, size: int, rng: np.random.Generator
) -> tuple[Matrix, FloatArray | None]:
    """About `size` rows and their weights; or all of them, if there are not many more."""
    n = X.shape[0]
    if n <= 2 * size:
        return X, weights
    few = np.sort(rng.choice(n, max(k, size // 8), replace=False))
    rough = plus_plus(X[few], None if weights is None else weights[few], k, rng)
    distances = Search(X, None, rough, once=True).upper
    each = each_weight(weights)

    # Rows too costly to leave to chance are all taken, and must not use up the others' share.
    threshold = np.inf
    for _ in range(8):
        cost, certain = _cost_below(distances, *each, threshold)
        previous, threshold = threshold, cost / max(size / 2 - certain, size / 8)
        if not 0 < threshold < 0.8 * previous:
            break
    per_weight = size / 2 / (n if weights is None else weights.sum())
    per_cost = 1 / threshold if threshold > 0 else 1 / previous
    picks, inflated = np.empty(4 * size, np.int64), np.empty(4 * size)
    count = _draw(distances, *each, per_weight, per_cost, rng.random(4 * size + 1), picks, inflated)
    return (X[picks[:count]], read_only(inflated[:count])) if k <= count < len(picks) else (X, weights)


@inline
def _square(distance: float) -> float:
    distance = min(1e38, np.float64(distance))
    return distance * distance


@kernel(reorder=True)
def _cost_below(distances: FloatArray, weights: FloatArray, step: int, threshold: float) -> tuple[float, int]:
    """The summed inertia of the rows that each cost less than `threshold`, and how many do not."""
    total, beyond = 0.0, 0
    for i in range(len(distances)):
        cost = weights[i * step] * _square(distances[i])
        total += cost if cost < threshold else 0.0
        beyond += cost >= threshold
    return total, beyond


@kernel
def _draw(
    distances: FloatArray,
    weights: FloatArray,
    step: int,
    per_weight: float,
    per_cost: float,
    uniforms: FloatArray,
    picks: IntArray,
    inflated: FloatArray,
) -> int:
    """Lay the chances end to end and take one row from each unit of length, for an even spread."""
    count, unit, length = 0, 0, 0.0
    for i in range(len(distances)):
        weight = weights[i * step]
        chance = weight * (per_weight + per_cost * _square(distances[i]))
        if chance < 1:
            length += chance
            if length <= unit + uniforms[unit]:
                continue
            unit += 1
        picks[count], inflated[count] = i, weight / min(chance, 1.0)
        count += 1
        if count == len(picks):
            break
    return count
