"""Neighbour search in any number of dimensions, on a k-d tree whose leaves are distance tiles."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, read_only
from surefit.compute.blocks import spans
from surefit.compute.panels import Frame, empty_panel
from surefit.compute.simd import lane_count
from surefit.compute.threads import spread
from surefit.compute.tile import HEIGHT, rounding_error
from surefit.compute.union_find import flatten
from surefit.dbscan import tree_kernels as kernels
from surefit.dbscan.ball import EUCLIDEAN, MANHATTAN, NOISE, Ball
from surefit.dbscan.box import Box, extent
from surefit.dbscan.tree_splits import bounding_boxes, split
from surefit.dbscan.tree_walk import Screen, Targets, Walk

_BLUR = 0.02  # the most that a screen's slack may add to the limit; more, and a finer screen is used
_FEWEST_FOR_DOTS = 12  # columns; with fewer, subtracting directly is as quick
_HEAP_VALUES = 2**22  # how many distances a search for k neighbours holds at once


class Tree:
    """A `Search` over some rows of X, by default all."""

    def __init__(
        self, X: FloatArray, ball: Ball, rows: IntArray | None = None, box: Box | None = None
    ) -> None:
        X = read_only(X)
        self.rows = np.arange(len(X), dtype=np.int32) if rows is None else rows
        self._leaf_size = _leaf_size(X.shape[1])
        self._box = box or extent(X)
        nodes = split(X, self.rows, self._leaf_size)
        # A leaf of copies is cut down to its first point, which stands in for the rest.
        self._stand_ins = np.arange(len(self.rows), dtype=np.int32)
        for leaf in np.flatnonzero((nodes.stops - nodes.starts > self._leaf_size) & (nodes.children == 0)):
            self._stand_ins[nodes.starts[leaf] : nodes.stops[leaf]] = nodes.starts[leaf]
            nodes.stops[leaf] = nodes.starts[leaf] + 1
        frame, screen, dtype, dots = _choose_screen(*self._box, ball)
        framed: FloatArray = np.empty((len(self.rows), X.shape[1]), dtype)
        offsets: FloatArray = np.empty(len(self.rows) if dots else 0, dtype)
        targets = Targets(X, self.rows, ball, frame, screen, framed, offsets, nodes, framed)
        spread(lambda s: kernels.frame_rows(targets, s.start, s.stop), spans(len(framed), 5 + X.shape[1]))
        self._targets = targets._replace(boxes=bounding_boxes(nodes, framed))

    def crowding(self, weights: FloatArray | None, enough: float) -> IntArray:
        out = np.empty(len(self.rows), np.int8)
        pooled = np.bincount(self._stand_ins, None if weights is None else weights[self.rows], len(out))
        _ask(kernels.weigh, self._targets, self._targets.X, self.rows, pooled.astype(np.float64), enough, out)
        return out

    def select(self, picks: IntArray) -> "Tree":
        if len(picks) == len(self.rows):
            return self
        return Tree(self._targets.X, self._targets.ball, self.rows[picks], self._box)

    def components(self) -> IntArray:
        parents, whole = self._stand_ins.copy(), np.zeros_like(self._targets.nodes.starts)
        _ask(kernels.join, self._targets, self._targets.X, self.rows, parents, whole)
        flatten(parents)
        return parents

    def set_labels(self, labels: IntArray) -> None:
        self._labels = labels
        self._ranges = bounding_boxes(self._targets.nodes, labels[:, None].copy())  # type: ignore[arg-type]
        self._copies = np.bincount(self._stand_ins, minlength=len(labels))

    def lowest_labels(self, source: "Tree", picks: IntArray) -> IntArray:
        return self._label_range(source._targets.X, source.rows[picks])[0]  # type: ignore[no-any-return]

    def nearest_labels(self, points: FloatArray) -> IntArray:
        points, rows = self._in_order(points)
        labels = np.empty(len(points), np.int32)
        labels[rows], highest = self._label_range(points, rows)
        if len(contested := rows[labels[rows] != highest]):
            labels[contested] = self._nearest(self._targets, points, contested, 1)[1]
        return labels

    def kth_distances(self, points: FloatArray, k: int) -> FloatArray:
        targets, (points, rows) = self._targets, self._in_order(points)
        if targets.ball.scale != 1:  # such a tree has the plain frame
            targets = targets._replace(screen=targets.screen._replace(unit=1.0))
        targets = targets._replace(ball=targets.ball.unbounded())
        reduced, step = np.empty(len(points)), max(_HEAP_VALUES // k, 1)
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            reduced[some] = self._nearest(targets, points, some, k)[0]
        return targets.ball.distances(reduced)

    def _in_order(self, points: FloatArray) -> tuple[FloatArray, IntArray]:
        """An order for queries in which those that share a panel lie close together."""
        points, rows = read_only(points), np.arange(len(points), dtype=np.int32)
        if len(rows) > self._leaf_size:
            split(points, rows, self._leaf_size)
        return points, rows

    def _label_range(self, X: FloatArray, rows: IntArray) -> IntArray:
        out = np.empty((2, len(rows)), np.int32)
        _ask(kernels.label_range, self._targets, X, rows, self._labels, self._ranges, out)
        return out

    def _nearest(
        self, targets: Targets, X: FloatArray, rows: IntArray, k: int
    ) -> tuple[FloatArray, IntArray]:
        heaps, found = np.full((len(rows), k), targets.ball.limit), np.full(len(rows), NOISE, np.int32)
        _ask(kernels.nearest, targets, X, rows, self._labels, self._copies, heaps, found)
        return heaps[:, 0], found


def _leaf_size(n_columns: int) -> int:
    return 32 if n_columns <= 4 else 64 if n_columns <= 32 else 128


def _ask(question: Callable[..., None], targets: Targets, X: FloatArray, rows: IntArray, *more: Any) -> None:
    """Run a kernel of `tree_kernels` with the given rows of X as its queries."""
    n_targets, n_columns = targets.framed.shape
    dtype, width = targets.framed.dtype, lane_count(targets.framed.dtype)
    height, most = targets.nodes.depth + 1, _leaf_size(n_columns) + HEIGHT

    def of_block(s: slice) -> None:
        stack = np.empty(height, np.int32), np.empty((height, width), dtype)
        passed = np.empty(most, np.int32), np.empty((most, width), dtype)
        question(
            targets, Walk(X, rows, empty_panel(n_columns, dtype), *stack, *passed), s.start, s.stop, *more
        )

    # A query may have to look at every point, but seldom does in few dimensions.
    visited = min(n_targets, 50 * 2 ** min(n_columns, 30))
    spread(of_block, spans(len(rows), 100 + visited * (n_columns + 4) / 40))


def _choose_screen(low: FloatArray, high: FloatArray, ball: Ball) -> tuple[Frame, Screen, type, bool]:
    """The quickest arithmetic that is accurate at the scale of the ball, for points in a box.

    Returns the frame, the error bound, the precision, and whether to use dot products. The bounds hold
    for queries outside the box too, since those are as far from the origin as they are from the points.
    """
    n_columns, power = len(low), 2 if ball.norm == EUCLIDEAN else 1
    halves = (high - low) / 2
    if 1e-100 < ball.radius < 1e100 and halves.max() < 1e6 * ball.radius:
        frame = Frame(low + halves, 2.0 ** -math.frexp(ball.radius)[1])
        halves = np.maximum(high - frame.origin, frame.origin - low) * frame.scale
        reach = float(np.linalg.norm(halves, {EUCLIDEAN: 2, MANHATTAN: 1}.get(ball.norm, np.inf)))
        unit, error = frame.scale**power, rounding_error(n_columns)
        shift = 2 * reach * float(np.finfo(np.float32).eps) + 1e-15  # from rounding the coordinates
        # (r + shift)² <= r² (1 + t) + shift² (1 + 1 / t) for any t, and t = shift is near the best.
        direct = Screen(unit, 1 + 2 * (error + shift), 2 * shift)
        by_dots = Screen(unit, 1 + 4 * error, 8 * error * reach**2 + 2 * shift)
        if (
            ball.norm == EUCLIDEAN
            and n_columns >= _FEWEST_FOR_DOTS
            and by_dots.slack < _BLUR * unit * ball.limit
        ):
            return frame, by_dots, np.float32, True
        if direct.slack < _BLUR * unit * ball.limit:
            return frame, direct, np.float32, False
    screen = Screen(ball.scale**-power, 1 + 2 * rounding_error(n_columns, np.float64), 1e-300)
    return Frame.plain(n_columns), screen, np.float64, False
