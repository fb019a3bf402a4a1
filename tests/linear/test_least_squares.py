import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from surefit import LinearRegression, Ridge
from surefit.linear import AliasingWarning
from tests.linear.naive import exact_least_squares

LAYOUTS = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{i}" for i in range(1, 6))]


def solution(model):
    return np.r_[model.intercept_, model.coef_]


def shortest(X, y, weights, alpha):
    """The least-norm or ridge solution, for well-scaled columns."""
    means, level = np.average(X, axis=0, weights=weights), np.average(y, axis=0, weights=weights)
    left, values, right = np.linalg.svd((X - means) * np.sqrt(weights)[:, None], full_matrices=False)
    kept = values > 1e-10 * values[0]
    values = np.where(kept, values, 1)
    coef = (
        ((y - level).T * np.sqrt(weights))
        @ left[:, kept]
        * (values / (values**2 + alpha))[kept]
        @ right[kept]
    )
    return coef, level - coef @ means


@LAYOUTS
@pytest.mark.parametrize("name", NIST)
def test_certified_nist_values(data, name, layout):
    lines = (data / "nist" / f"{name}.dat").read_text().splitlines()
    certified = np.array([line.split()[1:] for line in lines[30:60] if re.match(r"\s+B\d", line)], float)
    table, intercept = np.loadtxt(lines[60:]), not name.startswith("NoInt")
    X, y = table[:, 1:], table[:, 0]
    if name != "Longley":
        X = X ** np.arange(1, len(certified) + 1 - intercept)
    model = LinearRegression(fit_intercept=intercept).fit(layout(X), y)
    assert model.rank_ == X.shape[1]
    summary = model.summary(layout(X), y).table
    assert_allclose(summary["coef"], certified[:, 0], rtol=1e-7 if name == "Filip" else 1e-12)
    if certified[:, 1].any():
        assert_allclose(summary["std_error"], certified[:, 1], rtol=1e-6 if name == "Filip" else 1e-7)
    else:
        assert summary["std_error"].max() < 1e-8


def test_a_line_through_five_points_and_a_noisy_one():
    assert_allclose(solution(LinearRegression().fit(np.c_[1:6], [2, 4, 5, 4, 5])), [2.2, 0.6], rtol=1e-15)
    r = np.random.RandomState(0)
    x = 10 * r.randn(100)
    assert_allclose(
        solution(LinearRegression().fit(x[:, None], 2 * x + 1 + 2 * r.randn(100))),
        [1.150306, 2.022940],
        atol=1e-6,
    )


def test_a_small_column_survives_beside_a_large_one():
    r = default_rng(1)
    X = np.c_[r.normal(5e7, 1e7, 500), r.uniform(0, 1, 500)]
    y = 1e-7 * X[:, 0] + 5 * X[:, 1] + r.normal(0, 0.1, 500)
    model = LinearRegression().fit(X, y)
    assert_allclose(model.coef_, [9.946416e-8, 5.017026], rtol=1e-6)
    assert model.rank_ == 2
    assert model.score(X, y) == pytest.approx(0.99625, abs=1e-5)


@LAYOUTS
def test_start_and_end_times_are_not_collinear(layout):
    r = default_rng(3)
    t, d = 1.7e9 + r.uniform(0, 3e7, 400), r.uniform(0, 10, 400)
    X, y = np.c_[t, t + d], 2 * d + r.normal(0, 0.1, 400)
    model = LinearRegression().fit(layout(X), y)
    assert_allclose(model.coef_, [-1.999479, 1.999479], rtol=1e-6)
    assert_allclose(solution(model), exact_least_squares(X, y), rtol=1e-12)


def test_powers_of_a_year():
    r = default_rng(2)
    x = r.uniform(1990, 2025, 300)
    u = x - 2005
    X, y = np.c_[x, x**2, x**3], 0.01 * u**3 - 0.1 * u**2 + u + r.normal(0, 1, 300)
    model = LinearRegression().fit(X, y)
    assert model.coef_[2] == pytest.approx(0.01007144, rel=1e-6)
    assert model.score(X, y) == pytest.approx(0.99873, abs=1e-5)
    # Repeating the rows changes no coefficient, and takes the path for large tables.
    repeated = LinearRegression().fit(np.tile(X, (400, 1)), np.tile(y, 400))
    assert_allclose(solution(repeated), exact_least_squares(X, y), rtol=1e-11)


