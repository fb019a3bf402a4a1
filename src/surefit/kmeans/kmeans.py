"""The `KMeans` estimator."""

import functools
from collections.abc import Callable
from typing import Any, Self

from surefit.compute import progress
from surefit.compute.convergence import Convergence
from surefit.compute.inputs import check_rows
from surefit.compute.parameters import check_choice, check_flag, check_integer, check_number, random_generator
from surefit.compute.partitioning import check_partitions
from surefit.compute.remote import is_dask
from surefit.kmeans.assignment import Assignment
from surefit.kmeans.cluster import ClusterRows
from surefit.kmeans.lloyd import lloyd
from surefit.kmeans.model import CentreModel
from surefit.kmeans.start import start


class KMeans(CentreModel):
    """Minimise the inertia: the weighted sum of squared distances from each row to its nearest centre.

    Parameters
    ----------
    n_clusters : int
    init : "k-means++", "random", an array of centres, or a function of `(X, n_clusters, random_state)`
    n_init : int or "auto"
        How many starts to keep the best of. "auto" is 10 for random rows or a function, and otherwise 1.
    max_iter : int
        The most iterations over all the rows, for each start.
    tol : float
        Stop once the centres' summed squared shift is this share of the data's variance, which is
        estimated so that outliers cannot inflate it. With 0, stop only when no row changes cluster.
    repair : bool
        After k-means++, move centres out of a poor local optimum. Other starts get plain Lloyd.
    verbose : bool or int
        Print progress on stderr.
    random_state : int, Generator, RandomState or None
    copy_x, algorithm
        Accepted for scikit-learn's sake. `X` is never changed, and one path serves "lloyd" and "elkan".

    Attributes
    ----------
    cluster_centers_, inertia_, n_iter_
    labels_ : absent after a fit to a Dask collection; `predict` gives them lazily
    cluster_sizes_ : the number of rows in each cluster
    cluster_radii_ : each cluster's root-mean-square distance from its centre
    convergence_ : how many rows changed cluster in each iteration

    Examples
    --------
    >>> model = KMeans(2, random_state=0).fit([[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]])
    >>> round(model.inertia_, 2)
    15.98
    >>> print(model.convergence_)
    converged after 1 iteration (rows that changed cluster: 0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        repair: bool = True,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.repair = repair
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres. A weight of n counts a row n times. `X` may be a Dask array or frame."""
        max_iter, tol = check_integer("max_iter", self.max_iter), check_number("tol", self.tol, least=0)
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        check_flag("copy_x", self.copy_x)
        repaired, n_starts = check_flag("repair", self.repair), self._n_starts(for_random=10)
        rng = random_generator(self.random_state)
        begin: Callable[..., Assignment]
        if is_dask(X):
            X = check_partitions(X, self, None, sample_weight)
            rows = ClusterRows(X, weighted=sample_weight is not None)
            self._require_rows(rows.shape[0], X.shape[0])
            begin = rows.start
        else:
            X = check_rows(X, self)
            begin = functools.partial(start, *self._weighty_rows(X, sample_weight))

        with progress.task("k-means", verbose=self.verbose) as report:

            def attempt() -> tuple[Assignment, Convergence]:
                assignment = begin(self.n_clusters, rng, init=self.init, repaired=repaired)
                return assignment, lloyd(assignment, max_iter, tol, report)

            best, self.convergence_ = min(
                (attempt() for _ in range(n_starts)), key=lambda fit: fit[0].inertia()
            )

        self.n_iter_ = self.convergence_.n_iter
        self._adopt(best, X)
        self.convergence_.warn_if_short(self, "Raise max_iter, or tol.")
        self._warn_if_clusters_are_empty()
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Find the centres, and return each row's cluster."""
        self.fit(X, sample_weight=sample_weight)
        return self.predict(X) if is_dask(X) else self.labels_
