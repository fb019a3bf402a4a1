"""Walking a tree with a panel of queries, one in each lane.

Boxes and leaves are screened in low precision against each lane's own limit, and a lane drops out by
setting its limit to `DONE`. Whatever the screen cannot tell from a tie is measured exactly.
"""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import inline
from surefit.compute.simd import (
    Vector,
    bits,
    fill,
    fma,
    lane_numbers,
    lanes,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    total,
    where,
)
from surefit.compute.tile import HEIGHT, chebyshev_tile, dot_tile, manhattan_tile, squared_tile
from surefit.dbscan.ball import EUCLIDEAN, MANHATTAN, Ball, reduced_distance
from surefit.dbscan.tree_screen import Screen
from surefit.dbscan.tree_splits import Nodes

DONE = -np.inf


class Targets(NamedTuple):
    """The points that are searched: position `j` is row `rows[j]` of X, screened as `framed[j]`."""

    X: FloatArray
    rows: IntArray
    ball: Ball
    screen: Screen
    framed: FloatArray
    #: `-|framed|² / 2`, if the screen is by dot products.
    offsets: FloatArray
    nodes: Nodes
    boxes: FloatArray


class Walk(NamedTuple):
    """One thread's queries, rows `rows` of X, and its working memory."""

    X: FloatArray
    rows: IntArray
    panel: FloatArray
    #: Nodes to visit, with each lane's distance to their boxes.
    stack: IntArray
    gaps: FloatArray
    #: The positions in a leaf that passed the screen, with each lane's distance to them.
    passed: IntArray
    distances: FloatArray


@inline
def screen_limit(screen: Screen, reduced: float) -> float:
    """The most that a point at this reduced distance can show."""
    return reduced * screen.unit * screen.growth + screen.slack


@inline
def begin(targets: Targets, walk: Walk, first: int) -> Vector:
    """Put the root on the stack, and return the limits of the queries from `first` on."""
    zeros = fill(walk.panel, 0)
    walk.stack[0] = 0
    store(walk.gaps, 0, zeros)
    limits = fill(zeros, screen_limit(targets.screen, targets.ball.limit))
    return where(lane_numbers(zeros) < len(walk.rows) - first, limits, DONE)


@inline
def reaches(walk: Walk, top: int, limits: Vector) -> Vector:
    """Which lanes could find something in the node at `top` of the stack."""
    return load(walk.gaps, top * lanes(limits)) <= limits


@inline
def descend(targets: Targets, walk: Walk, top: int, child: int, live: Vector) -> int:
    """Stack two children at `top`, the nearer one last, and return the new height."""
    norm, boxes = targets.ball.norm, targets.boxes
    left = right = fill(walk.panel, 0)
    for f in range(boxes.shape[1]):
        values = load(walk.panel, f * lanes(left))
        a = values - minimum(maximum(values, boxes[2 * child, f]), boxes[2 * child + 1, f])
        b = values - minimum(maximum(values, boxes[2 * child + 2, f]), boxes[2 * child + 3, f])
        if norm == EUCLIDEAN:
            left, right = fma(a, a, left), fma(b, b, right)
        elif norm == MANHATTAN:
            left, right = left + abs(a), right + abs(b)
        else:
            left, right = maximum(left, abs(a)), maximum(right, abs(b))
    swap = int(total(where(live, left - right, 0)) < 0)
    walk.stack[top + swap], walk.stack[top + 1 - swap] = child, child + 1
    store(walk.gaps, (top + swap) * lanes(left), left)
    store(walk.gaps, (top + 1 - swap) * lanes(left), right)
    return top + 2


@inline
def next_leaf(targets: Targets, walk: Walk, top: int, limits: Vector) -> int:
    """Walk on to a leaf that some lane reaches, and return its place on the stack; -1 if none is left."""
    while top:
        top -= 1
        live, child = reaches(walk, top, limits), targets.nodes.children[walk.stack[top]]
        if bits(live):
            if child == 0:
                return top
            top = descend(targets, walk, top, child, live)
    return -1


@inline
def screen_leaf(targets: Targets, walk: Walk, leaf: int, norms: Vector, limits: Vector) -> int:
    """List the leaf's points that may be within some lane's limit, and return how many there are."""
    count, stop = 0, targets.nodes.stops[leaf]
    for j in range(targets.nodes.starts[leaf], stop, HEIGHT):
        if targets.screen.by_dots:
            a, b, c, d = dot_tile(walk.panel, targets.framed, targets.offsets, j)
            tile = fma(a, -2, norms), fma(b, -2, norms), fma(c, -2, norms), fma(d, -2, norms)
        elif targets.ball.norm == EUCLIDEAN:
            tile = squared_tile(walk.panel, targets.framed, j)
        elif targets.ball.norm == MANHATTAN:
            tile = manhattan_tile(walk.panel, targets.framed, j)
        else:
            tile = chebyshev_tile(walk.panel, targets.framed, j)
        for r in range(HEIGHT):
            walk.passed[count] = j + r
            store(walk.distances, count * lanes(limits), tile[r])
            count += (bits(~(tile[r] > limits)) != 0) & (j + r < stop)  # a NaN, from overflow, passes
    return count


@inline
def exactly(targets: Targets, walk: Walk, query: int, position: int) -> float:
    return reduced_distance(targets.ball, walk.X, walk.rows[query], targets.X, targets.rows[position])


@inline
def within(targets: Targets, walk: Walk, first: int, entry: int, wanted: Vector) -> Vector:
    """Of the `wanted` lanes, those whose balls hold the point `walk.passed[entry]`."""
    screen, limit = targets.screen, targets.ball.limit
    shown = load(walk.distances, entry * lanes(walk.panel))
    near = wanted & (abs(shown) < (limit * screen.unit - screen.slack) / screen.growth)
    doubts = bits(wanted & ~near & ~(shown > screen_limit(screen, limit)))
    while doubts:
        lane = lowest_bit(doubts)
        doubts &= doubts - 1
        if exactly(targets, walk, first + lane, walk.passed[entry]) <= limit:
            near |= lane_numbers(shown) == lane
    return near
