"""Picking rows by way of their clusters: those most like a query, and a sample that covers every cluster."""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray, dense_rows
from surefit.compute.distances import distances_to
from surefit.compute.inputs import check_rows
from surefit.compute.parameters import check_integer, random_generator
from surefit.kmeans.model import CentreModel

_MOST_CELLS = 2**22  # distances held at once


class ClusterIndex:
    """The rows of `X`, filed by cluster, so that a search need only look in the clusters nearest its query.

    >>> from surefit import KMeans
    >>> X = np.array([[0.0], [1.0], [2.0], [10.0], [11.0]])
    >>> ClusterIndex(KMeans(2, random_state=0).fit(X), X).most_similar([[1.75]], 2)
    (array([[2, 1]]), array([[0.25, 0.75]]))
    """

    def __init__(self, model: CentreModel, X: Any) -> None:
        self.model = model
        labels = model.predict(X)
        self._rows = check_rows(X)
        self._sizes = np.bincount(labels, minlength=len(model.cluster_centers_))
        self._members = np.split(np.argsort(labels, kind="stable"), np.cumsum(self._sizes)[:-1])

    def most_similar(
        self, queries: Any, n_rows: int = 5, *, n_clusters: int = 3
    ) -> tuple[IntArray, FloatArray]:
        """For each query, the positions in `X` of the nearest rows and their distances, nearest first.

        The nearest `n_clusters` clusters are searched, and more if those hold too few rows. A nearer row
        in a farther cluster is missed; searching all the clusters is exact.
        """
        if check_integer("n_rows", n_rows) > self._rows.shape[0]:
            raise ValueError(f"n_rows={n_rows} is more than the {self._rows.shape[0]} rows in the index")
        order = np.argsort(self.model._distances(queries), axis=1, kind="stable")
        queries = check_rows(queries)
        rows_before = np.cumsum(self._sizes[order], axis=1) - self._sizes[order]
        searched = np.empty(order.shape, bool)
        wanted = (np.arange(order.shape[1]) < check_integer("n_clusters", n_clusters)) | (
            rows_before < n_rows
        )
        np.put_along_axis(searched, order, wanted, axis=1)

        found, distances = np.zeros((len(order), n_rows), np.intp), np.full((len(order), n_rows), np.inf)
        for cluster in np.flatnonzero(searched.any(axis=0) & (self._sizes > 0)):
            members, asking = self._members[cluster], np.flatnonzero(searched[:, cluster])
            rows, step = self._rows[members], max(1, _MOST_CELLS // max(len(members), queries.shape[1]))
            for batch in np.split(asking, range(step, len(asking), step)):
                new = distances_to(rows, dense_rows(queries, batch), squared=False).T
                all_distances = np.c_[distances[batch], new]
                all_found = np.c_[found[batch], np.broadcast_to(members, new.shape)]
                nearest = np.argpartition(all_distances, n_rows - 1, axis=1)[:, :n_rows]
                distances[batch] = np.take_along_axis(all_distances, nearest, axis=1)
                found[batch] = np.take_along_axis(all_found, nearest, axis=1)
        order = np.lexsort((found, distances), axis=1)
        return np.take_along_axis(found, order, axis=1), np.take_along_axis(distances, order, axis=1)


def stratified_sample(labels: Any, size: int, *, equal: bool = False, random_state: Any = None) -> IntArray:
    """The positions of `size` random rows, in order, with at least one from each cluster.

    Clusters are represented in proportion to their sizes or, with `equal`, as evenly as their sizes allow.

    >>> labels = np.repeat([0, 1, 2], [60, 39, 1])
    >>> np.bincount(labels[stratified_sample(labels, 11, random_state=0)])
    array([6, 4, 1])
    """
    labels = np.asarray(labels)
    if labels.ndim != 1:
        raise ValueError(f"labels must hold one cluster for each row, not have shape {labels.shape}")
    _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not len(sizes) <= check_integer("size", size) <= len(labels):
        raise ValueError(
            f"size must be between the {len(sizes)} clusters and the {len(labels)} rows, not {size}"
        )
    shuffled = random_generator(random_state).permutation(len(labels))
    rows = shuffled[np.argsort(clusters[shuffled], kind="stable")]
    turn = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    # Each row's place in the queue: the first of every cluster, then as the Sainte-Laguë method seats them.
    priority = turn if equal else np.where(turn > 0, (turn + 0.5) / np.repeat(sizes, sizes), 0)
    return np.sort(rows[np.argpartition(priority, size - 1)[:size]])
