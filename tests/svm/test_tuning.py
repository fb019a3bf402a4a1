import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_predict

from surefit import SVC, tune_svc
from surefit.compute.threads import limit_threads
from tests.svm.naive import noisy_classes

GRID = {"C": [0.3, 2, 20], "gamma": [0.01, 0.1]}


@pytest.mark.parametrize(
    ("d", "n_classes", "grid", "search", "parameters"),
    [
        (3, 2, GRID, {}, {}),
        (80, 2, GRID, {"scoring": "roc_auc"}, {}),
        (3, 3, GRID, {"scoring": "balanced_accuracy"}, {"class_weight": "balanced"}),
        (3, 3, GRID, {"cv": KFold(3, shuffle=True, random_state=0)}, {"decision_function_shape": "ovo"}),
        (3, 2, {"C": GRID["C"]}, {"cv": 3}, {"kernel": "linear"}),
    ],
)
def test_scores_and_decisions_are_those_of_separate_fits(d, n_classes, grid, search, parameters):
    X, y = noisy_classes(240, d, 1, n_classes)
    y = np.array(["a", "b", "c"])[y]
    tuning = tune_svc(X, y, **grid, **search, **parameters, tol=1e-6)
    plain = GridSearchCV(SVC(**parameters, tol=1e-6), grid, **search).fit(X, y)
    np.testing.assert_allclose(tuning.scores.ravel(), plain.cv_results_["mean_test_score"], atol=1e-3)
    best = {name: getattr(tuning, f"best_{name}") for name in grid}
    scored = plain.cv_results_["mean_test_score"][plain.cv_results_["params"].index(best)]
    assert tuning.best_score == pytest.approx(scored, abs=1e-3) == plain.best_score_
    refitted = SVC(**parameters, **best, tol=1e-6).fit(X, y)
    np.testing.assert_array_equal(tuning.model.decision_function(X), refitted.decision_function(X))
    held_out = cross_val_predict(tuning.model, X, y, cv=search.get("cv"), method="decision_function")
    np.testing.assert_allclose(tuning.held_out_decisions, held_out[tuning.held_out_rows], atol=1e-3)


def test_warm_starts_on_many_linear_rows_reach_the_same_scores():
    X, y = noisy_classes(6000, 30)
    plain = GridSearchCV(SVC(kernel="linear"), {"C": [0.01, 1]}, cv=3).fit(X, y).cv_results_
    scores = tune_svc(X, y, C=[0.01, 1], cv=3, kernel="linear").scores
    np.testing.assert_allclose(scores[:, 0], plain["mean_test_score"], atol=4e-4)


def test_a_best_point_at_the_edge_is_pointed_out():
    X, y = make_circles(200, noise=0.15, factor=0.4, random_state=0)
    tuning = tune_svc(X, y, C=[1, 4], gamma=[0.001, 0.1])
    assert tuning.at_edge == ("higher C", "higher gamma")
    assert "edge of the grid: try higher C and higher gamma" in str(tuning)
    assert tune_svc(X, y, C=1, gamma=[1e-3, 1, 1e4]).at_edge == ()


@pytest.mark.parametrize("search", [{}, {"cv": GroupKFold(3), "groups": np.arange(300) % 7}])
def test_rows_of_no_weight_take_no_part(search):
    X, y = noisy_classes(300, 3)
    kept = np.arange(300) % 4 > 0
    weighted = tune_svc(X, y, sample_weight=kept, **search)
    deleted = tune_svc(X[kept], y[kept], **search | ({"groups": search["groups"][kept]} if search else {}))
    np.testing.assert_allclose(weighted.scores, deleted.scores)
    np.testing.assert_array_equal(weighted.held_out_rows, np.flatnonzero(kept)[deleted.held_out_rows])


def test_a_sample_is_searched_and_all_the_rows_are_refitted():
    X, y = noisy_classes(2000, 3)
    y[:12] = 2
    tuning = tune_svc(X, y, **GRID, max_rows=200)
    assert 200 <= len(tuning.held_out_rows) <= 210
    assert np.sum(y[tuning.held_out_rows] == 2) == 10
    assert tuning.model.shape_fit_ == X.shape


def test_a_class_missing_from_a_fold_is_never_predicted():
    X, y = noisy_classes(60, 2)
    y = np.r_[0, y[1:] + 1]
    tuning = tune_svc(X, y, **GRID, cv=[(np.arange(20, 60), np.arange(20))])
    assert (tuning.held_out_decisions.argmax(axis=1) > 0).all()


def test_the_same_bits_at_any_thread_count():
    X, y = noisy_classes(800, 3)
    results = []
    for count in 1, 3:
        with limit_threads(count):
            results.append(tune_svc(X, y, **GRID).held_out_decisions.tobytes())
    assert results[0] == results[1]


def test_fits_that_stop_short_are_reported():
    with pytest.warns(ConvergenceWarning) as caught:
        tuning = tune_svc(*noisy_classes(100, 2), **GRID, max_iter=3)
    assert "at 6 of 6 points" in str(caught[0].message)
    assert not tuning.converged.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": []}, "C is empty"),
        ({"gamma": [1, -1]}, "each gamma must be"),
        ({"gamma": [1], "kernel": "linear"}, "no gamma"),
        ({"kernal": "rbf"}, "Invalid parameter 'kernal'"),
        ({"scoring": "neg_log_loss"}, "probabilities"),
        ({"cv": [([0], [1])]}, "only one class"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        tune_svc(*noisy_classes(40, 2), **options)
