"""Elkan's bounds, for wide rows: a lower bound for each centre, or each group of them if memory is short.

In many dimensions a row is nearly as far from its next centre as from its own, so a single lower bound
soon fails. With one for each group, a suspect is measured against just the few groups that could be nearer.

A bound is a 16-bit count of small steps, stored with the distance that its group had `travelled` added.
Subtracting what it has travelled by now gives the loosened bound, so only suspects' bounds are touched.
"""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute import simd
from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.distances import distances_to
from surefit.compute.jit import inline, kernel
from surefit.compute.mapped import is_mapped
from surefit.compute.panels import Frame, load_squares, row_starts, transpose_squares
from surefit.compute.simd import Vector
from surefit.compute.tile import HEIGHT
from surefit.kmeans.bounds import FAR_SQUARE, LANES, NEAR_SQUARE, Rows, Screen, bracket, less, more
from surefit.kmeans.coarse import CoarseScreen

#: The bounds take at most this many bytes, or half the size of rows held in memory if that is more.
MOST_BYTES = 256 * 2**20
#: With fewer columns or centres, a tile measures them all in the time that it takes to consult the bounds.
_LEAST_COLUMNS, _LEAST_CENTRES = 48, 16
_PAIR_COST = 7  # one distance measured alone, against one in a tile
_FEW = 12
_PATIENCE = 6
_MOST_STEPS = 2**15 - 1
_SHORT_LANES = simd.lane_count(np.int16)


class Groups(NamedTuple):
    """Centres `g * size` to `(g + 1) * size` form group g."""

    size: int
    steps_per_unit: float
    travelled: IntArray  # in steps, rounded up: the sum over all iterations of the group's longest drift
    order: IntArray  # 0, 1, 2, ...


class GroupScratch(NamedTuple):
    by_lane: FloatArray  # (groups, lanes): each group's least squared distance to the rows of a panel
    origin: FloatArray  # the frame's, in the precision of the rows
    row: FloatArray
    failing: IntArray
    squares: FloatArray
    pairs: IntArray  # the panel, for the coarse screen


class Elkan(NamedTuple):
    """All that a kernel needs for a block of wide rows."""

    stored: IntArray
    groups: Groups
    coarse: CoarseScreen
    scratch: GroupScratch


