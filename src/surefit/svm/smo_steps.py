"""The inner loops of sequential minimal optimisation. `smo.py` states the problem and names its parts."""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.compute.jit import inline, kernel
from surefit.compute.simd import (
    Vector,
    bits,
    fill,
    fma,
    lane_numbers,
    lanes,
    largest,
    load,
    load_first,
    lowest_bit,
    maximum,
    store,
    where,
)


class Rows(NamedTuple):
    """Some rows of the dual problem."""

    multipliers: FloatArray
    residuals: FloatArray
    lower: FloatArray
    upper: FloatArray

    def free(self) -> BoolArray:
        return (self.lower < self.multipliers) & (self.multipliers < self.upper)


class Buffers(NamedTuple):
    """A working set's memory."""

    #: Where its members are among the rows, and their numbers in the table.
    places: IntArray
    names: IntArray
    #: Its block of the kernel matrix, and four padded vectors for `optimise`.
    block: FloatArray
    local: FloatArray
    #: For `choose`: the best of each hand, and a mark for each row.
    best: FloatArray
    taken: IntArray
    indices: IntArray
    moves: FloatArray


class Stop(NamedTuple):
    """`optimise` ends when the violation is within `tolerance`, or has shrunk by `reduction`."""

    tolerance: float
    reduction: float
    most_steps: int
    #: The relative rounding of a kernel value.
    precision: float


@kernel
def choose(rows: Rows, buffers: Buffers, size: int) -> tuple[int, float, float]:
    """Replace `places[:size]` by the next working set, and return its size.

    Also return the highest residual of a row that can rise, and the lowest of one that can fall.
    The rows are dealt into as many hands as `best` is wide, and each hand offers its row that most
    wants to rise and its row that most wants to fall. That takes one pass and no sorting, and always
    includes the worst pair. The room that remains goes to the free rows of the last set, newest first.
    """
    working, best, chosen, taken = buffers.places, buffers.best, buffers.indices, buffers.taken
    n, hands, width = len(rows.residuals), best.shape[1], lanes(best)
    for hand in range(hands):
        best[0, hand] = best[1, hand] = -np.inf
    hand = 0
    for first in range(0, n, width):
        like = fill(best, 0)
        if first + width <= n:
            value, residual = load(rows.multipliers, first), load(rows.residuals, first)
            lower, upper = load(rows.lower, first), load(rows.upper, first)
        else:
            value, residual = (
                load_first(rows.multipliers, first, n - first, like),
                load_first(rows.residuals, first, n - first, like),
            )
            lower, upper = (
                load_first(rows.lower, first, n - first, like),
                load_first(rows.upper, first, n - first, like),
            )
        _offer(best, hand, where(value < upper, residual, -np.inf), first)
        _offer(best, hands + hand, where(value > lower, -residual, -np.inf), first)
        hand = hand + width if hand + width < hands else 0
    rise = fall = -np.inf
    for hand in range(hands):
        rise, fall = max(rise, best[0, hand]), max(fall, best[1, hand])

    count = 0
    for hand in range(hands):
        for side in range(2):
            if best[side, hand] + (rise if side else fall) > 0:
                count = _take(int(best[2 + side, hand]), chosen, count, taken)
    for place in range(size):
        i = working[place]
        if count < len(working) and rows.lower[i] < rows.multipliers[i] < rows.upper[i]:
            count = _take(i, chosen, count, taken)
    for place in range(count):
        working[place] = chosen[place]
        taken[chosen[place]] = 0
    return count, rise, -fall


@inline
def _offer(best: FloatArray, at: int, wish: Vector, first: int) -> None:
    """Rows 0 and 1 of `best` hold each hand's strongest wishes; rows 2 and 3, whose they are."""
    held, owner_at = load(best, at), at + 2 * best.shape[1]
    store(best, owner_at, where(wish > held, lane_numbers(wish) + first, load(best, owner_at)))
    store(best, at, maximum(wish, held))


@inline
def _take(i: int, chosen: IntArray, count: int, taken: IntArray) -> int:
    if taken[i]:
        return count
    taken[i], chosen[count] = 1, i
    return count + 1


@inline
def _winner(scores: Vector, starts: Vector) -> tuple[int, float]:
    """The place and value of the best score, given each lane's best and where its vector started."""
    score = largest(scores)
    lane = lowest_bit(bits(scores >= score) | 1 << (lanes(scores) - 1))
    return int(starts[lane]) + lane, score


