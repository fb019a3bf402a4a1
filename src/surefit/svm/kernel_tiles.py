"""Kernel values between *source* rows and *target* rows, summed or stored as they are made.

Targets lie across the lanes of a panel. Against each panel, a chunk of sources gives a strip of
products that stays in the fastest cache while it is turned into kernel values and used. No lane
affects another, so a target's result does not depend on how the targets are cut into blocks.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import by_layout, inline, kernel
from surefit.compute.panels import Frame, pack
from surefit.compute.quick_exp import exp2
from surefit.compute.simd import (
    Vector,
    aligned_zeros,
    convert,
    fill,
    fma,
    lane_count,
    lanes,
    load,
    load_like,
    minimum,
    store,
)
from surefit.compute.tile import HEIGHT, dot_tile, squared_tile

#: The RBF kernel comes from `|x - y|²` itself, which is safe, or from `x·y`, which is quick.
RBF_BY_DIFFERENCES, RBF_BY_PRODUCTS, POLYNOMIAL, SIGMOID = range(4)

_CHUNK = 64 * HEIGHT
_LOG2_E = math.log2(math.e)


class Formula(NamedTuple):
    kind: int
    gamma: float
    coef0: float
    degree: int


class Points(NamedTuple):
    """Rows (a read-only array or `SparseRows`), and `-|x|²/2` for `RBF_BY_PRODUCTS` or else zeros."""

    rows: Any
    offsets: FloatArray


class Workspace(NamedTuple):
    strip: FloatArray
    panel: FloatArray
    source_offsets: FloatArray
    #: Dense rows only: the chunk of sources side by side, and the zeros that `pack` subtracts.
    source_rows: FloatArray
    origin: FloatArray
    #: Sparse rows only: the row of the panel that holds each column. Row 0 is all zeros.
    panel_row: IntArray

    @staticmethod
    def of(n_columns: int, longest_sparse_row: int | None, dtype: Any) -> Workspace:
        width, dense = lane_count(dtype), longest_sparse_row is None
        height = n_columns if longest_sparse_row is None else min(longest_sparse_row * width, n_columns) + 1
        vectors = aligned_zeros((_CHUNK + height, width), dtype)
        return Workspace(
            vectors[height:],
            vectors[:height],
            np.empty(_CHUNK, dtype),
            np.empty((_CHUNK, n_columns * dense), dtype),
            np.zeros(n_columns * dense),
            np.zeros(n_columns * (not dense), np.uint32),
        )


def _copy_dense(rows: Any, chunk: IntArray, work: Workspace) -> None:
    for s in range(len(chunk)):
        row = chunk[s]
        for f in range(rows.shape[1]):
            work.source_rows[s, f] = rows[row, f]


def _copy_sparse(rows: Any, chunk: IntArray, work: Workspace) -> None:
    """Sparse sources are read where they lie."""


def _dense_products(
    rows: Any, targets: IntArray, source_rows: Any, chunk: IntArray, kind: int, work: Workspace
) -> None:
    """Fill the strip with `|x - y|²`, or with `x·y` plus the source's offset."""
    pack(rows, targets, 0, Frame(work.origin, 1.0), work.panel)
    others = work.source_rows[: len(chunk)]
    for s in range(0, len(chunk), HEIGHT):
        if kind == RBF_BY_DIFFERENCES:
            tile = squared_tile(work.panel, others, s)
        else:
            tile = dot_tile(work.panel, others, work.source_offsets, s)
        for r in range(HEIGHT):
            store(work.strip, (s + r) * lanes(work.strip), tile[r])


