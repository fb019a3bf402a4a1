"""k-means and the silhouette."""

from importlib import import_module

import numpy as np

from benchmarks.datasets import blobs, public, standardised
from benchmarks.row import OURS, Row, Standard, no_higher_than_best

ITERATIONS = 30
BIRCH1_INERTIA = 9.277286e13  # Lloyd's algorithm from the centres that the data was drawn around


def ours():
    import surefit

    return surefit


def scikit_learn():
    from sklearn import cluster

    return cluster


def onedal():
    from sklearnex import cluster

    return cluster


LIBRARIES = {OURS: ours, "scikit-learn": scikit_learn, "oneDAL": onedal}


def fitting(library, estimator="KMeans", **parameters):
    def prepare(data):
        X, start = data
        options = (
            {"n_clusters": start} if isinstance(start, int) else {"n_clusters": len(start), "init": start}
        )
        model = getattr(library(), estimator)(random_state=0, **options, **parameters)
        return lambda: model.fit(X).cluster_centers_

    return prepare


def faiss_from_centres(data):
    import faiss

    X, start = data

    def fit():
        model = faiss.Kmeans(X.shape[1], len(start), niter=ITERATIONS, max_points_per_centroid=len(X))
        model.train(X.astype(np.float32, copy=False), init_centroids=start.astype(np.float32))
        return model.centroids

    return fit


def inertia(data, centres):
    X, centres = data[0], centres.astype(np.float64)
    total = 0.0
    for start in range(0, len(X), 10_000):
        rows = X[start : start + 10_000].astype(np.float64)
        total += ((centres**2).sum(1) - 2 * rows @ centres.T).min(1).sum() + (rows**2).sum()
    return total


def with_centres(X, k):
    """Distinct rows to start from, since each library fills an empty cluster in its own way."""
    rng = np.random.default_rng(1)
    rows = np.unique(X[rng.choice(len(X), 2 * k, replace=False)], axis=0)
    return X, rng.permutation(rows)[:k]


def pixels():
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32) / 255


def lloyd_row(name, job, target, data):
    fixed = {"n_init": 1, "max_iter": ITERATIONS, "tol": 0}
    contenders = {name: fitting(library, **fixed) for name, library in LIBRARIES.items()}
    contenders["scikit-learn Elkan"] = fitting(scikit_learn, algorithm="elkan", **fixed)
    contenders["faiss"] = faiss_from_centres
    standard = no_higher_than_best(1e-3, "inertia within 0.1%")
    return Row(name, f"{ITERATIONS} Lloyd iterations, {job}", target, data, contenders, inertia, standard)


def silhouette(module):
    def prepare(data):
        score = import_module(module).silhouette_score
        return lambda: score(*data)

    return prepare


def red_wine():
    return standardised(
        np.loadtxt(public("tables/winequality-red.csv"), delimiter=";", skiprows=1)[:, :11]
    ), 5


DEFAULTS = {name: fitting(library) for name, library in LIBRARIES.items()}
WITHIN_ONE_PERCENT = no_higher_than_best(0.01, "inertia within 1%")

ROWS = [
    lloyd_row("K1", "k = 64, the pixels of `china.jpg`", 5, lambda: with_centres(pixels(), 64)),
    lloyd_row("K2", "k = 32, 1M x 16", 5, lambda: with_centres(blobs(10**6, 16, 32, 1.5)[0], 32)),
    lloyd_row(
        "K3",
        "k = 256, 200k x 128 float32",
        4,
        lambda: with_centres(blobs(200_000, 128, 256, 0.5, np.float32)[0], 256),
    ),
    Row(
        "K4",
        "`KMeans(100)`, birch1",
        2,
        lambda: (np.loadtxt(public("clustering/birch1.data.gz")), 100),
        DEFAULTS,
        inertia,
        Standard("within 0.5% of the reference inertia", lambda ours, _: ours <= 1.005 * BIRCH1_INERTIA),
    ),
    Row(
        "K5",
        "`MiniBatchKMeans(32)`, 1M x 16",
        10,
        lambda: (blobs(10**6, 16, 32, 1.5)[0], 32),
        {name: fitting(LIBRARIES[name], "MiniBatchKMeans") for name in (OURS, "scikit-learn")},
        inertia,
        WITHIN_ONE_PERCENT,
    ),
    Row(
        "K6",
        "exact silhouette, 30k x 16",
        20,
        lambda: blobs(30_000, 16, 8, 1),
        {OURS: silhouette("surefit"), "scikit-learn": silhouette("sklearn.metrics")},
        lambda _, score: float(score),
        Standard("within 1e-9", lambda ours, peers: all(abs(ours - peer) <= 1e-9 for peer in peers.values())),
    ),
    Row("K7", "`KMeans(5)`, red wine (1,599 x 11)", 1, red_wine, DEFAULTS, inertia, WITHIN_ONE_PERCENT),
    Row(
        "K8",
        "`KMeans(32)`, 10M x 16 float32 (640 MB)",
        None,
        lambda: (blobs(10**7, 16, 32, 1.5, np.float32)[0], 32),
        DEFAULTS,
        inertia,
        WITHIN_ONE_PERCENT,
    ),
]
