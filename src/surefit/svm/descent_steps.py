"""The inner loop of dual coordinate descent. `coordinate_descent.py` explains the method."""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.columns import entries, entry
from surefit.compute.jit import inline, kernel


class Coordinates(NamedTuple):
    """An entry for each row."""

    signs: FloatArray
    alphas: FloatArray
    ceilings: FloatArray
    #: What the squared hinge adds to the diagonal of the dual's Hessian.
    ridges: FloatArray
    #: That diagonal, or 0 until the row is first moved.
    curvatures: FloatArray
    #: The rows, with those still in play first.
    order: IntArray


class Sweep(NamedTuple):
    """Where the descent stands between two sweeps."""

    in_play: int
    violation: float
    intercept: float
    #: Σ α y, which should be zero.
    imbalance: float
    visits: int


@inline(reorder=True)
def _centred(rows: Any, i: int, place: int, centre: FloatArray) -> tuple[int, float]:
    column, value = entry(rows, i, place)
    return column, value - centre[column] if len(centre) else value


@kernel(reorder=True)
def descend(
    rows: Any,
    centre: FloatArray,
    coordinates: Coordinates,
    coef: FloatArray,
    stiffness: float,
    start: Sweep,
    tolerance: float,
    most_visits: int,
) -> tuple[int, float, float, float, int]:
    """Sweep until the rows in play are within `tolerance`, and return the fields of a `Sweep`."""
    signs, alphas, ceilings, ridges, curvatures, order = coordinates
    in_play, last_violation, intercept, imbalance, visits = start
    luck = np.uint64(visits)
    while True:
        for k in range(in_play - 1, 0, -1):
            luck = luck * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = ((luck >> np.uint64(32)) * np.uint64(k + 1)) >> np.uint64(32)
            order[k], order[other] = order[other], order[k]
        visits += in_play
        kept, violation = 0, 0.0
        for k in range(in_play):
            i = order[k]
            begin, end = entries(rows, i)
            score = intercept + stiffness * imbalance
            for place in range(begin, end):
                column, value = _centred(rows, i, place, centre)
                score += coef[column] * value
            wish = 1 - signs[i] * score - ridges[i] * alphas[i]
            if (alphas[i] == 0 and wish < 0) or (alphas[i] == ceilings[i] and wish > 0):
                if abs(wish) > last_violation:  # pressed so hard against its bound that it can sit out
                    continue
            else:
                violation = max(violation, abs(wish))
                if curvatures[i] == 0:
                    curvature = stiffness + ridges[i] + 1e-300
                    for place in range(begin, end):
                        curvature += _centred(rows, i, place, centre)[1] ** 2
                    curvatures[i] = curvature
                alpha = min(max(alphas[i] + wish / curvatures[i], 0.0), ceilings[i])
                move, alphas[i] = (alpha - alphas[i]) * signs[i], alpha
                imbalance += move
                for place in range(begin, end):
                    column, value = _centred(rows, i, place, centre)
                    coef[column] += move * value
            order[k], order[kept] = order[kept], i
            kept += 1
        intercept += stiffness * imbalance
        in_play, last_violation = kept, max(violation, abs(stiffness * imbalance))
        if not last_violation > tolerance or visits >= most_visits or in_play == 0:
            return in_play, last_violation, intercept, imbalance, visits
