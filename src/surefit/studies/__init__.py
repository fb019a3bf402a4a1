"""From a table to a fitted model, honest scores and findings. Each command is one of these functions.

Names are imported on first use, so that a study loads no other study's learner.
"""

lazy from surefit.studies.dbscan_study import dbscan
lazy from surefit.studies.evaluation import evaluate
lazy from surefit.studies.exhibit import Exhibit
lazy from surefit.studies.inspection import inspect
lazy from surefit.studies.kmeans_study import kmeans
lazy from surefit.studies.linear_study import linear
lazy from surefit.studies.logistic_study import logistic
lazy from surefit.studies.places import write_geojson
lazy from surefit.studies.prediction import Predictions, predict
lazy from surefit.studies.qlearn_study import qlearn
lazy from surefit.studies.quantize_study import quantize, write_png
lazy from surefit.studies.results import (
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
lazy from surefit.studies.study import Study
lazy from surefit.studies.svm_study import svm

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
