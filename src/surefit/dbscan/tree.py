"""Neighbour search in any number of dimensions, on a k-d tree whose leaves are distance tiles."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, read_only
from surefit.compute.blocks import spans
from surefit.compute.panels import empty_panel
from surefit.compute.simd import lane_count
from surefit.compute.threads import spread
from surefit.compute.tile import HEIGHT
from surefit.compute.union_find import flatten
from surefit.dbscan import tree_kernels as kernels
from surefit.dbscan.ball import NOISE, Ball
from surefit.dbscan.box import Box, extent
from surefit.dbscan.tree_links import NO_LINK, Links, join_waiting, link
from surefit.dbscan.tree_screen import choose_screen, spacing
from surefit.dbscan.tree_splits import bounding_boxes, split
from surefit.dbscan.tree_walk import Targets, Walk

_HEAP_VALUES = 2**22  # how many distances a search for k neighbours holds at once


class Tree:
    """A `Search` over some rows of X, by default all."""

    def __init__(
        self, X: FloatArray, ball: Ball, rows: IntArray | None = None, box: Box | None = None
    ) -> None:
        X = read_only(X)
        self.rows = np.arange(len(X), dtype=np.int32) if rows is None else rows
        self.n_columns = X.shape[1]
        self._leaf_size = 32 if X.shape[1] <= 4 else 64 if X.shape[1] <= 32 else 128
        self._box = box or extent(X)
        nodes = split(X, self.rows, self._leaf_size)
        # A leaf of copies is cut down to its first point, which stands in for the rest.
        self._stand_ins = np.arange(len(self.rows), dtype=np.int32)
        for leaf in np.flatnonzero((nodes.stops - nodes.starts > self._leaf_size) & (nodes.children == 0)):
            self._stand_ins[nodes.starts[leaf] : nodes.stops[leaf]] = nodes.starts[leaf]
            nodes.stops[leaf] = nodes.starts[leaf] + 1
        self._copies = np.bincount(self._stand_ins, minlength=len(self.rows)).astype(np.int32)
        resolution = ball.radius if ball.radius < math.inf else spacing(X, self.rows, ball)
        screen, dtype = choose_screen(self._box, ball, resolution)
        framed: FloatArray = np.empty((len(self.rows), X.shape[1]), dtype)
        targets = Targets(X, self.rows, ball, screen, framed, np.empty(len(framed), dtype), nodes, framed)
        spread(lambda s: kernels.frame_rows(targets, s.start, s.stop), spans(len(framed), 5 + X.shape[1]))
        self._targets = targets._replace(boxes=bounding_boxes(nodes, framed))

    def crowding(self, weights: FloatArray | None, enough: float) -> IntArray:
        out = np.empty(len(self.rows), np.int8)
        pooled = np.bincount(self._stand_ins, None if weights is None else weights[self.rows], len(out))
        sought = enough / pooled.mean()
        self._ask(
            kernels.weigh, self._targets.X, self.rows, pooled.astype(np.float64), enough, out, sought=sought
        )
        return out

    def select(self, picks: IntArray) -> Tree:
        if len(picks) == len(self.rows):
            return self
        return Tree(self._targets.X, self._targets.ball, self.rows[picks], self._box)

    def components(self) -> IntArray:
        return self.links(1).parents

    def links(self, min_samples: int) -> Links:
        """The outcome of `tree_links`, in which a copy has the results of its stand-in."""
        stand_ins, n_points = self._stand_ins, len(self.rows)
        waiting = np.full((n_points, min_samples - 1), NO_LINK, np.int32)
        whole = np.zeros_like(self._targets.nodes.starts)
        links = Links(self._copies, self._copies.copy(), waiting, stand_ins.copy(), whole)
        self._ask(link, self._targets.X, self.rows, links, sought=min_samples)
        spread(lambda s: join_waiting(links, s.start, s.stop), spans(n_points, 5 * min_samples))
        flatten(links.parents)
        copies = np.flatnonzero(self._copies == 0)
        links.counts[copies], waiting[copies] = links.counts[stand_ins[copies]], waiting[stand_ins[copies]]
        return links

    def set_labels(self, labels: IntArray) -> None:
        self._labels = labels
        self._ranges = bounding_boxes(self._targets.nodes, labels[:, None].copy())  # type: ignore[arg-type]

    def lowest_labels(self, source: Tree, picks: IntArray) -> IntArray:
        return self._label_range(source._targets.X, source.rows[picks])[0]  # type: ignore[no-any-return]

    def nearest_labels(self, points: FloatArray) -> IntArray:
        points, rows = self._in_order(points)
        labels = np.empty(len(points), np.int32)
        labels[rows], highest = self._label_range(points, rows)
        if len(contested := rows[labels[rows] != highest]):
            labels[contested] = self._nearest(points, contested, 1)[1]
        return labels

    def kth_distances(self, points: FloatArray, k: int) -> FloatArray:
        points, rows = self._in_order(points)
        reduced, step = np.empty(len(points)), max(_HEAP_VALUES // k, 1)
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            reduced[some] = self._nearest(points, some, k)[0]
        return self._targets.ball.distances(reduced)

    def _in_order(self, points: FloatArray) -> tuple[FloatArray, IntArray]:
        """An order for queries in which those that share a panel lie close together."""
        points, rows = read_only(points), np.arange(len(points), dtype=np.int32)
        if len(rows) > self._leaf_size:
            split(points, rows, self._leaf_size)
        return points, rows

    def _label_range(self, X: FloatArray, rows: IntArray) -> IntArray:
        out = np.empty((2, len(rows)), np.int32)
        self._ask(kernels.label_range, X, rows, self._labels, self._ranges, out)
        return out

    def _nearest(self, X: FloatArray, rows: IntArray, k: int) -> tuple[FloatArray, IntArray]:
        heaps, found = np.full((len(rows), k), self._targets.ball.limit), np.full(len(rows), NOISE, np.int32)
        self._ask(kernels.nearest, X, rows, self._labels, self._copies, heaps, found, sought=k)
        return heaps[:, 0], found

    def _ask(
        self, question: Callable[..., None], X: FloatArray, rows: IntArray, *more: Any, sought: float = 1
    ) -> None:
        """Run a kernel with the given rows of X as its queries, each in search of `sought` points."""
        targets = self._targets
        n_columns, dtype, width = X.shape[1], targets.framed.dtype, lane_count(targets.framed.dtype)
        height, most = targets.nodes.depth + 1, self._leaf_size + HEIGHT

        def of_panels(s: slice) -> None:
            stack = np.empty(height, np.int32), np.empty((height, width), dtype)
            passed = np.empty(most, np.int32), np.empty((most, width), dtype)
            walk = Walk(X, rows, empty_panel(n_columns, dtype), *stack, *passed)
            question(targets, walk, s.start * width, min(s.stop * width, len(rows)), *more)

        # A query may have to look at every point, but seldom does in few dimensions.
        visited = min(len(self.rows), (50 + sought) * 2 ** min(n_columns, 30))
        spread(of_panels, spans(-(-len(rows) // width), width * (100 + visited * (n_columns + 4) / 40), 1))
