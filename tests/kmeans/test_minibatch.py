import numpy as np
import pytest
from numpy.random import default_rng as G
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from surefit import KMeans, MiniBatchKMeans
from tests.kmeans import naive


@pytest.mark.parametrize("seed", range(10))
def test_a_small_real_cluster_survives(seed):
    y = np.repeat([0, 1, 2], [10000, 10000, 50])
    X = np.array([[0, 0], [20, 0], [0, 300]])[y] + G(36).normal(size=(len(y), 2))
    assert MiniBatchKMeans(3, random_state=seed).fit(X).inertia_ == pytest.approx(39_798, rel=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_every_cluster_is_used(seed):
    assert len(set(MiniBatchKMeans(15, random_state=seed).fit(G(35).normal(size=(20, 3))).labels_)) == 15


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_it_comes_within_one_percent_of_the_full_fit(layout):
    X, weights = naive.blobs(30_000, 8, 12, 2)[0], G(0).uniform(0, 3, 30_000)
    model = MiniBatchKMeans(12, random_state=0).fit(layout(X), sample_weight=weights)
    assert model.inertia_ < 1.01 * KMeans(12, random_state=0).fit(X, sample_weight=weights).inertia_
    assert model.convergence_.converged
    assert model.n_iter_ < 10


def test_partial_fit_keeps_running_means():
    X, weights = naive.blobs(240, 3, 4, 1)[0], G(0).uniform(1, 3, 240)
    model = MiniBatchKMeans(4, init=X[:4])
    centres, seen = X[:4].copy(), np.zeros(4)
    for batch in np.split(np.arange(240), [50, 51, 120]):
        model.partial_fit(X[batch], sample_weight=weights[batch])
        for row, c in zip(batch, naive.squares(X[batch], centres).argmin(axis=1), strict=True):
            seen[c] += weights[row]
            centres[c] += weights[row] / seen[c] * (X[row] - centres[c])
        np.testing.assert_allclose(model.cluster_centers_, centres)
    assert model.n_steps_ == model.convergence_.n_iter == 4


@pytest.mark.parametrize(("ratio", "expected"), [(0.0, 1000), (0.01, 50)])
def test_a_starved_centre_moves_only_when_asked(ratio, expected):
    model = MiniBatchKMeans(2, init=[[0.0], [1000.0]], reassignment_ratio=ratio)
    assert model.partial_fit([[0.0], [1], [50]]).cluster_centers_[1, 0] == expected


def test_too_few_steps_warn():
    X = G(0).uniform(size=(2000, 2))
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert not MiniBatchKMeans(20, init=X[:20], max_iter=1).fit(X).convergence_.converged


def test_labels_are_optional():
    assert not hasattr(MiniBatchKMeans(2, compute_labels=False).fit(G(0).normal(size=(50, 2))), "labels_")


@pytest.mark.parametrize("ratio", [0, 0.5])
def test_sparse_batches_that_use_few_columns_move_the_centres_as_dense_ones_do(ratio):
    rng = np.random.default_rng(0)
    X, start = (
        sparse.random_array((90, 2500), density=0.004, format="csr", random_state=rng),
        rng.random((4, 2500)),
    )
    models = [MiniBatchKMeans(4, init=start / 100, reassignment_ratio=ratio) for _ in range(2)]
    for first in (0, 30, 60):
        models[0].partial_fit(X[first : first + 30])
        models[1].partial_fit(X[first : first + 30].toarray())
    np.testing.assert_allclose(models[0].cluster_centers_, models[1].cluster_centers_, atol=1e-12)


def test_empty_columns_change_nothing_in_a_sparse_fit():
    X = sparse.csr_array(np.random.default_rng(0).normal(size=(200, 3)))
    padded = sparse.hstack([sparse.csr_array((200, 2500)), X], "csr")
    narrow, wide = (MiniBatchKMeans(5, random_state=0).fit(rows).cluster_centers_ for rows in (X, padded))
    np.testing.assert_allclose(wide, np.c_[np.zeros((5, 2500)), narrow], atol=1e-12)


@pytest.mark.parametrize("weights", [None, np.arange(300) % 3])
def test_bounds_kept_between_steps_change_nothing(weights):
    X = np.random.default_rng(0).normal(size=(300, 4))
    kept = MiniBatchKMeans(6, init=X[:6]).fit(X, sample_weight=weights)
    afresh = MiniBatchKMeans(6, init=X[:6])
    for _ in range(kept.n_steps_):
        afresh.partial_fit(X, sample_weight=weights)
    np.testing.assert_allclose(kept.cluster_centers_, afresh.cluster_centers_, rtol=1e-12)
