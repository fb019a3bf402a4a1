"""Distances between sparse rows: screened through an index by column, then measured exactly."""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, SparseRows
from surefit.compute.jit import inline, kernel
from surefit.compute.union_find import find, unite
from surefit.dbscan.ball import EUCLIDEAN, MANHATTAN, Ball, add_gap, crowding, keep_nearest

#: Points are screened in stretches, short at first since a search often ends early.
FIRST_STRETCH, LONGEST_STRETCH = 64, 16384


class SparseTargets(NamedTuple):
    rows: SparseRows
    #: The transpose: for each column, the rows that use it.
    columns: SparseRows
    ball: Ball
    #: Each row's reduced distance from zero, less a margin for rounding; 0 if there is no screen.
    sizes: FloatArray
    #: What is left of a size by that margin.
    share: float


@inline
def _distance(ball: Ball, X: SparseRows, i: int, Y: SparseRows, j: int, limit: float) -> float:
    """The reduced distance, with the bits of the dense rows'; or some value over `limit`."""
    p, q, reduced = X.indptr[i], Y.indptr[j], 0.0
    while reduced <= limit and (p < X.indptr[i + 1] or q < Y.indptr[j + 1]):
        a = X.indices[p] if p < X.indptr[i + 1] else X.shape[1]
        b = Y.indices[q] if q < Y.indptr[j + 1] else X.shape[1]
        reduced = add_gap(ball, reduced, (X.data[p] if a <= b else 0.0) - (Y.data[q] if b <= a else 0.0))
        p, q = p + (a <= b), q + (b <= a)
    return reduced


@inline
def _screen(targets: SparseTargets, X: SparseRows, i: int, start: int, stop: int, bounds: FloatArray) -> int:
    """Set `bounds[j - start]` to at most the distance from row `i` to point `j`, for a stretch from `start`.

    Two rows are as far apart as their sizes together, less a term for each column that they share.
    Returns where the stretch ends.
    """
    stop = min(stop, start + min(FIRST_STRETCH + 8 * start, LONGEST_STRETCH))
    columns, squared, size = targets.columns, targets.ball.norm == EUCLIDEAN, 0.0
    bounds, sizes = bounds[: stop - start], targets.sizes[start:stop]
    for p in range(X.indptr[i], X.indptr[i + 1]):
        size += X.data[p] ** 2 if squared else abs(X.data[p])
    for j in range(len(bounds)):
        bounds[j] = sizes[j] + size * targets.share - 1e-300
    for p in range(X.indptr[i], X.indptr[i + 1] if targets.share else 0):
        x, column = X.data[p], X.indices[p]
        first, end = columns.indptr[column], columns.indptr[column + 1]
        for q in range(_bisect(columns.indices, first, end, start), end):
            j, y = columns.indices[np.uintp(q)], columns.data[np.uintp(q)]
            if j >= stop:
                break
            bounds[np.uintp(j - start)] -= 2 * x * y if squared else abs(x) + abs(y) - abs(x - y)
    return stop


@inline
def _bisect(values: IntArray, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < value else (low, middle)
    return low


def index_rows(rows: SparseRows, columns: SparseRows, ball: Ball) -> SparseTargets:
    screened = ball.norm in (EUCLIDEAN, MANHATTAN) and ball.scale == 1
    share = 1 - 8 * (rows.shape[1] + 8) * float(np.finfo(np.float64).eps) if screened else 0.0
    terms = columns.data**2 if ball.norm == EUCLIDEAN else np.abs(columns.data)
    return SparseTargets(
        rows, columns, ball, share * np.bincount(columns.indices, terms, rows.shape[0]), share
    )


@kernel
def weigh(
    targets: SparseTargets,
    start: int,
    stop: int,
    bounds: FloatArray,
    weights: FloatArray,
    enough: float,
    out: IntArray,
) -> None:
    rows, ball = targets.rows, targets.ball
    for i in range(start, stop):
        weight, first = 0.0, 0
        while first < rows.shape[0] and weight < enough:
            end = _screen(targets, rows, i, first, rows.shape[0], bounds)
            for k in range(end - first):
                if (
                    bounds[k] <= ball.limit
                    and _distance(ball, rows, i, rows, first + k, ball.limit) <= ball.limit
                ):
                    weight += weights[first + k]
                    if weight >= enough:
                        break
            first = end
        out[i] = crowding(weight, enough)


@kernel
def join(
    targets: SparseTargets, start: int, stop: int, bounds: FloatArray, parents: IntArray, led: IntArray
) -> None:
    """Unite each point with its earlier neighbours. The first `led[0]` points are known to be in one set."""
    rows, ball, known = targets.rows, targets.ball, led[0]
    for i in range(start, stop):
        while known < i and find(parents, known) == 0:
            known += 1
        first, root = 0, find(parents, i)
        while first < i:
            end = _screen(targets, rows, i, first, i, bounds)
            for k in range(end - first):
                if (
                    bounds[k] <= ball.limit
                    and find(parents, first + k) != root
                    and _distance(ball, rows, i, rows, first + k, ball.limit) <= ball.limit
                ):
                    root = unite(parents, root, first + k)
            first = max(end, known) if root == 0 else end
    led[0] = known


@kernel
def nearest(
    targets: SparseTargets,
    start: int,
    stop: int,
    bounds: FloatArray,
    X: SparseRows,
    labels: IntArray,
    copies: IntArray,
    lowest: bool,
    heaps: FloatArray,
    found: IntArray,
) -> None:
    """`keep_nearest` for each row of X. With `lowest`, all points within the limit count as equally near."""
    for i in range(start, stop):
        first, limit = 0, heaps[i, 0]
        while first < len(labels):
            end = _screen(targets, X, i, first, len(labels), bounds)
            for j in range(first, end):
                if bounds[np.uintp(j - first)] > limit or (lowest and 0 <= found[i] <= labels[j]):
                    continue
                reduced = _distance(targets.ball, X, i, targets.rows, j, limit)
                if reduced <= limit:
                    keep_nearest(heaps[i], found, i, limit if lowest else reduced, labels[j], copies[j])
                    limit = heaps[i, 0]
            first = end
