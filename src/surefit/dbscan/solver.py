"""DBSCAN without neighbour lists.

A point is *core* if its ball holds enough weight. A cluster is a set of core points joined through
neighbours, with the *border* points in their reach. Numbering clusters by their first core row, and
giving a border point the lowest cluster in reach, yields the labels of the classic row-by-row algorithm.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.compute.blocks import spans
from surefit.compute.jit import kernel
from surefit.compute.threads import spread
from surefit.dbscan.ball import ACCOMPANIED, CORE, NOISE
from surefit.dbscan.grid import Grid
from surefit.dbscan.search import Search
from surefit.dbscan.tree import Tree
from surefit.dbscan.tree_links import lowest_linked

#: Up to this `min_samples`, or the number of columns, waiting links take about as much room as the tree.
_MOST_LINKS = 32


@dataclass(frozen=True)
class Clustering:
    labels: IntArray
    is_core: BoolArray
    #: The labelled core points, if they lie on a grid, which needs nothing else to label new points.
    grid: Grid | None = None

    @staticmethod
    def all_noise(n_rows: int) -> Clustering:
        return Clustering(np.full(n_rows, NOISE, np.intp), np.zeros(n_rows, np.bool_))


def dbscan(search: Search, weights: FloatArray | None, enough: float) -> Clustering:
    if isinstance(search, Tree) and weights is None and enough <= max(_MOST_LINKS, search.n_columns):
        return _in_one_pass(search, math.ceil(enough))
    crowding = search.crowding(weights, enough)
    if weights is not None:
        # A weightless row joins nothing, and a light ball may still hold a core point.
        crowding[(crowding != CORE) | (weights[search.rows] == 0)] = ACCOMPANIED
    found = Clustering.all_noise(len(search.rows))
    if not (crowding == CORE).any():
        return found

    cores = search.select(np.flatnonzero(crowding == CORE))
    labels = _number_by_first_row(cores.components(), cores.rows, len(cores.rows))
    cores.set_labels(labels)
    _record(found, cores.rows, labels, core=True)
    if len(others := np.flatnonzero(crowding == ACCOMPANIED)):
        _record(found, search.rows.take(others), cores.lowest_labels(search, others), core=False)
    return replace(found, grid=cores) if isinstance(cores, Grid) else found


def _in_one_pass(tree: Tree, min_samples: int) -> Clustering:
    """Where distances are dear, it pays to measure each only once."""
    links, found = tree.links(min_samples), Clustering.all_noise(len(tree.rows))
    cores, others = np.flatnonzero(links.counts >= min_samples), np.flatnonzero(links.counts < min_samples)
    labels, borders = np.full(len(tree.rows), NOISE, np.int32), np.empty(len(others), np.int32)
    labels[cores] = _number_by_first_row(links.parents[cores], tree.rows[cores], len(labels))
    _record(found, tree.rows, labels, core=True)
    lowest_linked(links.waiting, labels, others, borders)
    _record(found, tree.rows[others], borders, core=False)
    return found


def _number_by_first_row(components: IntArray, rows: IntArray, n_positions: int) -> IntArray:
    unused = np.iinfo(np.int32).max
    first_rows = np.full(n_positions, unused, np.int32)
    np.minimum.at(first_rows, components, rows)
    used = np.flatnonzero(first_rows != unused)
    numbers = np.empty(n_positions, np.int32)
    numbers[used[np.argsort(first_rows[used])]] = np.arange(len(used))
    return numbers.take(components)


def _record(found: Clustering, rows: IntArray, labels: IntArray, *, core: bool) -> None:
    spread(lambda s: _scatter(rows[s], labels[s], core, found.labels, found.is_core), spans(len(rows), 3))


@kernel
def _scatter(rows: IntArray, labels: IntArray, core: bool, out: IntArray, is_core: BoolArray) -> None:
    for i in range(len(rows)):
        if labels[i] != NOISE:
            out[rows[i]], is_core[rows[i]] = labels[i], core
