"""From the contests between pairs of classes (see `one_vs_one.py`) to a verdict on each row."""

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.jit import kernel


def class_scores(decisions: FloatArray, n_classes: int, *, break_ties: bool = True) -> FloatArray:
    """From decisions of shape `(rows, pairs)`, the contests that each class wins.

    To break ties, the sum of a class's decisions is squeezed into (-1/3, 1/3) and added.
    """
    if decisions.shape[1] != n_classes * (n_classes - 1) // 2:
        raise ValueError(f"{n_classes} classes do not make {decisions.shape[1]} pairs; fit the SVC again")
    votes, sums = np.zeros((2, len(decisions), n_classes))
    _count(np.ascontiguousarray(decisions, np.float64), votes, sums)
    return votes + sums / (3 * (np.abs(sums) + 1)) if break_ties else votes


@kernel
def _count(decisions: FloatArray, votes: FloatArray, sums: FloatArray) -> None:
    for i in range(len(decisions)):
        pair = np.uint64(0)
        for first in range(votes.shape[1]):
            wins = total = 0.0
            for second in range(np.uint64(first + 1), np.uint64(votes.shape[1])):
                decision, pair = decisions[i, pair], pair + np.uint64(1)
                wins, total = wins + (decision > 0), total + decision
                votes[i, second] += not decision > 0
                sums[i, second] -= decision
            votes[i, first] += wins
            sums[i, first] += total
