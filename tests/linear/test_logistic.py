import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import confusion_matrix

from surefit import LogisticRegression, log_loss
from surefit.linear import SeparationWarning
from tests.linear.naive import stationarity


def noisy_classes(n, d, k, seed=0):
    r = default_rng(seed)
    X = r.normal(size=(n, d))
    return X, (X @ r.normal(0, d**-0.5, (d, k)) + r.gumbel(size=(n, k))).argmax(axis=1)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_timestamp_column(layout):
    r = default_rng(10)
    z = r.normal(size=(1000, 2))
    y, X = r.random(1000) < expit(z @ [1, 2]), layout(np.c_[1.7e9 + 1e6 * z[:, 0], z[:, 1]])
    model = LogisticRegression().fit(X, y)
    assert_allclose(model.coef_, [[9.405296e-7, 1.956294]], rtol=1e-6)
    assert log_loss(y, model.predict_proba(X)) == pytest.approx(0.446745, abs=1e-6)
    assert model.score(X, y) == 0.8


def test_softmax_on_unscaled_columns():
    r = default_rng(11)
    z = r.normal(size=(1500, 6))
    y, X = (z @ r.normal(size=(6, 4)) + r.gumbel(size=(1500, 4))).argmax(1), (z + 3) * np.logspace(-1, 4, 6)
    model = LogisticRegression().fit(X, y)
    assert log_loss(y, model.predict_proba(X)) == pytest.approx(0.658406, abs=1e-6)
    assert model.score(X, y) == pytest.approx(0.735, abs=1e-3)


def test_rare_events():
    r = default_rng(12)
    X = r.normal(size=(100000, 3))
    model = LogisticRegression().fit(X, r.random(100000) < expit(X @ [1, -1, 0.5] - 9.5))
    assert_allclose(model.coef_, [[1.1992, -0.9813, 0.0140]], atol=1e-4)
    assert model.predict_proba(X)[:, 1].sum() == pytest.approx(15, abs=1e-6)


def test_complete_separation_is_named():
    X = default_rng(14).normal(size=(200, 2))
    with pytest.warns(SeparationWarning, match="separation"):
        model = LogisticRegression(alpha=0).fit(X, X[:, 0] > 0)
    assert model.separated_
    assert not model.convergence_.converged
    assert model.score(X, X[:, 0] > 0) == 1
    assert not LogisticRegression().fit(X, X[:, 0] > 0).separated_


@pytest.mark.parametrize("n", [300, 60_000])
@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("mixed", [False, True])
def test_a_category_that_holds_one_class_only_is_separation(n, k, layout, mixed):
    X, y = noisy_classes(n, 4, k)
    X[:, 0] = np.arange(n) < 3
    X[:, 0] += mixed * X[:, 1]
    y[:3] = 1
    with pytest.warns(SeparationWarning):
        LogisticRegression(alpha=0).fit(layout(X), y)
    y[:3] = np.arange(3) % k
    assert stationarity(LogisticRegression(alpha=0).fit(layout(X), y), X, y, 0) < 1e-7


def test_separation_among_too_many_columns_for_a_hessian():
    r = default_rng(0)
    places = np.int32([np.arange(201), np.r_[np.arange(200) % 5, 99_999]])
    X, y = sparse.csr_array((np.ones(201), tuple(places))), r.random(201) < 0.5
    with pytest.warns(SeparationWarning):
        LogisticRegression(alpha=0).fit(X, y)


