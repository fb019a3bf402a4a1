import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from surefit import DBSCAN, choose_eps
from surefit.dbscan import choose
from surefit.dbscan.stability import Partition

G = np.random.default_rng


def score(X, y, eps, min_samples):
    return adjusted_rand_score(y, DBSCAN(eps, min_samples=min_samples).fit_predict(X))


@pytest.mark.parametrize("name", ["chameleon_t4_8k", "chameleon_t7_10k"])
@pytest.mark.parametrize("min_samples", [10, 13, 17, 20])
def test_the_suggestion_is_near_the_best_on_shapes_in_noise(data, name, min_samples):
    X, y = (np.loadtxt(data / "clustering" / f"{name}.{part}.gz") for part in ("data", "labels0"))
    best = max(score(X, y, eps, min_samples) for eps in np.geomspace(6, 16, 40))
    assert score(X, y, choose_eps(X, min_samples).eps, min_samples) > best - 0.05


@pytest.mark.parametrize(
    ("X", "y"),
    [
        make_moons(200, noise=0.05, random_state=0),
        make_circles(1000, noise=0.05, factor=0.5, random_state=1),
        make_blobs(600, 16, centers=6, random_state=1),
    ],
)
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_clear_clusters_are_found_in_any_units(X, y, scale):
    choice = choose_eps(X * scale, 10)
    low, high = choice.stable_range
    assert low < choice.eps < high
    assert score(X * scale, y, choice.eps, 10) > 0.98


def test_the_sweep_and_the_curve_are_what_they_say():
    X = make_moons(300, noise=0.08, random_state=0)[0]
    choice = choose_eps(X, 7)
    sweep = choice.sweep
    np.testing.assert_allclose(choice.k_distances, np.sort(np.sort(cdist(X, X))[:, 6]))
    for eps, n_clusters, noise_share in zip(sweep.eps, sweep.n_clusters, sweep.noise_share, strict=True):
        model = DBSCAN(eps, min_samples=7).fit(X)
        assert (model.n_clusters_, np.mean(model.labels_ == -1)) == (n_clusters, noise_share)
        assert len(model.core_sample_indices_) == np.sum(choice.k_distances <= eps)


def test_sparse_rows_and_given_distances_lead_to_the_same_choice():
    X = make_blobs(200, 3, random_state=0)[0].round()
    wide = sparse.csr_array(np.pad(X, [(0, 0), (0, 100)]))
    dense = choose_eps(X, 9, metric="manhattan")
    for other in (
        choose_eps(wide, 9, metric="l1"),
        choose_eps(cdist(X, X, "cityblock"), 9, metric="precomputed"),
    ):
        np.testing.assert_array_equal(other.k_distances, dense.k_distances)
        assert other.eps == dense.eps


def test_on_the_globe_eps_is_in_metres():
    X = np.array([[40.0, -74], [0, 180], [89.9, 0]]).repeat(100, 0) + G(0).normal(0, 0.01, (300, 2))
    choice = choose_eps(X, 10, metric="great_circle")
    assert 300 < choice.eps < 100_000
    assert DBSCAN(choice.eps, min_samples=10, metric="great_circle").fit(X).n_clusters_ == 3


def test_uniform_noise_has_no_stable_range():
    X = G(0).random((2000, 2))
    choice = choose_eps(X, 10)
    assert choice.stable_range is None
    assert np.mean(choice.k_distances <= choice.eps) == pytest.approx(0.9, abs=0.01)


def test_a_large_table_is_sampled_and_eps_rescaled_to_its_density(monkeypatch):
    monkeypatch.setattr(choose, "_MOST_ROWS", 2000)
    X = G(0).random((150_000, 2))
    square = np.where((X * 3 % 1 < 0.6).all(axis=1), (X * 3).astype(int) @ [3, 1], -1)
    kept = (square >= 0) | (G(1).random(len(X)) < 0.03)
    choice = choose_eps(X[kept], 15)
    assert choice.sweep.n_rows == 2000
    assert score(X[kept], square[kept], choice.eps, 15) > 0.95


@pytest.mark.parametrize("min_samples", [1, 5])
def test_a_few_values_repeated_are_each_a_cluster(min_samples):
    X = G(0).integers(0, 3, (500, 2)) * 10.0
    assert DBSCAN(choose_eps(X, min_samples).eps, min_samples=min_samples).fit(X).n_clusters_ == 9


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (np.ones((50, 2)), {}, "all alike"),
        (np.eye(3), {}, "too few"),
        (np.eye(9), {"min_samples": 0}, "min_samples"),
        (np.eye(9), {"metric": "near"}, "metric"),
        (sparse.eye(9), {"metric": "precomputed"}, "dense"),
    ],
)
def test_bad_input_is_named(X, settings, message):
    with pytest.raises(ValueError, match=message):
        choose_eps(X, **settings)


@given(n=st.integers(2, 60), k=st.integers(0, 6), seed=st.integers(0, 999))
def test_agreement_is_the_adjusted_rand_index(n, k, seed):
    a, b = G(seed).integers(-1, k, (2, n))
    assert Partition.of(a).agreement(Partition.of(b)) == pytest.approx(adjusted_rand_score(a, b))
