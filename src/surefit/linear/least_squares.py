"""Least squares: minimise `Σ w (y - x · coef - intercept)² + alpha |coef|²`.

One pass gives the Gram matrix, and the normal equations give a solution. If the condition number says
that digits were lost, or if the problem is so small that it costs nothing, refinement wins them back:
solve again for the residual, computed in doubled precision.
"""

from dataclasses import dataclass

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix
from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import ColumnFrame
from surefit.compute.convergence import Convergence
from surefit.compute.gram import gram, scatter
from surefit.linear.residuals import residual_sums
from surefit.linear.whitening import Whitening, whiten

MEASURE = "relative error of the coefficients"

_EPSILON = float(np.finfo(np.float64).eps)
_SMALL = 200_000  # values times targets
_ACCURATE = 2e-11  # the error bound is generous: the true error is some hundred times smaller
_ACCEPTABLE = 1e-6
_MOST_STEPS = 20


@dataclass(frozen=True)
class Geometry:
    """What the rows tell about the uncertainty of a fit. `means` are zero with no intercept."""

    mass: float
    means: FloatArray
    root: FloatArray


@dataclass(frozen=True)
class Fit:
    """`coef` has shape `(targets, columns)`. The last four are known only to some methods."""

    coef: FloatArray
    intercept: FloatArray
    convergence: Convergence
    rank: int | None = None
    aliased: IntArray | None = None
    squared_error: FloatArray | None = None
    geometry: Geometry | None = None


class NormalEquations:
    """The companions of `blocks` are the targets, of shape `(rows, targets)`, and the weights."""

    def __init__(
        self, blocks: RowBlocks, frame: ColumnFrame, target_frame: ColumnFrame, alpha: float, centred: bool
    ) -> None:
        if alpha:  # the penalty is scaled like the columns, and must not overflow
            frame = frame._replace(scale=np.minimum(frame.scale, 2.0 ** int(300 - np.log2(alpha) / 2)))
        both, size = frame.beside(target_frame), blocks.n_columns
        sums = scatter(blocks, gram, both, centred)
        self.blocks, self.centre, self.alpha, self.centred = blocks, frame.centre, alpha, centred
        self.whitening: Whitening = whiten(blocks, frame, sums, alpha, centred)
        self.mass = sums.mass
        self.means = frame.centre + self.whitening.offsets
        self.target_means = target_frame.centre + sums.means[size:] / target_frame.scale
        self.products = sums.matrix[size:, :size] / frame.scale / target_frame.scale[:, None]
        self.target_lengths = np.sqrt(np.maximum(sums.matrix.diagonal()[size:], 0)) / target_frame.scale

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.mass, self.means, self.whitening.root)

    def correction(self, coef: FloatArray, intercept: FloatArray) -> tuple[FloatArray, ...]:
        """The steps of `coef` and `intercept` to the minimum, the squared error, and its fall."""
        pulls, totals, squared_error = residual_sums(self.blocks, coef, intercept, self.centre)
        whitened = (
            pulls - totals[:, None] * self.whitening.offsets - self.alpha * coef
        ) @ self.whitening.root
        step, level = whitened @ self.whitening.root.T, totals / self.mass * self.centred
        gain = np.square(whitened).sum(axis=1) + level * totals
        return step, level - step @ self.means, squared_error, gain

    def solve(self) -> Fit:
        blocks, whitening = self.blocks, self.whitening
        whitened = self.products @ whitening.root
        coef = whitened @ whitening.root.T
        intercept = self.target_means - coef @ self.means
        squared_error = self.target_lengths**2 - np.square(whitened).sum(axis=1)

        errors = [max(_EPSILON * whitening.condition, whitening.error)]
        small = blocks.n_rows * blocks.values_per_row * len(coef) <= _SMALL
        cancelled = (squared_error < 1e6 * errors[0] * self.target_lengths**2).any() and not self.alpha
        if small or cancelled or errors[0] > _ACCURATE:
            changes = [np.inf, np.inf]
            while len(errors) < _MOST_STEPS:
                step, shift, squared_error, gain = self.correction(coef, intercept)
                coef, intercept, squared_error = coef + step, intercept + shift, squared_error - gain
                changes.append(self._relative(step, coef))
                errors.append(changes[-1] * min(100 * whitening.error, 1))
                if errors[-1] < _EPSILON / 100 or changes[-1] > changes[-3] / 2:
                    break
        record = Convergence(errors[-1] <= _ACCEPTABLE, len(errors), errors[-1], MEASURE, tuple(errors))
        squared_error = np.maximum(squared_error, 0)
        return Fit(coef, intercept, record, whitening.rank, whitening.aliased(), squared_error, self.geometry)

    def _relative(self, step: FloatArray, coef: FloatArray) -> float:
        """The size of a step beside the coefficients, each in units of its column's spread."""
        lengths = self.whitening.lengths
        sizes = np.abs(coef * lengths).max(axis=1) + self.target_lengths
        return float((np.abs(step * lengths).max(axis=1) / np.where(sizes > 0, sizes, 1)).max())


def normal_equations(
    X: Matrix, targets: FloatArray, weights: FloatArray | None, alpha: float, centred: bool
) -> NormalEquations:
    """For rows that are in memory."""
    frames = ColumnFrame.of(X, weights, centred), ColumnFrame.of(targets, weights, centred)
    return NormalEquations(RowBlocks(X, targets, weights), *frames, alpha, centred)
