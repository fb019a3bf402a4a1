"""The loops of `finite_newton.py`, which explains the method and names its parts."""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.columns import entries, entry
from surefit.compute.jit import inline, kernel
from surefit.compute.simd import aligned_zeros, fill, fma, lanes, load, maximum, minimum, store, total, where
from surefit.svm.duality_gap import audit, relative_gap
from surefit.svm.kernel_function import padded
from surefit.svm.padded_rows import add_rows, add_squares, dot, solve

_IN_BAND = 1  # a zone: 0 is for α = 0, and 2 for α at its ceiling
_NARROWEST = 1e-10


class Work(NamedTuple):
    """`rows` are `y [x - centre, 1]`, padded. So are all the vectors, and a row of padding has no rate."""

    rows: FloatArray
    #: Σ rate · z zᵀ over the rows in the band, and the Hessian.
    squares: FloatArray
    hessian: FloatArray
    # For each column.
    parameters: FloatArray
    gradient: FloatArray
    direction: FloatArray
    # For each row.
    rates: FloatArray
    ceilings: FloatArray
    alphas: FloatArray
    pulls: FloatArray
    margins: FloatArray
    #: Where each row stood when `squares` was last brought up to date.
    zones: FloatArray
    factors: FloatArray
    spare: FloatArray
    picks: IntArray
    numbers: IntArray

    @staticmethod
    def of(n_rows: int, n_columns: int) -> Work:
        height, stride, size = padded(n_rows, np.float64), padded(n_columns + 1, np.float64), n_columns + 1
        wide = aligned_zeros((height + 2 * size + 3, stride), np.float64)
        long, numbers = aligned_zeros((8, max(height, stride)), np.float64), np.arange(max(height, stride))
        parts: Any = wide[:height], wide[height : height + size], wide[height + size : -3], *wide[-3:]
        return Work._make((*parts, *long[:6, :height], long[6], long[7], numbers.copy(), numbers))