def test_sparse_columns_of_many_scales():
    r, s = default_rng(4), np.logspace(0, 5, 30)
    X = r.normal(size=(2000, 30)) * (r.random((2000, 30)) < 0.1) * s
    y = X @ (1 / s) + r.normal(0, 0.01, 2000)
    model = LinearRegression().fit(sparse.csr_matrix(X), y)
    assert model.coef_[0] == pytest.approx(1.000048, abs=1e-6)
    assert_allclose(model.coef_, LinearRegression().fit(X, y).coef_, rtol=1e-13)


@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([0, 1e-6, 3]), st.booleans(), st.booleans())
def test_any_scales_offsets_and_weights_give_the_exact_solution(seed, d, alpha, intercept, dense):
    r = default_rng(seed)
    X = (r.normal(size=(14, d)) + 10.0 ** r.integers(-2, 7, d)) * 10.0 ** r.integers(-40, 40, d)
    y, weights = r.normal(size=14) * 10.0 ** r.integers(-30, 30), np.r_[r.integers(0, 3, 7), r.random(7)]
    model = Ridge(alpha, fit_intercept=intercept).fit(X if dense else sparse.csr_array(X), y, weights)
    assert_allclose(solution(model), exact_least_squares(X, y, weights, alpha, intercept), rtol=1e-11)


def test_a_large_well_conditioned_table_needs_no_refinement():
    r = default_rng(0)
    X, y = r.normal(1e3, 1, (100, 3)), r.normal(size=100)
    model = LinearRegression().fit(np.tile(X, (1000, 1)), np.tile(y, 1000))
    assert model.convergence_.n_iter == 1
    assert_allclose(solution(model), exact_least_squares(X, y), rtol=1e-11)


@LAYOUTS
def test_repeated_columns_are_named_and_share_their_effect(layout):
    r = default_rng(0)
    a, b, groups = r.normal(size=60), r.normal(size=60), np.eye(3)[np.arange(60) % 3]
    X, y = np.c_[a, np.full(60, 0.1), groups, 1.8 * a + 32, b, a - b, np.zeros(60)], r.normal(size=60)
    with pytest.warns(AliasingWarning, match="'x1', 'x4', 'x5', 'x7', 'x8'"):
        model = LinearRegression().fit(layout(X), y)
    assert (model.rank_, model.aliased_.tolist()) == (4, [1, 4, 5, 7, 8])
    assert_allclose(model.coef_, shortest(X, y, np.ones(60), 0)[0], atol=1e-12)


@pytest.mark.parametrize(("n", "rank"), [(100, 100), (100, 95), (400, 95)])
def test_a_dependence_among_very_many_columns_gets_the_least_norm(n, rank):
    r = np.random.RandomState(42)
    X, y, weights = (
        r.rand(n, rank) @ r.rand(rank, 100) if rank < 100 else r.rand(n, 100),
        r.rand(n),
        r.rand(n),
    )
    with pytest.warns(AliasingWarning):
        model = LinearRegression().fit(X, y, weights)
    expected = shortest(X, y, weights, 0)[0]
    assert model.aliased_.tolist() == [*range(min(rank, n - 1), 100)]
    assert_allclose(model.coef_, expected, atol=1e-9 * np.abs(expected).max())


def test_a_repeat_does_not_disturb_a_column_of_another_size():
    r = default_rng(0)
    large, small = r.normal(0, 1e9, 80), r.normal(0, 1e-9, 80)
    y = large / 1e9 + small * 1e9 + r.normal(size=80)
    with pytest.warns(AliasingWarning, match="'again'"):
        model = LinearRegression().fit(pd.DataFrame({"large": large, "small": small, "again": 3 * large}), y)
    _, together, alone = exact_least_squares(np.c_[large, small], y)
    assert_allclose(model.coef_, [together / 10, alone, 3 * together / 10], rtol=1e-10)


@pytest.mark.filterwarnings("ignore::surefit.linear.AliasingWarning")
@pytest.mark.parametrize("seed", range(8))
def test_the_least_norm_never_costs_the_fit(seed):
    r = default_rng(seed)
    X = r.normal(size=(300, 3)) @ r.normal(size=(3, 39)) + 1e-7 * r.normal(size=(300, 39))
    X, y = (X * 10.0 ** r.integers(-3, 4, 39)).astype(np.float32), r.normal(size=300)
    assert LinearRegression().fit(X, y).score(X, y) > 0


