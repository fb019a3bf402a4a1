"""Maximum likelihood for logistic and softmax regression, on columns that may nearly repeat each other."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from surefit.compute import progress
from surefit.compute.arrays import FloatArray
from surefit.compute.blocks import RowBlocks
from surefit.compute.cluster_blocks import ClusterBlocks
from surefit.compute.columns import ColumnFrame
from surefit.compute.gram import gram, scatter
from surefit.compute.mapped import empty_beside
from surefit.compute.threads import single_threaded_blas
from surefit.linear import cluster
from surefit.linear.newton import Solution, newton
from surefit.linear.objective import Objective, pass_ns
from surefit.linear.row_space import solve_in_row_space
from surefit.linear.scores import block_scores
from surefit.linear.whitening import Whitening, whiten

#: Beyond this condition number, a Hessian loses too many digits to its own rounding.
ILL_CONDITIONED = 1e7


def maximise_likelihood(
    objective: Objective, start: FloatArray | None, tol: float, max_iter: int, update: progress.Update
) -> Solution:
    """Newton's method; then, if its Hessian was singular, a closer look at the columns."""
    solve = partial(newton, tol=tol, max_iter=max_iter, update=update)
    with single_threaded_blas():
        if start is None and (solution := solve_in_row_space(objective, solve)) and not solution.singular:
            return solution
        solution = solve(objective, start)
        if not solution.singular or solution.separated:
            return solution
        whitening = whitening_of(objective)
        if whitening.condition > ILL_CONDITIONED:
            turned, axes = rotated(objective, whitening)
            solution = solve(turned)
            parameters = np.vstack([axes @ solution.coef.T, solution.intercept])
        else:  # some columns repeat others exactly: take the shortest of the equally good solutions
            parameters = solution.parameters.copy()
            excess = whitening.redundant(parameters[:-1])
            parameters[:-1] -= excess
            parameters[-1] += whitening.offsets @ excess
        coef, intercept = objective.coefficients(parameters)
    return replace(solution, parameters=parameters, coef=coef, intercept=intercept)


def whitening_of(objective: Objective) -> Whitening:
    sums = scatter(objective.blocks, _block_gram, objective.frame, objective.fit_intercept)
    return whiten(objective.blocks, objective.frame, sums, 0.0, objective.fit_intercept)


def rotated(objective: Objective, whitening: Whitening) -> tuple[Objective, FloatArray]:
    """The objective on a copy of the centred rows, turned to their principal axes, and those axes.

    The new columns are uncorrelated, and a rotation leaves the penalty as it was.
    """
    axes = np.linalg.svd(whitening.root, full_matrices=False)[0]
    blocks, parameters = objective.blocks, np.pad(axes, ((0, 1), (0, 0)))
    if isinstance(blocks, ClusterBlocks):
        return cluster.on_scores(objective, blocks, parameters), axes
    targets, weights = blocks.companions[:2]
    rows = empty_beside(blocks.rows, (blocks.n_rows, axes.shape[1]))
    row_ns = pass_ns(blocks.values_per_row, axes.shape[1], objective.dense) / 2
    RowBlocks(blocks.rows, rows).map(block_scores, objective.model(parameters), ns_per_row=row_ns)
    loss, alpha, centred = objective.loss, objective.alpha, objective.fit_intercept
    return Objective.of(rows, np.asarray(targets), weights, loss, alpha, centred), axes


def _block_gram(
    rows: Any, targets: Any, weights: Any, shifts: Any, curvature: Any, frame: ColumnFrame
) -> Any:
    return gram(rows, None, weights, frame)
