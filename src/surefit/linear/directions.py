"""Where Newton's method steps next, for as little work as will do.

A Hessian can cost many passes over the rows, and need not be exact to give fast convergence. So it is
built in float32 from a sample, and kept, with L-BFGS corrections, for as long as the steps it gives are
good. Whenever they are not, it is built again and better, and in the end exactly. Only the number of
steps depends on these choices: the gradient is always exact, and so is the optimum.
"""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.gram import gram_ns
from surefit.linear.curvature import (
    MOST_FACTORED,
    Inverse,
    conjugate_gradients,
    diagonal_inverse,
    factored,
    floored_inverse,
    pseudo_inverse,
    scaled_hessian,
)
from surefit.linear.hessian import term_count
from surefit.linear.losses import SQUARED
from surefit.linear.objective import Objective, Point

_FREE_NS = 300e3  # a Hessian that takes less is always exact and new
_TERMS_PER_PARAMETER = 100
_MOST_PASSES = 2000  # for one solve by conjugate gradients
# Conjugate gradients get the first try if a Hessian takes more passes than this.
_COSTLY_IF_DENSE, _COSTLY_IF_SPARSE = 60, 20
_ROUGH = 0.03  # the share of the decrement that a solve may miss
_NEAR = 1e-4  # within this relative gap, the Hessian hardly changes any more
_SHORT = 0.25  # of a full step
_UNDAMPED = 1e-8  # the gap from which damping is dropped
_MEMORY = 12  # steps on one Hessian


