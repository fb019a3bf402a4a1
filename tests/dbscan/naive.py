"""DBSCAN as first described, on a full matrix of distances."""

import numpy as np

EARTH_RADIUS = 6_371_008.8


def distances(A, B, metric):
    """Euclidean distances are left squared, as they are compared."""
    A, B = np.asarray(A, float)[:, None], np.asarray(B, float)[None]
    if metric == "cosine":
        lengths = np.linalg.norm(A, axis=2) * np.linalg.norm(B, axis=2)
        return 1 - (A * B).sum(2) / np.where(lengths > 0, lengths, 1)
    if metric == "great_circle":
        return EARTH_RADIUS * distances(np.radians(A[:, 0]), np.radians(B[0]), "haversine")
    if metric == "haversine":
        halves = np.sin((A - B) / 2) ** 2
        squares = halves[..., 0] + np.cos(A[..., 0]) * np.cos(B[..., 0]) * halves[..., 1]
        return 2 * np.arcsin(np.sqrt(squares.clip(0, 1)))
    gaps = np.abs(A - B)
    if metric == "chebyshev":
        return gaps.max(2)
    return np.cumsum(gaps**2 if metric == "euclidean" else gaps, axis=2)[..., -1]


def limit(eps, metric):
    return eps * eps if metric == "euclidean" else eps


def dbscan(near, min_samples, weights=None):
    """Labels and core rows, from a matrix that says who is whose neighbour."""
    weights = np.ones(len(near)) if weights is None else weights
    core = (near @ weights >= min_samples) & (weights > 0)
    labels = np.full(len(near), -1)
    for seed in np.flatnonzero(core):
        if labels[seed] == -1:
            labels[seed] = label = labels.max() + 1
            stack = [seed]
            while stack:
                reached = np.flatnonzero(near[stack.pop()] & (labels == -1))
                labels[reached] = label
                stack += list(reached[core[reached]])
    return labels, np.flatnonzero(core)


def nearest(to_cores, core_labels, limit):
    """The label of the nearest core point in reach, the lowest in a tie, and the distance to the nearest."""
    least = to_cores.min(axis=1, initial=np.inf)
    labels = np.where(to_cores == least[:, None], core_labels, 10**9).min(axis=1, initial=10**9)
    return np.where(least <= limit, labels, -1), least
