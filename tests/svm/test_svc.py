import signal
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning

from surefit import SVC
from surefit.compute import progress
from surefit.compute.threads import limit_threads
from tests.svm.naive import assert_optimal, kernel_values, noisy_classes, pairs

SIX_POINTS = np.array([[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]])


@given(
    seed=st.integers(0, 1000),
    n=st.sampled_from([5, 40, 130, 700]),
    d=st.sampled_from([1, 3, 20]),
    n_classes=st.integers(2, 4),
    kernel=st.sampled_from(["rbf", "poly", "sigmoid", "linear"]),
    C=st.sampled_from([0.01, 1, 100]),
    coef0=st.sampled_from([0, 1]),
    weighted=st.booleans(),
)
def test_fits_meet_the_optimality_conditions(seed, n, d, n_classes, kernel, C, coef0, weighted):
    X, y = noisy_classes(n, d, seed, n_classes)
    weights = np.random.default_rng(seed).uniform(0.1, 3, n) if weighted else None
    model = SVC(kernel=kernel, C=C, coef0=coef0).fit(X, y, weights)
    assert_optimal(model, X, y, weights)
    model._check_fitted_state()


@pytest.mark.parametrize(
    ("parameters", "scale"),
    [({"C": 1e4}, 1), ({"C": 1e9}, 1), ({"kernel": "poly", "gamma": 1, "coef0": 1}, 20), ({"tol": 1e-10}, 1)],
)
def test_optimality_that_float32_cannot_reach_is_reached(parameters, scale):
    X, y = noisy_classes(200, 2)
    assert_optimal(SVC(**parameters).fit(scale * X, y), scale * X, y)


def test_tight_groups_far_apart_keep_their_own_boundaries():
    X, y = noisy_classes(200, 2)
    X[100:] += 1e9
    assert_optimal(SVC(gamma=1).fit(X, y), X, y)
    wide = sparse.csr_array(np.c_[X, np.zeros((200, 50))])
    assert_optimal(SVC(gamma=1).fit(wide, y), wide, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_reported_gap_objective_and_margin_are_the_true_ones(kernel):
    X, y = noisy_classes(900, 4)
    model = SVC(kernel=kernel, tol=0.3).fit(X, y)
    ((signs, multipliers, decisions),) = pairs(model, X, y)
    squared_norm = multipliers @ (decisions - model.intercept_)
    dual = np.abs(multipliers).sum() - squared_norm / 2
    primal = squared_norm / 2 + np.maximum(1 - signs * decisions, 0).sum()
    assert model.convergence_.gap == pytest.approx(1 - dual / primal, rel=1e-2, abs=1e-7)
    assert model.convergence_.history[-1] == model.convergence_.gap
    assert model.dual_objective_ == pytest.approx(dual)
    assert model.margin_ == pytest.approx(2 / np.sqrt(squared_norm), rel=1e-5)


def test_the_hard_margin_between_six_points():
    model = SVC(kernel="linear", C=np.inf).fit(SIX_POINTS, [0, 0, 1, 1, 0, 1])
    np.testing.assert_array_equal(model.support_vectors_, [[1.5, 1.8], [5, 8]])
    np.testing.assert_allclose(model.coef_, [[0.138094, 0.244624]], atol=1e-6)
    np.testing.assert_allclose(model.intercept_, [-1.647465], atol=1e-6)
    np.testing.assert_allclose(model.dual_coef_, [[-0.039456, 0.039456]], atol=1e-6)
    assert model.margin_ == pytest.approx(7.119691, abs=1e-6)


@pytest.mark.parametrize(
    ("kernel", "n", "scale"), [("rbf", 900, 1), ("linear", 300, [1e4, 1]), ("linear", 60_000, 1e-3)]
)
def test_a_hard_margin_is_optimal(kernel, n, scale):
    X, y = noisy_classes(n, 2, noise=0)
    X, y = X[2:] * scale, y[2:]
    model = SVC(kernel=kernel, C=np.inf).fit(X, y)
    assert_optimal(model, X, y)
    assert model.convergence_.gap < 2e-3


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_a_hard_margin_between_classes_that_overlap_is_refused(kernel):
    X, y = noisy_classes(200, 2)
    with pytest.raises(ValueError, match="classes 'a' and 'b' cannot be separated"):
        SVC(kernel=kernel, C=np.inf).fit(X, np.array(["a", "b"])[y])
    with pytest.raises(ValueError, match="overlap or touch"):
        SVC(kernel=kernel, C=np.inf).fit(np.r_[SIX_POINTS, SIX_POINTS[:1]], [0, 0, 1, 1, 0, 1, 1])


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_attributes_and_decisions_match_libsvm(kernel, n_classes):
    X, y = noisy_classes(450, 5, 3, n_classes, noise=0.3)
    parameters = {"kernel": kernel, "tol": 1e-6, "class_weight": {1: 2.0}}
    ours, theirs = (make(**parameters).fit(X[:150], y[:150]) for make in (SVC, svm.SVC))
    np.testing.assert_array_equal(ours.support_, theirs.support_)
    for name in "n_support_", "dual_coef_", "intercept_", "class_weight_", "support_vectors_":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)
    for options in {}, {"break_ties": True}, {"decision_function_shape": "ovo", "break_ties": False}:
        for model in ours, theirs:
            model.set_params(**options)
        np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
        np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_precomputed_and_callable_kernels_agree_with_the_built_in_one(n_classes):
    X, y = noisy_classes(800, 3, 0, n_classes)
    weights = np.arange(800) % 5 > 0

    def function(A, B):
        return kernel_values("rbf", A, B, 0.4)

    expected = SVC(gamma=0.4, tol=1e-7).fit(X, y, weights).decision_function(X[:70])
    called = SVC(kernel=function, tol=1e-7).fit(X, y, weights)
    given = SVC(kernel="precomputed", tol=1e-7).fit(function(X, X), y, weights)
    np.testing.assert_allclose(called.decision_function(X[:70]), expected, atol=1e-5)
    np.testing.assert_allclose(given.decision_function(function(X[:70], X)), expected, atol=1e-5)


