"""A penalised fit to far more dense columns than rows, as a fit to only as many columns as rows.

The penalty keeps the coefficients within the span of the rows. If `X Xᵀ = L Lᵀ`, the rows of L are those
of X in an orthonormal basis of that span, so fitting L is the same problem.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg

from surefit.compute.arrays import FloatArray
from surefit.compute.blocks import spans
from surefit.compute.cluster_blocks import ClusterBlocks
from surefit.compute.threads import spread
from surefit.linear.curvature import WELL_CONDITIONED, sound_factor
from surefit.linear.newton import Solution
from surefit.linear.objective import Objective

_MOST_ROWS = 1000  # beyond these, pairing the rows costs more than the passes that it saves
_PARTS = 8  # each holds a matrix of its own
_PIECE_COLUMNS = 512


def solve_in_row_space(objective: Objective, solve: Callable[[Objective], Solution]) -> Solution | None:
    """None if the objective does not suit the method."""
    blocks, centre = objective.blocks, objective.frame.centre
    X, n, d = blocks.rows, blocks.n_rows, blocks.n_columns
    if isinstance(blocks, ClusterBlocks) or not (objective.dense and objective.alpha):
        return None
    if n > _MOST_ROWS or d < max(3 * n, _PIECE_COLUMNS):
        return None

    def pieces(part: slice) -> Iterator[FloatArray]:
        for start in range(part.start, part.stop, _PIECE_COLUMNS):
            span = slice(start, min(start + _PIECE_COLUMNS, part.stop))
            yield X[:, span] - centre[span]

    def products(part: slice) -> Any:
        with np.errstate(over="ignore", invalid="ignore"):
            return sum(piece @ piece.T for piece in pieces(part))

    parts = spans(d, n + n * n / 50, max(d // _PARTS, 64))
    if (found := sound_factor(np.sum(spread(products, parts), axis=0), WELL_CONDITIONED)) is None:
        return None
    targets, weights, shifts, _ = blocks.companions
    problem = objective.loss, objective.alpha, objective.fit_intercept, shifts
    small = solve(Objective.of(np.ascontiguousarray(found[0]), np.asarray(targets), weights, *problem))
    multipliers = linalg.solve_triangular(found[0], small.coef.T, trans="T", lower=True)
    combined = spread(lambda part: np.vstack([piece.T @ multipliers for piece in pieces(part)]), parts)
    parameters = np.vstack([*combined, small.intercept])
    coef, intercept = objective.coefficients(parameters)
    return replace(small, parameters=parameters, coef=coef, intercept=intercept)
