"""The classic learners, fast and right by default.

Names are imported on first use, so that `import surefit` costs nothing.
"""

lazy from surefit import plot, studies
lazy from surefit.dbscan import DBSCAN, choose_eps
lazy from surefit.kmeans import KMeans, MiniBatchKMeans, choose_k, quantize_image
lazy from surefit.linear import (
    GradientDescentClassifier,
    GradientDescentRegressor,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
lazy from surefit.metrics import (
    correlation,
    covariance,
    log_loss,
    mean_absolute_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
    silhouette_samples,
    silhouette_score,
)
lazy from surefit.reinforcement import MDP, QLearning, Sarsa, discounted_return, evaluate_policy, solve_mdp
lazy from surefit.storage import load, save
lazy from surefit.svm import SVC, LinearSVC, tune_svc
lazy from surefit.tables import read_table

__version__ = "0.1.0"

__all__ = [
    "DBSCAN",
    "MDP",
    "SVC",
    "GradientDescentClassifier",
    "GradientDescentRegressor",
    "KMeans",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "MiniBatchKMeans",
    "QLearning",
    "Ridge",
    "Sarsa",
    "choose_eps",
    "choose_k",
    "correlation",
    "covariance",
    "discounted_return",
    "evaluate_policy",
    "load",
    "log_loss",
    "mean_absolute_error",
    "mean_squared_error",
    "plot",
    "quantize_image",
    "r2_score",
    "read_table",
    "root_mean_squared_error",
    "save",
    "silhouette_samples",
    "silhouette_score",
    "solve_mdp",
    "studies",
    "tune_svc",
]
