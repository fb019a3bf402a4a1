"""Numbering the cells of a grid so that, in sorted order, a point's neighbours lie in a few runs.

A cell's side is a little over eps / 2 (eps / 4 for Manhattan distance), so all the points of a cell
are neighbours. Along every axis but the last, cells are grouped into strips a little over eps wide.
Keys order cells by strip, then along the last axis, then by their place across the strip. A ball
therefore meets 3 strips in the plane and 9 in space, and one run of keys in each.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.blocks import spans
from surefit.compute.jit import kernel
from surefit.compute.simd import lane_count, prefetch
from surefit.compute.threads import spread, thread_count
from surefit.dbscan.ball import MANHATTAN, Ball
from surefit.dbscan.box import extent

MOST_COLUMNS = 3

_SPARE = 1.001  # cells are this much wider than need be, which outweighs rounding ...
_LONGEST_AXIS = 2**40  # ... for up to this many cells along an axis
_KEY_BITS = 62
_AHEAD = 32  # rows that are fetched before they are needed


class Layout(NamedTuple):
    """Tuples have an entry for each column, so kernels are compiled for their number."""

    origin: tuple[float, ...]
    #: The last cell that a point may fall in, counted from the origin. Points farther out are put there.
    last: tuple[float, ...]
    strides: tuple[int, ...]
    cells_per_unit: float
    #: A strip is `2 ** shift` cells wide.
    shift: int
    #: Added to a key with no place across the strip, these are the start and the stop of each run: first
    #: of the point's own strip, then of the earlier strips, then of the later ones.
    edges: IntArray

    def key_bits(self) -> int:
        return (self.strides[0] * (int(self.last[0]) + (4 << self.shift))).bit_length()


def lay_out(X: FloatArray, ball: Ball) -> Layout | None:
    """A grid around the rows of X. None if there are too many columns, or too many cells for a key."""
    n_columns = X.shape[1]
    if n_columns > MOST_COLUMNS or ball.scale != 1 or not 0 < ball.limit < math.inf:
        return None
    low, high = extent(X)
    shift = 2 if ball.norm == MANHATTAN else 1
    across = 1 << shift
    cells_per_unit = across / (ball.radius * _SPARE)
    lengths = [(b - a) * cells_per_unit + 1 for a, b in zip(low.tolist(), high.tolist(), strict=True)]
    if max(lengths) > _LONGEST_AXIS:
        return None
    # An empty strip on each side takes new points that fall outside, and one more keeps their runs apart.
    sizes = [int(length) // across + 5 for length in lengths]
    sizes[-1] *= across
    step = across ** (n_columns - 1)
    strides = tuple(step * math.prod(sizes[f + 1 :]) for f in range(n_columns))
    last = tuple(float(int(length) + 1) for length in lengths)
    moves = itertools.product((0, -1, 1), repeat=n_columns - 1)
    strips = sorted(
        (sum(map(int.__mul__, move, strides, strict=False)) for move in moves), key=lambda s: (s > 0, abs(s))
    )
    if strides[0] * (int(last[0]) + 4 * across) >= 2**_KEY_BITS:
        return None
    edges = np.array([strip + reach * step for strip in strips for reach in (-across, across + 1)], np.int64)
    return Layout(tuple(low.tolist()), last, strides, cells_per_unit, shift, edges)


class Sorted(NamedTuple):
    """Points in the order of their keys. Keys and columns have a vector's worth of padding at the end."""

    rows: IntArray
    keys: IntArray
    columns: FloatArray

    @staticmethod
    def empty(n_rows: int, n_columns: int) -> Sorted:
        padded = n_rows + lane_count(np.int64)
        points = Sorted(np.empty(n_rows, np.int32), np.empty(padded, np.int64), np.empty((n_columns, padded)))
        points.keys[n_rows:] = np.iinfo(np.int64).max
        points.columns[:, n_rows:] = 0
        return points


def sort_points(X: FloatArray, layout: Layout) -> Sorted:
    points = Sorted.empty(*X.shape)
    keys, blocks = points.keys[: len(X)], spans(len(X), 8)
    # Sorting is several times quicker than argsort, so a key carries its row's number if there is room.
    row_bits = len(X).bit_length()
    if layout.key_bits() + row_bits > 63:
        row_bits = 0
    spread(lambda s: _write_keys(X, layout, row_bits, keys, s.start, s.stop), blocks)
    if row_bits:
        spread(np.ndarray.sort, _pieces(keys))
    else:
        points.rows[:] = np.argsort(keys)
        keys.sort()
    spread(lambda s: _gather(X, row_bits, points, s.start, s.stop), blocks)
    return points


def _pieces(keys: IntArray) -> list[IntArray]:
    """Partition in place into pieces for the threads, each wholly below the next."""

    def halve(piece: IntArray) -> tuple[IntArray, IntArray]:
        piece.partition(len(piece) // 2)
        return piece[: len(piece) // 2], piece[len(piece) // 2 :]

    pieces = [keys]
    while len(pieces[0]) > (2**15 if len(pieces) < thread_count() else 2**22):
        pieces = [half for halves in spread(halve, pieces) for half in halves]
    return pieces


@kernel
def _write_keys(X: FloatArray, layout: Layout, row_bits: int, keys: IntArray, start: int, stop: int) -> None:
    n_columns, across = len(layout.origin), 1 << layout.shift
    for i in range(start, stop):
        key = 0
        for f in range(n_columns):
            place = (X[i, f] - layout.origin[f]) * layout.cells_per_unit
            cell = int(min(max(place, -1.0), layout.last[f]) + 2 * across)
            if f == n_columns - 1:
                key += cell * layout.strides[f]
            else:
                key += (cell >> layout.shift) * layout.strides[f] + (
                    (cell & (across - 1)) << layout.shift * f
                )
        keys[i] = key << row_bits | i if row_bits else key


@kernel
def _gather(X: FloatArray, row_bits: int, points: Sorted, start: int, stop: int) -> None:
    rows, keys, columns = points
    if row_bits:
        for i in range(start, stop):
            rows[i] = keys[i] & ((1 << row_bits) - 1)
            keys[i] >>= row_bits
    for i in range(start, stop):
        prefetch(X, rows[min(i + _AHEAD, stop - 1)] * X.shape[1])
        for f in range(X.shape[1]):
            columns[f, i] = X[rows[i], f]
