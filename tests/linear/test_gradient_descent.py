import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from surefit import (
    GradientDescentClassifier,
    GradientDescentRegressor,
    LinearRegression,
    LogisticRegression,
    log_loss,
    mean_squared_error,
)
from surefit.linear import SeparationWarning
from surefit.linear.losses import SQUARED, class_targets, log_loss_of
from tests.linear import naive

MAY_FALL_SHORT = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def noisy_line():
    r = np.random.RandomState(0)
    x = 10 * r.randn(100)
    return x[:, None], 2 * x + 1 + 2 * r.randn(100)


def made_up(n, k, d=4):
    """With `k` classes, or with a numeric target if it is 0."""
    r = default_rng(0)
    X = r.normal(size=(n, d)) @ (np.eye(d) + 0.3 * r.normal(size=(d, d)))
    scores = X @ r.normal(0, d**-0.5, (d, k or 1)) + r.gumbel(size=(n, k or 1))
    return X, scores.argmax(axis=1) if k else scores[:, 0]


def estimator(k, **parameters):
    return (GradientDescentClassifier if k else GradientDescentRegressor)(**parameters)


def textbook(X, y, k, weights, optimizer, learning_rate, epochs, batch_size, alpha):
    loss, targets = (log_loss_of(k), class_targets(y, k)) if k else (SQUARED, y)
    Z, size = np.c_[X, np.ones(len(X))], batch_size or len(X)
    theta, first, second = np.zeros((3, Z.shape[1], loss.outputs))
    for t, start in enumerate(list(range(0, len(X), size)) * epochs, 1):
        part = slice(start, start + size)
        gradient = naive.derivatives(loss, Z[part], theta, targets[part], weights[part] / weights.mean())[1]
        gradient /= len(Z[part])
        gradient[:-1] += alpha / weights.sum() * theta[:-1]
        if optimizer == "adam":
            first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
            gradient = first / (1 - 0.9**t) / (np.sqrt(second / (1 - 0.999**t)) + 1e-8)
        theta = theta - learning_rate * gradient
    return theta


