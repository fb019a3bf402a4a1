"""What all five estimators promise."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from surefit import (
    GradientDescentClassifier,
    GradientDescentRegressor,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
from surefit.compute.threads import limit_threads

MODELS = [
    LinearRegression(),
    Ridge(),
    LogisticRegression(),
    GradientDescentRegressor(),
    GradientDescentClassifier(),
]
EACH = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def table(n, d=3):
    r = np.random.default_rng(0)
    X = r.normal(size=(n, d))
    return X, (X[:, 0] + r.normal(size=n) > 0) * 1.0


@pytest.mark.filterwarnings("ignore::surefit.linear.AliasingWarning")
@parametrize_with_checks(MODELS)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@EACH
def test_bad_input_is_named(model):
    (X, y), model = table(20), clone(model)
    spoilt = np.where(np.arange(20) == 7, np.nan, y)
    for arguments, message in [
        ((pd.DataFrame({"a": y, "b": spoilt}), y), r"NaN \(row 7, column 'b'\)"),
        ((np.c_[X, spoilt], y, np.arange(20) != 7), r"NaN \(row 7, column 3\)"),
        ((X * 1e200, y), "beyond the limit"),
        ((X, spoilt), r"y contains NaN \(row 7\)"),
        ((X, y[1:]), "X has 20 rows but y has 19"),
        ((X, y, -y), "negative weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
    with pytest.raises(ValueError, match=r"NaN \(row 7, column 2\)"):
        model.fit(X, y).predict(np.c_[X[:, :2], spoilt])
    if is_classifier(model):
        with pytest.raises(ValueError, match=r"only one class \('a'\)"):
            model.fit(X, ["a"] * 20)
        with pytest.raises(ValueError, match=r"None \(row 1\)"):
            model.fit(X[:3], np.array(["a", None, "b"]))


@EACH
def test_the_same_bits_on_any_number_of_threads(model):
    (X, y), fits = table(60_000, 9), []
    for count in (1, 3):
        with limit_threads(count):
            fits.append(clone(model).fit(X, y).coef_)
    assert_array_equal(*fits)


@pytest.mark.parametrize("model", [LinearRegression(), LogisticRegression()])
def test_a_fit_neither_copies_nor_keeps_the_rows(model):
    X, y = table(200_000, 50)
    clone(model).fit(X, y)
    tracemalloc.start()
    with limit_threads(2):
        model = clone(model).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert len(pickle.dumps(model)) < 30_000


@pytest.mark.parametrize("model", [LinearRegression(), LogisticRegression()])
def test_float32_rows_are_fitted_in_float64(model):
    X, y = table(100)
    X = (X + 1000).astype(np.float32)
    assert_allclose(clone(model).fit(X, y).coef_, clone(model).fit(X.astype(float), y).coef_, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::surefit.linear.AliasingWarning")
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(), LogisticRegression()])
@pytest.mark.parametrize(("n", "d"), [(3000, 5), (260, 270)])
def test_a_table_stored_by_column_gives_the_same_answers(model, n, d):
    X, y = table(n, d)
    X[:, 4] = X[:, 3]
    by_row, by_column = (clone(model).fit(rows, y) for rows in (X, np.asfortranarray(X)))
    assert_allclose(by_column.coef_, by_row.coef_, atol=1e-10)
    assert_array_equal(by_row.predict(np.asfortranarray(X)), by_row.predict(X))
    X[200, 1] = np.inf
    for method in (by_row.predict, lambda rows: by_row.fit(rows, y)):
        with pytest.raises(ValueError, match=r"infinity \(row 200, column 1\)"):
            method(np.asfortranarray(X))


@EACH
def test_damaged_state_is_noticed(model):
    X, y = table(30)
    model = clone(model).fit(X, y)
    model._check_fitted_state()
    model.coef_ = model.coef_[..., 1:]
    with pytest.raises(ValueError, match="coef_"):
        model._check_fitted_state()
    with pytest.raises(ValueError, match="coefficients have shape"):
        model.predict(X)
