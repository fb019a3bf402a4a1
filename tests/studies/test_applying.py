"""predict, evaluate and inspect."""

import json

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from sklearn import metrics

import surefit
from surefit import studies


@pytest.fixture(scope="module")
def line(homes):
    return studies.linear(homes[:300], "price", drop="sold")


def test_prediction_intervals_equal_statsmodels_in_any_column_order(homes, line):
    fit = smf.ols("price ~ area + age + town", homes[:300].to_pandas()).fit()
    expected = fit.get_prediction(homes[300:].to_pandas()).summary_frame()[
        ["mean", "obs_ci_lower", "obs_ci_upper"]
    ]
    found = studies.predict(line, homes[300:].select(TOWN="town", Age="age", area="area"))
    assert found.passed
    assert found.frame.columns == [
        "TOWN",
        "Age",
        "area",
        "prediction",
        "prediction_low",
        "prediction_high",
    ]
    np.testing.assert_allclose(found.added, expected)


def test_intervals_under_a_penalty_hold_what_they_promise(homes):
    numbers = studies.evaluate(studies.linear(homes[:200], "price", ridge=1), homes[200:]).numbers
    assert 0.9 < numbers["coverage"] < 0.99


def test_a_loaded_model_warns_of_another_unit(homes, line, tmp_path):
    surefit.save(line.model, tmp_path / "line.surefit")
    with pytest.warns(UserWarning, match="100 times larger"):
        surefit.load(tmp_path / "line.surefit").predict(homes.with_columns(pl.col("area") * 100))


def test_a_large_table_with_a_long_tail_passes_its_own_check():
    x = np.random.default_rng(0).normal(size=30_000)
    x[[5, 12_345, 29_000]] = 1e3, 1e5, -1e4
    frame = pl.DataFrame({"x": x, "y": np.arange(30_000) % 7})
    assert studies.predict(studies.linear(frame, "y"), frame).passed


def test_evaluate_scores_the_rows_that_have_an_answer(homes, line):
    later = homes[300:].rename({"price": "paid"})
    study = studies.evaluate(line, later.with_columns(later["paid"].clone().scatter(0, None)), target="paid")
    assert study.numbers["mae"] == pytest.approx(
        metrics.mean_absolute_error(later["paid"][1:], line.model.predict(later[1:]))
    )
    assert "Left out 1 row" in study.notes[0]
    assert study.warnings == ()
    with pytest.raises(ValueError, match="--target"):
        studies.evaluate(line, later)
    assert "too hopeful" in studies.evaluate(line, homes[:300]).warnings[0]


def test_evaluate_uses_the_saved_threshold(homes):
    study = studies.logistic(homes[:300], "sold", threshold=0.8)
    added = studies.predict(study, homes[300:]).added
    assert (added["prediction"] == "yes").equals(added["probability_yes"] >= 0.8)
    expected = metrics.confusion_matrix(homes["sold"][300:], added["prediction"])
    np.testing.assert_array_equal(studies.evaluate(study, homes[300:]).numbers["confusion"], expected)


def test_clusters_get_distances_and_can_be_held_against_known_groups(groups):
    study = studies.kmeans(groups, 3, drop="group")
    np.testing.assert_allclose(
        studies.predict(study, groups).added["distance"], study.model.estimator.transform(study.X).min(axis=1)
    )
    assert studies.evaluate(study, groups, target="group").numbers["adjusted_rand"] == 1


@pytest.mark.parametrize(
    ("name", "target", "added"),
    [
        ("Ridge", "price", []),
        ("LogisticRegression", "sold", ["probability_no", "probability_yes"]),
        ("SVC", "sold", ["decision"]),
        ("LinearSVC", "town", []),
    ],
)
def test_an_estimator_saved_alone_finds_its_columns(homes, name, target, added):
    columns = homes.select("age", "area")
    model = getattr(surefit, name)().fit(columns, homes[target])
    found = studies.predict(model, homes).added
    assert found.columns == ["prediction", *added]
    assert found["prediction"].to_list() == model.predict(columns).tolist()
    numbers = studies.evaluate(model, homes, target=target).numbers
    assert numbers.get("r2", numbers.get("accuracy")) == pytest.approx(model.score(columns, homes[target]))
    assert name in studies.inspect(model).verdict[0]


def test_an_estimator_with_no_names_needs_exactly_its_columns(homes):
    model = surefit.Ridge().fit(homes.select("area", "age").to_numpy(), homes["price"])
    assert studies.evaluate(model, homes.select("area", "price", "age"), target="price").numbers["r2"] > 0.8
    with pytest.raises(ValueError, match="2 unnamed columns"):
        studies.predict(model, homes)


def test_inspect_equals_pandas_where_there_are_gaps(homes):
    frame = homes.with_columns(homes["age"].clone().scatter(range(50), None), pl.col("area") + 1e9)
    study, numbers = studies.inspect(frame), frame.select("area", "age", "price").to_pandas()
    np.testing.assert_allclose(study.exhibit("Covariance").frame.drop("column"), numbers.cov(), rtol=1e-6)
    np.testing.assert_allclose(study.exhibit("Correlation").frame.drop("column"), numbers.corr(), rtol=1e-6)
    assert study.exhibit("Columns").rows[1][:4] == ("age", "number", 50, 0.125)


@pytest.mark.parametrize(
    "columns",
    [
        {"a": ["x", "y"]},
        {"a": [1.0]},
        {"a": [1.0, np.inf, 2], "b": [1, 2, 4]},
        {"a": [[1], [2]], "b": [True, False]},
        {"a": [None, None], "b": [1, 2]},
    ],
)
def test_inspect_describes_any_table(columns):
    findings = json.loads(json.dumps(studies.inspect(pl.DataFrame(columns)).to_dict(), allow_nan=False))
    assert list(findings["columns"]) == list(columns)


def test_inspect_shows_a_model_in_the_tables_units(homes):
    study = studies.linear(homes, "price", drop="sold", ridge=1)
    shown = studies.inspect(study.model)
    assert dict(shown.exhibit("Coefficients").rows) == study.numbers["coefficients"]
    assert shown.verdict[1:] == study.verdict
