import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from sklearn.linear_model import LinearRegression, RidgeCV

from surefit import studies
from surefit.studies.folds import make_folds


def warned(study, words):
    return any(words in text for text in study.warnings)


@pytest.mark.parametrize("robust", [False, True])
def test_coefficients_and_intervals_equal_statsmodels(homes, robust):
    study = studies.linear(homes, "price", drop="sold", robust=robust)
    fit = smf.ols("price ~ area + age + town", homes.to_pandas()).fit(
        cov_type="HC3" if robust else "nonrobust", use_t=True
    )
    order, found = ["area", "age", "town[T.Ely]", "town[T.Rye]"], study.coefficients
    assert found.terms == ("area", "age", "town = Ely", "town = Rye")
    np.testing.assert_allclose(found.estimate, fit.params[order])
    np.testing.assert_allclose(np.c_[found.low, found.high], fit.conf_int().loc[order])
    assert study.numbers["training"]["r2"] == pytest.approx(fit.rsquared)
    assert study.warnings == ()


def test_each_fold_fills_gaps_from_its_own_rows(homes):
    frame = homes.select(homes["area"].clone().scatter([1, 5, 9], None), "price")
    study, x, y = studies.linear(frame, "price"), frame["area"].to_numpy(), frame["price"].to_numpy()
    for train, test in make_folds(400, 5, 0):
        filled = np.where(np.isnan(x), np.nanmedian(x[train]), x)[:, None]
        expected = LinearRegression().fit(filled[train], y[train]).predict(filled[test])
        np.testing.assert_allclose(study.predicted[test], expected)
    assert study.numbers["mae"] == pytest.approx(np.abs(study.predicted - y).mean())
    assert study.model.estimator.uncertainty_.geometry.mass == 400


def test_noise_scores_no_better_than_the_baseline():
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 31)))
    study = studies.linear(noise, "last")
    assert study.numbers["r2"] < 0
    assert study.numbers["training"]["r2"] > 0.3
    assert "explains none" in study.verdict[0]
    assert warned(study, "fits noise")


@pytest.mark.parametrize(("solver", "tolerance"), [("gd", 1e-4), ("adam", 0.05)])
def test_descent_reaches_the_same_line_in_original_units(homes, solver, tolerance):
    exact, descended = (
        studies.linear(homes, "price", features="area,age", solver=s) for s in ("exact", solver)
    )
    np.testing.assert_allclose(descended.coefficients.estimate, exact.coefficients.estimate, rtol=tolerance)
    assert descended.convergence.converged
    assert np.isnan(descended.coefficients.low).all()


def test_a_descent_cut_short_says_so(homes):
    assert warned(studies.linear(homes, "price", solver="gd", epochs=3, learning_rate=1e-3), "raise --epochs")


def test_the_ridge_penalty_is_the_best_by_leaving_one_out():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 20))
    study = studies.linear(pl.DataFrame(X).with_columns(y=X[:, 0] + rng.normal(size=50)), "y", ridge=True)
    assert (
        study.numbers["alpha"]
        == RidgeCV([0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000]).fit(study.X, study.y).alpha_
    )


def test_more_terms_than_rows_bring_in_a_penalty():
    study = studies.linear(pl.DataFrame(np.random.default_rng(0).normal(size=(20, 40))), 1)
    assert study.numbers["alpha"] > 0
    assert warned(study, "penalty was added")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x, e: {"x": x, "y": x**2 + e}, "follow a curve"),
        (lambda x, e: {"x": x, "y": x + x * e / 5}, "--robust"),
        (lambda x, e: {"x": x, "y": np.minimum(x + e, 8)}, "looks like a cap"),
        (lambda x, e: {"x": x, "y": x + e.cumsum()}, "Neighbouring rows"),
        (lambda x, e: {"x": x, "y": (x + e > 5) * 1}, "surefit logistic"),
        (lambda x, e: {"x": x, "twice": 2 * x, "y": x + e}, "computed from one another"),
        (lambda x, e: {"x": x, "near": x + e[::-1] / 10, "y": x + e}, "variance inflation"),
        (lambda x, e: {"x": x, "copy": 3 * (x + e), "y": x + e}, "almost perfectly"),
    ],
)
def test_faults_of_the_fit_are_named(make, words):
    rng = np.random.default_rng(0)
    assert warned(
        studies.linear(pl.DataFrame(make(rng.uniform(0, 10, 500), rng.normal(size=500))), "y"), words
    )


def test_rows_and_columns_left_out_are_told(homes):
    frame = homes.with_columns(
        homes["price"].clone().scatter([0, 1], None), id=pl.int_range(400), kind=pl.lit("home")
    )
    study = studies.linear(frame.to_pandas(), " PRICE")
    told = " ".join(study.notes)
    assert "Left out 2 rows" in told
    assert '"id" (identifier)' in told
    assert '"kind" (constant)' in told
    assert study.numbers["rows"] == 398
    assert study.call == "surefit.studies.linear(source, ' PRICE')"


def test_the_seed_decides_the_folds(homes):
    first, again, other = (studies.linear(homes, "price", seed=seed).to_dict() for seed in (0, 0, 1))
    assert first == again
    assert first["numbers"]["mae"] != other["numbers"]["mae"]


def test_housing_matches_the_known_error(data):
    study = studies.linear(data / "tables/housing.csv", "median_house_value")
    assert 68_000 < study.numbers["rmse"] < 70_000
    assert warned(study, "965 rows")
    assert warned(studies.evaluate(study, data / "tables/housing.csv"), "too hopeful")