@kernel
def pack(
    X: Any, signs: FloatArray, fit_intercept: bool, centre: FloatArray, rows: FloatArray, lengths: FloatArray
) -> None:
    """Fill `centre` and `rows`, which are zeros, and `lengths` with each row's `|x - centre|²`."""
    n, stride = len(signs), rows.shape[1]
    for i in range(n):
        for place in range(*entries(X, i)):
            column, value = entry(X, i, place)
            rows[i, column] = value
    for at in range(0, stride * fit_intercept, lanes(rows)):  # a median of three, which no wild row can move
        a, b, c = load(rows, at), load(rows, n // 2 * stride + at), load(rows, (n - 1) * stride + at)
        store(centre, at, maximum(minimum(a, b), minimum(maximum(a, b), c)))
    for i in range(n):
        for at in range(0, stride, lanes(rows)):
            store(rows, i * stride + at, (load(rows, i * stride + at) - load(centre, at)) * signs[i])
        lengths[i] = dot(rows, i, rows[i])
        rows[i, X.shape[1]] = signs[i] * fit_intercept


@inline
def _find_gradient(work: Work) -> None:
    """`w - Σ α y x` and `-Σ α y`, with each α its pull held between its bounds."""
    count, last = 0, len(work.squares) - 1
    for i in range(len(work.pulls)):
        alpha = min(work.pulls[i], work.ceilings[i])
        work.picks[np.uint64(count)], work.factors[np.uint64(count)] = i, -alpha
        count += alpha > 0
    for at in range(0, len(work.gradient), lanes(work.rows)):
        store(work.gradient, at, load(work.parameters, at))
    work.gradient[last] = 0
    add_rows(work.rows, work.picks[:count], work.factors, 0, work.gradient)


@inline
def _zone(work: Work, i: int) -> int:
    return int((work.pulls[i] > 0) * (_IN_BAND + (work.pulls[i] >= work.ceilings[i])))


@inline
def _update_band(work: Work) -> bool:
    """Bring `squares` up to date, afresh if that is less work. Return whether any row crossed a bound."""
    crossings = leavers = stayers = count = 0
    for i in range(len(work.zones)):
        zone, was_in_band = _zone(work, i), work.zones[i] == _IN_BAND
        crossings += zone != work.zones[i]
        leavers += was_in_band & (zone != _IN_BAND)
        stayers += was_in_band & (zone == _IN_BAND)
    if crossings == 0:
        return False
    if leavers >= stayers:
        for at in range(0, work.squares.size, lanes(work.rows)):
            store(work.squares, at, fill(work.rows, 0))
    for i in range(len(work.zones)):
        zone = _zone(work, i)
        change = (zone == _IN_BAND) - 1.0 * ((work.zones[i] == _IN_BAND) & (leavers < stayers))
        work.picks[np.uint64(count)], work.factors[np.uint64(count)] = i, change * work.rates[i]
        work.zones[i] = zone
        count += change != 0
    add_squares(work.rows, work.picks[:count], work.factors, work.spare, work.squares)
    return True


@inline
def _find_direction(work: Work, width: float) -> None:
    hessian, last = work.hessian, len(work.hessian) - 1
    for at in range(0, hessian.size, lanes(hessian)):
        store(hessian, at, load(work.squares, at) * (1 / width))
    for j in range(last + 1):
        hessian[j, j] = abs(hessian[j, j]) + (j < last)
        work.direction[j] = -work.gradient[j]
    if hessian[last, last] == 0:  # the band is empty, and the line search will say how far b can go
        hessian[last, last] = 1e-3 * work.rates[0] / width
    solve(hessian, work.numbers, work.spare, work.direction)


@inline
def _take_step(work: Work, width: float) -> None:
    """Go to the least point along the direction. The slope there is piecewise linear, and rises."""
    pulls, changes, direction, last = work.pulls, work.factors, work.direction, len(work.hessian) - 1
    for i in range(len(pulls)):
        changes[i] = dot(work.rows, i, direction)
    own_slope = own_bend = 0.0
    for j in range(last):
        own_slope += work.parameters[j] * direction[j]
        own_bend += direction[j] * direction[j]
    first_slope = 0.0
    for j in range(last + 1):
        first_slope += work.gradient[j] * direction[j]
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(50):
        slopes = bends = fill(pulls, 0)
        for at in range(0, len(pulls), lanes(pulls)):
            change = load(changes, at)
            rate = load(work.rates, at) * change * (1 / width)
            pull = load(pulls, at) - rate * length
            alpha = minimum(maximum(pull, 0), load(work.ceilings, at))
            slopes, bends = (
                fma(alpha, change, slopes),
                fma(where(abs(alpha - pull) > 0, 0, rate), change, bends),
            )
        slope, bend = own_slope + length * own_bend - total(slopes), own_bend + total(bends)
        if abs(slope) <= -1e-3 * first_slope or high - low < 1e-9 * length:
            break
        low, high = (length, high) if slope < 0 else (low, length)
        length -= slope / bend
        if not low < length < high:
            length = (low + high) / 2 if high < np.inf else 2 * low
    for at in range(0, len(pulls), lanes(pulls)):
        store(pulls, at, load(pulls, at) - load(work.rates, at) * load(changes, at) * (length / width))
    for j in range(last + 1):
        work.parameters[j] += length * direction[j]


@inline
def _measure(work: Work, costs: FloatArray, squared: bool) -> tuple[float, float]:
    """The worst miss of an optimality condition, and the duality gap."""
    violation, dual = audit(work.alphas, work.margins, costs, squared)
    squared_norm, last = 0.0, len(work.hessian) - 1
    for j in range(last):
        own, from_alphas = work.parameters[j], work.parameters[j] - work.gradient[j]
        squared_norm, dual = squared_norm + own * own, dual - from_alphas * from_alphas / 2
    dual -= abs(work.gradient[last]) * (1 + abs(work.parameters[last]))
    return violation, relative_gap(squared_norm, work.margins, costs, dual, squared)


@kernel
def minimise(
    work: Work,
    costs: FloatArray,
    squared: bool,
    width: float,
    goal: tuple[float, float, int],
    history: FloatArray,
) -> tuple[bool, int, int]:
    """Record each round's gap. Return whether the `Goal` was met, and the numbers of steps and rounds."""
    most_violation, most_gap, most_steps = goal
    n, steps, rounds, converged = len(costs), 0, 0, False
    while True:
        for i in range(n):
            work.pulls[i] = (not squared) * work.alphas[i] + work.rates[i] * (1 - work.margins[i]) / width
        before = steps
        while True:
            _find_gradient(work)
            if not (_update_band(work) or steps == before) or steps >= most_steps:
                break
            _find_direction(work, width)
            _take_step(work, width)
            steps += 1
        for i in range(n):
            work.alphas[i] = min(max(work.pulls[i], 0.0), work.ceilings[i])
            work.margins[i] = dot(work.rows, i, work.parameters)
        violation, gap = _measure(work, costs, squared)
        history[rounds], rounds = gap, rounds + 1
        # The gap is of the second order in the multipliers' error, which one more round makes far smaller.
        polished, converged = (
            converged or violation <= most_gap,
            violation <= most_violation and gap <= most_gap,
        )
        if (converged and polished) or steps >= most_steps or rounds == len(history):
            return converged, steps, rounds
        if not squared:  # a narrower width needs fewer rounds, but harder ones
            width = max(width / (3 if steps - before > 2 else 16), _NARROWEST)