@pytest.mark.parametrize(("d", "density"), [(6, 0.6), (300, 0.03)])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_sparse_rows_give_the_model_of_dense_ones(kernel, d, density):
    X, y = noisy_classes(600, d, 0, 3)
    X *= np.random.default_rng(1).random(X.shape) < density
    X[:, 0] = X[:, 0] + 1e4 * (kernel == "rbf")
    rows = sparse.csr_matrix(X)
    on_dense, on_sparse = (SVC(kernel=kernel, gamma=0.1, coef0=1).fit(table, y) for table in (X, rows))
    assert_optimal(on_sparse, X, y)
    np.testing.assert_array_equal(on_sparse.dual_coef_, on_dense.dual_coef_)
    expected = np.transpose([decisions for *_, decisions in pairs(on_dense, X, y)])
    for model in on_dense, on_sparse:
        for table in X, rows, X[:1], rows[:1]:
            decisions = model.set_params(decision_function_shape="ovo").decision_function(table)
            np.testing.assert_allclose(decisions, expected[: table.shape[0]], atol=1e-9)


def test_predictions_follow_the_exact_decisions_even_on_the_boundary():
    X, y = noisy_classes(500, 2)
    model = SVC(C=100).fit(X, y)
    inside, outside = X[model.predict(X) == 0][:150], X[model.predict(X) == 1][:150]
    for _ in range(30):
        middle = (inside + outside) / 2
        positive = model.decision_function(middle)[:, None] > 0
        inside, outside = np.where(positive, inside, middle), np.where(positive, middle, outside)
    far = np.array([[1e30, 0], [1e100, -1e100]])
    expected = [0] * 150 + [1] * 150 + [model.intercept_[0] > 0] * 2
    np.testing.assert_array_equal(model.predict(np.r_[inside, outside, far]), expected)


@pytest.mark.parametrize(("d", "n_classes", "kernel"), [(4, 2, "rbf"), (240, 3, "rbf"), (4, 3, "linear")])
def test_the_same_bits_at_any_thread_count(d, n_classes, kernel):
    X, y = noisy_classes(2500, d, 0, n_classes)
    results = []
    for count in 1, 3:
        with limit_threads(count):
            model = SVC(kernel=kernel, cache_size=4).fit(X, y)
            results.append((model.dual_coef_.tobytes(), model.decision_function(X).tobytes()))
    assert results[0] == results[1]


def test_memory_is_bounded_by_the_cache_and_the_rows():
    X, y = noisy_classes(4000, 240)
    SVC().fit(X[:700], y[:700])
    tracemalloc.start()
    model = SVC(cache_size=5).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 2**20 + 3 * X.nbytes  # the whole kernel matrix is 8 times X
    assert_optimal(model, X, y)


