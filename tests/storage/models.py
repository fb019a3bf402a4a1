"""A small fitted model of every kind."""

import functools

import numpy as np
import polars as pl

import surefit
from surefit import studies

_rng = np.random.RandomState(0)  # its stream is frozen, and the saved files depend on it
X = _rng.normal(size=(40, 3)).round(3)
TARGET = (X @ [2, -1, 0] + _rng.normal(size=40)).round(3)
LABELS = np.where(TARGET + _rng.normal(size=40) > 0, "yes", "no")
SIZES = np.array(["S", "M", "L"])[np.digitize(TARGET, [-1, 1])]
STATES = [(0, 0), (2, 3), (3, 0)]
TABLE = pl.DataFrame(
    {
        "a": X[:, 0],
        "b": pl.Series(X[:, 1]).scatter([3, 7], None),
        "pet": np.array(["cat", "dog", "eel"])[np.arange(40) % 3],
        "day": [f"2024-{1 + i % 12:02}-{1 + 7 * i % 28:02}" for i in range(40)],
        "lat": 10 + X[:, 1] / 100,
        "lon": 20 + X[:, 2] / 100,
        "y": TARGET,
        "ok": LABELS,
        "size": SIZES,
    }
)
_COLUMNS = {"features": "a,b,pet,day"}

#: The parameters of each estimator, and what it is fitted to.
ESTIMATORS = {
    "LinearRegression": ({}, (X, TARGET)),
    "Ridge": ({}, (X, TARGET)),
    "LogisticRegression": ({}, (X, LABELS)),
    "GradientDescentRegressor": ({}, (X, TARGET)),
    "GradientDescentClassifier": ({}, (X, SIZES)),
    "SVC": ({}, (X, SIZES)),
    "LinearSVC": ({}, (X, LABELS)),
    "KMeans": ({"n_clusters": 3, "random_state": 0}, (X,)),
    "MiniBatchKMeans": ({"n_clusters": 3, "random_state": 0}, (X,)),
    "DBSCAN": ({"eps": 0.9, "min_samples": 3}, (X,)),
    "QLearning": ({"n_steps": 20_000, "random_state": 0}, ("gridworld",)),
    "Sarsa": ({"n_steps": 20_000, "tol": 1, "random_state": 0}, ("gridworld",)),
}
STUDIES = {
    "linear": lambda: studies.linear(TABLE, "y", **_COLUMNS),
    "ridge": lambda: studies.linear(TABLE, "y", ridge=1, **_COLUMNS),
    "logistic": lambda: studies.logistic(TABLE, "ok", cost_fp=1, cost_fn=3, positive="no", **_COLUMNS),
    "svm": lambda: studies.svm(TABLE, "size", C=1, gamma=0.2, **_COLUMNS),
    "kmeans": lambda: studies.kmeans(TABLE, 3, **_COLUMNS),
    "dbscan": lambda: studies.dbscan(TABLE, "500m", min_samples=3, lat="lat", lon="lon"),
    "log": lambda: studies.qlearn(
        pl.DataFrame(
            {
                "state": [0, 0, 1, 1] * 10,
                "action": ["a", "b"] * 20,
                "next_state": [0, 1, 1, 0] * 10,
                "reward": TARGET,
            }
        ),
        steps=5000,
    ),
}


@functools.cache
def fitted(name):
    """A model, and something for it to predict."""
    if name in STUDIES:
        return STUDIES[name]().model, [0, 1] if name == "log" else TABLE
    parameters, data = ESTIMATORS[name]
    return getattr(surefit, name)(**parameters).fit(*data), X if data[0] is X else STATES
