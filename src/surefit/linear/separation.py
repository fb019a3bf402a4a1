"""Separation: classes that a hyperplane parts, so that the log loss with no penalty has no minimum."""

import math
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from surefit.compute.arrays import FloatArray
from surefit.linear.objective import Objective, scores_of
from surefit.linear.passes import Model

_ROUNDING = 1e-6


class SeparationWarning(ConvergenceWarning):  # type: ignore[misc]
    """A fit with no penalty found that some coefficients should be infinite."""


def proof_of_separation(objective: Objective) -> float:
    """A loss below this is less than any one misplaced row would pay, so every row is on its own side."""
    return math.log(2) * min(objective.blocks.map(_least_weight, ns_per_row=1))


def falls_for_ever(objective: Objective, direction: FloatArray) -> bool:
    """Whether a Newton step widens some rows' margins by a good part of a unit, and narrows none.

    Near a true minimum, Newton's steps shrink to nothing. Down an exponential tail they stay of size 1.
    """
    changes = objective.blocks.map(_margin_changes, objective.model(direction), ns_per_row=objective.row_ns)
    least, most = min(low for low, _ in changes), max(high for _, high in changes)
    return most > 0.5 and least > -_ROUNDING * most


def _least_weight(rows: Any, targets: Any, weights: FloatArray | None, *_: Any) -> float:
    return 1.0 if weights is None else float(weights.min(initial=np.inf, where=weights > 0))


def _margin_changes(
    rows: Any, targets: FloatArray, weights: Any, shifts: Any, curvature: Any, direction: Model
) -> tuple[float, float]:
    scores = scores_of(rows, targets, weights, shifts, curvature, direction)
    if scores.shape[1] == 1:
        margins = scores * targets[:, None]
    else:
        margins = np.take_along_axis(scores, targets.astype(np.intp)[:, None], axis=1) - scores
    if weights is not None:
        margins = margins[weights > 0]
    return float(margins.min(initial=0)), float(margins.max(initial=0))
