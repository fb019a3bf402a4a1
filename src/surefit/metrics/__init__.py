"""Errors, log loss, covariance and correlation, and the silhouette. The three links are SciPy's."""

lazy from scipy.special import expit as sigmoid
lazy from scipy.special import logit, softmax

from surefit.metrics.association import correlation, covariance
from surefit.metrics.errors import (
    log_loss,
    mean_absolute_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)
from surefit.metrics.silhouette import silhouette_samples, silhouette_score

__all__ = [
    "correlation",
    "covariance",
    "log_loss",
    "logit",
    "mean_absolute_error",
    "mean_squared_error",
    "r2_score",
    "root_mean_squared_error",
    "sigmoid",
    "silhouette_samples",
    "silhouette_score",
    "softmax",
]
