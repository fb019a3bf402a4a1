"""What a linear model pays for a score, with the first two derivatives, on vectors of rows.

| loss | target y | cost of the score s |
|---|---|---|
| squared | a number | (s - y)² / 2 |
| logistic | ±1 | ln(1 + exp(-y s)) |
| margin | ±1 | the most of m u - width m² / 2 for m from 0 to `cap`, where u = 1 + shift - y s |
| softmax | a class's number | ln Σ exp(s[k]) - s[y] |

The margin loss is 0 for u < 0, u² / (2 width) up to u = cap · width, and a straight line from there.
"""

import math
from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.jit import inline
from surefit.compute.row_products import CHUNK
from surefit.compute.simd import Vector, fill, load, maximum, minimum, store, where
from surefit.compute.simd_math import exp, log1p

_SQUARED, _LOGISTIC, _MARGIN, _SOFTMAX = range(4)


class Loss(NamedTuple):
    kind: int
    #: How many scores a row has.
    outputs: int = 1
    width: float = 1.0
    cap: float = math.inf

    @property
    def is_margin(self) -> bool:
        """Whether the second derivative jumps, and is zero for most rows."""
        return self.kind == _MARGIN

    @property
    def is_log_loss(self) -> bool:
        return self.kind in (_LOGISTIC, _SOFTMAX)


SQUARED = Loss(_SQUARED)


def margin_loss(width: float, cap: float = 1.0) -> Loss:
    """The hinge with its corner rounded over `width`."""
    return Loss(_MARGIN, 1, float(width), float(cap))


SQUARED_HINGE = margin_loss(0.5, math.inf)


def log_loss_of(n_classes: int) -> Loss:
    return Loss(_LOGISTIC) if n_classes == 2 else Loss(_SOFTMAX, n_classes)


def class_targets(codes: np.ndarray, n_classes: int) -> FloatArray:
    """Classes numbered from 0, as the targets that their loss takes."""
    targets = codes.astype(np.float64)
    if n_classes == 2:
        targets *= 2
        targets -= 1
    return targets


@inline
def single_loss(loss: Loss, score: Vector, target: Vector, shift: Vector) -> tuple[Vector, Vector, Vector]:
    """The value, slope and curvature of a loss of one score."""
    if loss.kind == _SQUARED:
        residual = score - target
        return 0.5 * residual * residual, residual, fill(score, 1)
    margin = target * score
    if loss.kind == _LOGISTIC:
        odds = exp(-abs(margin))  # of the less likely class, so that nothing overflows
        likely = 1 / (1 + odds)
        unlikely = odds * likely
        wrong = where(margin < 0, likely, unlikely)
        return log1p(odds) - minimum(0, margin), -target * wrong, likely * unlikely
    shortfall = 1 + shift - margin
    pull = shortfall * (1 / loss.width)
    multiplier = minimum(loss.cap, maximum(0, pull))
    curvature = where((pull > 0) & (pull < loss.cap), fill(score, 1 / loss.width), 0)
    return multiplier * (shortfall - 0.5 * loss.width * multiplier), -target * multiplier, curvature


@inline
def softmax_loss(
    scores: FloatArray, at: int, target: Vector, weight: Vector, probabilities: FloatArray
) -> tuple[Vector, Vector]:
    """The value, and the winning class, for the rows from `at` in a chunk.

    Their scores are replaced by the slopes, times the weight.
    """
    top, winner, chosen = load(scores, at), fill(target, 0), fill(target, 0)
    for k in range(len(scores)):
        score = load(scores, k * CHUNK + at)
        winner = where(score > top, k, winner)
        top = maximum(score, top)
        chosen = where(target == k, score, chosen)
    # Keeping the other classes apart from the row's own preserves a tiny loss and a tiny slope.
    own = others = fill(target, 0)
    for k in range(len(scores)):
        power = exp(load(scores, k * CHUNK + at) - top)
        store(probabilities, k * CHUNK + at, power)
        own = where(target == k, power, own)
        others += where(target == k, 0, power)
    share = 1 / (own + others)
    for k in range(len(scores)):
        probability = load(probabilities, k * CHUNK + at) * share
        store(probabilities, k * CHUNK + at, probability)
        slope = where(target == k, -others * share, probability)
        store(scores, k * CHUNK + at, where(weight > 0, weight * slope, 0))
    return log1p(others + (own - 1)) + (top - chosen), winner
