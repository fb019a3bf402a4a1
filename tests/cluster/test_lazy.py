"""Every estimator predicts lazily, and nothing pulls a collection's rows into one process."""

import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError

import surefit
from surefit.compute.partitioning import check_partitions
from tests.cluster.tables import blobs, cut, cut_frame

X = blobs(200, k=3)
Y = np.digitize(X[:, 0] + np.sin(np.arange(200)), np.quantile(X[:, 0], [0.3, 0.6]))
METHODS = (
    "predict", "predict_proba", "predict_log_proba", "predict_interval", "decision_function",
    "transform", "outlier_score", "anomaly_score",
)  # fmt: skip
ON_ONE_MACHINE = [
    (surefit.GradientDescentRegressor(), "LinearRegression"),
    (surefit.GradientDescentClassifier(), "LogisticRegression"),
    (surefit.SVC(), "LinearSVC"),
    (surefit.MiniBatchKMeans(3, random_state=0), "KMeans"),
    (surefit.DBSCAN(1.5), "KMeans"),
]
MODELS = [model for model, _ in ON_ONE_MACHINE] + [
    surefit.LinearRegression(),
    surefit.Ridge(),
    surefit.LogisticRegression(),
    surefit.LinearSVC(),
    surefit.KMeans(3, random_state=0),
]


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def never(*arguments, **options):
    raise AssertionError("something was computed")


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_answers_are_lazy_and_equal_those_in_memory(model):
    frame = pd.DataFrame(X)
    model = clone(model).fit(X, Y)
    for method in (getattr(model, name) for name in METHODS if hasattr(model, name)):
        with dask.config.set(scheduler=never):
            of_array, of_frame = method(cut(X).rechunk({1: 3})), method(cut_frame(frame))
        assert isinstance(of_array, da.Array)
        assert isinstance(of_frame, dd.Series | dd.DataFrame)
        expected = method(X)
        assert (of_array.shape, of_array.dtype) == (expected.shape, expected.dtype)
        assert_allclose(of_array.compute(), expected, 1e-9)
        assert_allclose(of_frame.compute(), expected, 1e-9)
    if hasattr(model, "score"):
        weights = np.arange(200.0) // 50
        assert model.score(cut(X), cut(Y), cut(weights)) == pytest.approx(model.score(X, Y, weights), 1e-9)


def test_several_targets_have_lazy_intervals_and_a_score():
    targets = np.c_[Y, Y * X[:, 1], np.full(200, 0.1)]
    model = surefit.LinearRegression().fit(X, targets)
    assert_allclose(model.predict_interval(cut(X), 0.8).compute(), model.predict_interval(X, 0.8))
    assert is_regressor(model)
    model.fit(X, targets[:, :2])
    assert model.score(cut(X), targets[:, :2]) == pytest.approx(model.score(X, targets[:, :2]), 1e-12)


def test_a_lazy_answer_is_that_of_the_model_when_it_was_asked():
    model = surefit.Ridge().fit(X, Y)
    lazy, expected = model.predict(cut(X)), model.predict(X)
    model.fit(X, -Y)
    assert_allclose(lazy.compute(), expected)
    assert_allclose(model.predict(cut(X)).compute(), -expected)


def test_a_wrong_call_fails_before_anything_is_computed():
    with dask.config.set(scheduler=never):
        with pytest.raises(NotFittedError):
            surefit.KMeans().predict(cut(X))
        with pytest.raises(ValueError, match="3 features"):
            surefit.Ridge().fit(X, Y).predict(cut(X[:, :3]))


@pytest.mark.parametrize(
    ("model", "other"), [*ON_ONE_MACHINE, (surefit.LinearSVC(loss="hinge"), "squared_hinge")]
)
def test_other_fits_refuse_and_name_the_alternative(model, other):
    for method in (getattr(clone(model), name) for name in ("fit", "fit_predict") if hasattr(model, name)):
        for rows in (cut(X), cut_frame(pd.DataFrame(X))):
            with dask.config.set(scheduler=never), pytest.raises(ValueError, match=f"Dask.*{other}"):
                method(rows, cut(Y))


@pytest.mark.parametrize(
    "call",
    [
        lambda: surefit.choose_k(cut(X)),
        lambda: surefit.choose_eps(cut(X)),
        lambda: surefit.tune_svc(cut(X), Y),
        lambda: surefit.silhouette_score(cut(X), Y),
        lambda: surefit.silhouette_score(X, cut(Y)),
        lambda: surefit.covariance(cut(X)),
        lambda: surefit.correlation(cut(X[:, 0]), cut(X[:, 1])),
        lambda: surefit.r2_score(cut(Y), cut(Y)),
        lambda: surefit.log_loss(cut(Y > 0), np.full(200, 0.5)),
        lambda: surefit.Ridge().fit(X, cut(Y)),
        lambda: surefit.Ridge().fit(X, Y).summary(cut(X), cut(Y)),
        lambda: surefit.Ridge().fit(X, Y).score(X, cut(Y)),
        lambda: surefit.LogisticRegression().fit(X, cut(Y)),
        lambda: surefit.KMeans().fit(X, sample_weight=cut(Y)),
        lambda: surefit.MiniBatchKMeans().partial_fit(cut(X)),
    ],
)
def test_nothing_else_collects_the_rows(call):
    with dask.config.set(scheduler=never), pytest.raises(ValueError, match=r"Dask.*\.compute\(\)"):
        call()


def both_columns(X, y, weights):
    return np.c_[X, y]


@given(*[st.lists(st.integers(0, 12), max_size=4)] * 2)
def test_any_two_ways_of_cutting_are_brought_into_line(row_cuts, target_cuts):
    values = np.arange(12.0)
    rows, targets = (
        da.from_array(values, chunks=(tuple(np.diff([0, *sorted(cuts), 12])),))
        for cuts in (row_cuts, target_cuts)
    )
    paired = check_partitions(rows[:, None], None, targets).map(both_columns)
    assert_array_equal(np.concatenate(paired), np.c_[values, values])


def test_arrays_need_no_dask():
    code = (
        "import sys, surefit; surefit.SVC, surefit.DBSCAN, surefit.KMeans;"
        "surefit.Ridge().fit([[0], [1]], [0, 1]).predict([[2]]); sys.exit('dask' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