@kernel
def optimise(rows: Rows, buffers: Buffers, size: int, stop: Stop) -> tuple[int, int, float]:
    """Improve the working set two multipliers at a time, given its block of the kernel matrix.

    Which of the set changed goes into `indices`, and by how much into `moves`; `rows.residuals` is left
    to the caller. Return how many changed, the number of steps and the gain in the dual objective.
    """
    working, block, local, moved, moves = (
        buffers.places,
        buffers.block,
        buffers.local,
        buffers.indices,
        buffers.moves,
    )
    tolerance, reduction, most_steps, precision = stop
    width, stride = lanes(block), block.shape[1]
    end = size + -size % width
    # A row that cannot rise, or cannot fall, has an infinite handicap in that contest.
    residuals, diagonal, rise_handicap, fall_handicap = local[0], local[1], local[2], local[3]
    centre = rows.residuals[working[0]]  # only differences matter, and small numbers round less
    for k in range(end):
        residuals[k], diagonal[k], rise_handicap[k], fall_handicap[k] = 0, 0, np.inf, np.inf
    for k in range(size):
        row = working[k]
        moves[k] = rows.multipliers[row]
        residuals[k], diagonal[k] = rows.residuals[row] - centre, block[k, k]
        _set_handicaps(rows, row, local, k)
        for spare in range(size, end):
            block[k, spare] = 0

    i = j = steps = 0
    step = gain = 0.0
    while True:
        # Apply the last step, and find the row i that most wants to rise.
        scores, starts, start = fill(block, -np.inf), fill(block, 0), fill(block, 0)
        for k in range(0, end, width):
            change = load(block, j * stride + k) - load(block, i * stride + k)
            residual = fma(change, step, load(residuals, k))
            store(residuals, k, residual)
            score = residual - load(rise_handicap, k)
            scores, starts, start = (
                maximum(score, scores),
                where(score > scores, start, starts),
                start + width,
            )
        i, highest = _winner(scores, starts)
        if not highest > -np.inf:
            break

        # Its partner j is the row whose fall gains most (Fan, Chen and Lin's second-order rule).
        flattest = precision * abs(diagonal[i]) + 1e-30
        scores, slopes, start = fill(block, 0), fill(block, 0), fill(block, 0)
        for k in range(0, end, width):
            slope = maximum(highest - (load(residuals, k) + load(fall_handicap, k)), 0)
            curvature = fma(load(block, i * stride + k), -2, load(diagonal, k) + diagonal[i])
            score = slope * slope / maximum(curvature, flattest)
            scores, starts, start = (
                maximum(score, scores),
                where(score > scores, start, starts),
                start + width,
            )
            slopes = maximum(slope, slopes)
        j, promise = _winner(scores, starts)
        violation = largest(slopes)
        if steps == 0:
            tolerance = max(tolerance, reduction * violation)
        if violation <= tolerance or steps >= most_steps or not promise > 0:
            break

        riser, faller = working[i], working[j]
        rate = np.float64(highest) - residuals[j]
        bend = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * block[i, j], flattest)
        headroom = rows.upper[riser] - rows.multipliers[riser]
        legroom = rows.multipliers[faller] - rows.lower[faller]
        step = min(rate / bend, min(headroom, legroom))
        # Land on a bound exactly, or rounding would leave a support vector of next to no weight.
        near = step * (1 + 1e-13)
        rows.multipliers[riser] = rows.upper[riser] if near >= headroom else rows.multipliers[riser] + step
        rows.multipliers[faller] = rows.lower[faller] if near >= legroom else rows.multipliers[faller] - step
        _set_handicaps(rows, riser, local, i)
        _set_handicaps(rows, faller, local, j)
        gain += step * (rate - 0.5 * step * bend)
        steps += 1

    count = 0
    for k in range(size):
        move = rows.multipliers[working[k]] - moves[k]
        if move != 0:
            moved[count], moves[count] = k, move
            count += 1
    return count, steps, gain


@inline
def _set_handicaps(rows: Rows, row: int, local: FloatArray, k: int) -> None:
    local[2, k] = 0 if rows.multipliers[row] < rows.upper[row] else np.inf
    local[3, k] = 0 if rows.multipliers[row] > rows.lower[row] else np.inf


@kernel(reorder=True)
def survey(rows: Rows, low: float, high: float, keep: BoolArray) -> tuple[int, float]:
    """Mark as kept all but the rows that a residual beyond `low` or `high` presses against a bound.

    Return how many are kept, and the duality gap, to which rows set aside are taken to add nothing.
    """
    count, gap, intercept = 0, 0.0, (low + high) / 2
    for i in range(len(keep)):
        value, residual = rows.multipliers[i], rows.residuals[i]
        headroom, legroom = rows.upper[i] - value, value - rows.lower[i]
        kept = ((headroom > 0) | (residual <= high)) & ((legroom > 0) | (residual >= low))
        keep[i] = kept
        count += kept
        excess = residual - intercept
        gap += excess * (headroom if excess > 0 else -legroom if excess < 0 else 0.0)
    return count, gap
