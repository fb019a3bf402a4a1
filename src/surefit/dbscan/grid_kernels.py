"""Sweeps over a sorted grid. The ends of a point's runs only move forward, so cursors keep track of them."""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.compute.jit import inline, kernel
from surefit.compute.simd import (
    Vector,
    bits,
    count_bits,
    fill,
    lane_numbers,
    lanes,
    load,
    load_like,
    maximum,
    smallest,
    total,
    where,
)
from surefit.compute.union_find import find, unite
from surefit.dbscan.ball import CHEBYSHEV, CORE, EUCLIDEAN, NOISE, Ball, add_gap, crowding
from surefit.dbscan.grid_keys import Layout, Sorted

_GLANCE = 4  # points of a cell that are tried in the first round of joining
_FEW = 32  # candidates that are quicker to measure than to reason about


class Cells(NamedTuple):
    """The occupied cells: their keys, padded like the points', and where each starts among the points."""

    keys: IntArray
    starts: IntArray


@inline
def _advance(keys: IntArray, at: int, key: int) -> int:
    """The first position from `at` on that holds `key` or more."""
    while True:
        step: int = count_bits(bits(load(keys, at) < key))
        at += step
        if step < lanes(keys):
            return at


@inline
def _move(cursors: IntArray, keys: IntArray, layout: Layout, key: int) -> None:
    centre = key & -layout.strides[-1]
    for c in range(len(cursors)):
        cursors[c] = _advance(keys, cursors[c], centre + layout.edges[c])


@inline
def _next_vector(cursors: IntArray, run: int, j: int) -> tuple[int, int]:
    """Go on at `j`, or at the start of the next run if this one ends before it."""
    if j < cursors[run + 1]:
        return run, j
    return run + 2, cursors[min(run + 2, len(cursors) - 1)]


@inline
def _distances(
    layout: Layout, ball: Ball, queries: Sorted, i: int, points: Sorted, j: int, stop: int
) -> Vector:
    """From query `i` to points `j`, `j + 1`, ...; infinite from `stop` on. `add_gap`, lane by lane."""
    reduced = fill(points.columns, 0)
    for f in range(len(layout.origin)):
        gaps = load(points.columns, f * points.columns.shape[1] + j) - queries.columns[f, i]
        if ball.norm == EUCLIDEAN:
            reduced = reduced + gaps * gaps if f else gaps * gaps
        else:
            reduced = maximum(reduced, abs(gaps)) if ball.norm == CHEBYSHEV else reduced + abs(gaps)
    return where(lane_numbers(reduced) < stop - j, reduced, np.inf)


@kernel
def weigh(
    layout: Layout,
    ball: Ball,
    points: Sorted,
    weights: FloatArray | None,
    enough: float,
    cursors: IntArray,
    first: int,
    start: int,
    stop: int,
    out: IntArray,
) -> None:
    """The crowding of points `start` to `stop`. The cell of the first of them starts at `first`."""
    while first < stop:
        end = _advance(points.keys, first, points.keys[first] + 1)
        own = float(end - first)
        if weights is not None:
            own = 0.0
            for i in range(first, end):
                own += weights[i]
        if own >= enough:
            for i in range(max(first, start), min(end, stop)):
                out[i] = CORE
        else:
            _move(cursors, points.keys, layout, points.keys[first])
            for i in range(max(first, start), min(end, stop)):
                if end - first > _FEW and i > max(first, start) and _repeats(points, i):
                    out[i] = out[i - 1]
                    continue
                weight, run, j = 0.0, 0, cursors[0]
                while weight < enough and run < len(cursors):
                    reduced = _distances(layout, ball, points, i, points, j, cursors[run + 1])
                    if weights is None:
                        weight += count_bits(bits(reduced <= ball.limit))
                    else:
                        weight += total(where(reduced <= ball.limit, load(weights, j), 0))
                    run, j = _next_vector(cursors, run, j + lanes(reduced))
                out[i] = crowding(weight, enough)
        first = end


@inline
def _repeats(points: Sorted, i: int) -> bool:
    differences = 0
    for f in range(len(points.columns)):
        differences += points.columns[f, i] != points.columns[f, i - 1]
    return differences == 0


