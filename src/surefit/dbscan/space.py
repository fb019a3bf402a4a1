"""A table under a metric, and the three things asked of one: clusters, nearest labels and k-distances.

This is the only place that tells rows of features from precomputed distances.
"""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, Matrix
from surefit.dbscan.ball import NOISE
from surefit.dbscan.grid import Grid
from surefit.dbscan.metrics import Metric, searched_densely
from surefit.dbscan.precomputed import check_distances, dbscan_precomputed, nearest_columns
from surefit.dbscan.search import far_search_among, search_among
from surefit.dbscan.solver import Clustering, dbscan

MOST_ROWS = 2**31 - 1000  # positions are int32, and vectors run a little past the last


def cluster(
    X: Matrix, metric: Metric | None, eps: float, min_samples: int, weights: FloatArray | None = None
) -> Clustering:
    check_size(X)
    # Ten weights of 0.1 must make 1 in whatever order they are added.
    enough = min(min_samples, 1e300) * (1 - 1e-13)
    if metric is None:
        check_distances(X, square=True)
        return dbscan_precomputed(X, eps, weights, enough)
    points = metric.points(X, searched_densely(X))
    if (outcasts := metric.outcasts(points, eps)) is not None:
        weights = np.where(outcasts, 0.0, 1.0 if weights is None else weights)
    if (X.shape[0] if weights is None else weights.sum()) < enough:
        return Clustering.all_noise(X.shape[0])
    return dbscan(search_among(points, metric.ball(eps)), weights, enough)


def check_size(X: Matrix) -> None:
    if max(X.shape) > MOST_ROWS:
        raise ValueError(f"X has shape {X.shape}, but DBSCAN takes at most {MOST_ROWS:,} rows and columns")


class LabelledRows:
    """Rows with labels, for new rows to be compared with. Each search is built when first needed."""

    def __init__(
        self, X: Matrix, labels: IntArray, metric: Metric, eps: float, grid: Grid | None = None
    ) -> None:
        self._X, self._labels, self._metric, self._ball = X, labels, metric, metric.ball(eps)
        self._dense = searched_densely(X)
        self._searches: dict[Any, Any] = {search_among: grid} if grid else {}

    def nearest_labels(self, X: Matrix) -> IntArray:
        points = self._metric.points(X, self._dense)
        if len(self._labels) == 0:
            return np.full(X.shape[0], NOISE, np.intp)
        return np.asarray(self._search(search_among).nearest_labels(points), np.intp)

    def kth_distances(self, X: Matrix, k: int) -> FloatArray:
        points = self._metric.points(X, self._dense)
        if len(self._labels) == 0:
            return np.full(X.shape[0], np.inf)
        return self._metric.distances(self._search(far_search_among).kth_distances(points, k))

    def _search(self, build: Any) -> Any:
        if build not in self._searches:
            search = build(self._metric.points(self._X, self._dense), self._ball)
            search.set_labels(self._labels.take(search.rows).astype(np.int32))
            self._searches[build] = search
        return self._searches[build]


class LabelledColumns:
    """As `LabelledRows`, for new rows that hold their distances to the old. NOISE columns are left out."""

    def __init__(self, labels: IntArray, eps: float) -> None:
        self._labels, self._eps = labels.astype(np.int32), eps

    def nearest_labels(self, X: Matrix) -> IntArray:
        check_distances(X, square=False)
        return nearest_columns(X, self._labels, 1, self._eps)[1].astype(np.intp)

    def kth_distances(self, X: Matrix, k: int) -> FloatArray:
        check_distances(X, square=False)
        return nearest_columns(X, self._labels, k)[0]
