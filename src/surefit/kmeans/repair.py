"""Repair a poor local optimum: move the least useful centres to the clusters most worth splitting.

Lloyd's algorithm cannot carry a centre past another cluster, so it is left with two centres in one group
and one centre between two groups. Each round here proposes moves, runs Lloyd's algorithm, and keeps the
result only if the inertia fell.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, dense_rows
from surefit.compute.blocks import RowBlocks
from surefit.compute.jit import kernel
from surefit.kmeans.assignment import Assignment
from surefit.kmeans.lloyd import lloyd
from surefit.kmeans.sums import Sums, add_row, square_to

_MOST_ROUNDS = 30
_ITERATIONS, _TOLERANCE = 12, 1e-3  # enough of Lloyd's algorithm to judge a move by
#: Neighbours close ranks when a centre leaves, which wins back half or more of what its rows lose.
_TRUE_LOSS = 0.5
#: Moves that each gain less than this share of an average cluster's inertia are only fitting noise.
_WORTHWHILE = 0.02


def repair(assignment: Assignment) -> Assignment:
    """The same assignment, moved to centres that are at least as good."""
    lloyd(assignment, _ITERATIONS, _TOLERANCE)
    best, least = assignment.centres, assignment.inertia()
    proposals = _proposals(assignment)
    for _ in range(_MOST_ROUNDS):
        if not proposals:
            break
        centres = best.copy()
        for move in proposals:
            centres[[move.leaving, move.splitting]] = move.halves
        assignment.move_to(centres)
        lloyd(assignment, _ITERATIONS, _TOLERANCE)
        if assignment.inertia() < least * (1 - 1e-4):
            worthwhile = least - assignment.inertia() > _WORTHWHILE * len(proposals) * least / len(best)
            best, least = assignment.centres, assignment.inertia()
            proposals = _proposals(assignment) if worthwhile else []
        else:
            proposals = proposals[: len(proposals) // 2]
    if assignment.centres is not best:
        assignment.move_to(best)
    return assignment


@dataclass(frozen=True)
class _Move:
    leaving: int
    splitting: int
    halves: FloatArray


def _proposals(assignment: Assignment) -> list[_Move]:
    """Moves that promise to gain more than they lose, best first, and clear of one another."""
    centres, k = assignment.centres, len(assignment.centres)
    if k == 1:
        return []
    losses = _TRUE_LOSS * _removal_losses(assignment)
    if losses.min() >= assignment.counted().squares.max():
        return []  # no split can gain more than its cluster's whole inertia
    gains, halves = _best_splits(assignment)
    moves: list[_Move] = []
    for splitting in np.argsort(-gains, kind="stable"):
        if losses[splitting] == np.inf:
            continue
        loss, losses[splitting] = losses[splitting], np.inf
        leaving = int(losses.argmin())
        if losses[leaving] < gains[splitting]:
            moves.append(_Move(leaving, int(splitting), halves[splitting]))
            # The nearest centre is to take in the rows left behind, so it stays.
            losses[np.argsort(np.square(centres - centres[leaving]).sum(axis=1))[:2]] = losses[leaving] = (
                np.inf
            )
        elif loss >= losses[leaving]:
            break
        else:
            losses[splitting] = loss
    return moves


def _removal_losses(assignment: Assignment) -> FloatArray:
    """How much inertia would rise if a centre's rows went to their next nearest."""
    assignment.search.forget()
    assignment.search.move_to(assignment.centres)
    own, next_nearest = assignment.search.distances()
    rises = (next_nearest - own) * (next_nearest + own)
    if assignment.weights is not None:
        rises *= assignment.weights
    return np.bincount(assignment.labels, np.maximum(rises, 0), len(assignment.centres)).astype(np.float64)


def _best_splits(assignment: Assignment) -> tuple[FloatArray, FloatArray]:
    """How much inertia falls if each cluster is cut in two, and the two means, by a little 2-means in each.

    Both tries start towards the farthest row: one cuts that row off, the other cuts through the centre.
    """
    X, labels, centres = assignment.X, assignment.labels, assignment.centres
    distances = assignment.search.upper  # tight, since `_removal_losses` has just measured every row
    farthest, most = np.zeros(len(centres), np.intp), np.zeros(len(centres), distances.dtype)
    np.maximum.at(most, labels, distances)
    rows = np.flatnonzero(distances == most[labels])
    farthest[labels[rows]] = rows
    far = dense_rows(X, farthest)
    blocks = RowBlocks(X, assignment.weights, labels)
    gains, halves = _split(blocks, 2 * centres - far, far, steps=3)
    other_gains, other_halves = _split(blocks, centres, far, steps=1)
    better = other_gains > gains
    gains[better], halves[better] = other_gains[better], other_halves[better]
    return gains, halves


def _split(blocks: RowBlocks, near: FloatArray, far: FloatArray, steps: int) -> tuple[FloatArray, FloatArray]:
    k, d = far.shape
    points = np.concatenate([near, far], axis=1).reshape(2 * k, d)
    for _ in range(steps):
        sums = Sums.gather(blocks, _add_to_nearer_half, points)
        points = sums.means(points)[0]
    halves = points.reshape(k, 2, d)
    left, right = sums.weights.reshape(k, 2).T
    share = np.divide(right, left + right, out=np.zeros(k), where=right > 0)
    return left * share * np.square(halves[:, 0] - halves[:, 1]).sum(axis=1), halves


@kernel
def _add_to_nearer_half(
    X: Any,
    weights: FloatArray,
    step: int,
    labels: IntArray,
    halves: FloatArray,
    norms: Any,
    table: FloatArray,
) -> None:
    for i in range(len(labels)):
        left = 2 * labels[i]
        nearer = left + (square_to(X, i, halves, norms, left + 1) < square_to(X, i, halves, norms, left))
        add_row(X, i, weights[i * step], halves, table, nearer, 1)
