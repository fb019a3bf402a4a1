import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as theirs

from surefit import metrics

ERRORS = ["mean_absolute_error", "mean_squared_error", "root_mean_squared_error", "r2_score"]


def test_four_predictions_worked_by_hand():
    scores = [getattr(metrics, name)([3, -0.5, 2, 7], [2.5, 0, 2, 8]) for name in ERRORS]
    assert_allclose(scores, [0.5, 0.375, 0.612372, 0.948608], atol=1e-6)


def test_the_links():
    assert metrics.logit(0.6) == pytest.approx(np.log(1.5))
    assert_allclose(metrics.sigmoid([-10, -1000, 1000]), [0.0000454, 0, 1], atol=1e-8)
    assert metrics.softmax([1000, 1000]).tolist() == [0.5, 0.5]


@given(st.integers(0, 10**6), st.sampled_from(["uniform_average", "raw_values", [1, 0, 2]]), st.booleans())
def test_errors_agree_with_scikit_learn(seed, multioutput, weighted):
    r = np.random.default_rng(seed)
    pair, options = r.normal(size=(2, 9, 3)), {"sample_weight": r.random(9) if weighted else None}
    for name, how in [*((name, multioutput) for name in ERRORS), ("r2_score", "variance_weighted")]:
        ours, expected = (
            getattr(home, name)(*pair, multioutput=how, **options) for home in (metrics, theirs)
        )
        assert_allclose(ours, expected, atol=1e-13)


@pytest.mark.parametrize("name", ERRORS)
def test_many_float32_values_are_summed_in_float64(name):
    pair = np.random.default_rng(0).normal(1e4, 1, (2, 200_001)).astype(np.float32)
    assert getattr(metrics, name)(*pair) == pytest.approx(getattr(theirs, name)(*pair.astype(float)), 1e-12)


def test_r2_of_a_constant_whose_mean_rounds():
    truth = np.full(3, 0.1)
    assert (metrics.r2_score(truth, truth), metrics.r2_score(truth, truth + 1)) == (1, 0)
    assert metrics.r2_score(truth, truth + 1, force_finite=False) == -np.inf


def test_a_column_and_a_flat_array_are_not_broadcast():
    assert metrics.mean_squared_error([[1], [2]], [1, 4]) == 2


@given(st.integers(0, 10**6), st.integers(2, 4), st.booleans())
def test_log_loss_agrees_with_scikit_learn(seed, k, normalize):
    r, labels = np.random.default_rng(seed), np.array(list("abcd"))[:k]
    codes, chances = r.integers(k, size=6), r.dirichlet(np.ones(k), 6)
    options = {"normalize": normalize, "sample_weight": r.random(6)}
    expected = pytest.approx(theirs.log_loss(labels[codes], chances, labels=labels, **options))
    assert metrics.log_loss(labels[codes], chances, labels=labels, **options) == expected
    assert metrics.log_loss(np.eye(k)[codes], chances[:, 1] if k == 2 else chances, **options) == expected


def test_a_certain_mistake_costs_much_but_not_infinitely():
    assert metrics.log_loss([0, 1], [0, 0], normalize=False) == pytest.approx(52 * np.log(2))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("mean_squared_error", ([1, 2], [1, 2, 3]), r"shape \(2,\) but y_pred has shape \(3,\)"),
        ("mean_absolute_error", ([1, 2], [1, np.nan]), r"y_pred contains NaN \(row 1\)"),
        ("r2_score", (np.array([1, np.inf]), np.array([1, np.inf], np.float32)), r"y_true contains infinity"),
        ("mean_absolute_error", (["a"], [1]), "y_true must hold real numbers"),
        ("mean_absolute_error", ([], []), "some values"),
        ("r2_score", ([1], [1]), "two rows"),
        ("log_loss", ([0, 1], [2, -1]), "outside 0 to 1"),
        ("log_loss", ([0, 1], [[0.5, 0.5], [0.9, 0.9]]), "row 1 .* sum to 1"),
        ("log_loss", ([1, 1], [0.5, 0.5]), "as labels"),
    ],
)
def test_bad_input_is_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(metrics, name)(*arguments)
