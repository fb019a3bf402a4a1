import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import load_digits, load_iris, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from surefit import DBSCAN
from surefit.dbscan import EARTH_RADIUS

G = np.random.default_rng

pytestmark = pytest.mark.filterwarnings("ignore:some points lie just beyond eps")

#: The same distances, on the grid, in the tree and as sparse rows.
EVERY_SEARCH = pytest.mark.parametrize(
    "widen",
    [
        lambda X: X,
        lambda X: np.pad(X, [(0, 0), (0, 15)]),
        lambda X: sparse.csr_array(np.pad(X, [(0, 0), (0, 200)])),
    ],
    ids=["grid", "tree", "sparse"],
)


def counts(model):
    return model.n_clusters_, np.sum(model.labels_ == -1)


@parametrize_with_checks([DBSCAN()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_two_moons():
    model = DBSCAN(0.3, min_samples=10).fit(make_moons(200, noise=0.05, random_state=0)[0])
    assert np.bincount(model.labels_).tolist() == [100, 100]
    assert [np.sum(model.point_types_ == kind) for kind in ("core", "border", "noise")] == [195, 5, 0]


@pytest.mark.parametrize(
    ("load", "settings"),
    [
        (load_iris, {}),
        (load_iris, {"eps": 0.3}),
        (load_iris, {"eps": 0.7, "metric": "minkowski", "p": 1}),
        (load_iris, {"eps": 0.3, "metric": "chebyshev"}),
        (load_digits, {"eps": 21.5}),
        (load_digits, {"eps": 0.05, "metric": "cosine"}),
    ],
)
def test_labels_and_cores_are_scikit_learns(load, settings):
    X = load().data
    ours, theirs = DBSCAN(**settings).fit(X), cluster.DBSCAN(**settings).fit(X)
    assert ours.n_clusters_ > 1
    for name in "labels_", "core_sample_indices_", "components_":
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


def test_a_graph_of_nearest_neighbours_gives_scikit_learns_labels():
    graph = kneighbors_graph(G(0).normal(size=(500, 2)), 4, mode="distance")
    ours, theirs = (kind(0.2, metric="precomputed").fit_predict(graph) for kind in (DBSCAN, cluster.DBSCAN))
    np.testing.assert_array_equal(ours, theirs)


def test_timestamps_do_not_merge_clusters():
    r = G(40)
    t = 1.7e9 + np.repeat(np.arange(20) * 10.0, 15) + r.uniform(0, 1, 300)
    assert counts(DBSCAN().fit(np.c_[t, r.normal(0, 0.01, (300, 15))])) == (20, 0)
    few = 1.7e9 + np.c_[[0, 1, 2, 10, 11, 12, 30]]
    assert DBSCAN(1.5, min_samples=2).fit_predict(few).tolist() == [0, 0, 0, 1, 1, 1, -1]


@EVERY_SEARCH
@pytest.mark.parametrize(("eps", "n_clusters"), [(0.5, 2), (1000, 1)])
def test_duplicates_and_large_radii_take_linear_memory(widen, eps, n_clusters):
    X = (10.0 * G(50).integers(0, 2, (12000, 1))).repeat(2, 1)
    X = widen(X + G(0).random(X.shape) * (n_clusters == 1))
    DBSCAN(eps).fit(X[:200])  # compiling allocates too
    tracemalloc.start()
    model = DBSCAN(eps).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts(model) == (n_clusters, 0)
    assert peak < 500 * X.shape[0]


@EVERY_SEARCH
def test_ties_at_eps_are_decided_on_the_stored_numbers(widen):
    X = (np.arange(50) * 0.1)[:, None]
    assert counts(DBSCAN(0.1, min_samples=2).fit(widen(X))) == (15, 14)


def test_a_hint_names_an_eps_that_rounding_does_not_decide(recwarn):
    X = (np.arange(50) * 0.1)[:, None]
    assert counts(DBSCAN(0.1001, min_samples=2).fit(X)) == (1, 0)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"15 clusters in place of 1; .* eps=0\.1001"):
        DBSCAN(0.1, min_samples=2).fit(X)


@pytest.mark.parametrize("d", [2, 6])
def test_crowds_of_copies_just_out_of_reach_stay_apart(d):
    X = np.zeros((200_000, d))
    X[1::2, 0] = np.nextafter(1, 2)
    model = DBSCAN(1).fit(X)
    np.testing.assert_array_equal(model.labels_, np.arange(len(X)) % 2)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(("eps", "far"), [(1e-6, 1e3), (1e-9, 1e3), (1e-9, 1e140), (1e-300, 1e140)])
def test_eps_may_be_tiny_beside_the_extent(eps, far):
    steps = np.array([0, 0.75, 1.5, 4, 4.5, 9]) * eps
    X = np.r_[np.c_[steps, np.zeros(6)], [[far, far], [far, far], [-far, 0]]]
    model = DBSCAN(eps, min_samples=2).fit(X)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, -1, 2, 2, -1]
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@EVERY_SEARCH
def test_eps_may_be_huge(widen):
    assert counts(DBSCAN(1e300).fit(widen(1e149 * G(0).normal(size=(50, 2))))) == (1, 0)


