"""Data with the shape of a sample (its spread, skew and correlations) but no clusters."""

import numpy as np
lazy from scipy.optimize import isotonic_regression
lazy from scipy.special import ndtri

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
    by_column = np.take_along_axis(_one_peak(centred, rng), _ranks(correlated, rng), axis=0)

    directions, lengths, _ = np.linalg.svd(centred - centred.mean(axis=0), full_matrices=False)
    components = directions * lengths
    components[:, :_MOST_AXES] = _one_peak(components[:, :_MOST_AXES], rng)
    return [np.ascontiguousarray(rows) for rows in (by_column, rng.permuted(components, axis=0))]


def _ranks(columns: FloatArray, rng: np.random.Generator) -> IntArray:
    """Each value's place in its column, with ties in a random order."""
    return np.lexsort((rng.random(columns.shape), columns), axis=0).argsort(axis=0)


def _one_peak(columns: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Each column sorted, its gaps evened out until they only narrow towards one peak and widen after it.

    Gaps are averaged as logarithms, so a valley between two peaks closes up. The spread is then restored.
    """
    ordered = np.sort(columns, axis=0)
    tries = max(3, min(_MODES_TRIED, 2000 // ordered.shape[1]))
    modes = np.unique(np.linspace(0, len(ordered) - 1, tries).astype(int))
    for column in ordered.T:
        gaps = np.diff(column)
        if not gaps.any():
            continue
        if not gaps.all():  # undo rounding, which leaves a peak at every value
            gaps = np.diff(np.sort(column + np.median(gaps[gaps > 0]) * rng.random(len(column))))
        logs = np.log(np.maximum(gaps, 1e-12 * gaps.max()))
        fits = [
            np.r_[isotonic_regression(logs[:m], increasing=False).x, isotonic_regression(logs[m:]).x]
            for m in modes
        ]
        smooth = np.r_[
            0, np.exp(min(fits, key=lambda fit: np.square(fit - logs).sum()) - logs.max()).cumsum()
        ]
        column[:] = smooth * (column.std() / smooth.std())
    return ordered
