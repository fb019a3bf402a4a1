import numpy as np
import pytest
from numpy.random import default_rng as G
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

from surefit import KMeans, choose_k, silhouette_score
from surefit.kmeans.choose import SAMPLE_ROWS, adjusted_rand
from tests.kmeans import naive


@pytest.mark.parametrize(("n", "d", "k", "spread"), [(3000, 8, 4, 3), (600, 60, 6, 1), (200, 3, 2, 20)])
def test_planted_clusters_are_counted(n, d, k, spread):
    X = naive.blobs(n, d, k, spread)[0]
    choice = choose_k(X)
    assert (choice.k, choice.elbow, choice.clear) == (k, k, True)
    assert choice.sample_size == min(n, SAMPLE_ROWS)
    assert f"k = {k}" in choice.reason
    model, at = KMeans(k, random_state=0).fit(X), k - 2
    assert choice.inertia[at] == pytest.approx(model.inertia_)
    assert choice.silhouette[at] == pytest.approx(silhouette_score(X, model.labels_), abs=0.01)
    assert choice.stability[at] > 0.99 > choice.stability[-1]


def test_the_three_wine_cultivars_are_found():
    X = load_wine().data
    choice = choose_k((X - X.mean(0)) / X.std(0))
    assert (choice.k, choice.clear) == (3, True)


@pytest.mark.parametrize(
    "X",
    [
        G(0).uniform(size=(1000, 2)),
        G(1).uniform(size=(300, 1)),
        G(2).normal(size=(500, 2)) @ [[5, 1], [0, 1]],
        G(3).normal(size=(500, 10)),
        G(4).exponential(size=(800, 3)),
        G(5).uniform(size=(500, 2)) @ [[3, 3], [1, -1]],
    ],
    ids=["square", "line", "ellipse", "ball", "skewed", "tilted"],
)
def test_structureless_data_has_no_clear_clusters(X):
    choice = choose_k(X)
    assert not choice.clear
    assert str(choice).startswith("No clear clusters")


def test_the_edge_of_the_range_is_pointed_out():
    assert "try more" in choose_k(sparse.csr_array(naive.blobs(300, 9, 6, 9)[0]), range(2, 6)).reason


def test_few_distinct_rows_shorten_the_range():
    choice = choose_k(np.eye(3).repeat(30, axis=0))
    assert (list(choice.ks), choice.k) == ([2, 3], 3)


@pytest.mark.parametrize(
    ("X", "ks", "message"),
    [
        (np.ones((9, 2)), [2], "distinct"),
        (np.eye(4), [9], "from 2 to 3"),
        (np.eye(4), 3, "range"),
        (np.eye(4), [2.5], "ks"),
    ],
)
def test_bad_input_is_named(X, ks, message):
    with pytest.raises(ValueError, match=message):
        choose_k(X, ks)


def test_the_rand_index_equals_scikit_learns():
    first, noise = G(0).integers(4, size=(2, 200))
    second = np.where(noise == 0, 3, first)
    assert adjusted_rand(first, second, 4) == pytest.approx(adjusted_rand_score(first, second))
