"""Hamerly's bounds, by which most rows need no measuring at all.

Each row keeps an upper bound on the distance to its own centre and a lower bound on the distance to any
other. When centres move, the triangle inequality loosens the bounds by as much. Only a row whose bounds
then overlap, a *suspect*, can have changed cluster.

Bounds are float32, in the units of the `Frame`, and always rounded away from the true distance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from surefit.compute import simd
from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import inline, kernel
from surefit.compute.panels import Frame
from surefit.compute.simd import Vector

LANES = simd.lane_count(np.float32)
UP, DOWN = np.float32(1 + 2**-21), np.float32(1 - 2**-21)
FAR_SQUARE = 1e34  # beyond this, float32 arithmetic may overflow
NEAR_SQUARE = 1e-32  # and below this, underflow


class Rows(NamedTuple):
    """What is known about each row of a block."""

    labels: IntArray
    upper: FloatArray
    lower: FloatArray


class Screen(NamedTuple):
    """The centres as the float32 tile wants them, padded to whole tiles with infinitely distant ones."""

    doubled: FloatArray  # -2c, in the frame
    norms: FloatArray  # |c|²
    largest_norm: float
    error: float  # see `rounding_error`


@kernel
def fill_screen(centres: FloatArray, frame: Frame, doubled: FloatArray, norms: FloatArray) -> float:
    """Return the largest norm."""
    largest = 0.0
    for c in range(len(centres)):
        norm = 0.0
        for f in range(centres.shape[1]):
            value = (centres[c, f] - frame.origin[f]) * frame.scale
            doubled[c, f] = max(-1e19, min(-2 * value, 1e19))  # beyond that its norm is infinite anyway
            norm += value * value
        norms[c], largest = norm, max(largest, norm)
    return largest


@kernel
def measure_drift(
    old: FloatArray, new: FloatArray, scale: float, drift: FloatArray
) -> tuple[float, float, float]:
    """Fill in how far each centre moved. Return the longest two drifts, and the unscaled sum of squares."""
    total, most, next_most = 0.0, np.float32(0), np.float32(0)
    for c in range(len(old)):
        square = 0.0
        for f in range(old.shape[1]):
            square += (new[c, f] - old[c, f]) * (new[c, f] - old[c, f])
        total += square
        drift[c] = math.sqrt(square) * scale * UP
        most, next_most = max(most, drift[c]), max(next_most, min(most, drift[c]))
    return float(most), float(next_most), total


class Drift(NamedTuple):
    each: FloatArray
    most: float
    next_most: float


@inline
def loosen(rows: Rows, start: int, stop: int, drift: Drift, before: IntArray, suspects: IntArray) -> int:
    """Loosen these rows' bounds, copy their labels to `before`, and list the suspects. Return how many."""
    count = 0
    whole = stop - (stop - start) % LANES
    for i in range(start, whole, LANES):
        labels = simd.load(rows.labels, i)
        own = simd.gather(drift.each, labels)
        others = simd.where(own == drift.most, drift.next_most, simd.fill(own, drift.most))
        upper = (simd.load(rows.upper, i) + own) * UP
        lower = (simd.load(rows.lower, i) - others) * DOWN
        simd.store(rows.upper, i, upper)
        simd.store(rows.lower, i, lower)
        simd.store(before, i - start, labels)
        count = list_lanes(simd.bits(~(upper < lower)), i, suspects, count)
    for i in range(whole, stop):  # too few to be worth sparing
        before[i - start], suspects[count] = rows.labels[i], i
        rows.upper[i] = (rows.upper[i] + drift.each[rows.labels[i]]) * UP
        count += 1
    return count


_SET_BITS = np.array(
    [[*(b for b in range(8) if byte >> b & 1), *[0] * 8][:8] for byte in range(256)], np.int8
)
_SET_BITS = np.r_[_SET_BITS.ravel(), np.zeros(LANES, np.int8)]


@inline
def list_lanes(mask: int, first: int, listed: IntArray, count: int) -> int:
    """Append `first + lane` for each lane in the mask, with no branch to mispredict. Return the new count.

    `listed` needs a vector's worth of room to spare.
    """
    for lane in range(0, LANES, 8):
        byte = mask >> lane & 255
        simd.store(
            listed, count, simd.load_like(_SET_BITS, 8 * byte, simd.splat(np.int32(0))) + (first + lane)
        )
        count += simd.count_bits(byte)
    return count


@inline
def less(a: Any, b: Any) -> Any:
    """One instruction, where `min` takes several to handle NaN."""
    return a if a < b else b


@inline
def more(a: Any, b: Any) -> Any:
    return a if a > b else b


@inline
def _rounding(square: Vector, norm: Vector, screen: Screen) -> Vector:
    """How wrong a float32 squared distance can be: `error * (|x| + |c|)²`.

    |c| is at most the largest there is, and at most |x| plus the distance, so a far centre spoils nothing.
    """
    reach = simd.minimum((norm + screen.largest_norm) * 2, simd.fma(norm, 9, square * 3))
    return simd.where(norm < FAR_SQUARE, simd.fma(reach, screen.error, NEAR_SQUARE), np.inf)


@inline
def bracket(best: Vector, second: Vector, norm: Vector, screen: Screen) -> tuple[Vector, Vector]:
    """Upper and lower bounds from the two least float32 squared distances of rows with this `|x|²`."""
    second = simd.minimum(FAR_SQUARE, second)
    upper = simd.sqrt(best + _rounding(best, norm, screen))
    return upper, simd.sqrt(simd.maximum(second - _rounding(second, norm, screen), 0))


@inline
def set_exactly(rows: Rows, i: int, label: int, best: float, second: float, scale: float) -> None:
    """From the two least float64 squared distances, in the data's own units."""
    rows.labels[i] = label
    rows.upper[i] = math.sqrt(best) * scale * UP + 1e-37
    rows.lower[i] = min(math.sqrt(second) * scale * float(DOWN), 1e38)
