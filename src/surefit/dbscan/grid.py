"""Neighbour search in up to three dimensions, on a sorted grid.

A grid's weak spot is a crowd of points just out of reach of another crowd. Work that runs into one is
handed to a tree, so the time stays near linear.
"""

import functools
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, read_only
from surefit.compute.blocks import spans
from surefit.compute.simd import lane_count
from surefit.compute.threads import spread
from surefit.compute.union_find import flatten
from surefit.dbscan import grid_kernels as kernels
from surefit.dbscan.ball import Ball
from surefit.dbscan.grid_keys import Layout, Sorted, sort_points
from surefit.dbscan.tree import Tree

#: The distances that one block of work may measure before it is left to the tree: about 0.1 s.
BUDGET = 100_000_000

_UNDECIDED = -2


class Grid:
    """A `Search`."""

    def __init__(self, points: Sorted, layout: Layout, ball: Ball) -> None:
        self.rows = points.rows
        self._points, self._layout, self._ball = points, layout, ball
        self._ns_per_point = 10.0 * len(layout.edges)

    def crowding(self, weights: FloatArray | None, enough: float) -> IntArray:
        keys, out = self._points.keys, np.empty(len(self.rows), np.int8)
        needed = enough if weights is None else enough / weights.mean()
        padded = None if weights is None else _padded(weights[self.rows])

        def of_block(s: slice) -> None:
            first, cursors = int(keys.searchsorted(keys[s.start])), self._cursors(keys, keys[s.start])
            kernels.weigh(
                self._layout, self._ball, self._points, padded, enough, cursors, first, s.start, s.stop, out
            )

        spread(of_block, spans(len(out), self._ns_per_point + 2 * min(float(needed), len(out))))
        return out

    def select(self, picks: IntArray) -> Grid:
        if len(picks) == len(self.rows):
            return self
        points = Sorted.empty(len(picks), len(self._points.columns))
        pairs = list(
            zip((*self._points[:2], *self._points.columns), (*points[:2], *points.columns), strict=True)
        )

        def of_block(s: slice) -> None:
            for source, out in pairs:
                source.take(picks[s], out=out[s], mode="clip")  # the default mode makes a further copy

        spread(of_block, spans(len(picks), 4))
        return Grid(points, self._layout, self._ball)

    def components(self) -> IntArray:
        keys, n_points = self._points.keys, len(self.rows)
        starts = np.flatnonzero(np.append(True, keys[1 : n_points + 1] != keys[:n_points])).astype(np.int32)
        n_cells = len(starts) - 1
        cells = kernels.Cells(keys.take(_padded(starts, n_points)), starts)
        parents, unsure = np.arange(n_cells, dtype=np.int32), np.zeros(n_cells, np.bool_)
        shared = self._layout, self._ball, self._points, cells, parents

        def earlier(cell: Any) -> IntArray:
            return self._cursors(cells.keys, cells.keys[cell])[: len(self._layout.edges) // 2 + 1]

        def settle(some: IntArray) -> bool:
            box = np.empty((len(self._points.columns), 2))
            return kernels.settle(*shared, earlier(some[0]), some, box, BUDGET)

        blocks = spans(n_cells, 2 * self._ns_per_point)
        spread(lambda s: kernels.glance(*shared, earlier(s.start), s.start, s.stop, unsure), blocks)
        doubts = np.flatnonzero(unsure)
        if not all(spread(settle, [doubts[s] for s in spans(len(doubts), 3 * self._ns_per_point)])):
            roots = np.empty(n_points, np.int32)
            roots[self._tree.rows] = self._tree.rows[self._tree.components()]
            return roots
        flatten(parents)
        return np.repeat(starts.take(parents), starts[1:] - starts[:-1])

    def set_labels(self, labels: IntArray) -> None:
        self._labels = _padded(labels)

    def lowest_labels(self, source: Grid, picks: IntArray) -> IntArray:
        queries = source.select(picks)._points
        labels, left = self._reach(queries, nearest=False)
        if len(left):
            tree = Tree(_as_rows(queries, left), self._ball)
            labels[left[tree.rows]] = self._labelled_tree.lowest_labels(tree, np.arange(len(left)))
        return labels

    def nearest_labels(self, points: FloatArray) -> IntArray:
        queries = sort_points(read_only(points), self._layout)
        found, left = self._reach(queries, nearest=True)
        if len(left):
            found[left] = self._labelled_tree.nearest_labels(_as_rows(queries, left))
        labels = np.empty_like(found)
        labels[queries.rows] = found
        return labels

    def _reach(self, queries: Sorted, *, nearest: bool) -> tuple[IntArray, IntArray]:
        """The labels, and which queries are left to the tree."""
        out = np.full(len(queries.rows), _UNDECIDED, np.int32)
        shared = self._layout, self._ball, self._points, self._labels, queries, nearest

        def of_block(s: slice) -> None:
            cursors = self._cursors(self._points.keys, queries.keys[s.start])
            budget = min(BUDGET, 2_000_000 + 300 * (s.stop - s.start))  # as long as the tree would take
            kernels.reach(*shared, cursors, s.start, s.stop, budget, out)

        spread(of_block, spans(len(out), self._ns_per_point))
        return out, np.flatnonzero(out == _UNDECIDED)

    def _cursors(self, keys: IntArray, key: Any) -> IntArray:
        return keys.searchsorted((key & -self._layout.strides[-1]) + self._layout.edges)  # type: ignore[no-any-return]

    @functools.cached_property
    def _tree(self) -> Tree:
        """Its rows are this grid's positions."""
        return Tree(_as_rows(self._points, slice(len(self.rows))), self._ball)

    @functools.cached_property
    def _labelled_tree(self) -> Tree:
        self._tree.set_labels(self._labels[self._tree.rows])
        return self._tree


def _padded(values: Any, filler: int = 0) -> Any:
    return np.concatenate([values, np.full(lane_count(np.int64), filler, values.dtype)])


def _as_rows(points: Sorted, picks: IntArray | slice) -> FloatArray:
    return np.ascontiguousarray(points.columns[:, picks].T)
