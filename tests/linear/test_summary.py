import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.random import default_rng
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from surefit import LinearRegression, LogisticRegression, Ridge
from surefit.linear import SeparationWarning

FIVE = np.c_[1:6], np.array([2, 4, 5, 4, 5])


def made_up(k=2, n=200):
    r = default_rng(0)
    X = r.normal(size=(n, 3))
    classes = (X @ r.normal(size=(3, k)) + r.gumbel(size=(n, k))).argmax(axis=1)
    return (X + 2) * [1, 100, 0.01], X[:, 0] + r.normal(size=n) * X[:, 1], classes


def real_table(data, name, target):
    table = pd.read_csv(data / "tables" / name, sep=None, engine="python").dropna(subset=target)
    X = table.drop(columns=target).select_dtypes("number").dropna()
    return X, table.loc[X.index, target]


def assert_same(summary, theirs, statistics):
    ratio = "t" if "t" in summary.table else "z"
    columns = {"coef": theirs.params, "std_error": theirs.bse, ratio: theirs.tvalues, "p": theirs.pvalues}
    for name, expected in columns.items():
        assert_allclose(
            summary.table[name], np.asarray(expected).T.ravel(), rtol=1e-6, atol=1e-300, err_msg=name
        )
    ends = np.c_[summary.table["low"], summary.table["high"]]
    assert_allclose(ends, np.reshape(theirs.conf_int(), (-1, 2)), rtol=1e-6)
    for name, attribute in (statistics | {"aic": "aic", "bic": "bic", "log_likelihood": "llf"}).items():
        assert summary.statistics[name] == pytest.approx(getattr(theirs, attribute), rel=1e-6), name


def check_least_squares(X, y, intercept=True, layout=lambda X: X):
    model, Z = LinearRegression(fit_intercept=intercept).fit(layout(X), y), np.asarray(X)
    theirs = sm.OLS(np.asarray(y), sm.add_constant(Z) if intercept else Z).fit()
    names = {"r2": "rsquared", "adjusted_r2": "rsquared_adj", "f": "fvalue", "f_p": "f_pvalue"}
    assert_same(model.summary(layout(X), y), theirs, names)
    robust = model.summary(layout(X), y, robust=True).table
    assert_allclose(robust["hc3_std_error"], theirs.HC3_se, rtol=1e-6)
    assert_allclose(robust["p"], theirs.get_robustcov_results("HC3").pvalues, rtol=1e-6, atol=1e-300)
    for of_mean in (False, True):
        expected = theirs.get_prediction().conf_int(obs=not of_mean, alpha=0.2)
        assert_allclose(model.predict_interval(layout(X), 0.8, of_mean=of_mean), expected, rtol=1e-6)


def check_logistic(X, y, intercept=True, layout=lambda X: X):
    model, Z = LogisticRegression(alpha=0, fit_intercept=intercept).fit(layout(X), y), np.asarray(X)
    family, codes = sm.Logit if len(model.classes_) == 2 else sm.MNLogit, np.unique(y, return_inverse=True)[1]
    theirs = family(codes, sm.add_constant(Z) if intercept else Z).fit(disp=False)
    summary = model.summary(layout(X), y)
    assert_same(summary, theirs, {"pseudo_r2": "prsquared", "chi2": "llr"} if intercept else {})
    assert_allclose(np.log(summary.table["odds_ratio"][-1]), summary.table["coef"][-1])


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
def test_statsmodels_agrees(intercept, layout):
    check_least_squares(*made_up()[:2], intercept, layout)
    for k in (2, 4):
        check_logistic(*made_up(k)[::2], intercept, layout)


@pytest.mark.parametrize(
    ("check", "name", "target"),
    [
        (check_least_squares, "winequality-red.csv", "quality"),
        (check_least_squares, "housing.csv", "median_house_value"),
        (check_least_squares, "Howell1.csv", "weight"),
        (check_logistic, "diabetes.csv", "Outcome"),
        (check_logistic, "titanic.csv", "Survived"),
        (check_logistic, "Telco-Customer-Churn.csv", "Churn"),
        (check_logistic, "winequality-red.csv", "quality"),
    ],
)
def test_statsmodels_agrees_on_real_tables(data, check, name, target):
    X, y = real_table(data, name, target)
    check(X, y.clip(4, 7) if target == "quality" else y)


def test_five_points_worked_by_hand():
    model = LinearRegression().fit(*FIVE)
    summary = model.summary(*FIVE)
    slope = [summary.table[name][1] for name in ("std_error", "p", "low", "high")]
    assert_allclose(slope, [0.282843, 0.124027, -0.300132, 1.500132], atol=1e-6)
    assert_allclose(
        [summary.statistics[name] for name in ("r2", "adjusted_r2", "f")], [0.6, 0.466667, 4.5], atol=1e-6
    )
    assert_allclose(model.predict_interval([[6]]), [[1.675078, 9.924922]], atol=1e-6)


