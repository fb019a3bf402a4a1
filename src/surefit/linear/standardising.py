"""The coordinates in which gradient descent at the automatic rate walks, kept up as more rows arrive."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.moments import column_moments
from surefit.linear.objective import Objective


@dataclass(frozen=True)
class Moments:
    """The total weight of some rows, and the mean and variance of each column and, last, of the target."""

    mass: float
    means: FloatArray
    variances: FloatArray

    @staticmethod
    def of(objective: Objective) -> Moments:
        level = objective.blocks.map(_heaviest_target, ns_per_row=1)
        centre = np.append(objective.frame.centre, max(level)[1])
        mass, sums, squares = objective.sum(_block_moments, centre)
        offsets = sums / mass
        return Moments(mass, centre + offsets, np.maximum(squares / mass - offsets**2, 0))

    def joined(self, other: Moments) -> Moments:
        share, apart = other.mass / (self.mass + other.mass), other.means - self.means
        variances = (1 - share) * (self.variances + share * apart**2) + share * other.variances
        return Moments(self.mass + other.mass, self.means + share * apart, variances)


def standard_coordinates(
    objective: Objective, seen: Moments, penalty: float
) -> tuple[FloatArray, FloatArray]:
    """A centre for each column, and units in which the mean loss curves by about 1 along each parameter."""
    means, variances = seen.means[:-1], seen.variances[:-1]
    # Sparse columns are centred only if they lie far from zero: a step then touches fewer.
    centre = np.where(objective.fit_intercept & (objective.dense | (means**2 > variances)), means, 0)
    classes = max(objective.loss.outputs, 2)
    bend = (classes - 1) / classes**2 if objective.loss.is_log_loss else 1
    curves = np.append(bend * (variances + (means - centre) ** 2) + penalty, bend * objective.fit_intercept)
    units = np.divide(1, np.sqrt(curves), out=np.zeros(len(curves)), where=curves > 0)
    return centre, np.repeat(units[:, None], objective.loss.outputs, axis=1)


def _heaviest_target(rows: Any, targets: FloatArray, weights: Any, *_: Any) -> tuple[float, float]:
    return (1.0, targets[0]) if weights is None else (weights.max(), targets[weights.argmax()])


def _block_moments(
    rows: Any, targets: FloatArray, weights: Any, shifts: Any, curvature: Any, centre: FloatArray
) -> tuple[float, FloatArray, FloatArray]:
    weights = np.ones(len(targets)) if weights is None else weights
    mass, sums, squares = column_moments(rows, weights.reshape(-1, 1), centre[:-1])
    spread = targets - centre[-1]
    return float(mass[0]), np.append(sums, weights @ spread), np.append(squares, weights @ spread**2)
