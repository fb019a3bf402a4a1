"""What DBSCAN asks of a neighbour search, and which search suits which points."""

import math
from typing import Protocol, Self

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix, read_only
from surefit.dbscan.ball import Ball
from surefit.dbscan.grid import Grid
from surefit.dbscan.grid_keys import lay_out, sort_points
from surefit.dbscan.sparse_scan import SparseScan
from surefit.dbscan.tree import Tree


class Search(Protocol):
    """Points with a ball around each. No method stores a neighbourhood, and all give exact answers.

    A search keeps its points in an order of its own. Unless said otherwise, arrays go by position in it.
    """

    #: The row of the table at each position.
    rows: IntArray

    def crowding(self, weights: FloatArray | None, enough: float) -> IntArray:
        """ALONE, ACCOMPANIED or CORE, by the weight in each point's ball. `weights` go by row."""

    def select(self, picks: IntArray) -> Self:
        """A search over the points at some positions, given in increasing order."""

    def components(self) -> IntArray:
        """For each point, the position of one that stands for all those joined to it by neighbours."""

    def set_labels(self, labels: IntArray) -> None:
        """Give each point an int32 label, for the methods below."""

    def lowest_labels(self, source: Self, picks: IntArray) -> IntArray:
        """The lowest label in reach of some points of the search that this was selected from, or NOISE."""

    def nearest_labels(self, points: Matrix) -> IntArray:
        """For each new point, the label of the nearest point in reach (the lowest, in a tie), or NOISE."""


def search_among(points: Matrix, ball: Ball) -> Search:
    if isinstance(points, np.ndarray) and (layout := lay_out(read_only(points), ball)):
        return Grid(sort_points(read_only(points), layout), layout, ball)
    return _search_without_grid(points, ball)


def far_search_among(points: Matrix, ball: Ball) -> Tree | SparseScan:
    """A search by the ball's norm with no radius, for `kth_distances(new_points, k)`."""
    return _search_without_grid(points, Ball.of(ball.norm, math.inf))


def _search_without_grid(points: Matrix, ball: Ball) -> Tree | SparseScan:
    return Tree(points, ball) if isinstance(points, np.ndarray) else SparseScan(points, ball)
