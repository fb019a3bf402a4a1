"""The silhouette: how much nearer a row is to its own cluster than to the next best.

With `a` the row's mean distance to the rest of its cluster and `b` its least mean distance to another
cluster, its silhouette is `(b - a) / max(a, b)`. Every pair of rows is measured, in O(n) memory.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from surefit.compute import progress, simd
from surefit.compute.arrays import FloatArray, IntArray, Matrix, dense_rows
from surefit.compute.distances import UNCANCELLED, distances_to
from surefit.compute.inputs import check_rows
from surefit.compute.jit import inline, kernel
from surefit.compute.panels import Frame, pack_all
from surefit.compute.parameters import check_integer, random_generator
from surefit.compute.remote import refuse_dask
from surefit.compute.roots import sqrt_by_products
from surefit.compute.threads import spread, thread_count
from surefit.compute.tile import HEIGHT, dot_tile, squared_tile

_LANES = simd.lane_count(np.float64)
_MOST_STRIP_ROWS = 256
_STRIP_WORK = 5e8  # multiply-adds in one kernel call: about 50 ms
_BLOCK_CELLS = 2**22


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **options: Any,
) -> float:
    """The mean of `silhouette_samples`, over all the rows or among a random `sample_size` of them.

    >>> X = [[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]]
    >>> round(silhouette_score(X, [0, 0, 1, 1, 0, 1]), 6)
    0.747957
    """
    if sample_size is not None:
        X, labels = _checked(X, labels, metric)
        picks = random_generator(random_state).permutation(len(labels))[
            : check_integer("sample_size", sample_size)
        ]
        X, labels = X[picks][:, picks] if metric == "precomputed" else X[picks], labels[picks]
    return float(silhouette_samples(X, labels, metric=metric, **options).mean())


def silhouette_samples(X: Any, labels: Any, *, metric: Any = "euclidean", **options: Any) -> FloatArray:
    """Each row's silhouette, from -1 to 1. A row alone in its cluster scores 0.

    `metric` may be "precomputed" or, with its `options`, any that `sklearn.metrics.pairwise_distances` takes.
    """
    X, labels = _checked(X, labels, metric)
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(labels):
        raise ValueError(
            f"Number of labels is {len(sizes)}, but a silhouette needs at least 2, and fewer than the rows"
        )
    order = np.argsort(labels, kind="stable")
    edges = np.r_[0, np.cumsum(sizes)]
    euclidean = metric in ("euclidean", "l2") and not options
    if euclidean and (not sparse.issparse(X) or X.nnz > 0.05 * math.prod(X.shape)):
        own, other = _by_symmetric_tiles(dense_rows(X, order), edges)
    else:
        own, other = _by_blocks(X, order, edges, "euclidean" if euclidean else metric, options)
    fellows = np.repeat(sizes - 1, sizes)
    own /= np.maximum(fellows, 1)
    larger = np.maximum(own, other)
    scores = np.empty(len(order))
    scores[order] = np.divide(
        other - own, larger, out=np.zeros(len(order)), where=(fellows > 0) & (larger > 0)
    )
    return scores


def _checked(X: Any, labels: Any, metric: Any) -> tuple[Matrix, Any]:
    X = check_rows(X)
    refuse_dask(labels, "labels")
    labels = np.asarray(labels)
    if labels.shape not in ((X.shape[0],), (X.shape[0], 1)):
        raise ValueError(f"labels has shape {labels.shape}, but X has {X.shape[0]} rows; give one for each")
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        raise ValueError("labels contains NaN; give every row a cluster")
    if metric == "precomputed" and (
        X.shape[0] != X.shape[1] or np.abs(X.diagonal()).max() > 1e-5 * abs(X).max()
    ):
        raise ValueError("precomputed distances must be a square matrix with zeros on its diagonal")
    return X, labels.ravel()


class _Rows(NamedTuple):
    """Rows, or panels of them. In a panel, `centred` is multiplied by -2."""

    plain: FloatArray
    centred: FloatArray
    norms: FloatArray


def _by_symmetric_tiles(rows: FloatArray, edges: IntArray) -> tuple[FloatArray, FloatArray]:
    """For rows sorted by cluster: the summed distance to their own, and the least mean distance to another.

    Each cluster is cut into strips. A strip is measured against itself and all later rows, once, and
    each distance counts for both its rows.
    """
    n, d = rows.shape
    height = int(np.clip(_STRIP_WORK / (n * (d + 16)), 16, _MOST_STRIP_ROWS)) // 16 * 16
    strips = [
        (cluster, start, min(start + height, edges[cluster + 1]))
        for cluster in range(len(edges) - 1)
        for start in range(edges[cluster], edges[cluster + 1], height)
    ]
    own, other, to_cluster = np.zeros(n), np.full(n, np.inf), np.zeros(n)

    centred = rows - np.median(rows[:: 1 + n // 64], axis=0)
    whole = _Rows(rows, centred, np.einsum("ij,ij->i", centred, centred))

    def measure(strip: tuple[int, int, int]) -> tuple[FloatArray, FloatArray]:
        cluster, start, stop = strip
        picks = np.arange(start, stop)
        near = pack_all(centred, picks, Frame(np.zeros(d), -2.0), np.float64)
        points = _Rows(pack_all(rows, picks, Frame.plain(d), np.float64).values, near.values, near.norms / 4)
        live = (np.arange(len(near.norms)) < len(picks)).astype(np.float64)
        to_strip, of_strip = np.empty(n), np.empty((3, len(live)))
        _measure_strip(points, live, whole, np.r_[start, edges[cluster + 1 :]], to_strip, of_strip)
        return to_strip[start:], of_strip[:2, : len(picks)]

    wave = 8 * thread_count()
    with progress.task("silhouette", n * n / 2) as report:
        for first in range(0, len(strips), wave):
            batch = strips[first : first + wave]
            for (cluster, start, stop), (to_strip, of_strip) in zip(
                batch, spread(measure, batch), strict=True
            ):
                end = edges[cluster + 1]
                own[start:stop] = to_cluster[start:stop] + of_strip[0]
                np.minimum(other[start:stop], of_strip[1], out=other[start:stop])
                to_cluster[start:] += to_strip
                if stop == end:
                    np.minimum(other[end:], to_cluster[end:] / (end - edges[cluster]), out=other[end:])
                    to_cluster[end:] = 0
            report((n * n - (n - stop) ** 2) / 2, "")
    return own, other


@kernel
def _measure_strip(
    strip: _Rows,
    live: FloatArray,
    rows: _Rows,
    edges: IntArray,
    to_strip: FloatArray,
    of_strip: FloatArray,
) -> None:
    """Fill `to_strip` with each row's summed distance to the strip. For the strip's points, `of_strip` gets
    the summed distance to the first run of rows (their own cluster) and the least mean distance to another.
    """
    own, other, sums = of_strip[0], of_strip[1], of_strip[2]
    for cluster in range(len(edges) - 1):
        start, stop = edges[cluster], edges[cluster + 1]
        for point in range(len(sums)):
            sums[point] = 0
        for j in range(start, stop, HEIGHT):
            left = stop - j
            a = b = c = d = simd.splat(0.0)
            for p in range(len(strip.plain)):
                (w, x, y, z), real = _distances(strip, p, rows, j), simd.load(live, p * _LANES)
                a, b, c, d = (
                    simd.fma(w, real, a),
                    simd.fma(x, real, b),
                    simd.fma(y, real, c),
                    simd.fma(z, real, d),
                )
                four = simd.fma(x, left > 1, w) + simd.fma(z, left > 3, y * np.float64(left > 2))
                simd.store(sums, p * _LANES, simd.load(sums, p * _LANES) + four)
            for r in range(min(HEIGHT, left)):
                to_strip[j + r] = simd.total((a, b, c, d)[r])
        for point in range(len(sums)):
            if cluster == 0:
                own[point], other[point] = sums[point], np.inf
            else:
                other[point] = min(other[point], sums[point] / (stop - start))


@inline
def _distances(strip: _Rows, p: int, rows: _Rows, j: int) -> Any:
    """A tile of distances: from dot products, or by direct subtraction if any of those has cancelled."""
    norms = simd.load(strip.norms, p * _LANES)
    w, x, y, z = dot_tile(strip.centred[p], rows.centred, rows.norms, j)
    w, x, y, z = w + norms, x + norms, y + norms, z + norms
    if simd.bits(simd.minimum(simd.minimum(w, x), simd.minimum(y, z)) <= norms * (4 * UNCANCELLED)):
        w, x, y, z = squared_tile(strip.plain[p], rows.plain, j)
    return simd.sqrt(w), simd.sqrt(x), sqrt_by_products(y), sqrt_by_products(z)  # two units at once


def _by_blocks(
    X: Matrix, order: IntArray, edges: IntArray, metric: Any, options: dict[str, Any]
) -> tuple[FloatArray, FloatArray]:
    """As `_by_symmetric_tiles`, from the distances of a few rows at a time in any metric."""
    from sklearn.metrics import pairwise_distances

    n, sizes = len(order), np.diff(edges)
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    own, other = np.empty(n), np.empty(n)
    height = max(1, _BLOCK_CELLS // max(X.shape))
    for start in range(0, n, height):
        block = slice(start, start + height)
        picks = order[block]
        if metric == "precomputed":
            distances = dense_rows(X, picks)
        elif metric == "euclidean":
            distances = distances_to(X, dense_rows(X, picks), squared=False).T
        else:
            distances = pairwise_distances(X[picks], X, metric=metric, **options).astype(np.float64)
        each = np.arange(len(picks))
        distances[each, picks] = 0
        sums = np.add.reduceat(distances[:, order], edges[:-1], axis=1)
        own[block], sums[each, clusters[block]] = sums[each, clusters[block]], np.inf
        other[block] = (sums / sizes).min(axis=1)
    return own, other
