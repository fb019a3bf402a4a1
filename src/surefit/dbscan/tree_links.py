"""Counting neighbours and joining core points in one pass, which meets each pair of points once.

Two neighbours are joined at once if both are already known to be core. Otherwise the link waits with
the one that is not, and a point has fewer than `min_samples` links before it turns core. At the end,
the links of the points that did turn are joined too, and those of the rest are their whole neighbourhoods.
"""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import IntArray
from surefit.compute.jit import inline, kernel
from surefit.compute.panels import pack
from surefit.compute.simd import bits, convert, fill, lane_numbers, lanes, lowest_bit, where
from surefit.compute.union_find import add_shared, find, read_shared, unite, write_shared
from surefit.dbscan.ball import NOISE
from surefit.dbscan.tree_splits import Nodes
from surefit.dbscan.tree_walk import DONE, Targets, Walk, begin, descend, reaches, screen_leaf, within

NO_LINK = -1


class Links(NamedTuple):
    #: How many points each stands for; 0 for a copy that another stands in for.
    copies: IntArray
    #: The neighbours found so far. A point is core once it has more than `waiting` has columns.
    counts: IntArray
    waiting: IntArray
    parents: IntArray
    #: 1 for a node that is known to lie in one set. Lanes in that set pass it by.
    whole: IntArray


@kernel
def link(targets: Targets, walk: Walk, start: int, stop: int, links: Links) -> None:
    """Link each of the tree's own points with its neighbours that come before it."""
    nodes, parents = targets.nodes, links.parents
    for first in range(start, stop, lanes(walk.panel)):
        norms = pack(walk.X, walk.rows, first, targets.screen.frame, walk.panel)
        limits, top = begin(targets, walk, first), 1
        positions = convert(lane_numbers(norms), np.int32) + first
        roots = fill(positions, -1)
        for i in range(first, min(first + lanes(norms), stop)):
            roots = where(positions == i, find(parents, i), roots)
            if links.copies[i] == 0:
                limits = where(positions == i, DONE, limits)
        while top:
            top -= 1
            node = walk.stack[top]
            live = reaches(walk, top, limits) & (positions > nodes.starts[node])
            if bits(live) and _is_whole(nodes, node, parents, links.whole):
                live &= roots != find(parents, nodes.starts[node])
            if not bits(live):
                continue
            child = nodes.children[node]
            if child:
                top = descend(targets, walk, top, child, live)
                continue
            for entry in range(screen_leaf(targets, walk, node, norms, where(live, limits, DONE))):
                j = walk.passed[entry]
                root = find(parents, j)
                near = bits(within(targets, walk, first, entry, live & (positions > j) & (roots != root)))
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    if _is_core(links, first + lane, j) & _is_core(links, j, first + lane):
                        merged = (roots == root) | (roots == roots[lane])
                        root = unite(parents, root, first + lane)
                        roots = where(merged, root, roots)
                        near &= ~bits(merged)


@inline
def _is_core(links: Links, point: int, neighbour: int) -> bool:
    """If the point is not yet core, the neighbour is counted and the link waits with it."""
    if read_shared(links.counts, point) > links.waiting.shape[1]:
        return True
    count = add_shared(links.counts, point, links.copies[neighbour])
    if count > links.waiting.shape[1]:
        return True
    links.waiting[point, count - 1] = neighbour
    return False


@inline
def _is_whole(nodes: Nodes, node: int, parents: IntArray, whole: IntArray) -> bool:
    if read_shared(whole, node):
        return True
    start, child = nodes.starts[node], nodes.children[node]
    if child and not (read_shared(whole, child) and read_shared(whole, child + 1)):
        return False
    root = find(parents, start)
    # Of two whole children, one point each will tell.
    first, stop = (
        (nodes.starts[child + 1], nodes.starts[child + 1] + 1) if child else (start, nodes.stops[node])
    )
    for other in range(first, stop):
        if find(parents, other) != root:
            return False
    write_shared(whole, node, 1)
    return True


@kernel
def join_waiting(links: Links, start: int, stop: int) -> None:
    most = links.waiting.shape[1]
    for point in range(start, stop):
        if links.counts[point] > most:
            for neighbour in links.waiting[point]:
                if neighbour != NO_LINK and links.counts[neighbour] > most:
                    unite(links.parents, point, neighbour)


@kernel
def lowest_linked(waiting: IntArray, labels: IntArray, picks: IntArray, out: IntArray) -> None:
    """For each picked point, the lowest label among those that it has links to."""
    for i in range(len(picks)):
        out[i] = NOISE
        for neighbour in waiting[picks[i]]:
            if neighbour != NO_LINK and labels[neighbour] != NOISE and not 0 <= out[i] <= labels[neighbour]:
                out[i] = labels[neighbour]
