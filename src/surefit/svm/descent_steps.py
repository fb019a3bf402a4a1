"""The inner loop of dual coordinate descent. `coordinate_descent.py` explains the method."""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.columns import entries, entry
from surefit.compute.jit import by_layout, inline, kernel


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
def _in_any_order(total: float, a: float, b: float) -> float:
    """A sum of these runs in vectors, which suits dense rows but is slower for sparse ones."""
    return total + a * b


def _dense_score(rows: Any, i: int, centre: FloatArray, coef: FloatArray) -> float:
    score = 0.0
    for column in range(len(coef)):
        score = _in_any_order(score, coef[column], rows[i, column] - centre[column])
    return score


def _sparse_score(rows: Any, i: int, centre: FloatArray, coef: FloatArray) -> float:
    score = 0.0
    for place in range(np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])):
        score += coef[np.uint64(rows.indices[place])] * rows.data[place]
    return score


def _dense_add(rows: Any, i: int, centre: FloatArray, coef: FloatArray, move: float) -> None:
    for column in range(len(coef)):
        coef[column] += move * (rows[i, column] - centre[column])


def _sparse_add(rows: Any, i: int, centre: FloatArray, coef: FloatArray, move: float) -> None:
    for place in range(np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])):
        coef[np.uint64(rows.indices[place])] += move * rows.data[place]


# Sparse rows have no centre.
_score = by_layout(_dense_score, _sparse_score)
_add = by_layout(_dense_add, _sparse_add)


@inline
def _squared_length(rows: Any, i: int, centre: FloatArray) -> float:
    total = 0.0
    for place in range(*entries(rows, i)):
        column, value = entry(rows, i, place)
        value -= centre[column] if len(centre) else 0.0
        total = _in_any_order(total, value, value)
    return total


@kernel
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
            score = intercept + stiffness * imbalance + _score(rows, i, centre, coef)
            wish = 1 - signs[i] * score - ridges[i] * alphas[i]
            if (alphas[i] == 0 and wish < 0) or (alphas[i] == ceilings[i] and wish > 0):
                if abs(wish) > last_violation:  # pressed so hard against its bound that it can sit out
                    continue
            else:
                violation = max(violation, abs(wish))
                if curvatures[i] == 0:
                    curvatures[i] = _squared_length(rows, i, centre) + stiffness + ridges[i] + 1e-300
                alpha = min(max(alphas[i] + wish / curvatures[i], 0.0), ceilings[i])
                move, alphas[i] = (alpha - alphas[i]) * signs[i], alpha
                imbalance += move
                _add(rows, i, centre, coef, move)
            order[k], order[kept] = order[kept], i
            kept += 1
        intercept += stiffness * imbalance
        in_play, last_violation = kept, max(violation, abs(stiffness * imbalance))
        if not last_violation > tolerance or visits >= most_visits or in_play == 0:
            return in_play, last_violation, intercept, imbalance, visits
