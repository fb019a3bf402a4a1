"""Building a k-d tree: a level at a time, each node cut at the mean of its widest column."""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.blocks import spans
from surefit.compute.jit import inline, kernel
from surefit.compute.simd import prefetch
from surefit.compute.threads import spread

_SAMPLE = 16  # rows from which a node's cut is chosen
_AHEAD = 16  # rows that are fetched before they are needed


class Nodes(NamedTuple):
    """Node 0 is the root. A node covers positions `starts[node]` to `stops[node]` of the tree's order.

    A leaf that is over the size limit holds copies of one point.
    """

    starts: IntArray
    stops: IntArray
    #: The first of a node's two children, which are consecutive; 0 for a leaf.
    children: IntArray
    depth: int


def split(X: FloatArray, rows: IntArray, leaf_size: int) -> Nodes:
    """Reorder `rows`, in place, into the tree's order."""
    levels, count = [], 0
    bounds = np.array([[0, len(rows)]], np.int32)
    spare = np.empty_like(rows)
    while len(bounds):
        middles = np.zeros(len(bounds), np.int32)
        if (largest := int((bounds[:, 1] - bounds[:, 0]).max())) > leaf_size:
            ns_per_node = 5 * min(largest, len(rows) / len(bounds)) + _SAMPLE * X.shape[1]
            spread(
                lambda s, bounds=bounds, middles=middles: _cut_nodes(  # type: ignore[misc]
                    X, rows, spare, bounds[s], leaf_size, np.empty((2, X.shape[1])), middles[s]
                ),
                spans(len(bounds), ns_per_node, 1),
            )
        cut = middles.nonzero()[0]
        count += len(bounds)
        children = np.zeros(len(bounds), np.int32)
        children[cut] = np.arange(count, count + 2 * len(cut), 2)
        levels.append((bounds[:, 0], bounds[:, 1], children))
        bounds = bounds[cut].repeat(2, axis=0)
        bounds[::2, 1] = bounds[1::2, 0] = middles[cut]
    starts, stops, children = (np.concatenate(column) for column in zip(*levels, strict=True))
    return Nodes(starts, stops, children, len(levels))


@kernel
def _cut_nodes(
    X: FloatArray,
    rows: IntArray,
    spare: IntArray,
    bounds: IntArray,
    leaf_size: int,
    moments: FloatArray,
    middles: IntArray,
) -> None:
    for node in range(len(bounds)):
        start, stop = bounds[node, 0], bounds[node, 1]
        if stop - start <= leaf_size:
            continue
        members, sides = rows[start:stop], spare[start:stop]
        column, threshold = _mean_cut(X, members, moments)
        for attempt in range(2):
            n_left = _partition(X, members, sides, column, threshold)
            if 0 < n_left < len(members):
                middles[node] = start + n_left
                break
            if attempt == 0:
                column, threshold = _any_cut(X, members)


@inline
def _partition(X: FloatArray, rows: IntArray, spare: IntArray, column: int, threshold: float) -> int:
    """Put first the rows that are at most the threshold, and count them. Each side keeps its order."""
    n_left = 0
    # All the reads come first: where a row goes must not wait on memory.
    for i in range(len(rows)):
        prefetch(X, rows[min(i + _AHEAD, len(rows) - 1)] * X.shape[1] + column)
        goes_left = X[np.uintp(rows[i]), np.uintp(column)] <= threshold
        spare[i] = rows[i] ^ (int(goes_left) - 1)
        n_left += goes_left
    left, right = 0, n_left
    for row in spare:
        goes_right = row >> 31  # all ones, or none
        rows[np.uintp(left ^ ((left ^ right) & goes_right))] = row ^ goes_right
        left, right = left + 1 + goes_right, right - goes_right
    return n_left


@inline
def _mean_cut(X: FloatArray, rows: IntArray, moments: FloatArray) -> tuple[int, float]:
    sums, squares, first = moments[0], moments[1], X[rows[0]]
    for f in range(len(first)):
        sums[f] = squares[f] = 0
    for k in range(1, _SAMPLE):
        row = X[rows[k * len(rows) // _SAMPLE]]
        for f in range(len(first)):
            gap = np.float64(row[f]) - first[f]
            sums[f] += gap
            squares[f] += gap * gap
    column, widest = 0, 0.0
    for f in range(len(first)):
        width = squares[f] - sums[f] / _SAMPLE * sums[f]
        if width > widest:
            column, widest = f, width
    return column, first[column] + sums[column] / _SAMPLE


@inline
def _any_cut(X: FloatArray, rows: IntArray) -> tuple[int, float]:
    """For when the sample showed no spread: a cut between the first two rows that differ, if any do."""
    for row in rows:
        for f in range(X.shape[1]):
            if X[row, f] != X[rows[0], f]:
                return f, np.float64(min(X[row, f], X[rows[0], f]))
    return 0, np.inf


@kernel
def _enclose(
    nodes: Nodes, values: FloatArray, boxes: FloatArray, start: int, stop: int, leaves: bool
) -> None:
    """The least and greatest `values` under each leaf of a range of nodes, or else under each parent."""
    for node in range(stop - 1, start - 1, -1):
        child = nodes.children[node]
        if (child == 0) != leaves:
            continue
        members = (
            boxes[2 * child : 2 * child + 4] if child else values[nodes.starts[node] : nodes.stops[node]]
        )
        low, high = boxes[2 * node], boxes[2 * node + 1]
        for f in range(len(low)):
            low[f] = high[f] = members[0, f]
        for i in range(1, len(members)):
            for f in range(len(low)):
                low[f], high[f] = min(low[f], members[i, f]), max(high[f], members[i, f])


def bounding_boxes(nodes: Nodes, values: FloatArray) -> FloatArray:
    """Rows `2 * node` and `2 * node + 1` are the least and the greatest of the node's `values`."""
    count = len(nodes.starts)
    boxes = np.empty((2 * count, values.shape[1]), values.dtype)
    spread(lambda s: _enclose(nodes, values, boxes, s.start, s.stop, True), spans(count, values.size / count))
    _enclose(nodes, values, boxes, 0, count, False)
    return boxes
