"""Offsets, unscaled columns and weights of zero. The right values come from independent exact solves."""

import numpy as np
import pytest
from numpy.random import default_rng

from surefit import SVC, LinearSVC
from tests.svm.naive import linear_objective


@pytest.mark.parametrize("offset", [0, 1e5])
def test_an_offset_does_not_change_the_linear_model(offset):
    rng = default_rng(21)
    z = rng.normal(size=(200, 2))
    X, y = z + offset, z @ [1, 1] + rng.normal(0, 0.5, 200) > 0
    model = SVC(kernel="linear").fit(X, y)
    np.testing.assert_allclose(model.coef_, [[2.0866, 1.8950]], atol=5e-5)
    assert linear_objective(model, X, y) == pytest.approx(58.9959, abs=5e-5)
    assert model.score(X, y) == 0.86


def test_an_offset_does_not_change_the_rbf_model():
    z = default_rng(20).normal(size=(200, 2))
    X, y = z + 1.7e9, np.hypot(*z.T) > 1.2
    assert SVC().fit(X, y).score(X, y) == 0.98


def test_a_large_column_does_not_stall_the_linear_kernel():
    rng = default_rng(27)
    z = rng.normal(size=(100, 2))
    X, y = z * [1e4, 1], z @ [1, 1] + rng.normal(0, 1, 100) > 0
    model = SVC(kernel="linear").fit(X, y)
    np.testing.assert_allclose(model.coef_, [[9.2243e-5, 1.18527]], rtol=1e-5)
    assert linear_objective(model, X, y) == pytest.approx(42.8513, abs=5e-5)
    assert model.score(X, y) == 0.84


@pytest.mark.parametrize("estimator", [SVC, LinearSVC])
def test_a_class_of_no_weight_is_as_good_as_deleted(estimator):
    y = np.arange(90) % 3
    X = default_rng(24).normal(size=(90, 2)) + 6 * np.eye(3)[y, :2]
    model, without = estimator().fit(X, y, (y != 0) * 1.0), estimator().fit(X[y != 0], y[y != 0])
    assert model.score(X[y != 0], y[y != 0]) == 1
    np.testing.assert_allclose(model.decision_function(X), without.decision_function(X), atol=1e-6)


def test_rows_of_no_weight_are_as_good_as_deleted():
    X = default_rng(25).normal(size=(120, 2))
    y, weights = np.hypot(*X.T) > 1.2, np.ones(120)
    X[:5], weights[:5] = 999, 0
    model = SVC().fit(X, y, weights)
    assert model.gamma_ == pytest.approx(0.5117, abs=5e-5)
    assert model.score(X[5:], y[5:]) == pytest.approx(0.965, abs=5e-4)
    np.testing.assert_array_equal(X[model.support_], model.support_vectors_)


@pytest.mark.parametrize(
    "model", [SVC(), SVC(kernel="linear"), LinearSVC(), LinearSVC(loss="hinge")], ids=repr
)
def test_balanced_weights_equal_repeated_rows(model):
    rng = default_rng(0)
    X, counts = rng.normal(size=(80, 3)), rng.integers(4, size=80)
    y = X[:, 0] + rng.normal(size=80) > 0.5
    model.set_params(class_weight="balanced", tol=1e-8)
    weighted = model.fit(X, y, counts).decision_function(X)
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).decision_function(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-5)


def test_a_large_column_does_not_stop_the_squared_hinge_early():
    rng = default_rng(23)
    z = rng.normal(size=(500, 3))
    X, y = z * [1e5, 1, 1], z @ [1, 1, 1] + rng.normal(0, 0.5, 500) > 0
    model = LinearSVC().fit(X, y)
    # 120.0365 is the optimum with a penalised intercept, so a free one is a little lower.
    assert 120.0365 - model.intercept_[0] ** 2 / 2 - 1e-4 < linear_objective(model, X, y, 2) <= 120.0365
    assert model.score(X, y) == 0.914


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_the_intercept_is_not_penalised(loss):
    X = default_rng(22).uniform(2000, 2020, (300, 1))
    y = X[:, 0] > 2010
    assert LinearSVC(loss=loss).fit(X, y).score(X, y) >= (1 if loss == "squared_hinge" else 0.99)