@pytest.mark.parametrize("far", [1e3, 1e6, 1e9])
def test_a_far_row_on_its_own_side_is_not_separation(far):
    X, y = noisy_classes(300, 2, 2)
    expected = LogisticRegression(alpha=0).fit(X, y).coef_
    X, y = np.r_[X, far * expected], np.r_[y, 1]
    assert_allclose(LogisticRegression(alpha=0).fit(X, y).coef_, expected, rtol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_rare_classes_among_heavy_tailed_rows(seed):
    r = default_rng(seed)
    X = r.standard_cauchy((3000, 5))
    y = (X.clip(-9, 9) @ r.normal(size=(5, 5)) + [0, -3, -12, -20, -25] + r.gumbel(size=(3000, 5))).argmax(
        axis=1
    )
    assert stationarity(LogisticRegression(alpha=1e-3).fit(X, y), X, y, 1e-3) < 1e-5


def test_diabetes(pima_split):
    X, X_test, y, y_test = pima_split
    model = LogisticRegression().fit(X, y)
    assert confusion_matrix(y_test, model.predict(X_test)).tolist() == [[79, 20], [18, 37]]
    expected = [0.2126, 1.0711, -0.2478, 0.0457, -0.2008, 0.7782, 0.2306, 0.4210, -0.8861]
    assert_allclose(np.append(model.coef_, model.intercept_), expected, atol=1e-4)


@given(
    st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([1e-3, 1, 100]), st.booleans(), st.booleans()
)
def test_the_gradient_vanishes_at_any_scales_and_weights(seed, k, alpha, intercept, dense):
    (X, y), r = noisy_classes(120, 3, k, seed), default_rng(seed)
    X = (X + 10.0 ** r.integers(-1, 4, 3)) * 10.0 ** r.integers(-20, 20, 3)
    weights = r.integers(0, 3, 120) * r.random(120)
    model = LogisticRegression(alpha=alpha, fit_intercept=intercept)
    model.fit(X if dense else sparse.csr_array(X), y, weights)
    assert stationarity(model, X, y, alpha, weights) < 1e-7


@pytest.mark.parametrize(
    ("n", "d", "k", "layout"),
    [
        (50_000, 12, 2, np.asarray),
        (3000, 10, 12, np.asarray),
        (100, 4500, 2, np.asarray),
        (400, 2000, 3, sparse.csr_array),
    ],
)
def test_sampled_and_iterative_hessians_lead_to_the_same_optimum(n, d, k, layout):
    X, y = noisy_classes(n, d, k)
    X[:, 0] = 1.7e9 + 1e6 * X[:, 0]
    X[:, 1] = np.arange(n) % 997 == 5
    X[:, 12:] *= np.abs(X[:, 12:]) > 2
    assert stationarity(LogisticRegression().fit(layout(X), y), X, y, 1) < 2e-5


@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_start_and_end_times_in_milliseconds(alpha):
    (z, y), r = noisy_classes(400, 1, 2, seed=3), default_rng(0)
    start, lasting = np.round(1.7e12 + r.uniform(0, 3e10, 400)), np.round(3 * z[:, 0])
    model = LogisticRegression(alpha=alpha).fit(np.c_[start, start + lasting], y)
    plain = LogisticRegression(alpha=2 * alpha).fit(np.c_[start, lasting], y)
    assert model.coef_[0, 1] == pytest.approx(plain.coef_[0, 1], rel=1e-5)


@pytest.mark.parametrize("k", [2, 3])
def test_repeated_columns_share_their_effect(k):
    X, y = noisy_classes(200, 2, k)
    plain, wider = LogisticRegression(alpha=0).fit(X, y), np.c_[X, 2 * X[:, 0] + 5, np.ones(200)]
    model = LogisticRegression(alpha=0).fit(wider, y)
    assert_allclose(model.coef_, plain.coef_[:, [0, 1, 0, 0]] * [0.2, 1, 0.4, 0], atol=1e-9)
    assert_allclose(model.predict_proba(wider), plain.predict_proba(X))


def test_weights_are_repeats_and_a_class_with_none_is_gone():
    X, y = noisy_classes(90, 3, 4)
    counts = np.arange(90) % 3 * (y != 1)
    weighted = LogisticRegression(class_weight="balanced").fit(X, y, counts)
    repeated = LogisticRegression(class_weight="balanced").fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_array_equal(weighted.classes_, [0, 2, 3])
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-9)


def test_class_weights_multiply_those_of_the_rows():
    X, y = noisy_classes(90, 3, 2)
    model = LogisticRegression(class_weight={"b": 3}).fit(X, np.array(["a", "b"])[y], np.full(90, 2))
    assert_array_equal(model.coef_, LogisticRegression().fit(X, y, 2 + 4 * y).coef_)


def test_c_is_the_reciprocal_of_alpha():
    X, y = noisy_classes(90, 3, 2)
    for one, other in [
        ({"C": 4}, {"alpha": 0.25}),
        ({"C": np.inf}, {"alpha": 0}),
        ({"penalty": None}, {"alpha": 0}),
    ]:
        assert_array_equal(
            LogisticRegression(**one).fit(X, y).coef_, LogisticRegression(**other).fit(X, y).coef_
        )


def test_a_warm_start_resumes_and_running_short_warns():
    X, y = noisy_classes(200, 3, 3)
    with pytest.warns(ConvergenceWarning, match="did not converge in 1 iteration .*max_iter"):
        model = LogisticRegression(max_iter=1, warm_start=True).fit(X + 100, y)
    expected = model.set_params(max_iter=100).fit(X + 100, y).coef_
    assert model.fit(X + 100, y).n_iter_.tolist() == [1]
    assert_allclose(model.coef_, expected, atol=1e-9)
    assert model.fit(X[:, :2], y > 0).coef_.shape == (1, 2)


def test_extreme_scores_do_not_overflow():
    model = LogisticRegression().fit([[-1], [1]], ["no", "yes"])
    assert model.predict_proba([[-1e6], [1e6]]).tolist() == [[1, 0], [0, 1]]
    assert model.predict_log_proba([[1e6]])[0, 0] == pytest.approx(-1e6 * model.coef_[0, 0])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alpha": 1, "C": 1}, "not both"),
        ({"C": 0}, "C must be"),
        ({"penalty": "l1"}, "penalty must be"),
        ({"penalty": None, "C": 2}, "contradicts"),
        ({"l1_ratio": 0.5}, "l1_ratio"),
        ({"intercept_scaling": 9}, "intercept_scaling"),
        ({"class_weight": {7: 1}}, "class_weight names 7"),
        ({"class_weight": {0: -1}}, r"class_weight\[0\]"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**parameters).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(("classes", "intercept", "largest"), [(2, True, 1), (3, False, 1), (3, True, 1e7)])
def test_far_more_columns_than_rows_give_a_stationary_point(classes, intercept, largest):
    r = np.random.default_rng(0)
    X, y, weights = r.normal(2, 1, (30, 1100)), np.arange(30) % classes, r.integers(3, size=30)
    X[:, 3] *= largest  # the rows' products then hide the other columns
    model = LogisticRegression(fit_intercept=intercept).fit(X, y, weights)
    pulls = ((np.eye(classes)[y] - model.predict_proba(X)) * weights[:, None])[:, -len(model.coef_) :]
    assert_allclose(np.delete(model.coef_, 3, axis=1), np.delete(pulls.T @ X, 3, axis=1), atol=1e-6)
    assert np.abs(pulls.sum(axis=0) if intercept else model.intercept_).max() < 1e-6
