"""Data with the shape of a sample (its spread, skew and correlations) but no clusters."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from surefit.compute.arrays import FloatArray, IntArray

_MODES_TRIED = 16
_MOST_AXES = 200


def structureless(sample: FloatArray, rng: np.random.Generator) -> list[FloatArray]:
    """Two imitations, each of which keeps a kind of shape that the other loses.

    One keeps each column's skew and the columns' rank correlations. The other keeps the distribution
    along each principal axis. In both, any distribution with several peaks is smoothed into one with one.
    """
    n = len(sample)
    centred = sample - np.median(sample, axis=0)
    centred /= np.abs(centred).max()
    scores = ndtri((_ranks(centred, rng) + 0.5) / n)
    _, lengths, axes = np.linalg.svd(scores, full_matrices=False)
    correlated = (rng.standard_normal((n, len(lengths))) * lengths) @ axes
    by_column = np.take_along_axis(_one_peak(centred), _ranks(correlated, rng), axis=0)

    directions, lengths, _ = np.linalg.svd(centred - centred.mean(axis=0), full_matrices=False)
    components = directions * lengths
    components[:, :_MOST_AXES] = _one_peak(components[:, :_MOST_AXES])
    return [np.ascontiguousarray(rows) for rows in (by_column, rng.permuted(components, axis=0))]


def _ranks(columns: FloatArray, rng: np.random.Generator) -> IntArray:
    """Each value's place in its column, with ties in a random order."""
    return np.lexsort((rng.random(columns.shape), columns), axis=0).argsort(axis=0)


def _one_peak(columns: FloatArray) -> FloatArray:
    """Each column sorted, its gaps evened out until they only narrow towards one peak and widen after it."""
    ordered = np.sort(columns, axis=0)
    modes = np.unique(
        np.linspace(0, len(ordered) - 1, max(3, min(_MODES_TRIED, 2000 // ordered.shape[1]))).astype(int)
    )
    for column in ordered.T:
        gaps = np.diff(column)
        fits = [
            np.r_[isotonic_regression(gaps[:m], increasing=False).x, isotonic_regression(gaps[m:]).x].cumsum()
            for m in modes
        ]
        column[1:] = column[0] + min(fits, key=lambda fit: np.abs(fit - gaps.cumsum()).sum())
    return ordered
