import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.random import default_rng as G
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from surefit import KMeans, MiniBatchKMeans, silhouette_score
from tests.kmeans import naive

SIX = np.array([[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]])
both = pytest.mark.parametrize("Model", [KMeans, MiniBatchKMeans])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [KMeans(), MiniBatchKMeans()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{layout}_data": "random starts differ"
        for layout in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_six_points():
    model = KMeans(2, random_state=0).fit(SIX)
    assert adjusted_rand_score(model.labels_, [0, 0, 1, 1, 0, 1]) == 1
    np.testing.assert_allclose(np.sort(model.cluster_centers_, 0), [[7 / 6, 22 / 15], [22 / 3, 9]])
    assert (model.inertia_, model.score(SIX)) == pytest.approx((15.98, -15.98))
    np.testing.assert_allclose(model.transform(SIX), np.sqrt(naive.squares(SIX, model.cluster_centers_)))
    assert list(model.cluster_sizes_) == [3, 3]
    assert 3 * model.cluster_radii_ @ model.cluster_radii_ == pytest.approx(15.98)


def test_red_wine(data):
    X = np.loadtxt(data / "tables/winequality-red.csv", delimiter=";", skiprows=1)[:, :11]
    raw = KMeans(2, random_state=0).fit(X)
    assert sorted(raw.cluster_sizes_) == pytest.approx([420, 1179], abs=15)
    assert silhouette_score(X, raw.labels_) == pytest.approx(0.60, abs=0.01)
    X = (X - X.mean(0)) / X.std(0)
    scaled = KMeans(2, random_state=0).fit(X)
    assert scaled.inertia_ == pytest.approx(14330.12, rel=1e-3)
    assert silhouette_score(X, scaled.labels_) == pytest.approx(0.21, abs=0.01)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("layout", [np.asarray, np.float32, sparse.csr_matrix])
@given(
    d=st.sampled_from([1, 2, 3, 5, 17, 60]),
    k=st.integers(1, 20),
    iterations=st.integers(1, 12),
    weighted=st.booleans(),
    seed=st.integers(0, 999),
)
def test_given_centres_get_plain_lloyd(layout, d, k, iterations, weighted, seed):
    X = naive.blobs(300, d, 6, 1.0, seed)[0].astype("f4").astype(float)
    weights = G(seed).uniform(0.1, 5, 300) if weighted else None
    expected = naive.lloyd(X, X[:k], iterations, weights)
    assume(expected is not None)
    model = KMeans(k, init=X[:k], max_iter=iterations, tol=0).fit(layout(X), sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, expected[1])
    np.testing.assert_allclose(
        model.cluster_centers_, expected[0], atol=1e-6 if layout is np.float32 else 1e-12
    )
    least = naive.squares(X, model.cluster_centers_).min(axis=1)
    assert model.inertia_ == pytest.approx(least @ weights if weighted else least.sum(), rel=1e-11)


@pytest.mark.parametrize(
    ("name", "k", "reference"),
    [
        ("s1", 15, 8.917650e12),
        ("a3", 50, 2.893742e10),
        ("d31", 31, 3393.316),
        ("unbalance", 8, 2.144921e11),
        ("birch1", 100, 9.277286e13),
    ],
)
def test_the_default_reaches_the_reference_inertia(data, name, k, reference):
    X = np.loadtxt(data / f"clustering/{name}.data.gz")
    assert sum(KMeans(k, random_state=seed).fit(X).inertia_ <= 1.005 * reference for seed in range(10)) >= 9


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_repair_finds_a_grid_that_k_means_plus_plus_alone_misses(layout):
    grid = np.indices((7, 7)).reshape(2, -1).T * 5.0
    X = grid.repeat(40, axis=0) + G(0).normal(size=(1960, 2))
    best = KMeans(49, init=grid).fit(X).inertia_

    def successes(repair):
        fits = (KMeans(49, repair=repair, random_state=seed).fit(layout(X)) for seed in range(10))
        return sum(fit.inertia_ < 1.005 * best for fit in fits)

    assert successes(False) < 8 < successes(True)


@both
def test_the_sample_misses_neither_a_tiny_far_group_nor_an_outlier(Model):
    X = np.r_[naive.blobs(100_000, 2, 3, 30)[0], G(1).normal(2000, 1, (4, 2)), [[1e9, 0]]]
    for seed in range(5):
        assert sorted(Model(5, random_state=seed).fit(X).cluster_sizes_) == [1, 4, 33333, 33333, 33334]


def test_more_starts_keep_the_best():
    X = naive.blobs(400, 2, 12, 10)[0]
    inertias = [KMeans(12, init="random", n_init=n, random_state=0).fit(X).inertia_ for n in (1, 3, 30)]
    assert inertias[0] >= inertias[1] >= inertias[2]
    assert inertias[0] > inertias[2]


def test_init_may_be_a_function():
    model = KMeans(2, init=lambda X, k, random_state: X[[2, 0]]).fit(SIX)
    assert list(model.labels_) == [1, 1, 0, 0, 1, 0]


@both
def test_float32_map_coordinates(Model):
    y = np.arange(900) % 3
    X = (np.array([5e5, 4.5e6]) + 300 * np.eye(3)[y, :2] + G(30).normal(0, 10, (900, 2))).astype("f4")
    model = Model(3, random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.inertia_ == pytest.approx(178_903.7, abs=0.1)
    assert model.score(X) == pytest.approx(-model.inertia_)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
def test_tight_groups_far_apart(algorithm):
    y = np.arange(800) % 4
    X = (np.array([0, 10, 1e6, 1e6 + 10])[y] + G(31).normal(0, 0.5, 800))[:, None].astype("f4")
    model = KMeans(4, random_state=0, algorithm=algorithm).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.inertia_ == pytest.approx(212.259, abs=1e-3)


@pytest.mark.parametrize("last_weight", [1, 0])
@pytest.mark.parametrize("far", [1e5, 1e30])
def test_one_outlier_does_not_end_the_fit_early(far, last_weight):
    X = np.r_[G(33).uniform(size=(2000, 2)), [[far, far]]]
    model = KMeans(8 + last_weight, random_state=0).fit(X, sample_weight=np.r_[np.ones(2000), last_weight])
    assert model.inertia_ == pytest.approx(42.0, rel=0.03)
    assert model.convergence_.gap == 0


def test_an_outlier_that_passes_through_a_cluster_leaves_no_trace():
    X = np.r_[naive.blobs(200, 1, 2, 20)[0], [[1e20], [3e20]]]
    model = KMeans(4, init=[[-9.0], [0], [9], [4e20]]).fit(X)
    for cluster, centre in enumerate(model.cluster_centers_):
        np.testing.assert_allclose(centre, X[model.labels_ == cluster].mean(axis=0), rtol=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_predict_on_epoch_seconds(layout):
    y = np.arange(600) % 3
    X = layout((1.7e9 + np.array([0, 5, 10])[y] + G(32).normal(0, 0.3, 600))[:, None])
    model = KMeans(3, random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@both
def test_a_weight_of_zero_deletes_the_row(Model):
    X, keep = naive.blobs(300, 3, 5)[0], G(0).random(300) < 0.7
    weighted = Model(7, random_state=0).fit(X, sample_weight=keep)
    deleted = Model(7, random_state=0).fit(X[keep], sample_weight=np.ones(keep.sum()))
    np.testing.assert_array_equal(weighted.cluster_centers_, deleted.cluster_centers_)
    np.testing.assert_array_equal(weighted.labels_, deleted.predict(X))


def test_a_weight_of_n_repeats_the_row():
    X, counts = naive.blobs(200, 3, 5)[0], G(0).integers(1, 5, 200)
    weighted = KMeans(6, init=X[:6], tol=0).fit(X, sample_weight=counts)
    repeated = KMeans(6, init=X[:6], tol=0).fit(X.repeat(counts, axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)
    assert weighted.score(X, sample_weight=counts) == pytest.approx(-repeated.inertia_)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_an_empty_cluster_takes_the_farthest_row(layout):
    model = KMeans(3, init=[[0.0], [1000], [2000]]).fit(layout(np.array([[0.0], [1], [2], [10], [30]])))
    assert sorted(model.cluster_centers_.ravel()) == [1, 10, 30]


@both
@pytest.mark.parametrize("layout", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_fewer_distinct_rows_than_clusters(Model, layout, init):
    X = layout(np.array([[0.1, 0.7], [0.3, 0.9], [1 / 3, 0.0]]).repeat(37, axis=0))
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows, fewer than n_clusters=5") as caught:
        model = Model(5, init=init, random_state=0).fit(X)
    assert len(caught) == 1
    assert model.inertia_ == pytest.approx(0, abs=1e-25)
    assert len(set(model.labels_)) == 3


@both
def test_one_cluster_and_a_cluster_for_each_row(Model):
    np.testing.assert_allclose(Model(1, random_state=0).fit(SIX).cluster_centers_[0], SIX.mean(axis=0))
    assert Model(6, random_state=0).fit(SIX).inertia_ == 0


def test_stopping_short_warns_and_is_recorded():
    X = G(0).uniform(size=(3000, 2))
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 iterations.*Raise max_iter"):
        model = KMeans(20, init=X[:20], max_iter=2).fit(X)
    record = model.convergence_
    changed = np.sum(naive.lloyd(X, X[:20], 1)[1] != naive.lloyd(X, X[:20], 2)[1])
    assert (record.converged, record.n_iter, len(record.history), record.gap) == (False, 2, 2, changed)


def test_the_tolerance_stops_sooner_whatever_the_units():
    X = G(0).uniform(size=(30_000, 2))
    counts = [
        KMeans(20, init=X[:20] * unit, tol=1e-2).fit(X * unit).n_iter_ for unit in (2.0**-30, 1, 2.0**30)
    ]
    assert counts[0] == counts[1] == counts[2] < KMeans(20, init=X[:20]).fit(X).n_iter_


@both
def test_frames_and_other_layouts_give_the_same_fit_and_are_left_unchanged(Model):
    X = naive.blobs(300, 3, 4)[0].round()
    original, expected = X.copy(), Model(4, random_state=0).fit(X)
    columns = dict(zip("abc", X.T, strict=True))
    for table in (
        X,
        X.astype(int),
        X.tolist(),
        np.asfortranarray(X),
        pd.DataFrame(columns),
        pl.DataFrame(columns),
    ):
        model = Model(4, random_state=0).fit(table)
        np.testing.assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
        np.testing.assert_array_equal(model.predict(table), expected.labels_)
    assert list(model.feature_names_in_) == ["a", "b", "c"]
    np.testing.assert_array_equal(X, original)


def test_centres_of_ordinary_float32_rows_are_float32():
    X = naive.blobs(500, 3, 4)[0].astype("f4")
    model = KMeans(4, random_state=0).fit(X)
    assert model.cluster_centers_.dtype == model.transform(X).dtype == np.float32


def test_outliers_score_highest_even_with_a_centre_to_themselves():
    X = np.r_[G(0).normal(0, 1, (300, 2)), G(1).normal(100, 10, (300, 2)), [[0, 8], [5000, 5000]]]
    model = KMeans(3, random_state=0).fit(X)
    scores = model.outlier_score(X)
    assert 1 in model.cluster_sizes_
    assert list(np.argsort(-scores)[:2]) == [601, 600]  # though many rows of the wide group lie farther out
    assert np.sqrt(np.mean(scores[:601] ** 2)) == pytest.approx(1)


def test_verbose_prints_progress(capsys):
    KMeans(2, verbose=1, random_state=0).fit(SIX)
    assert "0 rows changed cluster" in capsys.readouterr().err


@both
@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({}, [[1, 2], [3, np.nan], [0, 0]], r"NaN \(row 1, column 1\)"),
        ({}, pd.DataFrame({"a": [1, 2], "b": [-np.inf, 0]}), r"infinity \(row 0, column 'b'\)"),
        ({}, sparse.csr_array([[0, 0], [0, 1], [np.nan, 0]]), r"NaN \(row 2, column 0\)"),
        ({}, [[1e200], [0]], "beyond the limit"),
        ({}, [["1", "tall"], ["2", "short"]], "tall"),
        ({}, np.empty((0, 3)), "0 sample"),
        ({"n_clusters": 7}, SIX, "n_clusters=7 is more than the number of rows"),
        ({"n_clusters": 0}, SIX, "n_clusters"),
        ({"n_clusters": 2.5}, SIX, "n_clusters"),
        ({"init": "kmeans"}, SIX, "init must be one of"),
        ({"init": SIX}, SIX, "init has shape"),
        ({"init": [[0, np.nan], [1, 1]]}, SIX, "init must be.*NaN"),
        ({"n_init": 0}, SIX, "n_init"),
        ({"max_iter": -1}, SIX, "max_iter"),
        ({"tol": -1}, SIX, "tol"),
        ({"random_state": "seed"}, SIX, "random_state"),
    ],
)
def test_bad_input_is_named(Model, parameters, X, message):
    with pytest.raises(ValueError, match=message):
        Model(**{"n_clusters": 2, **parameters}).fit(X)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, -1, 1, 1, 1], "negative"),
        ([1, 2], "shape"),
        ([0] * 6, "zero"),
        ([1, 0, 0, 0, 0, 0], "positive weight"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2).fit(SIX, sample_weight=weights)


def test_misuse_of_a_model_is_refused_before_any_kernel_runs():
    with pytest.raises(NotFittedError):
        KMeans().predict(SIX)
    model = KMeans(2).fit(SIX)
    model.cluster_centers_ = np.zeros((2, 5))
    with pytest.raises(ValueError, match="cluster_centers_"):
        model.predict(SIX)
