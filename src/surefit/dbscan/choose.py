"""Choosing eps, from the k-distance curve and a sweep."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from surefit.compute import progress
from surefit.compute.arrays import FloatArray, IntArray, Matrix, values_per_row
from surefit.compute.inputs import check_rows
from surefit.compute.parameters import check_integer, random_generator
from surefit.dbscan.grid_keys import MOST_COLUMNS
from surefit.dbscan.metrics import Metric, metric_named, searched_densely
from surefit.dbscan.precomputed import check_distances
from surefit.dbscan.space import LabelledColumns, LabelledRows, check_size, cluster
from surefit.dbscan.stability import Partition, best_stable_range

_STEPS_TO_DOUBLE = 12  # steps of the sweep over which a typical ball comes to hold twice the points
_MOST_STEPS = 120
_MOST_ROWS = 150_000  # that are swept, in few dimensions
_MOST_ON_CURVE = 20_000
_CORE_SHARE = 0.9  # that the suggestion aims for when no range is stable


@dataclass(frozen=True)
class EpsSweep:
    """What DBSCAN finds at each of a rising series of radii."""

    eps: FloatArray
    n_clusters: IntArray
    noise_share: FloatArray
    #: How many rows were clustered. If fewer than the table's, the counts are those of a random sample,
    #: and `eps` is rescaled to the density of the whole table.
    n_rows: int


@dataclass(frozen=True)
class EpsChoice:
    eps: float
    min_samples: int
    #: The range around `eps` over which the clustering hardly changes. If there is none, the data shows
    #: no clear clusters, and `eps` merely makes nine rows in ten core.
    stable_range: tuple[float, float] | None
    #: In rising order, the least eps at which each row is core; for a random sample, if the rows are many.
    k_distances: FloatArray = field(repr=False)
    sweep: EpsSweep = field(repr=False)


def choose_eps(
    X: Any, min_samples: int = 5, *, metric: str = "euclidean", random_state: Any = 0
) -> EpsChoice:
    """Suggest DBSCAN's `eps`: the middle of a range over which the clustering is stable.

    `min_samples` and `metric` are those to be given to `DBSCAN`. A large table is sampled, by
    `random_state`, so that the sweep takes a few seconds whatever its size.

    >>> from sklearn.datasets import make_moons
    >>> from surefit import DBSCAN
    >>> X, _ = make_moons(200, noise=0.05, random_state=0)
    >>> choice = choose_eps(X, min_samples=10)
    >>> DBSCAN(choice.eps, min_samples=10).fit(X).n_clusters_
    2
    """
    min_samples, measure = check_integer("min_samples", min_samples), metric_named(metric)
    rng, X = random_generator(random_state), check_rows(X)
    check_size(X)
    n_rows = X.shape[0]
    if n_rows < max(min_samples, 2):
        raise ValueError(f"X has {n_rows} row(s), too few to choose eps with min_samples={min_samples}")
    if measure is None:
        if not isinstance(X, np.ndarray):
            raise ValueError("choose_eps needs every distance, so a precomputed X must be a dense array")
        check_distances(X, square=True)

    table = _Table(X, measure, rng)
    k_distances = np.sort(table.kth_distances(min_samples))
    sample = table.sample(table.affordable_rows())
    # A sample has to hold many balls, so a very large `min_samples` is scaled down for it.
    k = min_samples if sample is table else min(min_samples, sample.n_rows // 50)
    radii, partitions = _sweep(sample, k)
    steps = best_stable_range(partitions)
    middle = (steps.first + steps.last) // 2 if steps else len(radii) // 2
    if sample is not table:
        factor = _thinning(sample.kth_distances(k), k_distances, radii[middle])
        radii = np.array([_rounded(radius * factor) for radius in radii])

    counts, noise = (
        np.array([p.n_clusters for p in partitions]),
        np.array([p.noise_share for p in partitions]),
    )
    sweep = EpsSweep(radii, counts, noise, sample.n_rows)
    if steps is None:
        # A hair above, since on rounded data many distances equal the quantile but for rounding errors.
        eps = _rounded(1.001 * np.quantile(k_distances, _CORE_SHARE)) or radii[0]
        return EpsChoice(float(eps), min_samples, None, k_distances, sweep)
    ends = float(radii[steps.first]), float(radii[steps.last])
    return EpsChoice(float(radii[middle]), min_samples, ends, k_distances, sweep)


class _Table:
    """Rows, or a square of distances, with a search among them."""

    def __init__(self, X: Matrix, metric: Metric | None, rng: np.random.Generator) -> None:
        self.X, self.metric, self.n_rows, self._rng = X, metric, X.shape[0], rng
        self._on_grid = metric is not None and metric.points(X[:1], True).shape[1] <= MOST_COLUMNS
        # In units of one column of a dense tile.
        self._work_per_pair: float = X.shape[1] + 4 if searched_densely(X) else 12 * (values_per_row(X) + 4)
        if metric is None:
            self._work_per_pair = 60
        labels = np.zeros(self.n_rows, np.int32)
        self._search = (
            LabelledRows(X, labels, metric, math.inf) if metric else LabelledColumns(labels, math.inf)
        )
        count = _MOST_ON_CURVE if self._on_grid else 4e10 / (self.n_rows * self._work_per_pair)
        self._queries = X[self._picks(int(np.clip(count, 256, _MOST_ON_CURVE)))]

    def affordable_rows(self) -> int:
        """How many rows can be clustered a hundred times in a few seconds."""
        return _MOST_ROWS if self._on_grid else max(int(math.sqrt(2e9 / self._work_per_pair)), 500)

    def sample(self, count: int) -> _Table:
        if count >= self.n_rows:
            return self
        picks = self._picks(count)
        return _Table(self.X[picks] if self.metric else self.X[np.ix_(picks, picks)], self.metric, self._rng)

    def kth_distances(self, k: int) -> FloatArray:
        """From some of the rows to their k-th nearest, counting themselves. Fewer, if k is large."""
        return self._search.kth_distances(self._queries[:: 1 + self._queries.shape[0] * k // 2_000_000], k)

    def _picks(self, count: int) -> IntArray:
        if count >= self.n_rows:
            return np.arange(self.n_rows)
        return np.sort(self._rng.choice(self.n_rows, count, replace=False))


def _sweep(table: _Table, min_samples: int) -> tuple[FloatArray, list[Partition]]:
    """Cluster at radii that rise by a constant factor, from mostly noise until one cluster takes all."""
    radius, factor = _first_radius_and_factor(table, min_samples)
    radii: list[float] = []
    partitions: list[Partition] = []
    with progress.task("Trying values of eps", _MOST_STEPS) as update:
        for step in range(_MOST_STEPS):
            radii.append(_rounded(radius * factor**step))
            partitions.append(Partition.of(cluster(table.X, table.metric, radii[-1], min_samples).labels))
            update(step + 1, f"eps {radii[-1]:.4g}")
            if partitions[-1].n_clusters == 1 and partitions[-1].noise_share < 0.01:
                break
    return np.array(radii), partitions


def _first_radius_and_factor(table: _Table, k: int) -> tuple[float, float]:
    """Equal steps of density, so that they suit data of any intrinsic dimension."""
    near = table.kth_distances(k)
    mostly_copies = np.mean(near == 0) > 0.1
    while not near.any():
        if k >= table.n_rows:
            raise ValueError("the rows of X are all alike, so every eps gives the same single cluster")
        k = min(8 * k, table.n_rows)
        near = table.kth_distances(k)
    far = table.kth_distances(min(2 * k, table.n_rows))
    low, high = np.quantile(near[near > 0], [0.1, 0.99])
    doubling = np.exp(np.log(far[far > 0]).mean() - np.log(near[near > 0]).mean())
    if mostly_copies:
        low /= 2
    reaching = (high / low) ** (1 / (0.8 * _MOST_STEPS))
    return float(low), float(max(min(doubling, 4) ** (1 / _STEPS_TO_DOUBLE), reaching, 1.002))


def _thinning(in_sample: FloatArray, in_table: FloatArray, eps: float) -> float:
    """The factor on eps that leaves the same share of the whole table core as of the sample."""
    share = np.clip(np.mean(in_sample <= eps), 0.5, 0.99)
    sparser, denser = np.quantile(in_sample, share), np.quantile(in_table, share)
    return float(denser / sparser) if denser and sparser else 1.0


def _rounded(value: Any) -> float:
    return float(f"{value:.4g}")
