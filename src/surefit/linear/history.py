"""The learning curves of a descent."""

from dataclasses import replace
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.blocks import RowBlocks
from surefit.linear.objective import Objective, Point


class History:
    """After each epoch: the mean loss without the penalty, the accuracy, and perhaps the parameters."""

    def __init__(self, training: Objective, held_weights: FloatArray | None, record_path: bool) -> None:
        self._validation, self._validation_mass, self._record_path = None, 0.0, record_path
        if held_weights is not None:
            blocks = RowBlocks(training.blocks.rows, training.blocks.companions[0], held_weights, None, None)
            self._validation, self._validation_mass = (
                replace(training, blocks=blocks),
                float(held_weights.sum()),
            )
        self._columns: dict[str, list[Any]] = {}
        self.last_loss = np.nan

    def record(self, objective: Objective, point: Point, mass: float) -> float:
        """Add an epoch, and return its validation loss (infinite if no rows are held out)."""
        self.last_loss, held_out = self._add_scores("", objective, point, mass), np.inf
        if self._validation is not None:
            checked = self._validation.glance(point.parameters)
            held_out = self._add_scores("validation_", self._validation, checked, self._validation_mass)
        if self._record_path:
            coef, intercept = objective.coefficients(point.parameters)
            part = slice(None) if objective.loss.is_log_loss else 0  # shaped like the estimator's own
            self._add("coef", coef[part])
            self._add("intercept", intercept[part])
        return held_out

    def after(self, earlier: dict[str, FloatArray]) -> dict[str, FloatArray]:
        """The curves, continuing any earlier ones of the same names."""
        return {
            name: np.concatenate([earlier[name], values]) if name in earlier else np.array(values)
            for name, values in self._columns.items()
        }

    def _add_scores(self, prefix: str, objective: Objective, point: Point, mass: float) -> float:
        self._add(f"{prefix}loss", point.loss / mass)
        if objective.loss.is_log_loss:
            self._add(f"{prefix}accuracy", point.right / mass)
        return point.loss / mass

    def _add(self, name: str, value: Any) -> None:
        self._columns.setdefault(name, []).append(value)
