"""The questions that are put to a tree. Each kernel answers for the queries from `start` to `stop`."""

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import kernel
from surefit.compute.panels import pack
from surefit.compute.simd import (
    bits,
    convert,
    fill,
    lane_numbers,
    lanes,
    load,
    lowest_bit,
    maximum,
    minimum,
    where,
)
from surefit.dbscan.ball import NOISE, crowding, keep_nearest
from surefit.dbscan.tree_walk import (
    DONE,
    Targets,
    Walk,
    begin,
    descend,
    exactly,
    next_leaf,
    reaches,
    screen_leaf,
    screen_limit,
    within,
)

_NO_LABEL = 2**31 - 1


@kernel
def weigh(
    targets: Targets, walk: Walk, start: int, stop: int, weights: FloatArray, enough: float, out: IntArray
) -> None:
    """The crowding of each query's ball. A lane stops as soon as it has found enough."""
    for first in range(start, stop, lanes(walk.panel)):
        norms = pack(walk.X, walk.rows, first, targets.screen.frame, walk.panel)
        limits, top = begin(targets, walk, first), 1
        found = convert(fill(norms, 0), np.float64)
        while True:
            top = next_leaf(targets, walk, top, limits)
            if top < 0:
                break
            node, live = walk.stack[top], reaches(walk, top, limits)
            for entry in range(screen_leaf(targets, walk, node, norms, limits)):
                near = within(targets, walk, first, entry, live)
                found = where(near, found + weights[walk.passed[entry]], found)
            limits = where(found >= enough, DONE, limits)
        for lane in range(min(lanes(norms), stop - first)):
            out[first + lane] = crowding(found[lane], enough)


@kernel
def label_range(
    targets: Targets, walk: Walk, start: int, stop: int, labels: IntArray, ranges: IntArray, out: IntArray
) -> None:
    """The lowest and the highest label in each query's ball, given those under each node."""
    for first in range(start, stop, lanes(walk.panel)):
        norms = pack(walk.X, walk.rows, first, targets.screen.frame, walk.panel)
        limits, top = begin(targets, walk, first), 1
        highest = convert(fill(norms, NOISE), np.int32)
        lowest = fill(highest, _NO_LABEL)
        while top:
            top -= 1
            node = walk.stack[top]
            news = (lowest > ranges[2 * node, 0]) | (highest < ranges[2 * node + 1, 0])
            live = reaches(walk, top, limits) & news
            if not bits(live):
                continue
            child = targets.nodes.children[node]
            if child:
                top = descend(targets, walk, top, child, live)
                continue
            for entry in range(screen_leaf(targets, walk, node, norms, where(live, limits, DONE))):
                near, label = within(targets, walk, first, entry, live), labels[walk.passed[entry]]
                lowest = where(near, minimum(lowest, label), lowest)
                highest = where(near, maximum(highest, label), highest)
        for lane in range(min(lanes(norms), stop - first)):
            out[0, first + lane], out[1, first + lane] = min(lowest[lane], highest[lane]), highest[lane]


@kernel
def nearest(
    targets: Targets,
    walk: Walk,
    start: int,
    stop: int,
    labels: IntArray,
    copies: IntArray,
    heaps: FloatArray,
    found: IntArray,
) -> None:
    """`keep_nearest` for each query, with `heaps` full of the ball's limit to begin with."""
    for first in range(start, stop, lanes(walk.panel)):
        norms = pack(walk.X, walk.rows, first, targets.screen.frame, walk.panel)
        limits, top = begin(targets, walk, first), 1
        while True:
            top = next_leaf(targets, walk, top, limits)
            if top < 0:
                break
            node, live = walk.stack[top], reaches(walk, top, limits)
            for entry in range(screen_leaf(targets, walk, node, norms, limits)):
                j = walk.passed[entry]
                hopefuls = bits(live & ~(load(walk.distances, entry * lanes(norms)) > limits))
                while hopefuls:
                    lane = lowest_bit(hopefuls)
                    hopefuls &= hopefuls - 1
                    i = first + lane
                    keep_nearest(heaps[i], found, i, exactly(targets, walk, i, j), labels[j], copies[j])
                    limit = screen_limit(targets.screen, heaps[i, 0])
                    limits = where(lane_numbers(limits) == lane, limit, limits)


@kernel
def frame_rows(targets: Targets, start: int, stop: int) -> None:
    """Fill in `targets.framed` and `targets.offsets`."""
    frame = targets.screen.frame
    for j in range(start, stop):
        row, framed = targets.X[targets.rows[j]], targets.framed[j]
        for f in range(len(row)):
            framed[f] = (row[f] - frame.origin[f]) * frame.scale
        if targets.screen.by_dots:
            square = 0.0
            for value in framed:
                square += np.float64(value) * value
            targets.offsets[j] = -square / 2
