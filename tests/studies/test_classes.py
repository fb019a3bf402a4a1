import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression

from surefit import studies
from surefit.storage import Calibration
from surefit.studies import svm_study
from surefit.studies.classification import Marks
from surefit.studies.folds import make_folds


@pytest.fixture(scope="module")
def sales(homes):
    return homes.drop("price")


def test_odds_ratios_equal_statsmodels(sales):
    study = studies.logistic(sales, "sold")
    fit = smf.logit(
        "sold ~ area + age + town", sales.with_columns((pl.col("sold") == "yes") * 1).to_pandas()
    ).fit(disp=0)
    rows = {row[0]: row[1:] for row in study.exhibit("Odds ratios").rows}
    for term, name in [("area", "area"), ("town = Rye (vs Ayr)", "town[T.Rye]")]:
        expected = *np.exp([fit.params[name], *fit.conf_int().loc[name]]), fit.pvalues[name]
        np.testing.assert_allclose(rows[term], expected, rtol=1e-5)
    assert study.numbers["alpha"] == 0
    assert study.warnings == ()


def test_probabilities_come_from_models_that_never_saw_the_row(sales):
    study = studies.logistic(sales, "sold")
    for train, test in make_folds(400, 5, 0, study.y):
        peer = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10).fit(
            study.X[train], study.y[train]
        )
        np.testing.assert_allclose(study.probabilities[test], peer.predict_proba(study.X[test]), atol=1e-5)


@given(st.integers(2, 5), st.integers(0, 1000))
def test_scores_equal_scikit_learns(count, seed):
    rng = np.random.default_rng(seed)
    y, weights = np.r_[:count, rng.integers(count, size=40)], rng.integers(1, 4, (40 + count, count))
    chances = weights / weights.sum(axis=1, keepdims=True)  # with many ties
    predicted = chances.argmax(axis=1)
    marks = Marks(tuple(map(str, range(count))), y, predicted, chances)
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "auc": metrics.roc_auc_score(y, chances if count > 2 else chances[:, 1], multi_class="ovr"),
        "log_loss": metrics.log_loss(y, chances),
    }
    assert marks.scores == pytest.approx(expected)
    np.testing.assert_array_equal(marks.confusion, metrics.confusion_matrix(y, predicted))
    by_class = np.array([row[2:] for row in marks.exhibits("", {})[2].rows]).T
    np.testing.assert_allclose(
        by_class,
        metrics.precision_recall_fscore_support(y, predicted, average=None, zero_division=np.nan)[:2],
    )


@given(st.lists(st.integers(0, 3), min_size=2, max_size=60), st.integers(2, 8))
def test_folds_hold_each_row_out_once_and_spread_each_class(classes, count):
    y = np.array(classes)
    folds = make_folds(len(y), count, 0, y)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(y)))
    assert all(sorted([*train, *test]) == list(range(len(y))) for train, test in folds)
    assert np.ptp([np.bincount(y[fold.test], minlength=4) for fold in folds], axis=0).max() <= 1


def test_the_positive_class_turns_the_odds_round(sales):
    usual, turned = studies.logistic(sales, "sold"), studies.logistic(sales, "sold", positive=" NO")
    assert turned.classes == ("yes", "no")
    assert turned.numbers["positive"] == "no"
    np.testing.assert_allclose(turned.coefficients.estimate, -usual.coefficients.estimate)
    assert turned.model.predict(sales).equals(usual.model.predict(sales))


def test_costs_set_the_threshold_and_lower_the_cost(sales):
    usual, careful = studies.logistic(sales, "sold"), studies.logistic(sales, "sold", cost_fp=1, cost_fn=4)
    assert careful.model.threshold == 0.2
    np.testing.assert_array_equal(careful.predicted, careful.probabilities[:, 1] >= 0.2)
    costs = [study.confusion[0, 1] + 4 * study.confusion[1, 0] for study in (careful, usual)]
    assert costs[0] < costs[1]
    assert f"cost {costs[0] / 400:.4g} a row" in careful.verdict[-1]


def test_separation_adds_a_penalty_and_names_its_cause(sales):
    study = studies.logistic(
        sales.with_columns(sold=pl.when(town="Rye").then(pl.lit("yes")).otherwise("sold")), "sold"
    )
    assert study.numbers["alpha"] > 0
    assert '"town = Rye"' in study.warnings[0]
    X, p = np.c_[study.X, np.ones(400)], study.model.probabilities(study.X)[:, 1]
    curvature = X.T @ (X * (p * (1 - p))[:, None]) + np.diag([study.numbers["alpha"]] * 4 + [0])
    reach = 1.959964 * np.sqrt(np.linalg.inv(curvature).diagonal()[:-1]) / study.model.encoding.scales
    np.testing.assert_allclose(study.coefficients.high - study.coefficients.estimate, reach)


def test_a_few_gaps_in_one_class_do_not_cost_the_plain_fit(sales):
    gaps = (sales["sold"] == "no").arg_true()[:8]
    study = studies.logistic(sales.with_columns(sales["age"].clone().scatter(gaps, None)), "sold")
    assert study.numbers["alpha"] == 0
    assert "left out" in study.columns["age"]


def test_a_wide_table_gets_a_penalty():
    X = np.random.default_rng(0).normal(size=(40, 60))
    study = studies.logistic(pl.DataFrame(X).with_columns(y=X[:, :9].sum(axis=1) > 0), "y")
    assert study.numbers["alpha"] > 0
    assert "penalty was added" in study.warnings[0]


