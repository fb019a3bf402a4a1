"""A hint for decimal data: 0.4 - 0.3 is a little over 0.1, so points that look eps apart may not be."""

import warnings

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix
from surefit.dbscan.metrics import Metric
from surefit.dbscan.solver import Clustering
from surefit.dbscan.space import cluster

_MOST_VALUES = 30_000  # the hint costs a second fit, so it is for small tables
_SAMPLE = 512


def warn_if_rounding_decides(
    found: Clustering,
    X: Matrix,
    metric: Metric | None,
    eps: float,
    min_samples: int,
    weights: FloatArray | None,
) -> None:
    if type(metric) is not Metric or not isinstance(X, np.ndarray) or X.size > _MOST_VALUES:
        return
    values = np.sort(X.reshape(-1)[:_SAMPLE]).astype(np.float64)
    error = 4 * float(np.finfo(X.dtype).eps) * max(-values[0], values[-1], eps)
    if error > 1e-4 * eps:
        return
    gaps = values.take(values.searchsorted(values + (eps - error)), mode="clip") - values
    if not ((gaps > eps) & (gaps <= eps + error)).any():
        return
    generous = cluster(X, metric, eps + error, min_samples, weights)
    if generous.labels.max() != found.labels.max():
        warnings.warn(
            f"some points lie just beyond eps={eps:g} only because of rounding, which gives "
            f"{found.labels.max() + 1} clusters in place of {generous.labels.max() + 1}; "
            f"to count them as neighbours, use eps={eps * 1.001:.6g}",
            stacklevel=3,
        )
