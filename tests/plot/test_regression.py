import numpy as np
import pandas as pd
import pytest
from PIL import Image

from surefit import GradientDescentRegressor, LinearRegression, LogisticRegression, plot
from surefit.compute.convergence import Convergence
from tests.plot.reading import cells, labelled, legend, note, points, ticks, written

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 3)) * [1, 100, 1], columns=["a", "b", "c"])
Y = X @ [2, -0.05, 0] + RNG.normal(size=200)


def test_the_line_its_bands_and_its_figures_are_the_textbook_ones(ax):
    plot.fitted_line(pd.Series([1, 2, 3, 4, 5], name="Income (k$) or $"), [2, 4, 5, 4, 5], ax=ax)
    assert labelled(ax, "y =").get_xydata()[[0, -1]] == pytest.approx(np.array([[1, 2.8], [5, 5.2]]))
    # t(3) x residual SD x the root of the leverage at x = 5, plus one for a new row.
    for band, leverage in (("95% for the line", 0.6), ("95% for a new row", 1.6)):
        top = labelled(ax, band).get_paths()[0].vertices[:, 1].max()
        assert top == pytest.approx(5.2 + 3.182446 * np.sqrt(0.8 * leverage))
    assert note(ax) == "Covariance 1.5, correlation 0.775."
    assert "Income (k$) or $" in written(ax)


@pytest.mark.filterwarnings("error")
def test_a_model_fitted_on_a_frame_gives_its_own_line(ax):
    plot.fitted_line(X[["a"]], Y, LinearRegression(fit_intercept=False).fit(X[["a"]], Y), ax=ax)
    assert legend(ax)[0].endswith("x + 0")
    assert ax.get_xlabel() == "a"


def test_the_mean_residual_follows_a_missed_curve(ax):
    x = np.linspace(-1, 1, 2000)
    plot.residuals(x + x**2, x, ax=ax)
    assert points(ax) == pytest.approx(np.column_stack([x, x**2]))
    across, mean = labelled(ax, "mean residual").get_data()
    assert mean == pytest.approx(across**2, abs=0.002)


def test_correlations_are_written_under_their_names_and_a_constant_is_blank(ax):
    plot.correlation_matrix(pd.DataFrame({"a": [1, 2, 3], "b": [3, 2, 1], "c": [1, 3, 2], "d": 7}), ax=ax)
    assert cells(ax) == {("b", "a"): "−1.00", ("c", "a"): ".50", ("c", "b"): "−.50"}


def test_of_many_columns_the_most_correlated_are_shown(ax):
    wide = RNG.normal(size=(300, 100))
    wide[:, 70] += 3 * wide[:, 99]
    wide[:, 5] -= 3 * wide[:, 99]
    plot.correlation_matrix(wide, keep="x99", most=3, ax=ax)
    assert set(cells(ax)) == {("x70", "x5"), ("x99", "x5"), ("x99", "x70")}
    assert note(ax) == "The 3 most correlated of 100 columns."


def test_coefficients_are_scaled_ranked_and_drawn_with_their_intervals(ax):
    summary = LinearRegression().fit(X, Y).summary(X, Y, level=0.9)
    plot.coefficients(summary, per=[1, 100, 1], most=2, ax=ax)
    assert ticks(ax.yaxis) == ["a", "b"]
    bars = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert bars == pytest.approx(
        np.array([summary.table["low"], summary.table["high"]]).T[1:3] * [[1], [100]]
    )
    assert note(ax) == "The 2 strongest of 3. Bars are 90% intervals."


def test_odds_ratios_of_several_classes_are_against_the_first(ax):
    model = LogisticRegression().fit(X[["a"]], np.array(["low", "mid", "top"])[np.digitize(Y, [-2, 2])])
    plot.odds_ratios(model, ax=ax)
    assert ticks(ax.yaxis) == ["top: a", "mid: a"]
    expected = np.exp(model.coef_[:0:-1, 0] - model.coef_[0, 0])
    assert ax.collections[1].get_offsets()[:, 0].tolist() == pytest.approx(expected)
    assert ax.get_xscale() == "log"


def test_training_and_validation_curves_start_at_epoch_one(ax):
    plot.history({"loss": np.array([3.0, 2]), "validation_loss": np.array([4.0, 5])}, ax=ax)
    assert labelled(ax, "training").get_xydata().tolist() == [[1, 3], [2, 2]]
    assert labelled(ax, "validation").get_xydata().tolist() == [[1, 4], [2, 5]]


def test_a_gap_of_zero_is_marked_though_the_axis_is_logarithmic(ax):
    plot.convergence(Convergence(True, 3, 0.0, "rows that moved", (400.0, 2.0, 0.0)), ax=ax)
    assert labelled(ax, "none left").get_xdata().tolist() == [3]
    assert {"rows that moved", "iteration", "100"} <= set(written(ax))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_animation_moves_and_ends_on_the_fitted_line(ax, tmp_path):
    model = GradientDescentRegressor(learning_rate=0.05, epochs=64, record_path=True).fit(X[["a"]], Y)
    canvas = ax.figure.canvas
    plot.descent_animation(model, X["a"], Y, tmp_path / "line.gif", frames=7, ax=ax)
    with Image.open(tmp_path / "line.gif") as gif:
        first = np.asarray(gif.convert("L"))
        assert gif.n_frames == 7
        gif.seek(6)
        assert (np.asarray(gif.convert("L")) != first)[50:].sum() > 1000
    x, y = labelled(ax, "gradient descent").get_data()
    assert y == pytest.approx(model.coef_ * x + model.intercept_)
    assert ax.figure.canvas is canvas
    with pytest.raises(ValueError, match="record_path=True"):
        plot.descent_animation(GradientDescentRegressor().fit(X, Y), X["a"], Y, tmp_path / "other.gif")
