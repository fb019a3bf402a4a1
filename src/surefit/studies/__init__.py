"""From a table to a fitted model, honest scores and findings. Each command is one of these functions.

Names are imported on first use, so that a study loads no other study's learner.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surefit.studies.dbscan_study import dbscan
    from surefit.studies.evaluation import evaluate
    from surefit.studies.exhibit import Exhibit
    from surefit.studies.inspection import inspect
    from surefit.studies.kmeans_study import kmeans
    from surefit.studies.linear_study import linear
    from surefit.studies.logistic_study import logistic
    from surefit.studies.places import write_geojson
    from surefit.studies.prediction import Predictions, predict
    from surefit.studies.qlearn_study import qlearn
    from surefit.studies.quantize_study import quantize, write_png
    from surefit.studies.results import (
        ClassifierStudy,
        ClusterStudy,
        Coefficients,
        DbscanStudy,
        Evaluation,
        KMeansStudy,
        LinearStudy,
        LogisticStudy,
        QLearningStudy,
        QuantizeStudy,
        SearchGrid,
        SvmStudy,
        TableStudy,
    )
    from surefit.studies.study import Study
    from surefit.studies.svm_study import svm

#: The module of each name that is not in `results`.
_HOMES = {
    **{
        name: f"{name}_study"
        for name in ("linear", "logistic", "svm", "kmeans", "dbscan", "qlearn", "quantize")
    },
    **dict.fromkeys(("predict", "Predictions"), "prediction"),
    "evaluate": "evaluation",
    "inspect": "inspection",
    "write_geojson": "places",
    "write_png": "quantize_study",
    "Exhibit": "exhibit",
    "Study": "study",
}

__all__ = [
    "ClassifierStudy",
    "ClusterStudy",
    "Coefficients",
    "DbscanStudy",
    "Evaluation",
    "Exhibit",
    "KMeansStudy",
    "LinearStudy",
    "LogisticStudy",
    "Predictions",
    "QLearningStudy",
    "QuantizeStudy",
    "SearchGrid",
    "Study",
    "SvmStudy",
    "TableStudy",
    "dbscan",
    "evaluate",
    "inspect",
    "kmeans",
    "linear",
    "logistic",
    "predict",
    "qlearn",
    "quantize",
    "svm",
    "write_geojson",
    "write_png",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'results')}"), name)


def __dir__() -> list[str]:
    return __all__