@kernel
def glance(
    layout: Layout,
    ball: Ball,
    points: Sorted,
    cells: Cells,
    parents: IntArray,
    cursors: IntArray,
    start: int,
    stop: int,
    unsure: BoolArray,
) -> None:
    """Join each cell to the earlier cells that its first few points show it to touch.

    That settles small cells, and joins nearly all large ones by way of others.
    """
    starts = cells.starts
    for cell in range(start, stop):
        _move(cursors, cells.keys, layout, cells.keys[cell])
        root = find(parents, cell)
        size = starts[cell + 1] - starts[cell]
        for run in range(0, len(cursors), 2):
            for other in range(cursors[run], min(cursors[run + 1], cell)):
                if find(parents, other) == root:
                    continue
                for i in range(starts[cell], starts[cell] + min(size, _GLANCE)):
                    reduced = _distances(layout, ball, points, i, points, starts[other], starts[other + 1])
                    if bits(reduced <= ball.limit):
                        root = unite(parents, root, other)
                        break
                else:
                    unsure[cell] |= size > _GLANCE or starts[other + 1] - starts[other] > lanes(cells.keys)


@kernel
def settle(
    layout: Layout,
    ball: Ball,
    points: Sorted,
    cells: Cells,
    parents: IntArray,
    cursors: IntArray,
    unsure: IntArray,
    box: FloatArray,
    budget: int,
) -> bool:
    """Compare in full the cells that are still apart. False if that takes over `budget` distances."""
    starts = cells.starts
    for cell in unsure:
        _move(cursors, cells.keys, layout, cells.keys[cell])
        for run in range(0, len(cursors), 2):
            for other in range(cursors[run], min(cursors[run + 1], cell)):
                if find(parents, other) == find(parents, cell):
                    continue
                first, stop = starts[other], starts[other + 1]
                _enclose(points, first, stop, box)
                for i in range(starts[cell], starts[cell + 1]):
                    if _beyond(ball, box, points, i):
                        continue
                    near = 0
                    for j in range(first, stop, lanes(cells.keys)):
                        near |= bits(_distances(layout, ball, points, i, points, j, stop) <= ball.limit)
                    if near:
                        unite(parents, cell, other)
                        break
                    budget -= stop - first
                    if budget < 0:
                        return False
    return True


@inline
def _enclose(points: Sorted, start: int, stop: int, box: FloatArray) -> None:
    for f in range(len(box)):
        low, high = np.inf, -np.inf
        for j in range(start, stop):
            low, high = min(low, points.columns[f, j]), max(high, points.columns[f, j])
        box[f, 0], box[f, 1] = low, high


@inline
def _beyond(ball: Ball, box: FloatArray, points: Sorted, i: int) -> bool:
    reduced = 0.0
    for f in range(len(box)):
        value = points.columns[f, i]
        reduced = add_gap(ball, reduced, value - min(max(value, box[f, 0]), box[f, 1]))
    return reduced > ball.limit


@inline
def _only_label(labels: IntArray, cursors: IntArray) -> int:
    """The label of all the points in some runs, or NOISE if they differ."""
    low, high = np.int32(2**31 - 1), np.int32(NOISE)
    for run in range(0, len(cursors), 2):
        around = labels[cursors[run] : cursors[run + 1]]
        for j in range(len(around)):
            low, high = min(low, around[j]), max(high, around[j])
    return int(low) if low == high else NOISE


@kernel
def reach(
    layout: Layout,
    ball: Ball,
    cores: Sorted,
    labels: IntArray,
    queries: Sorted,
    nearest: bool,
    cursors: IntArray,
    start: int,
    stop: int,
    budget: int,
    out: IntArray,
) -> None:
    """Label queries by the core points within reach: the `nearest` one's label, or else the lowest.

    After `budget` distances, queries that would need many more are left as they are.
    """
    key, only, own, candidates = -1, NOISE, 0, 0
    for i in range(start, stop):
        if queries.keys[i] != key:
            key, only, candidates = queries.keys[i], NOISE, 0
            _move(cursors, cores.keys, layout, key)
            for run in range(0, len(cursors), 2):
                candidates += cursors[run + 1] - cursors[run]
            if candidates > _FEW:
                only, own = _only_label(labels, cursors), _advance(cores.keys, cursors[0], key)
        # With one cluster around, any point in reach will do, and one in the same cell is.
        if candidates == 0 or (only != NOISE and cores.keys[own] == key):
            out[i] = only
        elif candidates <= _FEW or budget > 0:
            least = found = fill(cores.columns, np.inf)
            run, j = 0, cursors[0]
            while run < len(cursors):
                reduced = _distances(layout, ball, queries, i, cores, j, cursors[run + 1])
                near, label = reduced <= ball.limit, load_like(labels, j, reduced)
                rank = reduced if nearest else label
                better = near & ((rank < least) | ((rank == least) & (label < found)))
                least, found = where(better, rank, least), where(better, label, found)
                budget -= lanes(reduced)
                if only != NOISE and bits(near):
                    break
                run, j = _next_vector(cursors, run, j + lanes(reduced))
            best = smallest(where(least == smallest(least), found, np.inf))
            out[i] = int(best if best < np.inf else NOISE)
