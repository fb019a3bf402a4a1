"""Lloyd's algorithm: minimise the sum of squared distances from each row to its nearest centre."""

import functools

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.convergence import Convergence
from surefit.compute.progress import Update
from surefit.kmeans.assignment import Assignment

#: With so few rows still moving, the exact fixed point is a few cheap iterations away.
_NEARLY_SETTLED = 16


def lloyd(assignment: Assignment, max_iter: int, tol: float, report: Update | None = None) -> Convergence:
    """Iterate until no row changes cluster, or the centres all but stop."""
    stillness = _Stillness(assignment, tol)
    history: list[float] = []
    converged = False
    while len(history) < max_iter:
        # A row whose bounds survive the drift cannot have changed cluster, so most rows are skipped.
        changed, shift = assignment.move_to(assignment.means())
        history.append(float(changed))
        if report:
            report(len(history), f"{changed:,} rows changed cluster")
        if changed == 0:
            # The sums were kept up by adding and subtracting. Counted afresh, they must still agree.
            converged = True
            if shift == 0 or assignment.slack() <= 1e-12 * assignment.inertia():
                break
        elif changed > _NEARLY_SETTLED or len(history) == max_iter:
            converged = stillness.reached(shift)
            if converged:
                break
    return Convergence(converged, len(history), history[-1], "rows that changed cluster", tuple(history))


class _Stillness:
    """Whether the centres' summed squared shift is at most `tol` times the data's variance per column.

    That variance is taken from medians, so no outlier inflates it, and is capped at k times the variance
    within clusters, so neither do tight groups that lie far apart.
    """

    def __init__(self, assignment: Assignment, tol: float) -> None:
        self._assignment, self._tol = assignment, tol

    def reached(self, shift: float) -> bool:
        if self._tol == 0 or shift > self._tol * self._overall:
            return False
        centres = self._assignment.centres
        offsets = self._sample - centres[self._assignment.sample_labels()]
        within = _middle(np.einsum("ij,ij->i", offsets, offsets)) / centres.shape[1]
        return bool(shift <= self._tol * len(centres) * within)

    @functools.cached_property
    def _sample(self) -> FloatArray:
        return self._assignment.sample()

    @functools.cached_property
    def _overall(self) -> float:
        rows = (
            self._sample - np.partition(self._sample, len(self._sample) // 2, axis=0)[len(self._sample) // 2]
        )
        return _middle(np.einsum("ij,ij->i", rows, rows)) / int(rows.shape[1])


def _middle(values: FloatArray) -> float:
    """The median of the values that are not 0, which repeated rows would otherwise make it."""
    values = np.sort(values[values > 0])
    return float(values[len(values) // 2]) if len(values) else 0.0
