"""DBSCAN on a given matrix of distances, dense or sparse. A cell that is not stored is out of reach.

Row `i` lists the neighbours of point `i`. The matrix need not be symmetric (a graph of nearest
neighbours is not), so clusters are grown by the classic algorithm rather than by joining sets.
"""

from typing import Any

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray, Matrix, kernel_rows, values_per_row
from surefit.compute.blocks import spans
from surefit.compute.columns import entries, entry
from surefit.compute.jit import inline, kernel
from surefit.compute.threads import spread
from surefit.dbscan.ball import NOISE, keep_nearest
from surefit.dbscan.solver import Clustering

_CELLS_PER_CALL = 50_000_000  # Ctrl-C waits for a running kernel


@inline
def _cell(D: Any, i: int, place: int) -> tuple[Any, float]:
    column, distance = entry(D, i, place)
    return np.intp(column), distance


def check_distances(D: Matrix, *, square: bool) -> None:
    if square and D.shape[0] != D.shape[1]:
        raise ValueError(f'with metric="precomputed", X must be a square matrix of distances, not {D.shape}')
    values = D if isinstance(D, np.ndarray) else D.data
    if values.size and values.min() < 0:
        raise ValueError(f"Negative values in data: X holds {values.min():g}, which cannot be a distance")


def dbscan_precomputed(D: Matrix, eps: float, weights: FloatArray | None, enough: float) -> Clustering:
    n_rows, rows, eps = D.shape[0], kernel_rows(D), _as_stored(eps, D)
    each, is_core = np.ones(n_rows) if weights is None else weights.copy(), np.empty(n_rows, np.bool_)
    spread(
        lambda s: _weigh(rows, s.start, s.stop, eps, each, enough, is_core), spans(n_rows, values_per_row(D))
    )
    labels, stack, progress = np.full(n_rows, NOISE, np.intp), np.empty(n_rows, np.intp), (0, 0, NOISE)
    while progress[0] < n_rows or progress[1]:
        progress = _grow(rows, eps, is_core, labels, stack, *progress)
    return Clustering(labels, is_core)


def nearest_columns(D: Matrix, labels: IntArray, k: int, eps: float = np.inf) -> tuple[FloatArray, IntArray]:
    """`keep_nearest` for each row, among the columns within eps whose label is not NOISE."""
    rows, found = kernel_rows(D), np.full(D.shape[0], NOISE, np.int32)
    heaps = np.full((D.shape[0], k), _as_stored(eps, D))
    spread(
        lambda s: _nearest(rows, s.start, s.stop, labels, heaps, found), spans(len(found), values_per_row(D))
    )
    return heaps[:, 0].copy(), found


def _as_stored(eps: float, D: Matrix) -> float:
    """Rounded as the distances were, so that a distance of eps is within eps in float32 too."""
    return float(D.dtype.type(eps)) if eps < float(np.finfo(D.dtype).max) else eps


@kernel
def _weigh(
    D: Any, start: int, stop: int, eps: float, weights: FloatArray, enough: float, out: BoolArray
) -> None:
    for i in range(start, stop):
        weight = weights[i]
        for p in range(*entries(D, i)):
            j, distance = _cell(D, i, p)
            if distance <= eps and j != i:
                weight += weights[j]
                if weight >= enough:
                    break
        out[i] = weight >= enough and weights[i] > 0


@kernel
def _grow(
    D: Any, eps: float, is_core: BoolArray, labels: IntArray, stack: IntArray, seed: int, top: int, label: int
) -> tuple[int, int, int]:
    """Grow a cluster from each core point that has none. Returns its last three arguments, to go on with."""
    budget = _CELLS_PER_CALL
    while budget > 0 and (top or seed < len(labels)):
        if top == 0:
            if is_core[seed] and labels[seed] == NOISE:
                label += 1
                labels[seed], stack[0], top = label, seed, 1
            seed += 1
            continue
        top -= 1
        i = stack[top]
        first, stop = entries(D, i)
        budget -= stop - first
        for p in range(first, stop):
            j, distance = _cell(D, i, p)
            if (distance <= eps) & (labels[j] == NOISE):
                labels[j] = label
                if is_core[j]:
                    stack[top] = j
                    top += 1
    return seed, top, label


@kernel
def _nearest(D: Any, start: int, stop: int, labels: IntArray, heaps: FloatArray, found: IntArray) -> None:
    for i in range(start, stop):
        for p in range(*entries(D, i)):
            j, distance = _cell(D, i, p)
            if distance <= heaps[i, 0] and labels[j] != NOISE:
                keep_nearest(heaps[i], found, i, distance, labels[j], 1)
