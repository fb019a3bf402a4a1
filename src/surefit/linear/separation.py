"""Separation: classes that a hyperplane parts, so that the log loss with no penalty has no minimum."""

import math
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from surefit.compute.arrays import FloatArray
from surefit.linear.curvature import MOST_FACTORED, SINGULAR, scaled_hessian
from surefit.linear.model import Model
from surefit.linear.objective import Objective
from surefit.linear.scores import scores_of

SEPARATED = (
    "The classes show separation: some combination of the columns predicts some rows perfectly, so with no "
    "penalty the loss falls for ever, and the size of these coefficients means nothing. Set alpha above 0, "
    "or drop the columns that give the class away."
)

_ROUNDING = 1e-6


class SeparationWarning(ConvergenceWarning):  # type: ignore[misc]
    """A fit with no penalty found that some coefficients should be infinite."""


def proof_of_separation(objective: Objective) -> float:
    """A loss below this is less than any one misplaced row would pay, so every row is on its own side."""
    return math.log(2) * min(objective.blocks.map(_least_weight, ns_per_row=1))


def falls_for_ever(objective: Objective, direction: FloatArray) -> bool:
    """Whether a Newton step that gains next to nothing still moves rows on which some parameter depends.

    Near a true minimum, Newton's steps shrink to nothing. Down an exponential tail they go on widening
    margins by about 1. This spoils the stored curvature.
    """
    blocks, model = objective.blocks, objective.model(direction)
    changes = blocks.map(_range_of_changes, model, ns_per_row=objective.row_ns)
    least, most = min(low for low, _ in changes), max(high for _, high in changes)
    only_widens = least > -_ROUNDING * most
    if most < 0.5 or direction.size > MOST_FACTORED:
        return most >= 0.5 and only_widens
    # A row that is merely far out looks the same, but without it the others still hold every parameter.
    before = _flat_directions(objective)
    blocks.amend(_forget_moving, model, 100 * _ROUNDING * most, ns_per_row=objective.row_ns)
    return _flat_directions(objective) > (0 if only_widens else before)


def _flat_directions(objective: Objective) -> int:
    values = np.linalg.eigvalsh(scaled_hessian(objective)[0])
    return int(np.sum(values <= SINGULAR * values[-1]))


def _least_weight(rows: Any, targets: Any, weights: FloatArray | None, *_: Any) -> float:
    return 1.0 if weights is None else float(weights.min(initial=np.inf, where=weights > 0))


def _margin_changes(rows: Any, targets: FloatArray, direction: Model) -> FloatArray:
    """How much each row's own class gains on each class."""
    scores = scores_of(rows, direction)
    if scores.shape[1] == 1:
        return scores * targets[:, None]
    return np.take_along_axis(scores, targets.astype(np.intp)[:, None], axis=1) - scores


def _range_of_changes(
    rows: Any, targets: FloatArray, weights: Any, shifts: Any, curvature: Any, direction: Model
) -> tuple[float, float]:
    changes = _margin_changes(rows, targets, direction)[slice(None) if weights is None else weights > 0]
    return float(changes.min(initial=0)), float(changes.max(initial=0))


def _forget_moving(
    rows: Any, targets: FloatArray, weights: Any, shifts: Any, curvature: Any, direction: Model, least: float
) -> None:
    curvature[np.abs(_margin_changes(rows, targets, direction)) > least] = 0