def _sparse_products(
    rows: Any, targets: IntArray, source_rows: Any, chunk: IntArray, kind: int, work: Workspace
) -> None:
    panel, panel_row, width = work.panel, work.panel_row, lanes(work.panel)
    store(panel, 0, fill(panel, 0))
    height = 1
    for lane in range(len(targets)):
        for at in range(rows.indptr[targets[lane]], rows.indptr[targets[lane] + 1]):
            column = rows.indices[at]
            if panel_row[column] == 0:
                panel_row[column] = height
                store(panel, height * width, fill(panel, 0))
                height += 1
            panel[panel_row[column], lane] = rows.data[at]
    for s in range(len(chunk)):
        total = fill(panel, work.source_offsets[s])
        # Unsigned indices spare a test for negative ones at every value.
        for entry in range(
            np.uint64(source_rows.indptr[chunk[s]]), np.uint64(source_rows.indptr[chunk[s] + 1])
        ):
            values = load(panel, panel_row[np.uint64(source_rows.indices[entry])] * width)
            total = fma(values, source_rows.data[entry], total)
        store(work.strip, s * width, total)
    for i in targets:
        for at in range(rows.indptr[i], rows.indptr[i + 1]):
            panel_row[rows.indices[at]] = 0


_copy_sources = by_layout(_copy_dense, _copy_sparse)
_products = by_layout(_dense_products, _sparse_products)


@inline
def _apply(formula: Formula, strip: FloatArray, count: int, target_offsets: Vector) -> None:
    """Turn the strip's products into kernel values."""
    width = lanes(strip)
    if formula.kind == POLYNOMIAL:
        for at in range(0, count * width, width):
            base, power = fma(load(strip, at), formula.gamma, formula.coef0), fill(strip, 1)
            for _ in range(formula.degree):
                power = power * base
            store(strip, at, power)
        return
    # tanh z = 2 / (1 + exp(-2z)) - 1, so the other kernels all start with an exponential.
    rate = 2 * _LOG2_E * formula.gamma
    gain, shift, ceiling = rate, target_offsets * rate, 0.0
    if formula.kind == RBF_BY_DIFFERENCES:
        gain = -rate / 2
    elif formula.kind == SIGMOID:
        gain, shift, ceiling = -rate, fill(strip, -2 * _LOG2_E * formula.coef0), 60.0
    for at in range(0, count * width, width):
        store(strip, at, exp2(minimum(fma(load(strip, at), gain, shift), ceiling)))
    if formula.kind == SIGMOID:
        for at in range(0, count * width, width):
            store(strip, at, 2 / (load(strip, at) + 1) - 1)


@kernel
def evaluate(
    formula: Formula,
    source_points: Points,
    sources: IntArray,
    target_points: Points,
    targets: IntArray,
    weights: FloatArray,
    sums: FloatArray,
    slots: IntArray,
    matrix: FloatArray,
    start: int,
    work: Workspace,
) -> None:
    """With `K[s, t]` the kernel of `sources[s]` and `targets[t]`, do one of two things.

    Given weights, `sums[start + t] += weights @ K[:, t]` in float64. Given none,
    `matrix[slots[s], start + t] = K[s, t]`. Both are written in whole vectors, so they need padding.
    """
    strip, width = work.strip, lanes(work.strip)
    for base in range(0, len(sources), _CHUNK):
        chunk = sources[base : base + _CHUNK]
        _copy_sources(source_points.rows, chunk, work)
        for s in range(len(chunk)):
            work.source_offsets[s] = source_points.offsets[chunk[s]]
        for first in range(0, len(targets), width):
            panel_targets = targets[first : first + width]
            for lane in range(width):
                strip[0, lane] = target_points.offsets[panel_targets[min(lane, len(panel_targets) - 1)]]
            target_offsets = load(strip, 0)
            _products(target_points.rows, panel_targets, source_points.rows, chunk, formula.kind, work)
            _apply(formula, strip, len(chunk), target_offsets)
            if len(weights):
                total = load_like(sums, start + first, convert(target_offsets, np.float64))
                for s in range(len(chunk)):
                    total = fma(load_like(strip, s * width, total), weights[np.uint64(base + s)], total)
                store(sums, start + first, total)
            else:
                for s in range(len(chunk)):
                    store(matrix, slots[base + s] * matrix.shape[1] + start + first, load(strip, s * width))
