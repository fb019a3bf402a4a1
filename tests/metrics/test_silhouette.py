import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.random import default_rng as G
from scipy import sparse
from scipy.spatial.distance import cdist

from surefit import silhouette_samples, silhouette_score
from surefit.compute.threads import limit_threads


def naive(X, labels, metric="euclidean"):
    scores = np.zeros(len(X))
    for i, distances in enumerate(cdist(X, X, metric)):
        own = labels == labels[i]
        a = distances[own].sum() / max(own.sum() - 1, 1)
        b = min(distances[labels == other].mean() for other in set(labels) - {labels[i]})
        if own.sum() > 1 and max(a, b) > 0:
            scores[i] = (b - a) / max(a, b)
    return scores


@pytest.mark.kernels
@given(
    n=st.integers(3, 90),
    d=st.integers(1, 9),
    k=st.integers(2, 30),
    coarse=st.booleans(),
    seed=st.integers(0, 99),
)
def test_it_equals_the_definition(n, d, k, coarse, seed):
    X, labels = G(seed).normal(size=(n, d)), G(seed).integers(k, size=n)
    X = X.round() if coarse else X
    assume(1 < len(set(labels)) < n)
    expected, wide = naive(X, labels), sparse.csr_array(np.c_[X, np.zeros((n, 200))])
    np.testing.assert_allclose(silhouette_samples(X, labels), expected, atol=1e-11)
    np.testing.assert_allclose(silhouette_samples(wide, labels), expected, atol=1e-11)
    with mock.patch("surefit.metrics.silhouette._SMALL_WORK", 0):
        np.testing.assert_allclose(silhouette_samples(X, labels), expected, atol=1e-11)


@pytest.mark.kernels
def test_clusters_of_several_strips_give_the_same_bits_on_any_threads():
    X, labels = G(0).normal(size=(1900, 3)), G(1).choice(list("abcd"), 1900, p=[0.5, 0.01, 0.3, 0.19])
    results = set()
    for count in (1, 2, 5):
        with limit_threads(count):
            results.add(silhouette_samples(X, labels).tobytes())
    assert len(results) == 1
    np.testing.assert_allclose(np.frombuffer(results.pop()), naive(X, labels), atol=1e-11)


def test_epoch_seconds_do_not_cancel():
    y = np.arange(600) % 3
    X = (1.7e9 + np.array([0, 5, 10])[y] + G(32).normal(0, 0.3, 600))[:, None]
    for rows in (X, sparse.csr_array(np.c_[X, np.zeros((600, 40))])):
        assert silhouette_score(rows, y) == pytest.approx(0.931725, abs=1e-6)


def test_other_metrics_and_layouts():
    X, labels = G(0).normal(size=(70, 200)) * (G(1).random((70, 200)) < 0.04), np.arange(70) % 4
    for rows, metric, name in [
        (sparse.csr_array(X), "euclidean", "euclidean"),
        (X, "manhattan", "cityblock"),
        (X, "cosine", "cosine"),
        (cdist(X, X), "precomputed", "euclidean"),
    ]:
        np.testing.assert_allclose(
            silhouette_samples(rows, labels, metric=metric), naive(X, labels, name), atol=1e-12
        )


def test_a_sample_approximates_the_score():
    labels = np.arange(3000) % 3
    X = G(0).normal(4 * labels[:, None], 1, (3000, 2))
    exact, sampled = silhouette_score(X, labels), silhouette_score(X, labels, sample_size=500, random_state=0)
    assert 0 < abs(exact - sampled) < 0.03


def test_memory_is_linear_even_with_many_clusters():
    X, labels = G(0).normal(size=(6000, 2)), np.arange(6000) % 1500
    silhouette_score(X[:900], labels[:900] % 2)
    tracemalloc.start()
    with limit_threads(2):
        silhouette_score(X, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 8 * 100


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 0, 0], {}, "Number of labels is 1"),
        ([0, 1, 2], {}, "Number of labels is 3"),
        ([0, 1], {}, "3 rows"),
        ([0, 1, np.nan], {}, "NaN"),
        ([0, 1, 1], {"metric": "precomputed"}, "zeros on its diagonal"),
    ],
)
def test_bad_input_is_named(labels, options, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score(np.eye(3), labels, **options)
