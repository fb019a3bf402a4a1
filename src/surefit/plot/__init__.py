"""Figures, for people and for the report alike.

Each function takes an optional `ax`, returns the axes that it drew on, and never calls `show`. Large
inputs are sampled, and the figure says so. `names` label columns and `classes` label classes.
"""

from surefit.plot.boundary import decision_boundary, margin, sigmoid, tuning_grid
from surefit.plot.dbscan import cluster_map, eps_sweep, k_distances, point_types
from surefit.plot.descent import convergence, descent_animation, history
from surefit.plot.effects import coefficients, odds_ratios
from surefit.plot.image import before_and_after
from surefit.plot.kmeans import cluster_profiles, clusters, elbow, silhouette_by_k, silhouettes
from surefit.plot.regression import correlation_matrix, fitted_line, predicted_against_actual, residuals
from surefit.plot.reinforcement import learning_curve, policy, q_against_exact, q_table
from surefit.plot.scores import calibration, confusion_matrix, precision_recall, roc

__all__ = [
    "before_and_after",
    "calibration",
    "cluster_map",
    "cluster_profiles",
    "clusters",
    "coefficients",
    "confusion_matrix",
    "convergence",
    "correlation_matrix",
    "decision_boundary",
    "descent_animation",
    "elbow",
    "eps_sweep",
    "fitted_line",
    "history",
    "k_distances",
    "learning_curve",
    "margin",
    "odds_ratios",
    "point_types",
    "policy",
    "precision_recall",
    "predicted_against_actual",
    "q_against_exact",
    "q_table",
    "residuals",
    "roc",
    "sigmoid",
    "silhouette_by_k",
    "silhouettes",
    "tuning_grid",
]