class GroupBounds:
    """The bounds of all rows, in `stored`, and the `groups` that they refer to."""

    @staticmethod
    def if_worthwhile(X: FloatArray, centres: FloatArray, frame: Frame) -> GroupBounds | None:
        room = MOST_BYTES if is_mapped(X) else max(MOST_BYTES, X.nbytes // 2)
        affordable = min(room // (2 * len(X)), 8 * X.shape[1])
        if X.shape[1] < _LEAST_COLUMNS or len(centres) < _LEAST_CENTRES or affordable < 32:
            return None
        return GroupBounds(X, centres, frame, size=-(-len(centres) // (affordable // 32 * 32)))

    def __init__(self, X: FloatArray, centres: FloatArray, frame: Frame, size: int) -> None:
        self._starts = np.arange(0, len(centres), size)
        count = -(-(len(centres) + -len(centres) % HEIGHT) // size)  # the screen's padding has groups too
        width = count + -count % _SHORT_LANES
        typical = (
            np.median(distances_to(X[:: 1 + len(X) // 16].copy(), centres[:16], squared=False)) * frame.scale
        )
        steps_per_unit = float(np.float32(_MOST_STEPS / 12 / np.clip(typical, 1e-6, 1e6)))
        self.groups = Groups(
            size, steps_per_unit, np.zeros(width, np.int16), np.arange(width, dtype=np.int32)
        )
        self.stored = simd.aligned_zeros((len(X), width), np.int16)
        self._travelled, self._origin = np.zeros(len(self._starts)), frame.origin.astype(X.dtype)

    def travel(self, drift: FloatArray) -> None:
        self._travelled += np.maximum.reduceat(drift, self._starts)
        steps = np.ceil(self._travelled * self.groups.steps_per_unit)
        self.groups.travelled[: len(steps)] = np.minimum(steps, _MOST_STEPS)

    def scratch(self, n_columns: int) -> GroupScratch:
        width = len(self.groups.order)
        by_lane = simd.aligned_zeros((width, LANES), np.float32)
        by_lane[:] = np.inf  # so that the groups that only pad a vector never fail
        row, squares = (
            simd.aligned_zeros((n_columns + -n_columns % (2 * LANES),), np.float32),
            np.zeros(width + LANES, np.float32),
        )
        pairs = simd.aligned_zeros((-(-n_columns // 2), LANES), np.int32)
        return GroupScratch(by_lane, self._origin, row, np.zeros(width + LANES, np.int32), squares, pairs)


@inline
def _in_steps(square: Vector, norm: float, screen: Screen, groups: Groups) -> Vector:
    """A lower bound from a float32 squared distance, with a step to spare for rounding `travelled` up."""
    slack = np.float32(9 * screen.error * norm + NEAR_SQUARE if norm < FAR_SQUARE else np.inf)
    least = simd.maximum(simd.fma(simd.minimum(FAR_SQUARE, square), 1 - 3 * screen.error, -slack), 0)
    return simd.fma(simd.sqrt(least), groups.steps_per_unit, -1.1)


@inline
def renew_from_tiles(elkan: Elkan, picks: IntArray, first: int, norms: Vector) -> None:
    """Set all the bounds of a panel's rows."""
    stored, groups, screen, by_lane = elkan.stored, elkan.groups, elkan.coarse.screen, elkan.scratch.by_lane
    for g in range(0, stored.shape[1], LANES):
        travelled = simd.load_like(groups.travelled, g, norms)
        starts = row_starts(by_lane, groups.order, g, norms)
        for lane in range(0, LANES, 4):
            squares = transpose_squares(load_squares(by_lane, starts, lane))
            for r in range(4):
                steps = simd.minimum(
                    _in_steps(squares[r], norms[lane + r], screen, groups) + travelled, _MOST_STEPS
                )
                i = picks[min(first + lane + r, len(picks) - 1)]
                simd.store(stored, i * stored.shape[1] + g, simd.convert(steps, np.int32))


@kernel
def measure_failing(
    X: FloatArray, suspects: IntArray, rows: Rows, screen: Screen, frame: Frame, elkan: Elkan
) -> int:
    """Settle the suspects that few groups threaten. Move the others to the front, and return how many."""
    stored, groups, _, scratch = elkan
    left = 0
    for s in range(len(suspects)):
        if left >= _PATIENCE and 3 * left > 2 * s:
            # The centres have moved too far for the bounds to help.
            for rest in range(s, len(suspects)):
                suspects[left + rest - s] = suspects[rest]
            return left + len(suspects) - s
        ahead = suspects[min(s + 4, len(suspects) - 1)]
        prefetch_row(stored, ahead)
        i = suspects[left] = suspects[s]
        left += not _settled(X, i, ahead, rows, stored[i], screen, groups, frame, scratch)
    return left


@inline
def _settled(
    X: FloatArray,
    i: int,
    ahead: int,
    rows: Rows,
    stored: IntArray,
    screen: Screen,
    groups: Groups,
    frame: Frame,
    scratch: GroupScratch,
) -> bool:
    row, failing, squares, size = scratch.row, scratch.failing, scratch.squares, groups.size
    count, unmeasured = _list_failing(stored, rows.upper[i], groups, failing)
    prefetch_row(X, ahead)
    if count * size == 1:  # only its own centre
        rows.lower[i] = (unmeasured - 0.1) / groups.steps_per_unit
        return rows.upper[i] < rows.lower[i]  # type: ignore[no-any-return]
    norm = _frame_row(X[i], scratch.origin, frame.scale, row)
    norms = simd.splat(norm)
    if count * size > _FEW:  # then it pays to tighten the upper bound first
        own = simd.splat(_square(row, screen, rows.labels[i]) + norm)
        count, unmeasured = _list_failing(stored, bracket(own, own, norms, screen)[0][0], groups, failing)
    if count * size * _PAIR_COST > len(screen.norms):
        return False

    # The row's own group is among these, as its bound cannot exceed the row's own distance.
    best = second = np.float32(np.inf)
    label = 0
    for f in range(np.uint64(count)):
        least = np.float32(np.inf)
        for c in range(failing[f] * size, min((failing[f] + 1) * size, len(screen.norms))):
            square = _square(row, screen, c) + norm
            label = c if square < best else label
            best, second, least = (
                less(square, best),
                less(more(best, square), second),
                less(square, least),
            )
        squares[f] = least
    for first in range(0, count, LANES):
        simd.store(squares, first, _in_steps(simd.load(squares, first), norm, screen, groups))
    for f in range(np.uint64(count)):
        group = np.uint32(failing[f])
        stored[group] = less(squares[f] + groups.travelled[group], np.float32(_MOST_STEPS))

    upper, lower_measured = bracket(simd.splat(best), simd.splat(second), norms, screen)
    rows.labels[i], rows.upper[i] = label, upper[0]
    rows.lower[i] = min(lower_measured[0], (unmeasured - 0.1) / groups.steps_per_unit)
    return rows.upper[i] < rows.lower[i]  # type: ignore[no-any-return]


@inline
def _list_failing(stored: IntArray, upper: float, groups: Groups, failing: IntArray) -> tuple[int, int]:
    """List the groups whose bound is not above `upper`. Return how many, and the least bound of the rest."""
    limit = less(upper * groups.steps_per_unit + 1, np.float64(_MOST_STEPS))
    count, rest = np.uint64(0), simd.fill(stored, _MOST_STEPS)
    for first in range(0, len(stored), 64):
        unsafe = 0
        for g in range(first, min(first + 64, len(stored)), _SHORT_LANES):
            lower = simd.load(stored, g) - simd.load(groups.travelled, g)
            safe = lower > limit
            rest = simd.minimum(simd.where(safe, lower, _MOST_STEPS), rest)
            unsafe |= simd.bits(~safe) << (g - first)
        # Four at a time whether or not there are four, since a mispredicted branch costs more.
        end = count + np.uint64(simd.count_bits(unsafe))
        while True:
            for _ in range(4):
                failing[count] = first + simd.lowest_bit(unsafe | (1 << 63))
                count, unsafe = count + np.uint64(1), unsafe & (unsafe - 1)
            if count >= end:
                break
        count = end
    return np.int64(count), simd.smallest(rest)  # type: ignore[return-value]


@inline
def prefetch_row(X: Any, i: int) -> None:
    line = simd.lanes(X) * 16 // LANES  # values in a cache line
    for f in range(0, min(X.shape[1], 16 * line), line):
        simd.prefetch(X, i * X.shape[1] + f)
    simd.prefetch(X, (i + 1) * X.shape[1] - 1)  # rows seldom start on a line


@inline(reorder=True)
def _frame_row(values: FloatArray, origin: FloatArray, scale: float, row: FloatArray) -> float:
    norm, factor = np.float32(0), origin.dtype.type(scale)
    for f in range(len(values)):
        value = row[f] = np.float32((values[f] - origin[f]) * factor)
        norm += value * value
    return norm  # type: ignore[return-value]


@inline
def _square(row: FloatArray, screen: Screen, c: int) -> Any:
    """`|c|² - 2x·c`. The row is padded with zeros to whole vectors, and the screen has room to match."""
    even = odd = simd.fill(row, 0)
    start = c * screen.doubled.shape[1]
    for f in range(0, len(row), 2 * LANES):
        even = simd.fma(simd.load(row, f), simd.load(screen.doubled, start + f), even)
        odd = simd.fma(simd.load(row, f + LANES), simd.load(screen.doubled, start + f + LANES), odd)
    return simd.total(even + odd) + screen.norms[np.uint32(c)]
