"""The kernel SVM's dual, by sequential minimal optimisation on working sets.

In terms of the signed *multipliers* β = α y, the dual (see `solution.py`) is to maximise
`y·β - βᵀKβ / 2`, with Σ β = 0 and each β between its *lower* and *upper* bound. Its gradient is the
vector of *residuals* `y - Kβ`. At the optimum no row that can rise has a higher residual than a row
that can fall; the amount by which one does is the *violation*. A row between its bounds is *free*.

Residuals are kept in float64, but updated with float32 kernel values for as long as an *audit* of
some of them against float64 shows that the difference does not matter.
"""

import math

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.convergence import Convergence
from surefit.compute.progress import Update
from surefit.svm.active_set import ActiveSet
from surefit.svm.duality_gap import MEASURE, relative_gap
from surefit.svm.gram import Gram
from surefit.svm.smo_steps import Rows, survey
from surefit.svm.solution import InseparableError, Solution
from surefit.svm.working_set import Round, WorkingSet

# Shares of the tolerance. The rest allows for two residuals erring, each by twice what the audit saw.
_VIOLATION_SHARE, _ERROR_SHARE = 0.7, 0.075
_FINEST = 1e-15  # a violation that rounding alone can cause
_AUDITED = 64
_MOST_REPAIRS = 6
_WORTH_SHRINKING = 0.85
#: A hard margin narrower than this share of the rows' length is lost in float64's rounding.
_NARROWEST = 1e-5


class _Effort:
    """The work done on a problem of n rows. The limits on it allow for many passes over the kernel matrix."""

    def __init__(self, n: int, max_iter: int | None) -> None:
        self.rounds = self.steps = 0
        self.steps_left = max_iter or math.inf
        self._seconds = 0.0
        self._allowance = math.inf if max_iter else 3 + 5e-3 * n + 2e-7 * n**2
        self._next_audit = self._interval = 0.01 + 2e-5 * n + 5e-9 * n**2

    @property
    def is_spent(self) -> bool:
        return self.steps_left <= 0 or self._seconds > self._allowance

    @property
    def audit_is_due(self) -> bool:
        return self._seconds > self._next_audit

    def add(self, done: Round) -> None:
        self.rounds += 1
        self.steps += done.steps
        self.steps_left -= done.steps
        self._seconds += done.seconds

    def audited(self, sound: bool) -> None:
        """Audits that pass grow rarer."""
        self._next_audit = self._seconds + max(self._interval, self._seconds * sound)


