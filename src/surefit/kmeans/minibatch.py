"""Mini-batch k-means (Sculley, 2010): each centre is the running mean of the rows it has been given."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from surefit.compute import progress
from surefit.compute.arrays import FloatArray, IntArray, Matrix, dense_rows, read_only
from surefit.compute.convergence import Convergence
from surefit.compute.inputs import check_rows
from surefit.compute.parameters import check_flag, check_integer, check_number, random_generator
from surefit.kmeans.assignment import Assignment
from surefit.kmeans.lloyd import lloyd
from surefit.kmeans.model import CentreModel
from surefit.kmeans.narrowing import Narrowing
from surefit.kmeans.search import Search
from surefit.kmeans.start import starting_centres
from surefit.kmeans.sums import Sums, own_squares, weighty

_MEASURE = "share of a batch's inertia that its step removed"
#: A centre averaged from m rows adds about 1/m to its cluster's inertia, so a fit lasts until m is this.
_ROWS_PER_CENTRE = 500


@dataclass
class _RunningMeans:
    centres: FloatArray
    seen: FloatArray  # the weight that each centre is the mean of
    _batch: Matrix = None
    _search: Search = field(init=False)

    def step(self, batch: Matrix, weights: FloatArray | None, starved: float) -> tuple[float, float, float]:
        """Return the batch's mean inertia, the share of it that this step removed, and the squared shift."""
        narrowing = Narrowing(batch)
        batch, earlier = narrowing.rows, narrowing.narrow(self.centres)
        labels = self._labels(batch, earlier)
        sums = Sums.of(batch, weights, labels, earlier)
        arrived, inertia = sums.weights, float(sums.squares.sum())
        self.seen = self.seen + arrived
        rates = np.divide(arrived, self.seen, out=np.zeros(len(arrived)), where=arrived > 0)
        pulls = sums.means(earlier)[0] - earlier
        squares = np.einsum("ij,ij->i", pulls, pulls)
        centres, kept = earlier + rates[:, None] * pulls, 1 - rates
        if (unused := np.flatnonzero(self.seen < starved * self.seen.max())).size:
            distances = own_squares(batch, labels, earlier) * (True if weights is None else weights > 0)
            rows = np.argsort(-distances)[: min(len(unused), np.count_nonzero(distances))]
            centres[unused[: len(rows)]], kept[unused[: len(rows)]] = dense_rows(batch, rows), 0
            self.seen[unused[: len(rows)]] = np.delete(self.seen, unused).min()
        self.centres = narrowing.widen(centres, self.centres, kept)
        removed = arrived @ (rates * (2 - rates) * squares)
        return float(inertia / arrived.sum()), removed / inertia if inertia else 0.0, rates**2 @ squares

    def _labels(self, batch: Matrix, centres: FloatArray) -> IntArray:
        """A small table is its own every batch, and keeps its bounds from one step to the next."""
        if self._batch is batch:
            self._search.move_to(centres)
        else:
            self._batch, self._search = batch, Search(batch, None, centres, once=True)
        return self._search.labels


def _picked(
    X: Matrix, weights: FloatArray | None, kept: IntArray | None, picks: IntArray | slice
) -> tuple[Matrix, FloatArray | None]:
    """Rows and their weights, by their places among those `kept`."""
    picks = picks if kept is None else kept[picks]
    return X[picks], None if weights is None else read_only(weights[picks])


