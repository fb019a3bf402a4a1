"""What `KMeans` and `MiniBatchKMeans` share: checking a fit's inputs, and everything that centres can do."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from surefit.compute.arrays import FloatArray, IntArray, Matrix, read_only
from surefit.compute.distances import distances_to
from surefit.compute.inputs import check_rows, check_weights, require_finite
from surefit.compute.lazy import by_partition
from surefit.compute.mapped import is_mapped
from surefit.compute.parameters import check_integer
from surefit.compute.partitioning import check_partitions, stand_in
from surefit.compute.remote import is_dask
from surefit.kmeans import cluster
from surefit.kmeans.assignment import Assignment
from surefit.kmeans.search import Search, nearest_centres
from surefit.kmeans.sums import own_squares

#: Centres of float32 rows stay float64 if rounding them would raise the inertia by more than this share.
_HARMLESS_ROUNDING = 1e-9
#: A cluster of fewer rows than this, and than a tenth of the average, is itself a set of outliers.
_LONELY = 5


class CentreModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    n_clusters: int
    init: Any
    n_init: int | str

    @by_partition
    def predict(self, X: Any) -> IntArray:
        """The index of each row's nearest centre."""
        return self._search(*self._rows_and_centres(X, checked=False)).labels

    @by_partition
    def transform(self, X: Any) -> FloatArray:
        """The distance from each row to each centre."""
        return self._distances(X)

    def _distances(self, X: Any) -> FloatArray:
        """`transform`, as an array whatever `set_output` asks for."""
        X, centres = self._rows_and_centres(X)
        return distances_to(X, centres, squared=False, dtype=X.dtype)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows, so that more is better."""
        if is_dask(X):
            centres = self._rows_and_centres(stand_in(X))[1]
            return -cluster.inertia(check_partitions(X, None, None, sample_weight), centres)
        X, centres = self._rows_and_centres(X, checked=False)
        weights, squares = (
            check_weights(sample_weight, X.shape[0]),
            own_squares(X, self._search(X, centres).labels, centres),
        )
        return -float((squares if weights is None else weights * squares).sum())

    @by_partition
    def outlier_score(self, X: Any) -> FloatArray:
        """Each row's distance to its nearest centre, in units of that cluster's radius. Typical rows score 1.

        A far outlier tends to get a centre to itself. Such centres are left out here, or it would score 0.
        """
        X, centres = self._rows_and_centres(X)
        sizes, radii = self.cluster_sizes_, self.cluster_radii_
        real = (sizes > 0) & (sizes >= min(_LONELY, sizes.mean() / 10))
        radii = np.where(radii > 0, radii, np.sqrt(np.average(radii**2, weights=sizes)))[real]
        labels = nearest_centres(X, centres[real])
        distances = np.sqrt(own_squares(X, labels, centres[real]))
        with np.errstate(divide="ignore"):
            return np.divide(distances, radii[labels], out=distances, where=distances > 0)

    def _search(self, X: Matrix, centres: FloatArray) -> Search:
        """Of rows not yet checked. Any NaN or infinity in one spoils its distances."""
        search = Search(X, None, centres, once=True)
        if not search.upper.max() < np.inf:
            require_finite(X, getattr(self, "feature_names_in_", None))
        return search

    def _rows_and_centres(self, X: Any, *, checked: bool = True) -> tuple[Matrix, FloatArray]:
        if not hasattr(self, "cluster_centers_"):
            check_is_fitted(self, "cluster_centers_")
        X = check_rows(X, self, reset=False, check_values=checked, by_column=True)
        centres = np.require(self.cluster_centers_, np.float64, ["C", "W"])
        if centres.shape[1:] != X.shape[1:] or not len(centres):
            raise ValueError(f"cluster_centers_ has shape {centres.shape}, but X has {X.shape[1]} columns")
        return X, centres

    def _weighty_rows(
        self, X: Matrix, sample_weight: Any, *, enough: bool = True
    ) -> tuple[Matrix, FloatArray | None]:
        """The rows that count and their weights, of which there must be `enough` for the clusters.

        A memory map keeps its rows of no weight, since leaving them out would copy the rest.
        """
        check_integer("n_clusters", self.n_clusters)
        weights = check_weights(sample_weight, X.shape[0])
        count = X.shape[0] if weights is None else int(np.count_nonzero(weights))
        if enough:
            self._require_rows(count, X.shape[0])
        if weights is not None and count < X.shape[0] and not is_mapped(X):
            return X[weights > 0], read_only(weights[weights > 0])
        return X, weights

    def _require_rows(self, weighty: int, every: int) -> None:
        if weighty < (k := check_integer("n_clusters", self.n_clusters)):
            kind = " of positive weight" * (weighty < every)
            raise ValueError(f"n_clusters={k} is more than the number of rows{kind} (n_samples={weighty})")

    def _n_starts(self, for_random: int) -> int:
        named = isinstance(self.init, str)
        if isinstance(self.n_init, str) and self.n_init == "auto":
            return for_random if callable(self.init) or (named and self.init == "random") else 1
        count = check_integer("n_init", self.n_init)
        return count if named or callable(self.init) else 1

    def _adopt(self, assignment: Assignment, X: Matrix) -> None:
        """Set the fitted attributes. `X` has all the rows, those of no weight too."""
        centres, inertia = assignment.centres, assignment.inertia()
        if X.dtype == np.float32:
            rounded = centres.astype(np.float32)
            harm = assignment.counted().weights @ np.square(rounded - centres).sum(axis=1)
            if harm <= _HARMLESS_ROUNDING * inertia:
                assignment.move_to(rounded.astype(np.float64))
                centres, inertia = rounded, assignment.inertia()
        sums = assignment.counted()
        self.cluster_centers_, self.inertia_ = centres, inertia
        if isinstance(assignment, cluster.ClusterAssignment):
            self.__dict__.pop("labels_", None)  # there is one for each row, so they stay where the rows are
        else:
            self.labels_ = assignment.labels if assignment.X is X else nearest_centres(X, assignment.centres)
        self.cluster_sizes_ = sums.counts.astype(np.int64)
        self.cluster_radii_ = np.sqrt(sums.squares / np.where(self.cluster_sizes_, sums.weights, 1))

    def _warn_if_clusters_are_empty(self) -> None:
        found, k = int(np.count_nonzero(self.cluster_sizes_)), self.n_clusters
        if found < k:
            cause = (
                f"X has only {found} distinct row{'s' * (found != 1)}, fewer than n_clusters={k}; lower it"
                if self.cluster_radii_.max() <= 1e-12 * np.abs(self.cluster_centers_).max()
                else f"Only {found} of the {k} clusters have rows; raise max_iter or lower n_clusters"
            )
            warnings.warn(cause, ConvergenceWarning, stacklevel=3)

    def _check_fitted_state(self) -> None:
        centres = self.cluster_centers_
        if centres.ndim != 2 or centres.shape[1] != self.n_features_in_ or not np.isfinite(centres).all():
            raise ValueError(f"cluster_centers_ must be finite, with {self.n_features_in_} columns")
        if not self.cluster_sizes_.shape == self.cluster_radii_.shape == (len(centres),):
            raise ValueError("cluster_sizes_ and cluster_radii_ must have an entry for each centre")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
