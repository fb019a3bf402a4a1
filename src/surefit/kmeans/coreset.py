"""A small weighted sample whose inertia, for any centres, is close to that of all the rows.

A uniform sample would miss the small, distant groups that most deserve a centre. So half of each row's
chance follows its squared distance from rough centres, and its weight makes up for its chance.
"""

from collections.abc import Callable

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix, read_only
from surefit.compute.jit import inline, kernel
from surefit.kmeans.narrowing import Narrowing
from surefit.kmeans.search import Search
from surefit.kmeans.seeding import plus_plus
from surefit.kmeans.sums import each_weight, weighty


def coreset(
    X: Matrix, weights: FloatArray | None, k: int, size: int, rng: np.random.Generator
) -> tuple[Matrix, FloatArray | None]:
    """About `size` rows and their weights; or all of them, if there are not many more."""
    kept = weighty(weights)
    n = X.shape[0] if kept is None else len(kept)
    if n <= 2 * size:
        return (X, weights) if kept is None or weights is None else (X[kept], read_only(weights[kept]))
    few = first_picks(n, k, size, rng)
    few = few if kept is None else kept[few]
    narrowing = Narrowing(X[few])
    rough = narrowing.widen(plus_plus(narrowing.rows, None if weights is None else weights[few], k, rng))
    far = Search(X, None, rough, once=True).upper
    chances = odds(
        lambda limit: cost_below(far, weights, limit), n if weights is None else float(weights.sum()), size
    )
    picks, inflated = draw(far, weights, chances, 4 * size, rng)
    return (X[picks], inflated) if k <= len(picks) < 4 * size else (X, weights)


def first_picks(n: int, k: int, size: int, rng: np.random.Generator) -> IntArray:
    """The rows from which the rough centres are chosen."""
    return np.sort(rng.choice(n, max(k, size // 8), replace=False))


def odds(costs: Callable[[float], tuple[float, int]], mass: float, size: int) -> tuple[float, float]:
    """A row's chance for each unit of its weight, and of its cost. `costs` is `cost_below` for all rows."""
    # Rows too costly to leave to chance are all taken, and must not use up the others' share.
    threshold = np.inf
    for _ in range(8):
        cost, certain = costs(threshold)
        previous, threshold = threshold, cost / max(size / 2 - certain, size / 8)
        if not 0 < threshold < 0.8 * previous:
            break
    return float(size / 2 / mass), 1 / threshold if threshold > 0 else 1 / previous


def cost_below(far: FloatArray, weights: FloatArray | None, threshold: float) -> tuple[float, int]:
    return _cost_below(far, *each_weight(weights), threshold)


def draw(
    far: FloatArray,
    weights: FloatArray | None,
    odds: tuple[float, float],
    most: int,
    rng: np.random.Generator,
) -> tuple[IntArray, FloatArray]:
    """The rows drawn, and their new weights."""
    picks, inflated = np.empty(most, np.int64), np.empty(most)
    count = _draw(far, *each_weight(weights), *odds, rng.random(most + 1), picks, inflated)
    return picks[:count], read_only(inflated[:count])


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
        if weight == 0:
            continue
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
