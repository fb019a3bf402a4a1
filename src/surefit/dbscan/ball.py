"""What "within eps" means: the one piece of arithmetic that every search must agree with.

Columns are subtracted directly and summed in order, in float64. Euclidean distances stay squared
("reduced") and are compared with eps², as in scikit-learn's trees.
"""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import inline

EUCLIDEAN, MANHATTAN, CHEBYSHEV = range(3)

#: How crowded a point's ball is. A point that is ALONE cannot be a border point, and is not asked again.
ALONE, ACCOMPANIED, CORE = range(3)

NOISE = -1


class Ball(NamedTuple):
    norm: int
    radius: float
    #: Differences are multiplied by this power of two. It is 1 unless the radius is too small to square.
    scale: float
    #: The radius as a reduced distance.
    limit: float

    @staticmethod
    def of(norm: int, radius: float) -> Ball:
        scale = 2.0**600 if radius < 1e-140 else 1.0
        scaled = radius * scale
        return Ball(norm, radius, scale, scaled * scaled if norm == EUCLIDEAN else scaled)

    def distances(self, reduced: FloatArray) -> FloatArray:
        """Reduced distances as real ones, rounded so that `distance <= radius` agrees with the searches."""
        if self.norm != EUCLIDEAN:
            return reduced
        roots = np.sqrt(reduced)
        return np.where(roots * roots < reduced, np.nextafter(roots, np.inf), roots)


@inline
def add_gap(ball: Ball, reduced: float, gap: float) -> float:
    """Bring one more column into a reduced distance."""
    gap = abs(gap) * ball.scale
    if ball.norm == CHEBYSHEV:
        return max(reduced, gap)
    return reduced + (gap * gap if ball.norm == EUCLIDEAN else gap)


@inline
def reduced_distance(ball: Ball, X: FloatArray, i: int, Y: FloatArray, j: int) -> float:
    reduced = 0.0
    for f in range(X.shape[1]):
        reduced = add_gap(ball, reduced, np.float64(X[i, f]) - np.float64(Y[j, f]))
    return reduced


@inline
def crowding(weight: float, enough: float) -> int:
    return CORE if weight >= enough else ACCOMPANIED if weight > 1 else ALONE


@inline
def keep_nearest(heap: FloatArray, found: IntArray, i: int, reduced: float, label: int, copies: int) -> None:
    """Offer query `i` a point. `heap` holds its k least distances, the largest first.

    With k = 1, `found[i]` is the label of the nearest point; of several as near, the lowest label.
    """
    if reduced < heap[0] or (reduced == heap[0] and not 0 <= found[i] <= label):
        found[i] = label
    while copies > 0 and reduced < heap[0]:
        copies -= 1
        hole = 0
        while 2 * hole + 1 < len(heap):
            child = 2 * hole + 1
            child += child + 1 < len(heap) and heap[child + 1] > heap[child]
            if heap[child] <= reduced:
                break
            heap[hole] = heap[child]
            hole = child
        heap[hole] = reduced
