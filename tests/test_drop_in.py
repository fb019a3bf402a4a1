"""With only the import changed, each estimator does in scikit-learn's tools what scikit-learn's own does."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, config_context, linear_model, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import surefit

rng = np.random.default_rng(0)
GROUP = np.arange(150) % 3
X = pd.DataFrame((9 * np.eye(3)[GROUP] + rng.normal(size=(150, 3))) * [1, 10, 100] + 5, columns=list("abc"))
AMOUNT = X @ [1, 0.1, -0.01] + rng.normal(size=150)
KIND = pd.Series(np.where(AMOUNT + rng.normal(0, 4, 150) > AMOUNT.median(), "yes", "no"))

#: Its home in scikit-learn, settings that make both sides converge, a target, and a grid to search.
ESTIMATORS = {
    "LinearRegression": (linear_model, {}, AMOUNT, {"fit_intercept": [False, True]}),
    "Ridge": (linear_model, {}, AMOUNT, {"alpha": [0.1, 100]}),
    "LogisticRegression": (linear_model, {"tol": 1e-8}, KIND, {"C": [0.01, 10]}),
    "SVC": (svm, {"tol": 1e-6}, KIND, {"C": [0.1, 10]}),
    "LinearSVC": (svm, {"tol": 1e-8, "fit_intercept": False}, KIND, {"C": [0.01, 10]}),
    "KMeans": (cluster, {"n_clusters": 3, "n_init": 3, "random_state": 0}, None, {"n_clusters": [1, 3]}),
    "MiniBatchKMeans": (cluster, {"n_clusters": 3, "n_init": 3, "random_state": 0}, None, None),
    "DBSCAN": (cluster, {"eps": 0.6}, None, None),
}


def both(name):
    home, settings, *_ = ESTIMATORS[name]
    return [getattr(library, name)(**settings) for library in (surefit, home)]


@pytest.fixture(scope="module")
def workers():
    yield 2
    get_reusable_executor().shutdown()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_cloned_pipeline_agrees_and_survives_pickling(name):
    y = ESTIMATORS[name][2]
    ours, theirs = (
        pickle.loads(pickle.dumps(clone(make_pipeline(StandardScaler(), model)).fit(X, y)))
        for model in both(name)
    )
    if y is None:
        found = ours[-1].labels_ if name == "DBSCAN" else ours.predict(X)
        assert len(set(found) - {-1}) == 3
        assert adjusted_rand_score(found, theirs[-1].labels_) == 1
    elif y is KIND:
        assert_array_equal(ours.predict(X), theirs.predict(X))
        assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    else:
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)


@pytest.mark.parametrize("name", [name for name, (*_, grid) in ESTIMATORS.items() if grid])
def test_a_grid_search_in_other_processes_agrees(name, workers):
    *_, y, grid = ESTIMATORS[name]
    grid = {f"{name.lower()}__{parameter}": values for parameter, values in grid.items()}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=3, n_jobs=jobs, error_score="raise")
        for model, jobs in zip(both(name), (workers, None), strict=True)
    )
    assert ours.fit(X, y).best_params_ == theirs.fit(X, y).best_params_
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], rtol=1e-6)


@pytest.mark.parametrize("name", ["LogisticRegression", "SVC", "LinearSVC"])
def test_calibrated_probabilities_agree(name):
    scaled = (X - X.mean()) / X.std()
    ours, theirs = (CalibratedClassifierCV(model, cv=3).fit(scaled, KIND) for model in both(name))
    assert_allclose(ours.predict_proba(scaled), theirs.predict_proba(scaled), atol=1e-4)


@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans"])
@pytest.mark.parametrize("library", [pd, pl], ids=lambda library: library.__name__)
def test_distances_come_as_the_frame_that_was_asked_for(name, library):
    ours, theirs = (model.set_output(transform=library.__name__).fit_transform(X) for model in both(name))
    assert isinstance(ours, library.DataFrame)
    assert list(ours.columns) == list(theirs.columns)
    plain = both(name)[0].fit(X)
    assert_allclose(ours.to_numpy(), plain.transform(X))
    with config_context(transform_output=library.__name__):
        assert plain.transform(X).equals(ours)


@pytest.mark.parametrize("name", ["Ridge", "LogisticRegression"])
def test_each_of_their_solvers_is_accepted_and_changes_nothing(name):
    (choices,) = getattr(linear_model, name)._parameter_constraints["solver"]
    rows, target = [[0.0], [1.0], [2.0], [3.0]], [0, 1, 0, 1]
    expected = getattr(surefit, name)().fit(rows, target).coef_
    for solver in choices.options:
        assert_array_equal(getattr(surefit, name)(solver=solver).fit(rows, target).coef_, expected)
