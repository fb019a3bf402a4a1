"""Newton's method on the free rows of a working set, for when steps in pairs crawl."""

import math

import numpy as np
from scipy import linalg

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.threads import stop_if_abandoned
from surefit.svm.smo_steps import Rows


def newton_steps(rows: Rows, places: IntArray, block: FloatArray, precision: float) -> tuple[float, float]:
    """Move all the free multipliers at once. Return the gain, and the work done in seconds.

    Steps in pairs take a time that grows with C, zigzagging along a narrow valley. Newton's step goes
    straight down it. Where it meets a bound, that row is fixed, and the rest go on.
    """
    free = np.flatnonzero(rows.free()[places])
    if len(free) < 3:
        return 0.0, 0
    places, matrix = places[free], block[np.ix_(free, free)].astype(np.float64)
    residuals, ridge = rows.residuals[places], 4 * math.sqrt(len(free)) * precision * matrix.diagonal()
    factor, failed = linalg.lapack.dpotrf(matrix + np.diag(ridge))
    seconds = 1e-8 * len(free) ** 2 + 2e-11 * len(free) ** 3
    if failed:  # a sigmoid or precomputed kernel need not be positive definite
        return 0.0, seconds
    gain, moving = 0.0, np.arange(len(free))
    while len(moving) > 1 and seconds < 0.3:
        stop_if_abandoned()
        seconds += 8e-5 + 5e-9 * len(moving) ** 2
        at, slopes = places[moving], residuals[moving] - residuals[moving].mean()
        towards, against = linalg.lapack.dpotrs(factor, np.column_stack([slopes, np.ones(len(at))]))[0].T
        direction = towards - against * (towards.sum() / against.sum())
        direction -= direction.mean()  # the multipliers must keep their sum
        bounds = np.where(direction > 0, rows.upper[at], rows.lower[at])
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = np.where(direction != 0, (bounds - rows.multipliers[at]) / direction, np.inf)
        first = int(reach.argmin())
        step = np.zeros(len(free))
        step[moving] = min(reach[first], 1) * direction
        change = matrix @ step
        gain += float(step[moving] @ (slopes - change[moving] / 2))
        residuals -= change
        rows.multipliers[at] = np.clip(rows.multipliers[at] + step[moving], rows.lower[at], rows.upper[at])
        if reach[first] >= 1:
            break
        rows.multipliers[at[first]] = bounds[first]
        identity = np.eye(len(at), order="F")
        factor = linalg.qr_delete(identity, factor, first, 1, "col", True, False)[1][:-1]
        moving = np.delete(moving, first)
    return gain, seconds
