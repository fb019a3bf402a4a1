import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from surefit import SVC, LinearSVC
from tests.svm.naive import assert_optimal, linear_objective, noisy_classes

SHAPES = [(12, 1), (200, 8), (40, 150), (3000, 40)]


def table(seed, shape, layout):
    X, y = noisy_classes(*shape, seed)
    if layout == "unscaled":
        X = (X + 3) * np.logspace(-1, 3, shape[1])
    if layout == "sparse":
        X = sparse.csr_array(X * (np.abs(X) > 1))
    return X, y


layouts = st.sampled_from(["plain", "unscaled", "sparse"])


@given(st.integers(0, 1000), st.sampled_from(SHAPES), layouts, st.sampled_from([0.01, 1, 30]), st.booleans())
def test_the_squared_hinge_has_no_gradient_left(seed, shape, layout, C, fit_intercept):
    X, y = table(seed, shape, layout)
    signs, weights = 2.0 * y - 1, np.random.default_rng(seed).uniform(0.5, 2, len(y))
    model = LinearSVC(C=C, fit_intercept=fit_intercept, tol=1e-9).fit(X, y, weights)
    pulls = 2 * C * weights * signs * np.maximum(1 - signs * model.decision_function(X), 0)
    assert (np.abs(model.coef_[0] - pulls @ X) <= 1e-3 * (np.abs(pulls) @ abs(X))).all()
    assert abs(pulls.sum()) <= 1e-3 * np.abs(pulls).sum() if fit_intercept else model.intercept_ == 0


@given(st.integers(0, 1000), st.sampled_from(SHAPES), layouts, st.sampled_from([0.01, 1, 30]))
def test_the_hinge_meets_the_bound_that_its_multipliers_prove(seed, shape, layout, C):
    X, y = table(seed, shape, layout)
    machine = SVC(kernel="linear", C=C).fit(X, y)
    multipliers, vectors = machine.dual_coef_[0], machine.support_vectors_
    w = multipliers @ (vectors - X.mean(axis=0) if layout == "unscaled" else vectors)
    dual = np.abs(multipliers).sum() - w @ w / 2
    assert abs(multipliers.sum()) <= 1e-6 * np.abs(multipliers).sum()
    for model in machine, LinearSVC(loss="hinge", C=C).fit(X, y):
        assert linear_objective(model, X, y) == pytest.approx(dual, rel=3e-6)


@pytest.mark.parametrize("layout", ["plain", "unscaled", "sparse"])
@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_the_methods_for_large_tables_reach_the_same_optimum(loss, layout, monkeypatch):
    X, y = table(0, (3000, 40), layout)
    compact = LinearSVC(loss=loss).fit(X, y)
    monkeypatch.setattr("surefit.svm.linear_problem._MOST_COPIED", 0)
    objectives = [
        linear_objective(model, X, y, 1 + (loss != "hinge"))
        for model in (compact, LinearSVC(loss=loss).fit(X, y))
    ]
    assert objectives[0] == pytest.approx(objectives[1], rel=1e-6)


def test_many_rows_are_optimal_row_by_row():
    X, y = noisy_classes(4000, 30)
    assert_optimal(SVC(kernel="linear").fit(X, y), X, y)


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_without_an_intercept_several_classes_match_liblinear(loss):
    X, y = noisy_classes(200, 5, 0, 4)
    parameters = {"loss": loss, "fit_intercept": False, "tol": 1e-7, "max_iter": 10**6}
    ours, theirs = LinearSVC(**parameters).fit(X, y), svm.LinearSVC(random_state=0, **parameters).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    ours._check_fitted_state()


def test_multipliers_balance_where_the_best_w_is_zero():
    X, y = noisy_classes(300, 1, 647606)
    y[2:] = 0
    model = SVC(kernel="linear", C=1e4).fit(X, y)
    assert_optimal(model, X, y)
    assert model.dual_objective_ == pytest.approx(2e4)


@pytest.mark.parametrize("seed", [0, 2, 6])
@pytest.mark.parametrize("shape", [(60, 40), (40, 100), (1200, 20)])
def test_one_wild_row_does_not_stop_the_hinge(shape, seed):
    X, y = noisy_classes(*shape, seed)
    X[-1] *= 1e6
    assert_optimal(SVC(kernel="linear").fit(X, y), X, y)


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_too_few_iterations_are_reported(loss):
    with pytest.warns(ConvergenceWarning, match="did not converge.*max_iter"):
        LinearSVC(loss=loss, max_iter=1).fit(*noisy_classes(300, 10))


@pytest.mark.parametrize(
    "parameters",
    [{"penalty": "l1"}, {"multi_class": "crammer_singer"}, {"intercept_scaling": 10}, {"C": np.inf}],
)
def test_what_is_not_supported_is_refused_by_name(parameters):
    with pytest.raises(ValueError, match=f"^{next(iter(parameters))} "):
        LinearSVC(**parameters).fit(*noisy_classes(20, 2))
