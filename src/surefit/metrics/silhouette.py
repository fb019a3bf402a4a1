"""The silhouette: how much nearer a row is to its own cluster than to the next best.

With `a` the row's mean distance to the rest of its cluster and `b` its least mean distance to another
cluster, its silhouette is `(b - a) / max(a, b)`. Every pair of rows is measured, in O(n) memory.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse
lazy from sklearn.metrics import pairwise_distances

from surefit.compute.arrays import FloatArray, IntArray, Matrix, dense_rows
from surefit.compute.distances import distances_to
from surefit.compute.inputs import check_rows
from surefit.compute.parameters import check_integer, random_generator
from surefit.compute.remote import refuse_dask
from surefit.metrics.silhouette_sparse import by_shared_columns
from surefit.metrics.silhouette_tiles import by_symmetric_tiles

_BLOCK_CELLS = 2**22
_SMALL_WORK = 2e6  # below this many multiply-adds, laying out tiles costs more than it saves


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
    if euclidean and sparse.issparse(X) and X.nnz <= 0.05 * math.prod(X.shape):
        own, other = by_shared_columns(X[order], edges)
    elif euclidean and len(order) ** 2 * (X.shape[1] + 16) > _SMALL_WORK:
        own, other = by_symmetric_tiles(dense_rows(X, order), edges)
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


def _by_blocks(
    X: Matrix, order: IntArray, edges: IntArray, metric: Any, options: dict[str, Any]
) -> tuple[FloatArray, FloatArray]:
    """As `by_symmetric_tiles`, from the distances of a few rows at a time in any metric."""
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
