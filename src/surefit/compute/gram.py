"""Weighted Gram matrices: `Σ w z zᵀ` over picked rows, where `z = [(x - centre) * scale, extras, 1]`.

The last column of such a matrix holds the weighted sums, and its corner the total weight. `extras` are
further columns, such as targets, which the frame also covers.

Dense rows are copied, a chunk at a time, into panels of shape `(chunk, lanes)` that lie side by side.
A register tile then multiplies `HEIGHT` columns of one panel with the whole of another.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix, read_only
from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import ColumnFrame, is_dense
from surefit.compute.cpu import REGISTER_BYTES
from surefit.compute.inputs import LARGEST_VALUE, require_finite
from surefit.compute.jit import inline, kernel
from surefit.compute.simd import (
    Vector,
    aligned_zeros,
    convert,
    fill,
    fma,
    lane_count,
    lanes,
    load,
    load_first,
    load_like,
    prefetch,
    store,
)
from surefit.compute.sparse_gram import sparse_grams

HEIGHT = 8 if REGISTER_BYTES == 64 else 4  # the sums fill half of the registers
_NO_EXTRAS = np.empty((0, 0))
_PANEL_BYTES = 28_000  # all the panels of a narrow table fit in the first cache
_CHUNKS = 64, 128  # the fewest and the most rows in a panel


class Selection(NamedTuple):
    """Rows for several matrices: number g sums `picks[starts[g]:starts[g + 1]]`, with those `weights`."""

    picks: IntArray
    weights: FloatArray
    starts: IntArray


class Scatter(NamedTuple):
    """The total weight, the means of z, and `Σ w (z - means) (z - means)ᵀ`."""

    mass: float
    means: FloatArray
    matrix: FloatArray


class _NotFiniteError(ValueError):
    """A Gram matrix met NaN or overflowed."""


@contextmanager
def checking_by_gram(X: Matrix, weights: FloatArray | None, names: Any = None) -> Iterator[None]:
    """`require_finite`, without its pass over the rows unless a `scatter` inside the block fails."""
    if weights is not None and not weights.all():  # a Gram matrix skips those rows
        require_finite(X, names)
    try:
        yield
    except _NotFiniteError as error:
        failure = error
    else:
        return
    require_finite(X, names)
    raise failure


def scatter(
    blocks: RowBlocks, block_gram: Callable[..., FloatArray], frame: ColumnFrame, centred: bool, *shared: Any
) -> Scatter:
    """From a block function that returns `gram`. Unless `centred`, the means are taken to be zero."""
    row_ns = gram_ns(blocks.values_per_row + len(frame.centre) - blocks.n_columns, is_dense(blocks))
    with np.errstate(over="ignore", invalid="ignore"):
        least_rows = least_gram_rows(len(frame.centre) ** 2, row_ns)
        sums = mirrored(blocks.sum(block_gram, frame, *shared, ns_per_row=row_ns, least_rows=least_rows))
        mass, matrix = sums[-1, -1], sums[:-1, :-1]
        sizes = np.sqrt(matrix.diagonal() / mass) / frame.scale / 2
    if not (np.maximum(sizes, np.abs(frame.centre)) <= LARGEST_VALUE).all():
        raise _NotFiniteError("the weighted sums of squares overflow; rescale the columns or the weights")
    means = sums[-1, :-1] / mass * centred
    matrix -= np.outer(means, means * mass)
    return Scatter(float(mass), means, matrix)


def least_gram_rows(n_entries: float, row_ns: float) -> int:
    """A block's work should far outweigh clearing and adding its result."""
    return max(64, int(6 * n_entries / row_ns))


def gram_ns(values_per_row: float, dense: bool, dtype: Any = np.float64) -> float:
    """About how long one row takes."""
    per_product = np.dtype(dtype).itemsize / 350 if dense else 0.5
    return 10 + values_per_row / 2 + per_product * values_per_row**2


def gram(rows: Any, extras: FloatArray | None, weights: FloatArray | None, frame: ColumnFrame) -> FloatArray:
    """The lower triangle of a block's Gram matrix, in float64. What lies above it means nothing."""
    picks = np.arange(rows.shape[0]) if weights is None else np.flatnonzero(weights)
    chosen = np.ones(len(picks)) if weights is None else weights[picks]
    selection = Selection(picks, chosen, np.array([0, len(picks)]))
    return np.asarray(grams(rows, extras, selection, frame, np.float64)[0])