class KernelProblem:
    """A two-class problem on rows `ids` of the table behind `gram`."""

    def __init__(self, gram: Gram, ids: IntArray, signs: FloatArray, weights: FloatArray) -> None:
        self._gram, self._ids, self._signs, self._weights = gram, ids, signs, weights
        self._rows = Rows(np.zeros(len(ids)), signs.copy(), np.zeros(len(ids)), np.zeros(len(ids)))
        self._working = WorkingSet(len(ids), gram.quick(len(ids)))
        self._C = 0.0
        self._repairs = 0

    def solve(self, C: float, tol: float, max_iter: int | None, update: Update | None = None) -> Solution:
        self._set_costs(C)
        self._repairs, target = 0, _VIOLATION_SHARE * tol
        active, effort = ActiveSet(self._rows, self._ids), _Effort(len(self._ids), max_iter)
        self._focus(active)
        if not max_iter and math.isfinite(C):
            effort.add(self._working.head_start(active, max(target, _FINEST)))
        dual, stuck, history = self._dual(), False, []
        while True:
            high, low = self._working.choose(active.rows)
            settled = high - low <= target
            if settled or stuck or effort.is_spent or effort.audit_is_due:
                if not active.is_whole:
                    self._working.follow(active.restore(self._working.matrix))
                    self._focus(active)
                    continue
                sound = not stuck and self._audit() <= max(_ERROR_SHARE * tol, (high - low - target) / 10)
                if effort.is_spent or (settled if sound else self._repairs == _MOST_REPAIRS):
                    break
                effort.audited(sound)
                if not sound:
                    self._repair()
                    self._focus(active)
                    dual, stuck = self._dual(), False
                    continue

            if effort.rounds % 2 and effort.steps:
                gap = self._shrink(active, low, high)
                history.append(gap / (dual + gap) if 0 < gap < math.inf else float(gap > 0))
                if update:
                    update(effort.steps, f"{MEASURE} {history[-1]:.2g}")
            done = self._working.improve(active, max(0.9 * target, _FINEST), effort.steps_left)
            effort.add(done)
            dual, stuck = dual + done.gain, done.steps == 0
            if math.isinf(C):
                dual, blurred = self._stretch(active)
                stuck = stuck or blurred

        solution = self._solution(high, low, settled and sound, effort.steps, history)
        if math.isinf(C) and not max_iter and solution.convergence.gap == 1:
            raise InseparableError.after(effort.steps)
        if update:
            update(effort.steps, f"{MEASURE} {solution.convergence.gap:.2g}")
        return solution

    def decide(self, solution: Solution, rows: IntArray) -> FloatArray:
        support = np.flatnonzero(solution.multipliers)
        sums = self._working.matrix.times(self._ids[support], solution.multipliers[support], rows)
        return sums + solution.intercept

    def _set_costs(self, C: float) -> None:
        """Multipliers grow in step with C, so that those at a bound stay there."""
        rows, limits = self._rows, self._signs * (C * self._weights)
        if self._C:
            bounded = np.abs(rows.multipliers) == rows.upper - rows.lower
            _scale(rows, self._signs, C / self._C)
            rows.multipliers[bounded] = limits[bounded]
        np.minimum(limits, 0, out=rows.lower)
        np.maximum(limits, 0, out=rows.upper)
        self._C = C

    def _focus(self, active: ActiveSet) -> None:
        self._working.matrix.focus(active.ids, active.rows.free())

    def _shrink(self, active: ActiveSet, low: float, high: float) -> float:
        """Set aside the rows that seem settled, if there are enough of them. Return the duality gap."""
        keep = np.empty(len(active.ids), bool)
        count, gap = survey(active.rows, low, high, keep)
        if count < _WORTH_SHRINKING * len(keep) and len(keep) > self._working.capacity:
            self._working.follow(active.shrink(keep))
        self._focus(active)
        return gap

    def _stretch(self, active: ActiveSet) -> tuple[float, bool]:
        """With no upper bounds, scale all the multipliers by the best factor.

        `2|w| / Σα` is the distance between a point in each class's convex hull, so no margin is wider.
        If the classes overlap, stretching makes it fall geometrically. Return the dual objective, and
        whether that distance is too small for the kernel values in use to measure.
        """
        rows = active.rows
        signs = np.where(rows.upper > 0, 1.0, -1.0)
        total = float(np.abs(rows.multipliers).sum())
        squared_norm = float((rows.multipliers * (signs - rows.residuals)).sum())
        length = total**2 * self._gram.typical_value
        rounding = length * float(np.finfo(self._working.matrix.dtype).eps)
        if total and 4 * max(squared_norm, rounding) <= _NARROWEST**2 * length:
            raise InseparableError("they overlap or touch")
        blurred = squared_norm <= rounding
        factor = 1.0 if blurred else max(total / squared_norm, 1.0)
        _scale(rows, signs, factor)
        return factor * (total - factor * squared_norm / 2), blurred

    def _audit(self) -> float:
        """The largest error among the residuals of some rows: those likeliest to err, and others at large."""
        n, rows = len(self._ids), self._rows
        sample = np.arange(0, n, -(-n // _AUDITED))
        if n > _AUDITED:
            # Only a row on or near the margin can be misjudged, and long rows are rounded most.
            reach = self._gram.reach[self._ids] * rows.free()
            sample[::4] = np.argpartition(reach, n - len(sample[::4]))[-len(sample[::4]) :]
        return float(np.abs(self._exact_residuals(sample) - rows.residuals[sample]).max())

    def _exact_residuals(self, places: IntArray) -> FloatArray:
        support = np.flatnonzero(self._rows.multipliers)
        sums = self._gram.exact().times(
            self._ids[support], self._rows.multipliers[support], self._ids[places]
        )
        return self._signs[places] - sums

    def _repair(self) -> None:
        """Compute every residual afresh in float64.

        Once is often enough, since the moves that remain are small, and so are their errors. If it is
        not, the kernel values are in float64 from here on.
        """
        rows, n = self._rows, len(self._ids)
        rows.residuals[:] = self._exact_residuals(np.arange(n))
        if not self._dual() >= 0:  # rounding has led somewhere worse than the start
            rows.multipliers[:], rows.residuals[:] = 0, self._signs
        self._repairs += 1
        if self._repairs > 1 and self._working.matrix.dtype != np.float64:
            self._working = WorkingSet(n, self._gram.exact(n))

    def _dual(self) -> float:
        return float((self._rows.multipliers * (self._signs + self._rows.residuals)).sum()) / 2

    def _solution(
        self, high: float, low: float, converged: bool, steps: int, history: list[float]
    ) -> Solution:
        rows = self._rows
        on_margin = rows.residuals[rows.free()]
        intercept = float(on_margin.mean()) if len(on_margin) else (high + low) / 2
        sums = self._signs - rows.residuals
        squared_norm = float((rows.multipliers * sums).sum())
        gap = relative_gap(
            squared_norm, self._signs * (sums + intercept), rows.upper - rows.lower, self._dual(), False
        )
        record = Convergence(converged, steps, gap, MEASURE, (*history, gap))
        return Solution(rows.multipliers.copy(), intercept, squared_norm, record)


def _scale(rows: Rows, signs: FloatArray, factor: float) -> None:
    rows.multipliers[:] *= factor
    rows.residuals[:] = signs - factor * (signs - rows.residuals)
