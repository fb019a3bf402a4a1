"""What Newton's method minimises: `Σ weight · loss(target, x · coef + intercept) + alpha |coef|² / 2`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import ColumnFrame, is_dense
from surefit.linear.losses import Loss
from surefit.linear.model import Model, as_parameters
from surefit.linear.passes import block_hessian_product, block_loss_alone, block_losses
from surefit.linear.scores import scores_of


@dataclass(frozen=True)
class Point:
    """The objective at some parameters (see `model.py`).

    `loss` leaves out the penalty, and `right` is the weight of the rows classed rightly.
    """

    parameters: FloatArray
    value: float
    gradient: FloatArray
    loss: float
    right: float


@dataclass
class Objective:
    """The companions of `blocks` are the targets, weights, shifts and curvature of `block_losses`.

    `loss`, `alpha` and the contents of the shifts may be changed from one solve to the next.
    `constant` is added to the value, against which the gap is measured.
    """

    blocks: RowBlocks
    frame: ColumnFrame
    loss: Loss
    alpha: float
    fit_intercept: bool
    constant: float = 0.0

    @staticmethod
    def of(
        X: Matrix,
        targets: FloatArray,
        weights: FloatArray | None,
        loss: Loss,
        alpha: float,
        fit_intercept: bool,
        shifts: FloatArray | None = None,
    ) -> Objective:
        """For rows that are in memory."""
        blocks = RowBlocks(X, targets, weights, shifts, np.zeros((X.shape[0], loss.outputs)))
        frame = ColumnFrame.of(X, weights, fit_intercept)
        return Objective(blocks, frame, loss, alpha, fit_intercept)

    @cached_property
    def dense(self) -> bool:
        return is_dense(self.blocks)

    @property
    def shape(self) -> tuple[int, int]:
        """Of the parameters."""
        return self.blocks.n_columns + 1, self.loss.outputs

    @property
    def row_ns(self) -> float:
        """About how long a pass takes over one row."""
        return pass_ns(self.blocks.values_per_row, self.loss.outputs, self.dense)

    def blank(self) -> FloatArray:
        """Parameters that ignore the columns: for the log loss, those that give each class its share."""
        parameters = np.zeros(self.shape)
        if self.loss.is_log_loss and self.fit_intercept and (masses := self.class_masses()).all():
            logs = np.log(masses)
            parameters[-1] = logs[1] - logs[0] if len(logs) == 2 else logs - logs.mean()
        return parameters

    def class_masses(self) -> FloatArray:
        return self.blocks.sum(_block_masses, self.loss.outputs, ns_per_row=3)

    def at(self, parameters: FloatArray) -> Point:
        """One pass, which also leaves each row's curvature there for the Hessian."""
        value, right, *sums = self.blocks.fill(
            block_losses,
            self.loss,
            self.model(parameters),
            ns_per_row=self.row_ns,
            least_rows=self._least_rows,
        )
        return self._point(parameters, value, right, self._penalised(sums, parameters))

    def glance(self, parameters: FloatArray) -> Point:
        """A quicker pass, which gives no gradient and leaves no curvature."""
        return self._point(
            parameters, *self.sum(block_loss_alone, self.loss, self.model(parameters)), np.empty(0)
        )

    def _point(self, parameters: FloatArray, loss: float, right: float, gradient: FloatArray) -> Point:
        penalty = self.alpha / 2 * float(np.vdot(parameters[:-1], parameters[:-1])) if self.alpha else 0.0
        return Point(parameters, loss + penalty + self.constant, gradient, loss, right)

    def hessian_times(self, direction: FloatArray) -> FloatArray:
        """With the Hessian at the point last visited."""
        return self._penalised(self.sum(block_hessian_product, self.model(direction)), direction)

    def model(self, parameters: FloatArray) -> Model:
        return Model.of(parameters, self.frame.centre, self.dense)

    def sum[Result](self, function: Callable[..., Result], *shared: Any) -> Result:
        """Add up a block function whose cost is about that of a pass, and whose result is like a gradient."""
        return self.blocks.sum(function, *shared, ns_per_row=self.row_ns, least_rows=self._least_rows)

    @property
    def _least_rows(self) -> int:
        return max(64, int(12 * self.blocks.n_columns / max(self.blocks.values_per_row, 1)))

    def scores(self, parameters: FloatArray) -> FloatArray:
        """Of shape `(rows, outputs)`."""
        return np.concatenate(
            self.blocks.map(_block_scores, self.model(parameters), ns_per_row=self.row_ns / 2)
        )

    def parameters_of(self, coef: FloatArray, intercept: FloatArray) -> FloatArray:
        """From `coef` of shape `(outputs, columns)` and `intercept` of shape `(outputs,)`."""
        return np.vstack([coef.T, (intercept + coef @ self.frame.centre) * self.fit_intercept])

    def coefficients(self, parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The reverse of `parameters_of`."""
        return parameters[:-1].copy().T, parameters[-1] - self.frame.centre @ parameters[:-1]

    def _penalised(self, sums: Any, parameters: FloatArray) -> FloatArray:
        gradient = as_parameters(sums[0], sums[1], self.frame.centre, self.dense)
        if self.alpha:
            gradient[:-1] += self.alpha * parameters[:-1]
        if not self.fit_intercept:
            gradient[-1] = 0
        return gradient


def pass_ns(values_per_row: float, outputs: int, dense: bool) -> float:
    if dense:
        return 0.4 * values_per_row + outputs * (5 + 0.1 * values_per_row)
    return 10 + values_per_row + outputs * (5 + 0.3 * values_per_row)


def _block_scores(rows: Any, targets: Any, weights: Any, shifts: Any, curvature: Any, model: Model) -> Any:
    return scores_of(rows, model)


def _block_masses(
    rows: Any, targets: Any, weights: Any, shifts: Any, curvature: Any, outputs: int
) -> FloatArray:
    codes = targets > 0 if outputs == 1 else targets.astype(np.intp)
    return np.bincount(codes, weights, max(outputs, 2)).astype(np.float64)
