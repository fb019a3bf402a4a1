"""Gradient descent on the mean loss, with a record of every epoch.

With a given learning rate this is the textbook method, on the columns as they are. With none, it walks
on standardised columns and finds its own rate: for full-batch descent, from how the gradient changed
over the last step (Barzilai and Borwein); otherwise, falling to zero by the last epoch. An epoch that
makes things worse is then taken again at half the rate.
"""

from dataclasses import dataclass, replace

import numpy as np

from surefit.compute import progress
from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.convergence import Convergence
from surefit.linear.directions import Directions
from surefit.linear.epochs import State, run_epoch
from surefit.linear.history import History
from surefit.linear.newton import MEASURE
from surefit.linear.objective import Objective, Point
from surefit.linear.separation import proof_of_separation
from surefit.linear.standardising import Moments, standard_coordinates
from surefit.linear.steps import Pace

_MOST_HALVINGS = 60
_BLOWN_UP = 1e8  # times the starting loss


@dataclass(frozen=True)
class Plan:
    """`rate` is None for an automatic one, and `patience` for no early stopping."""

    adam: bool
    rate: float | None
    batch_size: int
    epochs: int
    tol: float
    patience: int | None
    shuffle: bool
    #: The total weight of the training rows.
    mass: float
    #: More rows will follow, so the rate must not fall to zero.
    open_ended: bool


@dataclass(frozen=True)
class Course:
    """Where a descent has got to, with its parameters about `centre`, and what rows it has seen."""

    state: State
    centre: FloatArray
    seen: Moments


@dataclass(frozen=True)
class Outcome:
    state: State
    convergence: Convergence
    stopped_early: bool
    separated: bool


def set_out(
    objective: Objective, plan: Plan, seen: Moments, earlier: Course | None
) -> tuple[State, FloatArray]:
    """The start, and the units of the parameters. This moves the objective to the centre that they need."""
    start: FloatArray
    centre: FloatArray
    units: FloatArray
    zero, centred = np.zeros(objective.shape), objective.fit_intercept
    start, centre, units = zero, np.zeros(len(zero) - 1), np.ones_like(zero)
    units[-1] = centred
    if plan.rate is None:
        centre, units = standard_coordinates(objective, seen, objective.alpha / plan.mass)
        start, level = objective.blank(), seen.means[-1] * centred
        if not objective.loss.is_log_loss:
            start[-1] = level
            if plan.adam:  # its steps have the size of the rate, whatever the size of the target
                units *= np.hypot(np.sqrt(seen.variances[-1]), seen.means[-1] - level)
    objective.frame = objective.frame._replace(centre=centre)
    if earlier is None:
        return State(start, zero, zero), units
    start = earlier.state.parameters.copy()
    start[-1] += (centre - earlier.centre) @ start[:-1]
    return replace(earlier.state, parameters=start), units


