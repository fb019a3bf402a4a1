"""The classic learners, fast and right by default.

Names are imported on first use, so that `import surefit` costs nothing.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "linear": (
        "LinearRegression",
        "Ridge",
        "LogisticRegression",
        "GradientDescentRegressor",
        "GradientDescentClassifier",
    ),
    "svm": ("SVC", "LinearSVC", "tune_svc"),
    "kmeans": ("KMeans", "MiniBatchKMeans", "choose_k", "quantize_image"),
    "dbscan": ("DBSCAN", "choose_eps"),
    "reinforcement": ("MDP", "QLearning", "Sarsa", "solve_mdp", "evaluate_policy", "discounted_return"),
    "metrics": (
        "silhouette_score",
        "silhouette_samples",
        "covariance",
        "correlation",
        "mean_absolute_error",
        "mean_squared_error",
        "root_mean_squared_error",
        "r2_score",
        "log_loss",
    ),
    "tables": ("read_table",),
    "storage": ("save", "load"),
}
_HOMES = {name: package for package, names in _EXPORTS.items() for name in names}
_MODULES = ("plot", "studies")

__all__ = [*_HOMES, *_MODULES]  # noqa: PLE0604


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"surefit.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"surefit.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("surefit")
    raise AttributeError(f"module 'surefit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
