"""Lloyd's algorithm and its start, for rows on a cluster. An iteration is one round, and keeps no bounds."""

import functools
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from surefit.compute.arrays import BoolArray, FloatArray, IntArray, Matrix, dense_rows, read_only
from surefit.compute.inputs import require_weight
from surefit.compute.partitions import Partitions
from surefit.kmeans import coreset
from surefit.kmeans.assignment import Assignment, members_and_variety, sample_stride, spare_rows
from surefit.kmeans.search import Search, nearest_centres
from surefit.kmeans.seeding import plus_plus
from surefit.kmeans.start import default_sample_size, starting_centres
from surefit.kmeans.sums import Sums, own_squares, weighty


class ClusterRows:
    """The rows of positive weight. The companions of `partitions` are y, which is None, and the weights."""

    def __init__(self, partitions: Partitions, weighted: bool) -> None:
        self.partitions = partitions
        counts, masses = zip(*partitions.map(_count), strict=True) if weighted else [partitions.lengths] * 2
        self._edges, self.mass = np.cumsum([0, *counts]), require_weight(float(sum(masses)))
        self.shape = int(self._edges[-1]), partitions.shape[1]

    def take(self, positions: IntArray) -> tuple[Matrix, FloatArray]:
        """A few rows, by their sorted positions, and their weights."""
        each = np.split(positions, np.searchsorted(positions, self._edges[1:-1]))
        own = [picks - edge for picks, edge in zip(each, self._edges[:-1], strict=True)]
        return _stacked(self.partitions.map(_take, each=own))

    @functools.cached_property
    def spaced_sample(self) -> FloatArray:
        positions = np.arange(0, self.shape[0], sample_stride(*self.shape))
        return dense_rows(self.take(positions)[0], slice(None))

    def coreset(self, k: int, rng: np.random.Generator) -> tuple[Matrix, FloatArray]:
        """As `coreset.coreset`, with each pass a round."""
        n, size = self.shape[0], default_sample_size(k)
        if n <= 2 * size:
            return self.take(np.arange(n))
        few = self.take(coreset.first_picks(n, k, size, rng))
        rough = plus_plus(*few, k, rng)
        odds = coreset.odds(lambda limit: self.partitions.sum(_cost_below, rough, limit), self.mass, size)
        seeds = rng.integers(2**63, size=len(self.partitions.rows))
        sample = _stacked(self.partitions.map(_draw, rough, odds, size, each=seeds))
        return sample if len(sample[1]) >= k else few

    def start(self, k: int, rng: np.random.Generator, *, init: Any, repaired: bool) -> ClusterAssignment:
        given = not (isinstance(init, str) or callable(init))
        X, weights = (self.partitions.like, None) if given else self.coreset(k, rng)
        return ClusterAssignment(self, starting_centres(X, weights, k, rng, init=init, repaired=repaired))


class ClusterAssignment(Assignment):
    """No labels are stored: they follow from the centres, so a worker that is lost takes no state with it."""

    def __init__(self, rows: ClusterRows, centres: FloatArray) -> None:
        self.rows, self._centres = rows, centres
        self._tally(None)

    @property
    def centres(self) -> FloatArray:
        return self._centres

    def move_to(self, centres: FloatArray) -> tuple[int, float]:
        previous, self._centres = self._centres, centres
        return self._tally(previous), float(np.square(centres - previous).sum())

    def counted(self) -> Sums:
        return self._latest

    def sample(self) -> FloatArray:
        return self.rows.spaced_sample

    def sample_labels(self) -> IntArray:
        return nearest_centres(self.sample(), self.centres)

    def means(self) -> FloatArray:
        means, empty = self._latest.means(self.centres)
        if not empty:
            return means
        clusters = np.flatnonzero(self._latest.counts == 0)
        far = self._farthest(len(clusters))
        taken = spare_rows(far.squares, far.labels, self._latest.counts, len(clusters))
        if taken:
            rows, weights, labels = far.rows[taken], read_only(far.weights[taken]), far.labels[taken]
            anchors = self._latest.anchors
            table = self._latest.table - Sums.of(rows, weights, labels, anchors).table
            means = Sums(anchors, table).means(self.centres)[0]
            means[clusters[: len(taken)]] = rows
        return means

    def _tally(self, previous: FloatArray | None) -> int:
        partitions = self.rows.partitions
        changed, table = partitions.sum(_tally, self.centres, previous)
        self._latest = Sums(self.centres if partitions.dense else np.zeros(self.centres.shape), table)
        return changed

    def _farthest(self, wanted: int) -> _Far:
        """Each partition's farthest rows, in clusters whose rows are not all the same."""
        partitions = self.rows.partitions
        members, present, varied = map(np.array, zip(*partitions.map(_variety, self.centres), strict=True))
        first = members[present.argmax(axis=0), np.arange(len(self.centres))]
        varied = (varied | present & (members != first).any(axis=2)).any(axis=0)
        # A cluster must keep its last row, so twice as many as are wanted will always do.
        found = partitions.map(_farthest, self.centres, varied, 2 * wanted)
        return _Far(*map(np.concatenate, zip(*found, strict=True)))