class Directions:
    """Call `next` at each point in turn, just after the objective was evaluated there."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._size = objective.shape[0] * objective.shape[1]
        self._pass_ns = objective.row_ns * objective.blocks.n_rows + 30e3
        self._every = term_count(objective)
        self._terms: float = self._every
        self._dtype: Any = np.float64
        self._free = self._hessian_ns() < _FREE_NS
        if not self._free:
            self._dtype = np.float32 if objective.dense else np.float64
            self._terms = max(_TERMS_PER_PARAMETER * self._size, 0.3 * self._pass_ns / self._term_ns())
        costly = _COSTLY_IF_DENSE if objective.dense or objective.loss.is_margin else _COSTLY_IF_SPARSE
        self._iterative = self._size > MOST_FACTORED or (
            self._size > 200 and self._hessian_ns() > costly * self._pass_ns
        )
        self._inverse: Inverse | None = None
        self._corrections: list[tuple[FloatArray, FloatArray, float]] = []
        self._damping = 0.0
        self._last: Point | None = None
        self._last_gap = self._gap_when_built = np.inf
        #: Whether the last direction came from the exact Hessian at its own point.
        self.exact = False
        #: Whether it can be trusted to measure the gap.
        self.reliable = True
        #: Whether the Hessian had flat directions, which the gap does not cover.
        self.singular = False

    def next(self, point: Point, tol: float, length: float = 1) -> tuple[FloatArray, float]:
        """A direction of descent, and the share of the objective that a step along it should remove.

        `length` is how much of the last direction was taken.
        """
        if self._iterative:
            return self._by_conjugate_gradients(point, tol)
        if length == 0:
            return self.exactly(point, tol)
        if self._inverse is None or self._last is None:
            return self._renewed(point)
        moved, change = point.parameters - self._last.parameters, point.gradient - self._last.gradient
        if self._objective.loss.is_log_loss and (self._damping or 0 < length < _SHORT):
            return self._damped(point, tol, length, moved, self._last.gradient)
        if self._free:
            return self._renewed(point)
        full_step = length == 1
        if (bend := float(np.vdot(moved, change))) > 0:
            self._corrections.append((moved, change, bend))
        direction, gap = self._corrected(point, self._inverse)
        stale = self._gap_when_built > _NEAR and self._objective.loss != SQUARED
        # A new Hessian is worth its passes if it would do more with them than this one is doing.
        slow = gap > self._last_gap * 1e-4 ** (1 / (1 + self._hessian_ns() / self._pass_ns))
        if not full_step or (stale if gap <= tol else slow or len(self._corrections) == _MEMORY):
            if not (stale and full_step):
                self._terms = min(4 * self._terms, self._every)
            return self._renewed(point)
        self._last, self._last_gap, self.exact = point, gap, False
        return direction, gap

    def gap_at(self, point: Point, tol: float) -> float:
        """The gap alone. Conjugate gradients can only understate it, so they suffice if it is large."""
        passes = self._hessian_ns() / self._pass_ns
        if not self._iterative and passes > _COSTLY_IF_SPARSE:
            diagonal = diagonal_inverse(self._objective)
            step, settled = conjugate_gradients(
                self._objective, point.gradient, diagonal, lambda decrement: _ROUGH * decrement, int(passes)
            )
            if settled and (gap := _gap(point, step)) > tol:
                return gap
        return self.next(point, tol)[1]

    def exactly(self, point: Point, tol: float) -> tuple[FloatArray, float]:
        """As `next`, sparing no cost, now and from now on."""
        self._terms, self._dtype, self._free = self._every, np.float64, True
        self._damping = 0.0
        return self.next(point, tol)

    def _damped(
        self, point: Point, tol: float, length: float, moved: FloatArray, last_gradient: FloatArray
    ) -> tuple[FloatArray, float]:
        """Levenberg's remedy for a step that overshot where the loss is nearly flat, as for a rare class."""
        if 0 < length < _SHORT:
            framed = moved / np.append(self._objective.frame.scale, 1)[:, None]
            self._damping = max(
                4 * self._damping, -float(np.vdot(last_gradient, moved) / np.vdot(framed, framed))
            )
            self._terms = min(4 * self._terms, self._every)
        else:
            self._damping /= 10 if length == 1 else 1
        direction, gap = self._renewed(point)
        if gap > max(tol, _UNDAMPED):
            self.exact = False
            return direction, gap
        self._damping = 0.0  # it makes the gap look smaller than it is
        return self._renewed(point)

    def _term_ns(self) -> float:
        return gram_ns(self._objective.blocks.values_per_row, self._objective.dense, self._dtype)

    def _hessian_ns(self) -> float:
        factoring = self._size**3 / 60 + 10 * self._size**2
        return min(self._terms, self._every) * self._term_ns() + self._every / 2 + factoring

    def _renewed(self, point: Point) -> tuple[FloatArray, float]:
        self._inverse = None
        while self._inverse is None:
            self.exact = self._terms >= self._every and self._dtype == np.float64
            with np.errstate(over="ignore", invalid="ignore"):  # float32 may overflow
                matrix, units = scaled_hessian(self._objective, self._terms, self._dtype, self._damping)
            self._inverse = factored(matrix, units, self._dtype)
            self.singular = self._inverse is None and self.exact
            if self.singular:
                invert = floored_inverse if self._objective.loss.is_margin else pseudo_inverse
                self._inverse = invert(matrix, units)
            elif self._inverse is None and self._dtype == np.float64:
                self._terms = self._every
            elif self._inverse is None:
                self._dtype = np.float64
        self._corrections.clear()
        direction, gap = self._corrected(point, self._inverse)
        self._last, self._last_gap, self._gap_when_built, self.reliable = point, gap, gap, True
        return direction, gap

    def _corrected(self, point: Point, inverse: Inverse) -> tuple[FloatArray, float]:
        """The two loops of L-BFGS, around the inverse of the Hessian that is at hand."""
        direction, shares = -point.gradient, []
        for moved, change, bend in reversed(self._corrections):
            shares.append(np.vdot(moved, direction) / bend)
            direction -= shares[-1] * change
        direction = inverse(direction)
        for moved, change, bend in self._corrections:
            direction += (shares.pop() - np.vdot(change, direction) / bend) * moved
        return direction, _gap(point, direction)

    def _by_conjugate_gradients(self, point: Point, tol: float) -> tuple[FloatArray, float]:
        def enough(decrement: float) -> float:
            """Solve roughly while far away, and never far beyond the tolerance."""
            gap = decrement / point.value if point.value else 0.0
            # A quadratic takes one step, solved to the end. Its constant keeps that end above zero.
            if self._objective.loss == SQUARED and self._objective.constant and gap > tol:
                return 0.1 * tol * max(point.value - decrement, self._objective.constant)
            return decrement * min(_ROUGH, max(gap**0.5, _ROUGH * tol / gap) if gap else 1)

        can_factor = self._size <= MOST_FACTORED
        # The log loss needs more solves than it would Hessians.
        budget = self._hessian_ns() / self._pass_ns / (2 if self._objective.loss.is_log_loss else 1)
        most_passes = int(budget) + 1 if can_factor else _MOST_PASSES
        diagonal = diagonal_inverse(self._objective)
        step, self.reliable = conjugate_gradients(
            self._objective, point.gradient, diagonal, enough, most_passes
        )
        if can_factor and not self.reliable:
            self._iterative = False
            return self._renewed(point)
        self.exact = True
        return -step, _gap(point, -step)


def _gap(point: Point, direction: FloatArray) -> float:
    return abs(float(np.vdot(point.gradient, direction))) / 2 / point.value if point.value else 0.0
