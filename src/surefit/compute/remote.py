"""Telling a Dask collection from an array, without importing Dask."""

from typing import Any

#: What fits on a cluster, in place of an estimator that cannot.
_STAND_INS = {
    "GradientDescentClassifier": "LogisticRegression",
    "GradientDescentRegressor": "LinearRegression or Ridge",
    "MiniBatchKMeans": "KMeans",
    "DBSCAN": "KMeans",
    "SVC": "LinearSVC",
}


def is_dask(value: Any) -> bool:
    return type(value).__module__[:5] == "dask."


def refuse_dask(value: Any, name: str, fitting: Any = None) -> None:
    """NumPy would quietly pull every row of a collection into this process."""
    if not is_dask(value):
        return
    kind = type(fitting).__name__
    if kind in _STAND_INS:
        raise ValueError(
            f"{kind} needs all its rows in one process, but {name} is a Dask collection; use "
            f"{_STAND_INS[kind]}, which fits on a cluster, or pass {name}.compute() or a sample of it"
        )
    raise ValueError(
        f"{name} is a Dask collection, but this call works on rows in one process; "
        f"pass {name}.compute() if that fits in memory, or a sample of it"
    )