@pytest.mark.parametrize("method", [studies.logistic, studies.svm])
def test_a_class_of_one_row_is_scored_as_a_miss(groups, method):
    study = method(groups.with_columns(groups["group"].clone().scatter(0, 9)), "group")
    assert study.classes == ("0", "1", "2", "9")
    assert study.confusion[3, 3] == 0
    assert study.numbers["accuracy"] > 0.97
    assert any('"9"' in text for text in study.warnings)
    np.testing.assert_allclose(study.probabilities.sum(axis=1), 1)


def test_adam_comes_close_and_keeps_learning_curves(sales):
    exact, adam = (studies.logistic(sales, "sold", solver=solver) for solver in ("exact", "adam"))
    assert adam.numbers["log_loss"] == pytest.approx(exact.numbers["log_loss"], abs=0.005)
    assert len(adam.history["validation_accuracy"]) == len(adam.history["loss"]) > 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "town", "positive": "Ayr"}, "--positive is for two classes"),
        ({"target": "town", "threshold": 0.4}, "two classes"),
        ({"positive": "maybe"}, 'no class "maybe"'),
        ({"threshold": 1.5}, "--threshold"),
        ({"cost_fp": 1}, "go together"),
        ({"cost_fp": 1, "cost_fn": 1, "threshold": 0.5}, "not both"),
        ({"epochs": 5}, "--solver gd"),
        ({"folds": 1}, "--folds"),
        ({"ridge": -1}, "--ridge"),
        ({"target": "area"}, "use linear"),
    ],
)
def test_bad_choices_are_named(sales, options, message):
    with pytest.raises(ValueError, match=message):
        studies.logistic(sales, **{"target": "sold"} | options)


def circles(rows, seed=0):
    X, y = make_circles(rows, noise=0.2, factor=0.4, random_state=seed)
    return pl.DataFrame({"a": 1e4 * X[:, 0], "b": X[:, 1] + 50, "y": y})


def test_the_svm_scales_bends_and_is_calibrated():
    study, fresh = studies.svm(circles(400), "y"), circles(3000, seed=1)
    assert study.numbers["accuracy"] > 0.88
    assert study.numbers["logistic"]["accuracy"] < 0.65
    assert "clearly better" in " ".join(study.verdict)
    assert study.grid.accuracy.shape == (6, 5)
    np.testing.assert_array_equal(study.X[study.support], study.model.estimator.support_vectors_)
    chances, truth = study.model.predict_proba(fresh)[:, 1], fresh["y"].to_numpy()
    for band in (chances < 0.2, abs(chances - 0.5) <= 0.3, chances > 0.8):
        assert truth[band].mean() == pytest.approx(chances[band].mean(), abs=0.08)


@pytest.mark.parametrize("nested_rows", [1000, 100])
def test_scored_rows_play_no_part_in_tuning(monkeypatch, nested_rows):
    fitted, fit = [], svm_study._Search.fit
    monkeypatch.setattr(
        svm_study._Search, "fit", lambda self, design, rows: fitted.append(rows) or fit(self, design, rows)
    )
    monkeypatch.setattr(svm_study, "NESTED_ROWS", nested_rows)
    study = studies.svm(circles(200), "y", gamma=1)
    tests = [fold.test for fold in make_folds(200, 5, 0, study.y)] if nested_rows > 200 else [study.scored]
    assert all(
        len(test) == 40 and not set(test) & set(rows) for test, rows in zip(tests, fitted, strict=False)
    )
    assert study.model.estimator.shape_fit_[0] == 200


def test_a_large_table_is_sampled_and_says_so():
    study = studies.svm(circles(2000), "y", max_rows=300, C=1)
    assert study.model.estimator.shape_fit_[0] == 300
    assert "300 of the 2,000 rows" in study.warnings[0]


def test_calibration_recovers_the_true_slope():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 3))
    pairs = scores[:, [0, 0, 1]] - scores[:, [1, 2, 2]]
    np.testing.assert_allclose(Calibration(2.0).probabilities(pairs), special.softmax(2 * scores, axis=1))
    assert svm_study.calibrate(
        pairs, (2 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    ).slope == pytest.approx(2, rel=0.05)
    line = svm_study.calibrate(scores[:, 0], (3 * scores[:, 0] - 1 + rng.logistic(size=20_000) > 0) * 1)
    assert (line.slope, line.offset) == pytest.approx((3, -1), rel=0.07)


def test_adult_scores_as_published_on_its_own_test_file(data):
    study = studies.logistic(data / "tables/adult.data.gz", "last", folds=2)
    assert 0.845 < studies.evaluate(study, data / "tables/adult.test.gz").numbers["accuracy"] < 0.86


@pytest.mark.parametrize(
    ("file", "target", "auc"),
    [("titanic.csv", "survived", 0.85), ("Telco-Customer-Churn.csv", "churn", 0.845)],
)
def test_familiar_tables_get_a_plain_fit_with_intervals(data, file, target, auc):
    study = studies.logistic(data / "tables" / file, target)
    assert study.numbers["auc"] == pytest.approx(auc, abs=0.01)
    assert study.numbers["alpha"] == 0
    assert np.isfinite(study.coefficients.low).all()