@pytest.mark.parametrize("classify", [False, True])
def test_weights_count_as_frequencies(classify):
    X, *targets = made_up(3)
    y, counts = targets[classify], np.arange(200) % 4
    model = LogisticRegression(alpha=0) if classify else LinearRegression()
    weighted = model.fit(X, y, counts).summary(X, y, counts)
    X, y = X.repeat(counts, axis=0), y.repeat(counts)
    repeated = model.fit(X, y).summary(X, y)
    pd.testing.assert_frame_equal(pd.DataFrame(weighted.table), pd.DataFrame(repeated.table), rtol=1e-7)
    assert weighted.statistics == pytest.approx(repeated.statistics)


@pytest.mark.parametrize("classify", [False, True])
def test_other_rows_than_those_fitted_are_refused(classify):
    X, *targets = made_up()
    model = (LogisticRegression(alpha=0) if classify else LinearRegression()).fit(X, targets[classify])
    with pytest.raises(ValueError, match="was fitted on"):
        model.summary(X[1:], targets[classify][1:])


@pytest.mark.parametrize("model", [Ridge(), LogisticRegression()])
def test_a_penalised_fit_has_no_p_values(model):
    X, _, y = made_up()
    summary = model.fit(X, y).summary(X, y)
    assert not {"p", "std_error", "low"} & set(summary.table)
    assert "alpha=0 gives them" in str(summary)


def test_a_separated_or_unfinished_fit_has_no_p_values():
    X, _, y = made_up()
    for labels, limit, warning, note in [
        (X[:, 0] > 2, 99, SeparationWarning, "separation"),
        (y, 1, ConvergenceWarning, "max_iter"),
    ]:
        with pytest.warns(warning):
            summary = LogisticRegression(alpha=0, max_iter=limit).fit(X, labels).summary(X, labels)
        assert "p" not in summary.table
        assert note in str(summary)


@pytest.mark.filterwarnings("ignore::surefit.linear.AliasingWarning")
@pytest.mark.parametrize("model", [LinearRegression(), LogisticRegression(alpha=0)])
def test_only_the_coefficients_that_aliasing_spares_have_errors(model):
    X, _, y = made_up(3)
    plain, X = model.fit(X, y).summary(X, y), np.c_[X, 2 * X[:, 0]]
    summary = model.fit(X, y).summary(X, y)
    errors = summary.table["std_error"].reshape(-1, 5)
    assert np.isnan(errors[:, [1, 4]]).all()
    assert_allclose(errors[:, [0, 2, 3]], plain.table["std_error"].reshape(-1, 4)[:, [0, 2, 3]], rtol=1e-7)
    assert summary.statistics == pytest.approx(plain.statistics)
    assert "earlier columns): 'x3'" in str(summary)


def test_logistic_errors_on_columns_that_nearly_repeat():
    X, _, y = made_up()
    start, lasting = np.round(1.7e9 + 1e5 * X[:, 1]), np.round(3 * X[:, 0])
    plain, close = (
        LogisticRegression(alpha=0).fit(X, y).summary(X, y).table["std_error"]
        for X in (np.c_[start, lasting], np.c_[start, start + lasting])
    )
    assert_allclose(close[::2], plain[::2], rtol=1e-6)


def test_one_of_several_targets():
    X, y, other = made_up()
    model, alone = LinearRegression().fit(X, np.c_[other, y]), LinearRegression().fit(X, y)
    assert_allclose(model.summary(X, np.c_[other, y], target=1).table["p"], alone.summary(X, y).table["p"])
    assert_allclose(model.predict_interval(X)[:, 1], alone.predict_interval(X))
    with pytest.raises(ValueError, match="target=0"):
        model.summary(X, np.c_[other, y])


def test_too_few_rows_give_no_intervals():
    model = LinearRegression().fit([[0], [1]], [1, 3])
    with pytest.raises(ValueError, match="more rows than coefficients"):
        model.predict_interval([[2]])
    with pytest.raises(ValueError, match="more rows than coefficients"):
        model.summary([[0], [1]], [1, 3])


def test_names_stay_text_wherever_they_are_shown():
    X = pd.DataFrame({"<script>\x1b[2J": FIVE[0][:, 0]})
    summary = LinearRegression().fit(X, FIVE[1]).summary(X, FIVE[1])
    assert r"<script>\x1b[2J" in str(summary)
    assert "<script>" not in summary._repr_html_()
    assert summary.to_frame()["term"].to_list() == ["(intercept)", X.columns[0]]