def descend(
    objective: Objective,
    state: State,
    units: FloatArray,
    plan: Plan,
    rows: IntArray,
    history: History,
    generator: np.random.Generator,
    update: progress.Update,
) -> Outcome:
    """Run the epochs over `rows`."""
    mass, batches = plan.mass, -(-len(rows) // plan.batch_size)
    steered = plan.rate is None and batches == 1 and not (plan.adam or plan.open_ended)
    rate = plan.rate or (1.0 if steered else _first_rate(plan, len(units)))
    visit = objective.at if batches == 1 else objective.glance
    point = visit(state.parameters)
    start_value, gauge = point.value, _Gauge(objective, plan.tol, point)
    floor = proof_of_separation(objective) if objective.loss.is_log_loss and not objective.alpha else 0.0
    best, stopped_early = (np.inf, 0, state), False
    for epoch in range(plan.epochs):
        order = generator.permutation(rows) if plan.shuffle and batches > 1 else rows
        for _ in range(_MOST_HALVINGS):
            pace = _pace(plan, rate, steered, state.steps, batches, objective.alpha / mass, len(rows) / mass)
            with np.errstate(over="ignore", invalid="ignore"):
                moved = run_epoch(objective, point, state, units, pace, order, plan.batch_size)
                reached = visit(moved.parameters)
            allowed = point.value * (1 + 1e-14) if steered else max(1.5 * point.value, 1e-3 * start_value)
            if plan.rate is not None or reached.value <= allowed:
                break
            rate /= 2
        # On a quadratic, plain full-batch steps that once climb will climb for ever.
        climbs = batches == 1 and not (plan.adam or objective.loss.is_log_loss or plan.rate is None)
        limit = point.value + 1e-9 * start_value if climbs else _BLOWN_UP * max(start_value, mass)
        if not reached.value <= limit:
            raise _divergence(rate, epoch + 1)
        if steered:
            rate = _secant_rate(point, reached, units, mass) or rate
        state, point = moved, reached

        held_out = history.record(objective, point, mass)
        update(epoch + 1, f"loss {history.last_loss:.6g}")
        if held_out < best[0]:
            best = held_out, epoch, state
        if stopped_early := plan.patience is not None and epoch - best[1] >= plan.patience:
            break
        if (plan.rate is None and point.value < floor) or (steered and gauge.has_arrived(point, units, mass)):
            break

    if plan.patience is not None:
        state = best[2]
    if not plan.open_ended and (plan.patience is not None or batches > 1):
        point = objective.at(state.parameters)
    if plan.rate is not None and not plan.open_ended and point.value > 1.5 * start_value:
        raise _divergence(rate, epoch + 1)
    separated = point.value < floor
    gap = np.nan if plan.open_ended else gauge.measure(point)
    record = Convergence(gap <= plan.tol and not separated, epoch + 1, gap, MEASURE, tuple(gauge.gaps))
    return Outcome(state, record, stopped_early, separated)


def _first_rate(plan: Plan, n_terms: int) -> float:
    """For standardised columns. The smaller a batch, the more sharply its loss may curve."""
    rate = 1 / (1 + n_terms / plan.batch_size)
    return min(0.1, 0.3 * rate) if plan.adam else rate


def _pace(
    plan: Plan, rate: float, steered: bool, steps: int, batches: int, penalty: float, unit: float
) -> Pace:
    slowing = 0.0
    if plan.rate is None and plan.open_ended:
        rate /= np.sqrt(1 + steps / 2)
    elif plan.rate is None and not steered:
        slowing = rate / (plan.epochs * batches)
    return Pace(plan.adam, float(rate), slowing, penalty, unit, 0)


def _secant_rate(before: Point, after: Point, units: FloatArray, mass: float) -> float | None:
    """The rate that would have been right for the curvature met along the last step."""
    change = (after.gradient - before.gradient) / mass
    bend, size = np.vdot(after.parameters - before.parameters, change), np.square(change * units).sum()
    return float(bend / size) if bend > 0 and size > 0 else None


def _divergence(rate: float, epoch: int) -> ValueError:
    return ValueError(
        f"gradient descent diverged: with learning_rate={rate:g} the loss had grown by epoch {epoch}; "
        "lower the learning rate, scale the columns, or use learning_rate='auto'"
    )


class _Gauge:
    """The distance from the minimum. A flat loss curve does not show it, but the Newton decrement does."""

    def __init__(self, objective: Objective, tol: float, start: Point) -> None:
        self._objective, self._tol = objective, tol
        self._least_value = 1e-8 * start.value  # or a perfect fit would never be near enough
        self._next_look = tol
        self._measured: Point | None = None
        self.gaps: list[float] = []

    def has_arrived(self, point: Point, units: FloatArray, mass: float) -> bool:
        """The decrement costs a Hessian, so it is measured only when the gradient is small."""
        hint = (
            np.square(point.gradient / mass * units).sum() * mass / 2 / (point.value + self._least_value or 1)
        )
        if hint > self._next_look:
            return False
        if (gap := self.measure(point)) > self._tol:
            self._next_look = hint * self._tol / gap / 2
        return gap <= self._tol

    def measure(self, point: Point) -> float:
        """At the point last visited."""
        if point is not self._measured:
            raised = replace(point, value=point.value + self._least_value)
            self._measured = point
            self.gaps.append(Directions(self._objective).gap_at(raised, self._tol))
        return self.gaps[-1]