def test_float32_columns_that_repeat_to_their_own_precision_are_aliased():
    r = default_rng(0)
    X = r.normal(size=(200, 3)).astype(np.float32)
    X[:, 2] = X[:, 0] + X[:, 1]
    with pytest.warns(AliasingWarning, match="'x2'"):
        assert np.abs(LinearRegression().fit(X, r.normal(size=200)).coef_).max() < 1


@pytest.mark.filterwarnings("ignore::surefit.linear.AliasingWarning")
@pytest.mark.parametrize("alpha", [0, 0.5])
@pytest.mark.parametrize("twins", [False, True])
@pytest.mark.parametrize(
    ("n", "d", "layout"),
    [
        (1, 3, np.asarray),
        (8, 20, np.asarray),
        (30, 200, np.asarray),
        (30, 200, sparse.csr_array),
        (30, 1100, sparse.csr_array),
    ],
)
def test_more_columns_than_rows(n, d, layout, twins, alpha):
    r = default_rng(0)
    X, y = r.normal(size=(n, d)) * (r.random((n, d)) < 0.3) * r.uniform(1, 5, d), r.normal(size=(n, 2))
    weights = (np.arange(n) + 1.0) % 5
    X[-1] = X[0] if twins else X[-1]
    weights[-1] = 1
    model = (Ridge(alpha) if alpha else LinearRegression()).fit(layout(X), y, weights)
    if n == 1:
        assert_allclose(model.predict(X + 1), y)
    else:
        coef, intercept = shortest(X, y, weights, alpha)
        assert_allclose(np.c_[model.coef_, model.intercept_], np.c_[coef, intercept], atol=1e-7)


@pytest.mark.parametrize(("d", "layout"), [(100, np.asarray), (1100, sparse.csr_array)])
def test_a_wide_table_with_a_timestamp_is_still_fitted_exactly(d, layout):
    r = default_rng(0)
    X, y = r.normal(size=(30, d)), r.normal(size=30)
    X[:, 7] = 1.7e9 + 1e7 * X[:, 7]
    assert_allclose(Ridge(0).fit(layout(X), y).predict(X), y, atol=1e-7)


@pytest.mark.parametrize("twins", [False, True])
def test_many_sparse_columns_of_uneven_sizes_get_the_least_norm(twins, monkeypatch):
    monkeypatch.setattr("surefit.linear.regressor.MOST_SPARSE_COLUMNS", 10)
    r = default_rng(0)
    X, y = r.normal(size=(600, 40)) * (r.random((600, 40)) < 0.2) * np.logspace(0, 2, 40), r.normal(size=600)
    X[:, 5], X[:, 9] = 0, 3 * X[:, 8] if twins else X[:, 9]
    model = LinearRegression().fit(sparse.csr_array(X), y)
    assert_allclose(model.coef_, shortest(X, y, np.ones(600), 0)[0], atol=1e-8)


def test_ridge_shapes_a_table_of_one_target_as_scikit_learn_does():
    model = Ridge().fit(np.c_[1:6], np.c_[[2, 4, 5, 4, 5]])
    model._check_fitted_state()
    assert (model.coef_.shape, model.intercept_.shape, model.predict([[1]]).shape) == ((1,), (1,), (1,))


def test_many_targets_each_with_its_own_penalty():
    r = default_rng(0)
    X, Y, alphas = r.normal(size=(20, 3)), r.normal(size=(20, 70)), np.r_[np.ones(68), 0, 9]
    model = Ridge(alphas).fit(X, Y)
    for t in (0, 67, 68, 69):
        assert_allclose(
            np.r_[model.intercept_[t], model.coef_[t]], exact_least_squares(X, Y[:, t], None, alphas[t])
        )


def test_singular_values():
    X = default_rng(0).normal(size=(20, 4))
    model = LinearRegression().fit(X, X[:, 0] ** 2)
    assert_allclose(model.singular_, np.linalg.svd(X - X.mean(axis=0))[1])


def test_rows_of_no_weight_have_no_effect_however_wild():
    r = default_rng(0)
    X, y = r.normal(size=(30, 2)), r.normal(size=30)
    X[:20], y[:20] = 1e140, -1e140
    weighted = LinearRegression().fit(X, y, np.arange(30) >= 20)
    assert_array_equal(solution(weighted), solution(LinearRegression().fit(X[20:], y[20:])))


@pytest.mark.parametrize(
    ("model", "message"),
    [(Ridge(-1), "alpha"), (Ridge([1, 2]), "2 values"), (LinearRegression(positive=True), "positive=True")],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], [0, 1])