def grams(
    rows: Any, extras: FloatArray | None, selection: Selection, frame: ColumnFrame, dtype: Any
) -> FloatArray:
    """As `gram`, for each part of a selection. Dense rows are multiplied in `dtype`."""
    extras = read_only(_NO_EXTRAS if extras is None else extras)
    if not isinstance(rows, np.ndarray):
        return sparse_grams(rows, extras, selection, frame)
    size, count, width = len(frame.centre) + 1, len(selection.starts) - 1, lane_count(dtype)
    padded = size + -size % width
    layout = np.zeros((2, padded))
    layout[:, : size - 1] = frame
    chunk = min(max(_PANEL_BYTES // (padded * np.dtype(dtype).itemsize), _CHUNKS[0]), _CHUNKS[1])
    # An odd length keeps the panels from falling on the same cache sets.
    panels = aligned_zeros((padded // width, chunk | 1, width), dtype)
    out = aligned_zeros((count, padded, padded), np.float64)
    roots = selection._replace(weights=np.sqrt(selection.weights))
    _dense_grams(rows, extras, roots, ColumnFrame(*layout), panels, out)
    return np.asarray(out[:, :size, :size])


def mirrored(lower: FloatArray) -> FloatArray:
    """The symmetric matrices that have these lower triangles, which may be overwritten."""
    whole = np.ascontiguousarray(lower)
    _mirror(whole.reshape(-1, *whole.shape[-2:]))
    return whole


@kernel
def _mirror(matrices: FloatArray) -> None:
    size = matrices.shape[1]
    for g in range(len(matrices)):
        for band in range(0, size, 8):  # a cache line of columns at a time
            for i in range(band, size):
                for j in range(band, min(band + 8, i)):
                    matrices[g, np.uint64(j), np.uint64(i)] = matrices[g, np.uint64(i), np.uint64(j)]


@inline
def _pack(
    rows: Any, extras: FloatArray, picks: IntArray, roots: FloatArray, frame: ColumnFrame, panels: FloatArray
) -> None:
    """Fill the first slots of the panels with the z of these rows, times the roots of their weights."""
    width, n_columns = lanes(panels), rows.shape[1]
    like = convert(fill(panels, 0), np.float64)
    for column in range(0, n_columns, width):
        centre, scale = load_like(frame.centre, column, like), load_like(frame.scale, column, like)
        panel, left = column * panels.shape[1], n_columns - column
        for slot in range(len(picks)):
            at = picks[slot] * n_columns + column
            x = load_like(rows, at, like) if left >= width else load_first(rows, at, left, like)
            store(panels, panel + slot * width, (x - centre) * scale * roots[slot])
    for e in range(extras.shape[1] + 1):
        column = n_columns + e
        target, lane = panels[column // width], np.uint64(column % width)
        centre, scale, ones = frame.centre[column], frame.scale[column], e == extras.shape[1]
        for slot in range(len(picks)):
            value = 1.0 if ones else (extras[np.uint64(picks[slot]), e] - centre) * scale
            target[slot, lane] = value * roots[slot]


@inline
def _add_to(out: FloatArray, place: int, sums: Any) -> None:
    for row in range(4):
        wide, at = convert(sums[row], np.float64), place + row * out.shape[1]
        store(out, at, load_like(out, at, wide) + wide)


@inline
def _times_four(x: Vector, panel: FloatArray, slot: int, lane: int, sums: Any) -> tuple[Vector, ...]:
    return (
        fma(x, panel[slot, np.uint64(lane)], sums[0]),
        fma(x, panel[slot, np.uint64(lane + 1)], sums[1]),
        fma(x, panel[slot, np.uint64(lane + 2)], sums[2]),
        fma(x, panel[slot, np.uint64(lane + 3)], sums[3]),
    )


@inline
def _add_tile(panels: FloatArray, count: int, top: int, panel: int, out: FloatArray) -> None:
    """Add to the rows of `out` from `top` their products with the columns of one panel."""
    width, zero = lanes(panels), fill(panels, 0)
    left, lane, right = panels[top // width], top % width, panel * panels.shape[1] * width
    upper = lower = zero, zero, zero, zero
    for slot in range(count):
        x = load(panels, right + slot * width)
        upper = _times_four(x, left, slot, lane, upper)
        if HEIGHT > 4:
            lower = _times_four(x, left, slot, lane + 4, lower)
    _add_to(out, top * out.shape[1] + panel * width, upper)
    if HEIGHT > 4:
        _add_to(out, (top + 4) * out.shape[1] + panel * width, lower)


@kernel
def _dense_grams(
    rows: Any, extras: FloatArray, selection: Selection, frame: ColumnFrame, panels: FloatArray, out: Any
) -> None:
    """Here the selection holds the roots of the weights."""
    picks, roots, starts = selection
    chunk, n_columns = panels.shape[1], rows.shape[1]
    per_line = 64 // rows.itemsize
    for g in range(len(out)):
        end = starts[g + 1]
        for first in range(starts[g], end, chunk):
            count = min(chunk, end - first)
            _pack(rows, extras, picks[first : first + count], roots[first : first + count], frame, panels)
            # Between tiles, the next chunk is sent for a few lines at a time.
            ahead, last, column = first + count, min(first + count + chunk, len(picks)), 0
            for top in range(0, n_columns + extras.shape[1] + 1, HEIGHT):
                for panel in range(top // lanes(panels) + 1):
                    for _ in range(3 * HEIGHT):
                        if ahead < last:
                            prefetch(rows, picks[ahead] * n_columns + column)
                            column += per_line
                            if column >= n_columns:
                                ahead, column = ahead + 1, 0
                    _add_tile(panels, count, top, panel, out[g])
