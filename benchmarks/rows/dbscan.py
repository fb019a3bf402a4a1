"""DBSCAN: fitting from two dimensions to 64 and on the globe, then small, huge and degenerate tables."""

import hashlib
from functools import partial

import numpy as np

from benchmarks.datasets import blobs, documents, public
from benchmarks.row import OURS, Row, Standard

MIN_SAMPLES = 10


def ours(X, **settings):
    from surefit import DBSCAN

    return lambda: DBSCAN(min_samples=MIN_SAMPLES, **settings).fit(X).labels_


def scikit_learn(X, n_jobs=-1, **settings):
    from sklearn.cluster import DBSCAN

    return lambda: DBSCAN(min_samples=MIN_SAMPLES, n_jobs=n_jobs, **settings).fit(X).labels_


def onedal(X, **settings):
    from sklearnex.cluster import DBSCAN

    return lambda: DBSCAN(min_samples=MIN_SAMPLES, **settings).fit(X).labels_


def wang_gu_shun(X, eps):
    from dbscan import DBSCAN

    return lambda: DBSCAN(X, eps=eps, min_samples=MIN_SAMPLES)[0]


def ours_predicting(X, eps):
    from surefit import DBSCAN

    model, new = DBSCAN(eps, min_samples=MIN_SAMPLES).fit(X), X[::-1] + eps / 3
    return lambda: model.predict(new)


def summary(_, labels):
    digest = hashlib.sha256(labels.astype(np.int64).tobytes()).hexdigest()[:8]
    return f"{labels.max() + 1:,} clusters, {np.mean(labels < 0):.1%} noise, labels {digest}"


# The `dbscan` package numbers and even counts clusters differently, so it is a peer for time only.
SAME_LABELS = Standard(
    "scikit-learn's labels, exactly",
    lambda ours, peers: ours == peers["scikit-learn"] if "scikit-learn" in peers else None,
    str,
)

PEERS = {"scikit-learn": scikit_learn, "oneDAL": onedal, "dbscan": wang_gu_shun}


def row(name, job, target, data, peers, contender=ours, **settings):
    contenders = {OURS: contender} | peers
    contenders = {name: partial(prepare, **settings) for name, prepare in contenders.items()}
    return Row(name, job, target, data, contenders, summary, SAME_LABELS)


def only(*names):
    return {name: PEERS[name] for name in names}


def blob_rows(n, d):
    return lambda: blobs(n, d, 20, 5)[0]


def cities():
    import polars as pl

    return np.radians(
        pl.read_csv(public("geo/rg_cities1000.csv.gz"), columns=["lat", "lon"]).to_numpy(order="c")
    )


def square(n):
    """Uniform, at a density that makes about half the points core."""
    return lambda: np.random.default_rng(0).uniform(0, np.sqrt(n * np.pi / 10), (n, 2))


TREES = only("scikit-learn", "dbscan")  # oneDAL compares all pairs, and takes minutes on these

ROWS = [
    row("D1", "DBSCAN, eps 0.02, blobs 1M x 2", 5, blob_rows(1_000_000, 2), TREES, eps=0.02),
    row("D2", "DBSCAN, eps 0.15, blobs 500k x 3", 4, blob_rows(500_000, 3), TREES, eps=0.15),
    row("D3", "DBSCAN, eps 1.4, blobs 100k x 8", 4, blob_rows(100_000, 8), TREES, eps=1.4),
    row(
        "D4",
        "DBSCAN, eps 8.5, blobs 50k x 64",
        5,
        blob_rows(50_000, 64),
        only("scikit-learn", "oneDAL"),
        eps=8.5,
    ),
    row(
        "D5",
        "DBSCAN, haversine, 25 km, 144,563 towns",
        20,
        cities,
        only("scikit-learn"),
        eps=25 / 6371,
        metric="haversine",
    ),
    row(
        "D6",
        "DBSCAN, blobs 200 x 2",
        1,
        blob_rows(200, 2),
        {"scikit-learn": partial(scikit_learn, n_jobs=None)},
        eps=1.5,
    ),
    row(
        "D7",
        "`predict` on 1M new points with D1's model",
        None,
        blob_rows(1_000_000, 2),
        {},
        ours_predicting,
        eps=0.02,
    ),
    row("D8", "DBSCAN, uniform 1M x 2", None, square(1_000_000), only("dbscan"), eps=1.0),
    row("D9", "DBSCAN, uniform 10M x 2 at the same density", None, square(10_000_000), {}, eps=1.0),
    row(
        "D10",
        "DBSCAN, 1M identical points in 8 dimensions",
        None,
        lambda: np.ones((1_000_000, 8)),
        {},
        eps=0.5,
    ),
    row("D11", "DBSCAN, an eps that covers blobs 1M x 8", None, blob_rows(1_000_000, 8), {}, eps=1000.0),
    row(
        "D12",
        "DBSCAN, cosine, 10k sparse documents",
        1,
        lambda: documents(10_000)[0],
        only("scikit-learn"),
        eps=0.3,
        metric="cosine",
    ),
]
