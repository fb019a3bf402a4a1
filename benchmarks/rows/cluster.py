"""Fits on a Dask cluster: a worker process for each core, on loopback, with the rows already there.

Beside each objective are the fit's rounds (graphs sent to the scheduler), its tasks, and all the bytes
that crossed loopback meanwhile, Dask's own messages included.
"""

import atexit
import logging
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from benchmarks.datasets import blobs, linear
from benchmarks.row import OURS, Row, Standard, no_higher_than_best
from benchmarks.rows.kmeans import inertia, with_centres

ITERATIONS = 20


class Outcome(NamedTuple):
    value: Any
    rounds: int
    tasks: int
    megabytes: float

    def __str__(self) -> str:
        return f"{self.value:.9g}, {self.rounds} rounds, {self.tasks:,} tasks, {self.megabytes:,.2f} MB moved"


def on_a_cluster(library, estimator, partitions=8, **parameters):
    def prepare(data):
        import dask.array as da
        import psutil
        from distributed import Client, LocalCluster, SchedulerPlugin, wait

        class Counter(SchedulerPlugin):
            rounds = tasks = 0

            def update_graph(self, scheduler, **_):
                self.rounds += 1

            def transition(self, key, start, finish, *_, **__):
                self.tasks += (start, finish) == ("processing", "memory")

        def scattered(array):
            parts = np.array_split(array, partitions)
            futures = client.scatter(parts, hash=False)
            pairs = zip(futures, parts, strict=True)
            return da.concatenate([da.from_delayed(f, part.shape, part.dtype) for f, part in pairs]).persist()

        X, other = data
        kind, options = getattr(import_module(library), estimator), dict(parameters)
        cluster = LocalCluster(
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        )
        client, counter = Client(cluster), Counter()
        atexit.register(cluster.close)
        cluster.scheduler.add_plugin(counter)
        arrays = [scattered(X)]
        if estimator != "KMeans":
            arrays.append(scattered(other))
        elif isinstance(other, int):
            options |= {"n_clusters": other}
        else:
            options |= {"n_clusters": len(other), "init": other}
        wait(arrays)

        def fit():
            counter.rounds = counter.tasks = 0
            before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
            model = kind(**options).fit(*arrays)
            moved = psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before
            return Outcome(model, counter.rounds, counter.tasks, moved / 1e6)

        return fit

    return prepare


def row(name, job, target, data, contenders, objective, tolerance, words):
    plain = no_higher_than_best(tolerance, words)
    standard = Standard(
        words,
        lambda ours, peers: plain.met(ours.value, {name: peer.value for name, peer in peers.items()}),
        str,
    )

    def judged(data, outcome):
        return outcome._replace(value=float(objective(data, outcome.value)))

    return Row(name, f"on a cluster, {job}", target, data, contenders, judged, standard)


def model_inertia(data, model):
    return inertia(data, model.cluster_centers_)


def scores(X, model):
    return X @ np.ravel(model.coef_) + model.intercept_


def log_loss(data, model):
    X, y = data
    return np.logaddexp(0, (1 - 2 * y) * scores(X, model)).sum() + np.square(model.coef_).sum() / 2


def squared_hinge(data, model):
    X, y = data
    return (
        np.square(np.maximum(1 + (1 - 2 * y) * scores(X, model), 0)).sum() + np.square(model.coef_).sum() / 2
    )


def squared_error(data, model):
    return np.square(data[1] - scores(data[0], model)).sum()


def two_classes(n):
    X, score = linear(n, 50)
    return X, (score > 0).astype(np.float64)


def glm(estimator):
    """dask-ml gets Newton's method, which for the logistic row is four times as quick as its L-BFGS."""
    return {
        OURS: on_a_cluster("surefit", estimator),
        "dask-ml": on_a_cluster("dask_ml.linear_model", estimator, solver="newton"),
    }


def k_means(**parameters):
    return {
        OURS: on_a_cluster("surefit", "KMeans", **parameters),
        "dask-ml": on_a_cluster("dask_ml.cluster", "KMeans", **parameters),
    }


ROWS = [
    row(
        "X1",
        f"{ITERATIONS} Lloyd iterations, 2M x 16, k = 32",
        5,
        lambda: with_centres(blobs(2_000_000, 16, 32, 1.5)[0], 32),
        k_means(max_iter=ITERATIONS, tol=0),
        model_inertia,
        1e-3,
        "inertia within 0.1%",
    ),
    row(
        "X2",
        "logistic, 2M x 50",
        5,
        lambda: two_classes(2_000_000),
        glm("LogisticRegression"),
        log_loss,
        1e-6,
        "objective within 1e-6 of the best",
    ),
    row(
        "X3",
        "default KMeans(32), 1M x 16",
        5,
        lambda: (blobs(1_000_000, 16, 32, 1.5)[0], 32),
        k_means(random_state=0),
        model_inertia,
        1e-3,
        "inertia within 0.1%",
    ),
    row(
        "X4",
        "least squares, 2M x 50",
        None,
        lambda: linear(2_000_000, 50),
        glm("LinearRegression"),
        squared_error,
        1e-10,
        "residual within 1e-10",
    ),
    row(
        "X5",
        "LinearSVC, 2M x 50",
        None,
        lambda: two_classes(2_000_000),
        {OURS: on_a_cluster("surefit", "LinearSVC")},
        squared_hinge,
        0,
        "objective no higher",
    ),
    row(
        "X6",
        "Dask's cost for each task: 10 Lloyd iterations on 200 partitions of 100 rows",
        None,
        lambda: with_centres(blobs(20_000, 16, 32, 0.5)[0], 32),
        {OURS: on_a_cluster("surefit", "KMeans", 200, max_iter=10, tol=0)},
        model_inertia,
        1e-3,
        "inertia within 0.1%",
    ),
]