class _Far(NamedTuple):
    rows: FloatArray
    weights: FloatArray
    labels: IntArray
    squares: FloatArray


def inertia(partitions: Partitions, centres: FloatArray) -> float:
    return float(Sums(centres, partitions.sum(_tally, centres, None)[1]).squares.sum())


def _stacked(parts: list[tuple[Matrix, FloatArray]]) -> tuple[Matrix, FloatArray]:
    rows, weights = zip(*parts, strict=True)
    X = np.concatenate(rows) if isinstance(rows[0], np.ndarray) else sparse.vstack(rows, "csr")
    return X, read_only(np.concatenate(weights))


def _count(X: Matrix, _: None, weights: FloatArray) -> tuple[int, float]:
    return int(np.count_nonzero(weights)), float(weights.sum())


def _take(X: Matrix, _: None, weights: FloatArray | None, picks: IntArray) -> tuple[Matrix, FloatArray]:
    if weights is None:
        return X[picks], np.ones(len(picks))
    picks = np.flatnonzero(weights)[picks]
    return X[picks], weights[picks]


def _tally(X: Matrix, _: None, weights: Any, centres: FloatArray, previous: Any) -> tuple[int, FloatArray]:
    """How many rows the `previous` centres would label otherwise, and the table of sums."""
    search = Search(X, None, centres, once=True)
    table = Sums.of(X, weights, search.labels, centres).table
    if previous is None:
        return 0, table
    # The bounds just found spare most rows a second search.
    if (kept := weighty(weights)) is None:
        return search.move_to(previous)[0], table
    labels = search.labels[kept]
    search.move_to(previous)
    return int(np.count_nonzero(labels != search.labels[kept])), table


def _distances(X: Matrix, rough: FloatArray) -> FloatArray:
    """To the nearest rough centre, in units that all the partitions agree on."""
    unit = float(np.ptp(rough, axis=0).max()) or 1.0
    return Search(X, None, rough, once=True).distances()[0] / unit


def _cost_below(X: Matrix, _: None, weights: Any, rough: FloatArray, limit: float) -> tuple[float, int]:
    return coreset.cost_below(_distances(X, rough), weights, limit)


def _draw(
    X: Matrix, _: None, weights: Any, rough: FloatArray, odds: Any, size: int, seed: int
) -> tuple[Matrix, FloatArray]:
    room = min(4 * size, X.shape[0] + 1)
    picks, inflated = coreset.draw(_distances(X, rough), weights, odds, room, np.random.default_rng(seed))
    return X[picks], inflated


def _variety(X: Matrix, _: None, weights: Any, centres: FloatArray) -> tuple[Any, ...]:
    return members_and_variety(X, weights, nearest_centres(X, centres), len(centres))


def _farthest(X: Matrix, _: None, weights: Any, centres: FloatArray, varied: BoolArray, count: int) -> _Far:
    labels, weights = nearest_centres(X, centres), np.ones(X.shape[0]) if weights is None else weights
    squares = own_squares(X, labels, centres) * (varied[labels] & (weights > 0))
    picks = np.sort(np.argsort(-squares, kind="stable")[:count])
    return _Far(dense_rows(X, picks), weights[picks], labels[picks], squares[picks])