@MAY_FALL_SHORT
@pytest.mark.parametrize("optimizer", ["gd", "adam"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("k", [0, 2, 3])
@pytest.mark.parametrize(("n", "batch_size"), [(75, None), (75, 1), (75, 37), (100_001, 70_000)])
def test_a_given_rate_follows_the_textbook(n, batch_size, k, layout, optimizer):
    (X, y), weights = made_up(n, k), 1 + np.arange(n) % 3
    settings = {
        "optimizer": optimizer,
        "learning_rate": 0.01,
        "epochs": 2,
        "batch_size": batch_size,
        "alpha": 2,
    }
    model = estimator(k, shuffle=False, **settings).fit(layout(X), y, weights)
    expected = textbook(X, y, k, weights, **settings)
    assert_allclose(np.c_[np.atleast_2d(model.coef_), np.ravel(model.intercept_)].T, expected, rtol=1e-9)


def test_a_flat_loss_curve_is_not_taken_for_convergence():
    X, y = noisy_line()
    with pytest.warns(ConvergenceWarning, match="did not converge in 1,000"):
        model = GradientDescentRegressor(learning_rate=1e-4, epochs=1000, record_path=True).fit(X, y)
    assert_allclose([model.coef_[0], model.intercept_], [2.028972, 0.119987], atol=1e-6)
    reached = mean_squared_error(y, model.predict(X))
    assert model.convergence_.gap == pytest.approx(1 - 4.228687 / reached, rel=1e-4)
    assert model.history_["loss"][-1] == pytest.approx(reached / 2)
    assert model.history_["coef"].shape == (1000, 1)
    assert model.history_["intercept"][0] == pytest.approx(1e-4 * y.mean())


def test_divergence_names_the_learning_rate():
    assert (
        GradientDescentRegressor(learning_rate=0.0195, epochs=2000).fit(*noisy_line()).convergence_.converged
    )
    for settings in [
        {"learning_rate": 0.0197},
        {"learning_rate": 0.5, "batch_size": 8},
        {"learning_rate": 1e200},
    ]:
        with pytest.raises(ValueError, match=r"diverged: with learning_rate="):
            GradientDescentRegressor(epochs=50, **settings).fit(*noisy_line())
    X, y = made_up(100, 2)
    with pytest.raises(ValueError, match="diverged: with learning_rate=1 "):
        GradientDescentClassifier(learning_rate=1, epochs=50).fit(X * 1000, y)


@pytest.mark.parametrize("k", [0, 2, 3])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("settings", "tolerance"),
    [
        ({}, 1e-4),
        ({"batch_size": 32}, 0.05),
        ({"batch_size": 32, "optimizer": "adam"}, 0.05),
        ({"optimizer": "adam", "epochs": 500}, 0.05),
    ],
)
def test_the_automatic_rate_converges_on_unscaled_columns(k, layout, settings, tolerance):
    X, y = made_up(300, k)
    X = layout((X + np.array([1700, 0, 3, 0])) * [1e6, 1e-3, 1, 50])
    model = estimator(k, random_state=0, **settings).fit(X, y if k else 1e6 * y + 1e9)
    if k:
        assert_allclose(
            model.predict_proba(X), LogisticRegression().fit(X, y).predict_proba(X), atol=tolerance
        )
    else:
        assert_allclose(model.predict(X) / 1e6 - 1e3, LinearRegression().fit(X, y).predict(X), atol=tolerance)


@pytest.mark.parametrize(
    ("name", "k"), [("diabetes.csv", 2), ("winequality-red.csv", 0), ("winequality-red.csv", 6)]
)
def test_the_defaults_converge_on_raw_tables(data, name, k):
    table = np.loadtxt(data / "tables" / name, delimiter=";" if "wine" in name else ",", skiprows=1)
    model = estimator(k).fit(table[:, :-1], table[:, -1])
    assert model.convergence_.gap <= 1e-10


@MAY_FALL_SHORT
@pytest.mark.parametrize("rate", ["auto", 1e-3])
def test_adam_on_diabetes(pima_split, rate):
    X, X_test, y, y_test = pima_split
    model = GradientDescentClassifier(
        optimizer="adam",
        learning_rate=rate,
        epochs=100,
        batch_size=32,
        validation_fraction=0.2,
        random_state=0,
    ).fit(X, y)
    curves = {name: len(values) for name, values in model.history_.items()}
    assert curves == dict.fromkeys(["loss", "accuracy", "validation_loss", "validation_accuracy"], 100)
    assert model.score(X_test, y_test) == pytest.approx(116 / 154, abs=0.03)


@pytest.mark.parametrize("k", [2, 3])
def test_the_two_parts_of_the_history_make_up_the_whole(k):
    X, y = made_up(200, k)
    model = GradientDescentClassifier(validation_fraction=0.25, random_state=0).fit(X, y)
    for name, whole in [("loss", log_loss(y, model.predict_proba(X))), ("accuracy", model.score(X, y))]:
        parts = model.history_[name][-1], model.history_[f"validation_{name}"][-1]
        assert np.dot([0.75, 0.25], parts) == pytest.approx(whole)


def test_early_stopping_keeps_the_best_epoch():
    X, y = made_up(60, 0, d=40)
    settings = {"learning_rate": 0.02, "patience": 5, "record_path": True, "random_state": 0}
    model = GradientDescentRegressor(early_stopping=True, **settings).fit(X, y)
    best = model.history_["validation_loss"].argmin()
    assert model.n_iter_ == best + 6
    assert_array_equal(model.coef_, model.history_["coef"][best])


@MAY_FALL_SHORT
@pytest.mark.parametrize("k", [0, 3])
def test_partial_fits_continue_one_another(k):
    X, y = made_up(120, k)
    settings = {"optimizer": "adam", "learning_rate": 0.01, "batch_size": 20, "shuffle": False}
    model = estimator(k, **settings)
    for part in [slice(40), slice(40, 120)] * 2:
        model.partial_fit(X[part], y[part], **({"classes": [0, 1, 2]} if k else {}))
    assert_allclose(model.coef_, estimator(k, epochs=2, **settings).fit(X, y).coef_, rtol=1e-12)
    assert model.n_iter_ == len(model.history_["loss"]) == 4


@pytest.mark.parametrize("settings", [{}, {"batch_size": 16}, {"batch_size": 16, "optimizer": "adam"}])
@pytest.mark.parametrize("size", [1, 100])
def test_a_stream_of_unscaled_rows_is_learnt_at_the_automatic_rate(settings, size):
    X, y = made_up(10_000 if size > 1 else 1000, 0)
    X, model = (X + 100) * [1e6, 1e-3, 1, 50], GradientDescentRegressor(random_state=0, **settings)
    for start in range(0, len(X), size):
        model.partial_fit(X[start : start + size], y[start : start + size])
    assert model.score(X, y) > LinearRegression().fit(X, y).score(X, y) - 0.05


def test_separation_with_no_penalty_is_named():
    X = default_rng(0).normal(size=(50, 2))
    with pytest.warns(SeparationWarning):
        GradientDescentClassifier(alpha=0).fit(X, X[:, 0] > 0)


def test_partial_fit_checks_its_classes():
    model = GradientDescentClassifier()
    with pytest.raises(ValueError, match="first call"):
        model.partial_fit([[0]], ["a"])
    with pytest.raises(ValueError, match="'c', which is not among"):
        model.partial_fit([[0]], ["a"], classes=["a", "b"]).partial_fit([[0]], ["c"])


@pytest.mark.parametrize(
    "parameters",
    [
        {"optimizer": "sgd"},
        {"learning_rate": "fast"},
        {"learning_rate": 0},
        {"epochs": 0},
        {"batch_size": 0.5},
        {"validation_fraction": 0.99},
        {"validation_fraction": 0, "early_stopping": True},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        GradientDescentRegressor(**parameters).fit([[0], [1], [2]], [0, 1, 3])
