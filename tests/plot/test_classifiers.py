import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from surefit import SVC, LogisticRegression, plot, tune_svc
from surefit.plot.look import BLUE, ORANGE
from surefit.plot.scores import Ranking
from tests.plot.reading import cells, labelled, legend, note, ordered, points

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 5))
Y = (RNG.random(300) < special.expit(X @ [2, -1, 1, 0, 0])).astype(int)
SIX = np.array([[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]]), [0, 0, 1, 1, 0, 1]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), max_size=40))
def test_areas_and_counts_agree_with_scikit_learn_under_ties(rows):
    actual, scores = map(np.array, zip((True, 3), (False, 2), *rows, strict=True))
    ranking = Ranking.of(actual, scores / 6)
    assert ranking.auc() == pytest.approx(metrics.roc_auc_score(actual, scores))
    assert ranking.average_precision() == pytest.approx(metrics.average_precision_score(actual, scores))
    assert ranking.flagged(0.5) == ((scores[actual] >= 3).sum(), (scores[~actual] >= 3).sum())


def test_the_roc_curve_is_scikit_learns_and_the_threshold_lies_on_it(ax):
    scores = X[:, 0].round(1)
    plot.roc(np.array(["no", "yes"])[Y], -scores, positive="no", threshold=0.5, ax=ax)
    false, true, _ = metrics.roc_curve(Y == 0, -scores, drop_intermediate=False)
    assert labelled(ax, "AUC").get_xydata() == pytest.approx(np.column_stack([false, true]))
    assert points(ax)[0] == pytest.approx([np.mean(-scores[Y == 1] >= 0.5), np.mean(-scores[Y == 0] >= 0.5)])


def test_a_thinned_curve_keeps_its_area(ax):
    actual = RNG.random(200_000) < 0.01
    scores = np.maximum(RNG.normal(size=len(actual)) + actual, 0)
    false, true = labelled(plot.roc(actual, scores, ax=ax), "AUC").get_data()
    assert len(true) < 2500
    assert np.trapezoid(true, false) == pytest.approx(metrics.roc_auc_score(actual, scores), abs=2e-4)


def test_precision_and_recall_are_scikit_learns(ax):
    plot.precision_recall(Y, X[:, 0], ax=ax)
    precision, recall, _ = metrics.precision_recall_curve(Y, X[:, 0])
    assert labelled(ax, "average precision").get_xydata() == pytest.approx(
        np.column_stack([recall, precision])[::-1]
    )
    assert labelled(ax, "chance").get_ydata()[0] == Y.mean()


def test_of_many_classes_the_hardest_are_named(ax):
    actual = np.arange(2600) % 26
    scores = RNG.random((2600, 26)) + np.eye(26)[actual] * np.isin(np.arange(26), [3, 7, 25], invert=True)
    plot.roc(actual, scores, classes=[chr(65 + i) for i in range(26)], ax=ax)
    assert [entry.split(":")[0] for entry in legend(ax)] == ["D", "H", "Z", "23 easier classes", "chance"]


def test_calibration_has_each_bins_share_and_wilson_interval(ax):
    plot.calibration(np.r_[np.arange(50) < 5, np.arange(50) < 30], np.repeat([0.2, 0.9], 50), ax=ax)
    assert labelled(ax, "the model").get_xydata() == pytest.approx(np.array([[0.2, 0.1], [0.9, 0.6]]))
    wilson = stats.binomtest(5, 50).proportion_ci(method="wilson")
    assert ax.collections[0].get_segments()[0][:, 1] == pytest.approx(tuple(wilson), abs=1e-4)


def test_confusions_are_counted_by_actual_then_predicted(ax):
    plot.confusion_matrix([0, 0, 0, 2], [0, 2, 2, 2], classes=["a", "b", "c"], ax=ax)
    assert {pair: count for pair, count in cells(ax).items() if count != "0"} == {
        ("a", "a"): "1",
        ("a", "c"): "2",
        ("c", "c"): "1",
    }


def test_of_very_many_classes_the_confused_ones_are_kept(ax):
    plot.confusion_matrix(np.arange(200), np.r_[np.arange(199), 150], ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()][-2:] == ["150", "199"]
    assert note(ax) == "The 30 most confused of 200 classes."


def test_the_sigmoid_of_one_column_is_in_its_own_units(ax):
    model = LogisticRegression().fit(X[:, :1], Y)
    x, curve = labelled(plot.sigmoid(model, X[:, :1], Y, units=([50], [10]), ax=ax), "the model").get_data()
    assert curve == pytest.approx(model.predict_proba((x[:, None] - 50) / 10)[:, 1])
    assert points(ax, color=ORANGE)[:, 1] == pytest.approx(1, abs=0.05)


def test_in_many_columns_each_row_lies_on_the_side_that_it_is_predicted(ax):
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, Y)
    plot.decision_boundary(model, X, Y, ax=ax)
    for label, colour in enumerate((BLUE, ORANGE)):
        assert ((points(ax, color=colour)[:, 0] > 0) == model.predict(X[label == Y])).all()


def test_regions_of_several_classes_have_the_colour_of_their_class(ax):
    rows = X[:, :2] + np.array([[0, 0], [20, 0], [0, 20]]).repeat(100, axis=0)
    labels = np.repeat(["b", "a", "c"], 100)
    plot.decision_boundary(LogisticRegression().fit(rows, labels), rows, labels, ax=ax)
    mesh = ax.images[0].get_array()
    # Bottom right is "a" in blue, bottom left "b" in orange, top left "c" in green.
    assert [mesh[0, -1].argmax(), mesh[0, 0].argmax(), mesh[-1, 0].argmax()] == [2, 0, 1]


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_the_margin_passes_through_the_ringed_support_vectors(wrap, ax):
    plot.margin(wrap(SVC(kernel="linear", C=1e6)).fit(*SIX), *SIX, ax=ax)
    assert ordered(points(ax, markerfacecolor="none")).tolist() == [[1.5, 1.8], [5, 8]]
    for contour, level in zip(ax.collections[1:], (0, -1, 1), strict=True):
        assert contour.get_paths()[0].vertices @ [0.138094, 0.244624] - 1.647465 == pytest.approx(
            level, abs=2e-3
        )


def test_the_tuning_grid_outlines_the_chosen_cell(ax):
    tuning = tune_svc(X[:100], Y[:100], C=[0.01, 10], gamma=[0.1, 5, 50], cv=2)
    plot.tuning_grid(tuning, ax=ax)
    assert cells(ax)["10", "5"] == f"{tuning.scores[1, 1]:.3f}"
    assert (tuning.best_C, tuning.best_gamma) == (10, 0.1)
    assert ax.patches[0].get_center().tolist() == [0, 1]


def test_the_view_of_several_classes_looks_past_a_wider_spread_of_noise(ax):
    labels = np.arange(300) % 3
    rows = np.column_stack([X[:, :2] + 8 * np.eye(3, 2)[labels], (X[:, 2:4] * 100).repeat(3, axis=1)])
    plot.decision_boundary(LogisticRegression().fit(rows, labels), rows, labels, ax=ax)
    assert {ax.get_xlabel()[-2:], ax.get_ylabel()[-2:]} <= {"x0", "x1"}
    mesh, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    for colour, strongest in ((BLUE, 2), (ORANGE, 0)):
        across, up = (
            ((points(ax, color=colour) - (left, bottom)) / (right - left, top - bottom) * len(mesh))
            .astype(int)
            .T
        )
        assert (mesh[up, across].argmax(axis=1) == strongest).all()
