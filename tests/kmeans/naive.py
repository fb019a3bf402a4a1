"""k-means as the textbook has it, with direct float64 differences."""

import numpy as np


def squares(X, centres):
    return ((np.asarray(X, float)[:, None] - np.asarray(centres, float)) ** 2).sum(axis=2)


def lloyd(X, centres, iterations, weights=None):
    """The centres and labels, or None if a cluster ran empty."""
    X = np.asarray(X, float)
    weights = np.ones(len(X)) if weights is None else weights
    labels = squares(X, centres).argmin(axis=1)
    for _ in range(iterations):
        if len(np.unique(labels)) < len(centres):
            return None
        centres = [np.average(X[labels == c], 0, weights[labels == c]) for c in range(len(centres))]
        labels = squares(X, centres).argmin(axis=1)
    return np.array(centres), labels


def blobs(n, d, k, spread=4.0, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % k
    return rng.normal(0, spread, (k, d))[labels] + rng.normal(size=(n, d)), labels
