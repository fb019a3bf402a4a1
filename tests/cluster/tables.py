"""Rows cut into awkward partitions: uneven, some empty, one of a single row."""

import itertools

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np


def edges(n):
    return [0, 0, n // 7, n // 7 + 1, n // 2, n // 2, n]


def cut(values):
    """A Dask array. The tasks make it, so that Dask can make it again."""
    return da.from_array(values, chunks=(tuple(np.diff(edges(len(values)))), *values.shape[1:]))


def cut_frame(frame):
    parts = [dask.delayed(frame.iloc[a:b]) for a, b in itertools.pairwise(edges(len(frame)))]
    return dd.from_delayed(parts, meta=frame.iloc[:0], verify_meta=False)


def cut_sparse(matrix):
    parts = [
        da.from_delayed(dask.delayed(matrix[a:b]), (b - a, matrix.shape[1]), meta=matrix[:0])
        for a, b in itertools.pairwise(edges(matrix.shape[0]))
        if b > a
    ]
    return da.concatenate(parts)


def blobs(n=3000, d=4, k=5, spread=3.0, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(0, spread, (k, d))[rng.integers(k, size=n)] + rng.normal(size=(n, d))


def scored(n=3000, d=5, seed=0):
    """Offset columns of unlike sizes, and a noisy linear score."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, d))
    return (z + 3) * np.logspace(-1, 3, d), z @ rng.normal(size=d) + rng.normal(size=n)


def sorted_classes(count, **options):
    """Rows in the order of their classes, so that most partitions lack some class."""
    X, score = scored(**options)
    y = np.searchsorted(np.quantile(score, np.arange(1, count) / count), score)
    order = np.argsort(y, kind="stable")
    return X[order], y[order]
