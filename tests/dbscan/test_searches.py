"""Every search against the naive algorithm, with duplicates, ties at eps and offsets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from surefit import DBSCAN
from surefit.compute.threads import limit_threads
from surefit.dbscan import grid, search, space
from surefit.dbscan.ball import EUCLIDEAN, Ball
from surefit.dbscan.tree import Tree
from tests.dbscan import naive

NORMS = ["euclidean", "manhattan", "chebyshev"]
seeds = st.integers(0, 10**6)

pytestmark = pytest.mark.filterwarnings("ignore:some points lie just beyond eps")


def awkward_points(rng, n, d):
    """Blobs, often on a lattice, with many copies of some points, far from the origin or from each other."""
    X = rng.normal(0, 4, (4, d))[rng.integers(4, size=n)] + rng.normal(size=(n, d))
    if step := rng.choice([0, 0.1, 0.5, 1]):
        X = np.round(X / step) * step
    X[rng.random(n) < rng.choice([0, 0.1, 0.25, 0.8])] = X[0]
    return X + rng.choice([0, 0, 1.7e9]) + rng.choice([0, 0, 1e3, 1e7]) * rng.integers(2, size=(n, 1))


def check_against_naive(X, new, metric, rng, layout=np.asarray, ties=True):
    D = naive.distances(X, X, metric)
    row = np.sort(D[rng.integers(len(X))])
    eps = row[row > 1e-12][: rng.choice([1, 5, 20, 200])].max(initial=1e-3)  # some pair lies at just eps
    eps = float(np.sqrt(eps) if metric == "euclidean" else eps) * (1 if ties else 1 + 1e-7)
    min_samples = int(rng.choice([1, 2, 4, 10, 32, 40]))
    weights = np.append(rng.integers(0, 5, len(X) - 1), 1) / 2 if rng.random() < 0.3 else None
    labels, cores = naive.dbscan(naive.limit(eps, metric) >= D, min_samples, weights)

    model = DBSCAN(eps, min_samples=min_samples, metric=metric).fit(layout(X), sample_weight=weights)
    np.testing.assert_array_equal(model.core_sample_indices_, cores)
    np.testing.assert_array_equal(model.labels_, labels)
    to_cores = naive.distances(new, X[cores], metric)
    predicted, least = naive.nearest(to_cores, labels[cores], naive.limit(eps, metric))
    np.testing.assert_array_equal(model.predict(layout(new)), predicted)
    scores = model.anomaly_score(layout(new))
    np.testing.assert_allclose(scores, np.sqrt(least) if metric == "euclidean" else least, 1e-7, 1e-12)
    np.testing.assert_array_equal(scores <= eps, predicted >= 0)


def check_norm(metric, n, d, seed, dtype=np.float64):
    rng = np.random.default_rng(seed)
    X = awkward_points(rng, n + 40, d).astype(dtype)
    X[-1] = 1e30
    check_against_naive(X[:n], X[n - 1 :], metric, rng)


@pytest.mark.parametrize("metric", NORMS)
@pytest.mark.parametrize("d", [1, 2, 3])
@given(n=st.integers(1, 400), seed=seeds)
def test_the_grid_is_exact(metric, d, n, seed):
    check_norm(metric, n, d, seed)


@pytest.mark.parametrize("metric", NORMS)
@given(n=st.integers(1, 400), d=st.sampled_from([4, 5, 9, 13, 35]), seed=seeds)
def test_the_tree_is_exact(metric, n, d, seed):
    check_norm(metric, n, d, seed)


@pytest.mark.parametrize("metric", NORMS)
@given(n=st.integers(1, 400), seed=seeds)
def test_a_grid_that_hands_its_work_to_the_tree_is_exact(metric, n, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid, "BUDGET", 5)
        check_norm(metric, n, 2, seed)


@given(n=st.integers(1, 300), seed=seeds)
def test_float32_rows_are_measured_in_float64(n, seed):
    rng = np.random.default_rng(seed)
    X = np.round(rng.normal(100, 1, (n + 20, 2)), 1).astype(np.float32)
    check_against_naive(X[:n], X[n:], "euclidean", rng)


@pytest.mark.parametrize("metric", NORMS)
@given(n=st.integers(1, 200), seed=seeds)
def test_wide_sparse_rows_are_exact(metric, n, seed):
    rng = np.random.default_rng(seed)
    X = np.zeros((n + 20, 100))
    X[:, rng.choice(100, 8, replace=False)] = awkward_points(rng, n + 20, 8) * (rng.random((n + 20, 8)) < 0.6)
    X[rng.random(n + 20) < 0.2] = X[0]
    check_against_naive(X[:n], X[n:], metric, rng, sparse.csr_matrix)


@pytest.mark.parametrize(("d", "layout"), [(2, np.asarray), (20, np.asarray), (200, sparse.csr_array)])
@given(n=st.integers(2, 150), seed=seeds)
def test_cosine_distance_is_exact(d, layout, n, seed):
    rng = np.random.default_rng(seed)
    X = np.zeros((n + 20, d))
    X[:, :20] = rng.normal(1, 1, (n + 20, min(d, 20))) * rng.lognormal(0, 5, (n + 20, 1))
    X[: n // 4] = 3 * X[n // 2]
    check_against_naive(X[:n], X[n:], "cosine", rng, layout, ties=False)


@pytest.mark.parametrize("metric", ["great_circle", "haversine"])
@given(n=st.integers(2, 300), size=st.sampled_from([1e-3, 1, 60]), seed=seeds)
def test_the_sphere_is_exact_at_the_poles_and_the_date_line(metric, n, size, seed):
    rng = np.random.default_rng(seed)
    places = np.array([[90, 0], [-90, 50], [10, 180], [40, -74]])[rng.integers(4, size=n + 20)]
    X = places + size * rng.normal(size=(n + 20, 2)) * np.where(np.abs(places[:, :1]) == 90, [1, 1e5], 1)
    X = np.c_[np.where(abs(X[:, 0]) > 90, np.sign(X[:, 0]) * 180 - X[:, 0], X[:, 0]), X[:, 1] % 360 - 180]
    X[: n // 4] = X[n // 2]
    X = X.clip([-90, -180], [90, 180]) * (np.pi / 180 if metric == "haversine" else 1)
    check_against_naive(X[:n], X[n:], metric, rng, ties=False)


@pytest.mark.parametrize("stored", [1, 0.5])
@given(n=st.integers(1, 80), min_samples=st.integers(1, 6), seed=seeds)
def test_precomputed_distances_need_not_be_symmetric_or_all_stored(stored, n, min_samples, seed):
    rng = np.random.default_rng(seed)
    D = np.where(rng.random((2 * n, n)) < stored, rng.integers(0, n + 1, (2 * n, n)), np.inf)
    places = np.nonzero(np.isfinite(D))
    given = D if stored == 1 else sparse.csr_array((D[places], places), D.shape)
    weights = np.append(rng.integers(0, 3, n - 1), 1)
    labels, cores = naive.dbscan((D[:n] <= 2) | np.eye(n, dtype=bool), min_samples, weights)
    model = DBSCAN(2, min_samples=min_samples, metric="precomputed").fit(given[:n], sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.core_sample_indices_, cores)
    found = model.predict(given[n:]), model.anomaly_score(given[n:])
    np.testing.assert_array_equal(found, naive.nearest(D[n:, cores], labels[cores], 2))


@pytest.mark.kernels
@pytest.mark.parametrize("d", [2, 13])
def test_kernels_handle_ragged_sizes(d):
    for n in (1, 7, 8, 9, 15, 16, 17, 31, 33, 63, 65, 129, 257):
        rng = np.random.default_rng(n)
        X = np.round(rng.normal(size=(n + 17, d)), 1)
        D = naive.distances(X, X[:n], "euclidean")
        eps = 0.5 if d == 2 else 3.3
        labels, cores = naive.dbscan(D[:n] <= eps * eps, 3)
        model = DBSCAN(eps, min_samples=3).fit(X[:n])
        np.testing.assert_array_equal(model.labels_, labels)
        np.testing.assert_array_equal(
            model.predict(X), naive.nearest(D[:, cores], labels[cores], eps * eps)[0]
        )


@pytest.mark.parametrize(("d", "eps"), [(1, 2e-4), (2, 0.025), (2, 0.3), (3, 0.13)])
def test_the_grid_and_the_tree_agree_on_many_blocks_at_any_thread_count(d, eps, monkeypatch):
    X, new = np.random.default_rng(d).normal(size=(2, 70_000, d))
    assert isinstance(search.search_among(X, Ball.of(EUCLIDEAN, eps)), grid.Grid)
    results = []
    for threads, build in (1, search.search_among), (5, search.search_among), (5, Tree):
        monkeypatch.setattr(space, "search_among", build)
        with limit_threads(threads):
            model = DBSCAN(eps, min_samples=10).fit(X)
            results.append((model.labels_, model.predict(new)))
    np.testing.assert_array_equal(results[0], results[1])
    np.testing.assert_array_equal(results[0], results[2])
