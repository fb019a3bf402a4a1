"""The DBSCAN estimator."""

import weakref
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from surefit.compute.arrays import FloatArray, IntArray, Matrix
from surefit.compute.inputs import check_rows, check_weights, require_finite
from surefit.compute.lazy import by_partition
from surefit.compute.parameters import check_choice, check_integer, check_number
from surefit.dbscan.ball import NOISE
from surefit.dbscan.metrics import PRECOMPUTED, metric_named
from surefit.dbscan.space import LabelledColumns, LabelledRows, check_size, cluster
from surefit.dbscan.ties import warn_if_rounding_decides

#: Each model's core points, ready to search. They are kept apart so that a model holds only plain data.
_core_points: weakref.WeakKeyDictionary[DBSCAN, LabelledRows | LabelledColumns] = weakref.WeakKeyDictionary()


class DBSCAN(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Clusters as dense regions, with the rest as noise. Exact, in memory linear in the rows.

    A point is *core* if `min_samples` points, itself included, lie at a distance of at most `eps`.
    Core points within `eps` of each other share a cluster. Any other point within `eps` of a core
    point is on the *border* of its cluster (the lowest-numbered, if several), and the rest are *noise*.

    Parameters
    ----------
    eps : float
        The radius of a neighbourhood, in the metric's units. `choose_eps` suggests one.
    min_samples : int
        How many points, or how much weight, make a neighbourhood dense.
    metric : str
        "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine" (latitude and
        longitude in radians, eps in radians), "great_circle" (degrees, eps in metres) or "precomputed".
    p, metric_params :
        The power of "minkowski" (1, 2 or infinity), as `p` or as `metric_params={"p": ...}`.
    algorithm, leaf_size, n_jobs :
        Accepted for scikit-learn's sake. The search is chosen automatically.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Each row's cluster, or -1 for noise.
    point_types_ : array of shape (n_samples,)
        "core", "border" or "noise".
    n_clusters_ : int
    core_sample_indices_ : array of shape (n_core_samples,)
    components_ : array or CSR matrix of shape (n_core_samples, n_features)
        The core rows.

    Examples
    --------
    >>> model = DBSCAN(eps=1, min_samples=3).fit([[0], [1], [2], [7], [8], [9], [20]])
    >>> model.labels_
    array([ 0,  0,  0,  1,  1,  1, -1])
    >>> model.point_types_[:3].tolist()
    ['border', 'core', 'border']
    >>> model.predict([[8.5], [5]]), model.anomaly_score([[8.5], [5]])
    (array([ 1, -1]), array([0.5, 3. ]))
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters. A row of weight n counts as n rows; one of weight 0 is only labelled."""
        eps, power = check_number("eps", self.eps, above=0), self._power()
        min_samples = check_integer("min_samples", self.min_samples)
        metric = metric_named(self.metric, power)
        check_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree", "brute"))
        check_integer("leaf_size", self.leaf_size)
        _core_points.pop(self, None)
        X = check_rows(X, self)
        weights = check_weights(sample_weight, X.shape[0])
        clustering = cluster(X, metric, eps, min_samples, weights)
        warn_if_rounding_decides(clustering, X, metric, eps, min_samples, weights)

        self._eps, self._metric = eps, (self.metric, power)
        self.labels_ = clustering.labels
        self.n_clusters_ = int(self.labels_.max()) + 1
        cores = self.core_sample_indices_ = np.flatnonzero(clustering.is_core)
        self.components_ = X.take(cores, axis=0) if isinstance(X, np.ndarray) else X[cores]
        if metric and clustering.grid:
            labels = self.labels_.take(cores)
            _core_points[self] = LabelledRows(self.components_, labels, metric, eps, clustering.grid)
        return self

    @property
    def point_types_(self) -> NDArray[np.str_]:
        check_is_fitted(self, "labels_")
        types = np.where(self.labels_ == NOISE, "noise", "border")
        types[self.core_sample_indices_] = "core"
        return types

    @by_partition
    def predict(self, X: Any) -> IntArray:
        """The cluster of the nearest core point, or -1 if there is none within eps.

        With precomputed distances, X holds those from each new point to every fitted one.
        """
        return self._cores().nearest_labels(self._new_rows(X))

    @by_partition
    def anomaly_score(self, X: Any) -> FloatArray:
        """The distance to the nearest core point: over eps for noise, and infinite if no point is core."""
        return self._cores().kth_distances(self._new_rows(X), 1)

    def _power(self) -> Any:
        extra = {} if self.metric_params is None else self.metric_params
        if not isinstance(extra, dict) or extra.keys() - ({"p"} if self.metric == "minkowski" else set()):
            raise ValueError(f'metric_params can only hold "p", for metric="minkowski", not {extra!r}')
        return extra.get("p", self.p) if self.metric == "minkowski" else None

    def _new_rows(self, X: Any) -> Matrix:
        X = check_rows(X, self, reset=False)
        check_size(X)
        return X

    def _cores(self) -> LabelledRows | LabelledColumns:
        if (cores := _core_points.get(self)) is None:
            check_is_fitted(self, "labels_")
            self._check_fitted_state()
            labels = self.labels_[self.core_sample_indices_]
            if metric := metric_named(*self._metric):
                cores = LabelledRows(self.components_, labels, metric, self._eps)
            else:
                columns = np.full(len(self.labels_), NOISE)
                columns[self.core_sample_indices_] = labels
                cores = LabelledColumns(columns, self._eps)
            _core_points[self] = cores
        return cores

    def _check_fitted_state(self) -> None:
        check_number("eps", self._eps, above=0)
        metric = metric_named(*self._metric)
        labels, cores, rows = self.labels_, self.core_sample_indices_, self.components_
        if not (
            all(isinstance(a, np.ndarray) and a.ndim == 1 and a.dtype.kind == "i" for a in (labels, cores))
            and len(labels) > 0
            and NOISE <= labels.min() <= labels.max() == self.n_clusters_ - 1 < len(labels)
            and np.all((cores >= 0) & (cores < len(labels)))
            and np.all(labels[cores] != NOISE)
            and (
                rows.flags.c_contiguous
                if isinstance(rows, np.ndarray)
                else getattr(rows, "format", "") == "csr"
            )
            and rows.shape == (len(cores), self.n_features_in_)
            and rows.dtype in (np.float32, np.float64)
            and (metric or self.n_features_in_ == len(labels))
        ):
            raise ValueError("the model's labels_, core_sample_indices_ and components_ do not agree")
        if not isinstance(rows, np.ndarray):
            rows.check_format(full_check=True)
        require_finite(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == PRECOMPUTED
        return tags