def test_degrees_are_refused_as_radians_and_clustered_as_degrees():
    X = np.array([[40.0, -74], [51.5, 0], [35.7, 139.7]]).repeat(50, 0) + G(41).normal(0, 0.005, (150, 2))
    with pytest.raises(ValueError, match=r"latitude 39\.9.* \(row 0, .*great_circle"):
        DBSCAN(1 / 6371, metric="haversine").fit(X)
    assert counts(DBSCAN(1 / 6371, metric="haversine").fit(np.radians(X))) == (3, 0)
    assert counts(DBSCAN(1000, metric="great_circle").fit(X)) == (3, 0)


def test_one_place_may_be_spelt_many_ways():
    X = [[90, 0], [90, 123], [0, 180], [0, -180], [5, 350], [5, -10]]
    model = DBSCAN(1e-6, min_samples=2, metric="great_circle").fit(X)
    assert model.labels_.tolist() == [0, 0, 1, 1, 2, 2]
    assert model.anomaly_score([[89, 77], [0, -179]]) == pytest.approx(EARTH_RADIUS * np.pi / 180)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_rows_of_zeros_are_at_cosine_distance_one(layout):
    X = layout(np.pad([[0.0, 0]] * 3 + [[1, 0]] * 2 + [[0, 2]] * 2, [(0, 0), (0, 50)]))
    model = DBSCAN(0.9, min_samples=2, metric="cosine").fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [-1, -1, -1, 0, 0, 1, 1]
    assert model.anomaly_score(X)[0] == pytest.approx(1)
    assert counts(model.set_params(eps=1).fit(X)) == (1, 0)


@EVERY_SEARCH
def test_a_weight_is_that_many_rows_and_none_bridges_nothing(widen):
    X, fit = widen(np.c_[[0.0, 1, 2, 9]]), DBSCAN(1, min_samples=3).fit_predict
    assert fit(X, sample_weight=[3, 0, 3, 2]).tolist() == [0, 0, 1, -1]
    assert fit(widen(np.ones((30, 1))), sample_weight=0.1).tolist() == [0] * 30


def test_with_no_core_point_everything_is_noise():
    model = DBSCAN().fit([[0, 0], [5, 5]])
    assert (model.n_clusters_, model.components_.shape) == (0, (0, 2))
    assert (model.predict([[0, 0]])[0], model.anomaly_score([[0, 0]])[0]) == (-1, np.inf)


def test_predictions_follow_the_last_fit_alone():
    X = np.c_[[0.0, 0, 5, 5]]
    model = DBSCAN(1, min_samples=2).fit(X)
    assert model.predict([[0], [5]]).tolist() == [0, 1]
    model.fit(X[::-1]).set_params(eps=100, metric="cosine")
    X[:] = 50
    for copy in model, pickle.loads(pickle.dumps(model)):
        assert copy.predict([[0], [5], [50]]).tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"eps": 0}, [[0]], "eps must be"),
        ({"eps": np.nan}, [[0]], "eps must be"),
        ({"min_samples": 2.5}, [[0]], "min_samples must be"),
        ({"metric": "jaccard"}, [[0]], "metric must be one of .*'jaccard'"),
        ({"metric": np.hypot}, [[0]], "metric must be one of"),
        ({"metric": "minkowski", "p": 3}, [[0]], "p must be 1, 2 or infinity"),
        ({"metric_params": {"w": [1]}}, [[0]], "metric_params"),
        ({"algorithm": "magic"}, [[0]], "algorithm must be"),
        ({}, pd.DataFrame({"age": [1, np.nan]}), r"NaN \(row 1, column 'age'\)"),
        ({"metric": "great_circle"}, [[0, 0], [91, 0]], r"latitude 91 \(row 1"),
        ({"metric": "great_circle"}, [[0, -400]], "longitude -400"),
        ({"metric": "haversine"}, [[0, 0, 0]], "needs 2 columns"),
        ({"metric": "precomputed"}, [[0, 1]], "square"),
        ({"metric": "precomputed"}, [[0, -1], [1, 0]], "Negative"),
    ],
)
def test_bad_input_is_named(settings, X, message):
    with pytest.raises(ValueError, match=message):
        DBSCAN(**settings).fit(X)


def test_a_failed_refit_leaves_nothing_to_predict_with_by_mistake():
    model = DBSCAN().fit(np.zeros((9, 2)))
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((9, 5), np.nan))
    with pytest.raises(ValueError, match="do not agree"):
        model.predict(np.zeros((1, 5)))


def test_new_rows_are_checked_too():
    with pytest.raises(NotFittedError):
        DBSCAN().anomaly_score([[0, 0]])
    with pytest.raises(ValueError, match="latitude 100"):
        DBSCAN(metric="great_circle").fit([[0, 0]]).predict([[100, 0]])


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("core_sample_indices_", partial(np.add, 1000)),
        ("labels_", lambda labels: labels[:3]),
        ("labels_", np.float64),
        ("components_", lambda rows: rows[1:]),
        ("components_", partial(np.multiply, np.nan)),
    ],
)
def test_a_damaged_model_is_refused(name, damage):
    model = DBSCAN().fit(load_iris().data)
    setattr(model, name, damage(getattr(model, name)))
    with pytest.raises(ValueError, match=r"do not agree|NaN"):
        model.predict(np.ones((1, 4)))
