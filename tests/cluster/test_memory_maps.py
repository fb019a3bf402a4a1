"""A memory map is never copied into memory, and gives the answer that an array does."""

import shutil
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import surefit
from surefit.compute.mapped import is_mapped
from surefit.compute.threads import limit_threads
from tests.cluster.tables import blobs

N, D = 40_000, 100
MODELS = [
    surefit.LinearRegression(),
    surefit.Ridge(),
    surefit.LogisticRegression(),
    surefit.GradientDescentRegressor(),
    surefit.GradientDescentClassifier(tol=1e-3),
    surefit.LinearSVC(),
    surefit.LinearSVC(loss="hinge", C=0.01),
    surefit.KMeans(4, random_state=0),
    surefit.MiniBatchKMeans(4, random_state=0),
]


def mapped(values, folder):
    np.save(folder / "rows.npy", values)
    return np.load(folder / "rows.npy", mmap_mode="r")


def within_memory(X, call):
    """The call's result, once it is seen to allocate well under the size of `X`."""
    with limit_threads(2):
        call()  # compiling allocates too
        tracemalloc.start()
        try:
            result, peak = call(), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < 0.45 * X.nbytes
    return result


@pytest.fixture(scope="module", params=[np.float64, np.float32])
def table(request, tmp_path_factory):
    rng = np.random.default_rng(0)
    X = blobs(N, D, 4, spread=1).astype(request.param)
    y = (X[:, :5].sum(axis=1) + rng.normal(0, 2, N) > 0).astype(float)
    weights = rng.integers(10, size=N).astype(float)
    X[weights == 0] *= 50
    return mapped(X, tmp_path_factory.mktemp("map")), y, weights


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_rows_of_no_weight_are_skipped_in_place(model, table):
    X, y, weights = table
    fitted = within_memory(X, lambda: clone(model).fit(X, y, weights))
    kept = weights > 0
    expected = clone(model).fit(X[kept], y[kept], weights[kept])
    if hasattr(model, "n_clusters"):
        assert_allclose(fitted.cluster_centers_, expected.cluster_centers_, atol=1e-6)
        assert_array_equal(fitted.cluster_sizes_, expected.cluster_sizes_)
        assert_array_equal(fitted.labels_, expected.predict(X))
    else:
        assert_allclose(fitted.coef_, expected.coef_, atol=2e-3)
    assert_array_equal(within_memory(X, lambda: fitted.predict(X)), fitted.predict(np.array(X)))


def test_an_empty_cluster_takes_no_row_of_no_weight(table):
    X, _, weights = table
    model = surefit.KMeans(3, init=np.r_[X[weights > 0][:2], np.full((1, D), 1e3)])
    expected = clone(model).fit(X[weights > 0], sample_weight=weights[weights > 0])
    assert_allclose(
        model.fit(X, sample_weight=weights).cluster_centers_, expected.cluster_centers_, atol=1e-6
    )


@pytest.mark.parametrize("model", [surefit.SVC(), surefit.DBSCAN(14)], ids=repr)
def test_models_that_keep_rows_still_predict_in_place(model, table):
    X, y, _ = table
    model = clone(model).fit(X[:100], y[:100])
    assert_array_equal(within_memory(X, lambda: model.predict(X))[:500], model.predict(np.array(X[:500])))


@pytest.mark.parametrize("layout", ["some columns", "column order", "whole numbers"])
def test_other_layouts_are_converted_on_disk(layout, tmp_path):
    values = np.rint(10 * blobs(N, D))
    X = {
        "some columns": lambda: mapped(values, tmp_path)[:, :-1],
        "column order": lambda: mapped(np.asfortranarray(values), tmp_path),
        "whole numbers": lambda: mapped(values.astype(np.int32), tmp_path),
    }[layout]()
    y = values[:, -1] + np.sin(np.arange(N))
    model = within_memory(X, lambda: surefit.Ridge().fit(X, y))
    assert_array_equal(model.coef_, surefit.Ridge().fit(np.array(X, order="C"), y).coef_)


def test_nearly_repeated_columns_are_rotated_on_disk(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(N, D))
    y = values[:, 1] + rng.logistic(size=N) > 0
    values[:, 1] = values[:, 0] + 1e-8 * values[:, 1]
    X = mapped(values, tmp_path)
    model = within_memory(X, lambda: surefit.LogisticRegression(alpha=0).fit(X, y))
    assert model.coef_[0, 1] == pytest.approx(1e8, 0.05)


def test_more_columns_than_rows_are_solved_on_disk(tmp_path):
    rng = np.random.default_rng(0)
    X, y, weights = mapped(rng.normal(size=(200, 20_000)), tmp_path), rng.normal(size=200), np.arange(200.0)
    model = within_memory(X, lambda: surefit.Ridge().fit(X, y, weights))
    assert_allclose(model.coef_, surefit.Ridge().fit(np.array(X), y, weights).coef_, atol=1e-12)


def test_too_little_disk_is_refused(tmp_path, monkeypatch):
    X = mapped(np.ones((N, D), np.int8), tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=10**6))
    with pytest.raises(ValueError, match="set TMPDIR"):
        surefit.KMeans().fit(X)


def test_views_of_a_map_are_mapped_and_copies_are_not(table):
    X = table[0]
    assert is_mapped(np.asarray(X)[100:, ::2])
    assert not is_mapped(X.copy())
    assert not is_mapped(X[np.arange(N)])
