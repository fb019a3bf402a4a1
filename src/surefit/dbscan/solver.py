"""DBSCAN without neighbour lists.

A point is *core* if its ball holds enough weight. A cluster is a set of core points joined through
neighbours, with the *border* points in their reach. Numbering clusters by their first core row, and
giving a border point the lowest cluster in reach, yields the labels of the classic row-by-row algorithm.
"""

from dataclasses import dataclass

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.compute.jit import kernel
from surefit.dbscan.ball import ACCOMPANIED, CORE, NOISE
from surefit.dbscan.search import Search


@dataclass(frozen=True)
class Clustering:
    labels: IntArray
    is_core: BoolArray

    @staticmethod
    def all_noise(n_rows: int) -> "Clustering":
        return Clustering(np.full(n_rows, NOISE, np.intp), np.zeros(n_rows, np.bool_))


def dbscan(search: Search, weights: FloatArray | None, enough: float) -> Clustering:
    clustering = Clustering.all_noise(len(search.rows))
    crowding = search.crowding(weights, enough)
    if weights is not None:
        # A weightless row joins nothing, and a light ball may still hold a core point.
        crowding[(crowding != CORE) | (weights[search.rows] == 0)] = ACCOMPANIED
    if not (crowding == CORE).any():
        return clustering

    cores = search.select(np.flatnonzero(crowding == CORE))
    labels = _number_by_first_row(cores.components(), cores.rows)
    _record(cores.rows, labels, True, clustering.labels, clustering.is_core)

    if len(others := np.flatnonzero(crowding == ACCOMPANIED)):
        cores.set_labels(labels)
        labels = cores.lowest_labels(search, others)
        _record(search.rows.take(others), labels, False, clustering.labels, clustering.is_core)
    return clustering


def _number_by_first_row(components: IntArray, rows: IntArray) -> IntArray:
    unused = np.iinfo(np.int32).max
    first_rows = np.full(len(rows), unused, np.int32)
    np.minimum.at(first_rows, components, rows)
    used = np.flatnonzero(first_rows != unused)
    numbers = np.empty(len(rows), np.int32)
    numbers[used[np.argsort(first_rows[used])]] = np.arange(len(used))
    return numbers.take(components)


@kernel
def _record(rows: IntArray, found: IntArray, core: bool, labels: IntArray, is_core: BoolArray) -> None:
    for i in range(len(rows)):
        if found[i] != NOISE:
            labels[rows[i]], is_core[rows[i]] = found[i], core