@pytest.mark.parametrize(
    "parameters", [{"max_iter": 5}, {"max_iter": 2, "kernel": "linear"}, {"tol": 1e-300}, {"C": 1e18}]
)
def test_a_fit_that_cannot_converge_stops_and_gives_its_gap(parameters):
    X, y = noisy_classes(100, 1)
    with pytest.warns(ConvergenceWarning, match=r"did not converge.*duality gap: \d"):
        model = SVC(**parameters).fit(X, y)
    assert model.fit_status_ == 1
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_identical_rows_are_given_to_the_larger_class(kernel):
    model = SVC(kernel=kernel).fit(np.ones((9, 2)), [0, 1, 1] * 3)
    assert model.predict([[1, 1]]) == [1]


def test_verbose_shows_progress(capsys):
    SVC(verbose=True).fit(*noisy_classes(900, 3))
    assert "relative duality gap" in capsys.readouterr().err


def test_ctrl_c_stops_the_pairs_that_remain():
    notes = []

    class Interrupter:
        def compiling(self):
            pass

        @contextmanager
        def task(self, name, total):
            yield (
                lambda done, note: (
                    notes.append(note) or (len(notes) == 1 and signal.raise_signal(signal.SIGINT))
                )
            )

    with progress.watched_by(Interrupter()), pytest.raises(KeyboardInterrupt):
        SVC().fit(*noisy_classes(6000, 5, 0, 20))
    assert len(notes) < 95


def test_probabilities_come_from_calibration():
    X, y = noisy_classes(200, 3)
    with pytest.raises(ValueError, match="CalibratedClassifierCV"):
        SVC(probability=True).fit(X, y)
    chances = CalibratedClassifierCV(SVC(), ensemble=False).fit(X, y).predict_proba(X)[:, 1]
    assert chances[y == 1].mean() > chances[y == 0].mean() + 0.1


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({}, [1] * 6, "only one class"),
        ({"kernel": "precomputed"}, [0, 1] * 3, "square matrix.* 6 x 2"),
        ({"kernel": lambda A, B: A}, [0, 1] * 3, "returned shape"),
        ({"kernel": "gaussian"}, [0, 1] * 3, "kernel must be one of"),
        ({"C": 0}, [0, 1] * 3, "C must be"),
        ({"gamma": -1}, [0, 1] * 3, "gamma must be"),
        ({"max_iter": -2}, [0, 1] * 3, "max_iter"),
        ({"kernel": "poly", "degree": 200, "gamma": 1}, [0, 1] * 3, "overflows"),
    ],
)
def test_bad_input_is_named(parameters, y, message):
    with pytest.raises(ValueError, match=message):
        SVC(**parameters).fit(SIX_POINTS, y)


def test_a_precomputed_kernel_to_predict_needs_a_column_for_each_training_row():
    K = SIX_POINTS @ SIX_POINTS.T
    with pytest.raises(ValueError, match="expecting 6"):
        SVC(kernel="precomputed").fit(K, [0, 1] * 3).predict(K[:, :4])


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("dual_coef_", lambda value: value[:, 1:]),
        ("support_vectors_", lambda value: value[:, :1]),
        ("support_vectors_", lambda value: value * np.nan),
        ("support_", lambda value: value + 100),
        ("n_support_", lambda value: value + 1),
        ("intercept_", lambda value: value[1:]),
    ],
)
def test_spoilt_fitted_state_is_refused(name, spoil):
    model = SVC().fit(*noisy_classes(40, 2, 0, 3))
    setattr(model, name, spoil(getattr(model, name)))
    with pytest.raises(ValueError, match=r"should|disagree|NaN"):
        model._check_fitted_state()


def test_a_kernel_function_may_compare_strings():
    def counts(texts):
        return np.array([[text.count(letter) for letter in "ab"] for text in texts], float)

    texts, y, new = ["aa", "a", "b", "bb", "ab"], [1, 1, 2, 2, 1], ["aab", "bbb"]
    expected = SVC(kernel="linear").fit(counts(texts), y).decision_function(counts(new))
    model = SVC(kernel=lambda A, B: counts(A) @ counts(B).T, tol=1e-8).fit(texts, y)
    np.testing.assert_allclose(model.decision_function(new), expected, atol=1e-6)