class MiniBatchKMeans(CentreModel):
    """k-means from small random batches, or from a stream by `partial_fit`.

    `n_clusters`, `init`, `n_init`, `repair`, `verbose`, `random_state` and the fitted attributes are
    those of `KMeans`, with `n_steps_` for the number of batches.

    Parameters
    ----------
    max_iter : int
        The most passes over the rows.
    batch_size : int
    compute_labels : bool
        Whether to keep `labels_`.
    tol : float
        Stop once the centres' summed squared shift is this share of a batch's mean squared distance.
    max_no_improvement : int or None
        Stop after this many batches in a row that do not lower the smoothed inertia.
    init_size : int or None
        The size of the sample that k-means++ and the repair work on.
    reassignment_ratio : float
        Move a centre that has seen less than this share of the busiest one's weight to a poorly served
        row. This destroys small real clusters, hence the default of 0.

    Examples
    --------
    >>> model = MiniBatchKMeans(2, init=[[0.0], [10.0]])
    >>> model.partial_fit([[1.0], [9.0]]).partial_fit([[3.0], [11.0]]).cluster_centers_.ravel()
    array([ 2., 10.])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        repair: bool = True,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.0,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.repair = repair
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres. A weight of n counts a row n times."""
        self._check_parameters()
        rng = random_generator(self.random_state)
        X = check_rows(X, self)
        rows, weights = self._weighty_rows(X, sample_weight)
        means = self._start(rows, weights, rng)
        with progress.task("mini-batch k-means", verbose=self.verbose) as report:
            self.convergence_ = self._descend(means, rows, weights, rng, report)
        self.n_steps_ = self.convergence_.n_iter
        n = rows.shape[0] if weights is None else int(np.count_nonzero(weights))
        self.n_iter_ = -(-self.n_steps_ * min(self.batch_size, n) // n)
        assignment = Assignment(rows, weights, means.centres)
        if not assignment.counted().weights.all():
            lloyd(assignment, 10, 1e-4)  # which gives empty clusters rows, if there are any to spare
        self._keep(means, assignment, X)
        self.convergence_.warn_if_short(self, "Raise max_iter.")
        self._warn_if_clusters_are_empty()
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take one step with these rows. `labels_`, `inertia_`, sizes and radii describe them alone."""
        self._check_parameters()
        first = not hasattr(self, "cluster_centers_")
        if first:
            X = check_rows(X, self)
            rows, weights = self._weighty_rows(X, sample_weight)
            means = self._start(rows, weights, random_generator(self.random_state))
        else:
            X, centres = self._rows_and_centres(X)
            rows, weights = self._weighty_rows(X, sample_weight, enough=False)
            means = _RunningMeans(centres, self._seen)
        removed = means.step(rows, weights, self.reassignment_ratio)[1]
        self.n_steps_ = 1 if first else self.n_steps_ + 1
        history = (*(() if first else self.convergence_.history[-999:]), removed)
        self.convergence_ = Convergence(removed < 1e-4, self.n_steps_, removed, _MEASURE, history)
        self._keep(means, Assignment(rows, weights, means.centres), X)
        return self

    def _check_parameters(self) -> None:
        check_integer("max_iter", self.max_iter)
        check_integer("batch_size", self.batch_size)
        check_flag("repair", self.repair)
        check_flag("compute_labels", self.compute_labels)
        check_number("tol", self.tol, least=0)
        check_number("reassignment_ratio", self.reassignment_ratio, least=0, most=1)
        if self.max_no_improvement is not None:
            check_integer("max_no_improvement", self.max_no_improvement, least=0)
        if self.init_size is not None:
            check_integer("init_size", self.init_size)

    def _start(self, X: Matrix, weights: FloatArray | None, rng: np.random.Generator) -> _RunningMeans:
        k = self.n_clusters
        size = self.init_size and max(self.init_size, 3 * k)
        starts = [
            starting_centres(X, weights, k, rng, init=self.init, repaired=self.repair, sample_size=size)
            for _ in range(self._n_starts(for_random=3))
        ]
        if len(starts) > 1:
            starts.sort(key=lambda centres: Assignment(X, weights, centres).inertia())
        return _RunningMeans(starts[0], np.zeros(k))

    def _descend(
        self,
        means: _RunningMeans,
        X: Matrix,
        weights: FloatArray | None,
        rng: np.random.Generator,
        report: progress.Update,
    ) -> Convergence:
        kept = weighty(weights)
        n = X.shape[0] if kept is None else len(kept)
        size = min(self.batch_size, n)
        whole = _picked(X, weights, kept, slice(None)) if size == n else None
        most_steps = self.max_iter * n // size
        least_steps = min(_ROWS_PER_CENTRE * self.n_clusters // size, most_steps // 2)
        memory = max(2 * size / (n + size), 0.1)
        smoothed, lowest, stale = None, np.inf, 0
        history: list[float] = []
        converged = False
        while not converged and len(history) < most_steps:
            batch = whole or _picked(X, weights, kept, np.sort(rng.integers(n, size=size)))
            inertia, removed, shift = means.step(*batch, self.reassignment_ratio)
            history.append(removed)
            smoothed = inertia if smoothed is None else smoothed + memory * (inertia - smoothed)
            lowest, stale = (smoothed, 0) if smoothed < lowest * (1 - 1e-4) else (lowest, stale + 1)
            report(len(history), f"inertia per row {smoothed:.6g}")
            patient = self.max_no_improvement is None or stale < self.max_no_improvement
            converged = shift <= self.tol * inertia or (not patient and len(history) >= least_steps)
        # With no rule for stopping early, all that can be asked is that the last steps had little to do.
        converged = converged or float(np.mean(history[-10:])) < 1e-3
        return Convergence(bool(converged), len(history), history[-1], _MEASURE, tuple(history))

    def _keep(self, means: _RunningMeans, assignment: Assignment, X: Matrix) -> None:
        self._seen = means.seen
        self._adopt(assignment, X)
        if not self.compute_labels:
            del self.labels_

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        if self._seen.shape != (len(self.cluster_centers_),):
            raise ValueError("the weights seen must have an entry for each centre")
