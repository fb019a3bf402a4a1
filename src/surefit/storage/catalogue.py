"""The only classes that a model file can hold, under the names that format 1 gives them.

The names on the left are permanent. When a class moves or is renamed, change only the right.
"""

from importlib import import_module
from typing import Any

ESTIMATORS = {
    "LinearRegression": "linear.regression.LinearRegression",
    "Ridge": "linear.regression.Ridge",
    "LogisticRegression": "linear.logistic.LogisticRegression",
    "GradientDescentRegressor": "linear.gradient_descent.GradientDescentRegressor",
    "GradientDescentClassifier": "linear.gradient_descent.GradientDescentClassifier",
    "SVC": "svm.svc.SVC",
    "LinearSVC": "svm.linear_svc.LinearSVC",
    "KMeans": "kmeans.kmeans.KMeans",
    "MiniBatchKMeans": "kmeans.minibatch.MiniBatchKMeans",
    "DBSCAN": "dbscan.estimator.DBSCAN",
    "QLearning": "reinforcement.learners.QLearning",
    "Sarsa": "reinforcement.learners.Sarsa",
}

#: Frozen dataclasses and named tuples.
RECORDS = {
    "table model": "storage.table_model.TableModel",
    "calibration": "storage.calibration.Calibration",
    "encoding": "tables.encoding.Encoding",
    "profile": "tables.encoding.Profile",
    "feature": "tables.features.Feature",
    "role": "tables.roles.Role",
    "target": "tables.targets.Target",
    "dialect": "tables.options.Dialect",
    "column format": "tables.options.ColumnFormat",
    "convergence": "compute.convergence.Convergence",
    "uncertainty": "linear.regression.Uncertainty",
    "geometry": "linear.least_squares.Geometry",
    "descent course": "linear.descent.Course",
    "descent state": "linear.epochs.State",
    "moments": "linear.standardising.Moments",
    "names": "reinforcement.names.Names",
    "grid": "reinforcement.grid.Grid",
    "learning curve": "reinforcement.curve.LearningCurve",
    "log report": "reinforcement.log_report.LogReport",
    "optimal policy": "reinforcement.solve.Solution",
}

_NAMES = {f"surefit.{home}": name for name, home in (ESTIMATORS | RECORDS).items()}


def name_of(value: object) -> str | None:
    """The name of exactly this value's class. A subclass has code of its own, and so has no name."""
    return _NAMES.get(f"{type(value).__module__}.{type(value).__qualname__}")


def class_named(name: str, among: dict[str, str]) -> Any:
    if name not in among:
        raise ValueError(f"it holds a {name!r}, which this version of surefit does not know")
    module, _, attribute = among[name].rpartition(".")
    return getattr(import_module(f"surefit.{module}"), attribute)
