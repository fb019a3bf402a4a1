"""Least squares, logistic regression and gradient descent."""

import warnings
from functools import partial
from importlib import import_module

import numpy as np
from scipy import special

from benchmarks import datasets
from benchmarks.row import OURS, Row, no_higher_than_best

SKLEARN, ONEDAL = "sklearn.linear_model", "sklearnex.linear_model"


def fitting(module, name, **parameters):
    def prepare(data):
        warnings.simplefilter("ignore")
        estimator = getattr(import_module(module), name)
        return lambda: estimator(**parameters).fit(*data)

    return prepare


def glum(data):
    """It minimises the mean loss, so its alpha is ours over the number of rows."""
    X, y = data
    options = {"family": "binomial", "alpha": 1 / len(y), "l1_ratio": 0}
    return fitting("glum", "GeneralizedLinearRegressor", **options)((X, (y > 0).astype(float)))


def squared_error(data, model):
    X, y = data
    return float(np.square(X @ model.coef_ + model.intercept_ - y).sum())


def log_losses(data, coef, intercept):
    X, y = data
    scores = X @ coef.T + intercept
    if scores.shape[1] == 1:
        scores = np.hstack([0 * scores, scores])
    return -special.log_softmax(scores, axis=1)[np.arange(len(y)), np.unique(y, return_inverse=True)[1]]


def penalised_log_loss(data, model):
    coef = np.atleast_2d(model.coef_)
    return float(log_losses(data, coef, model.intercept_).sum() + np.square(coef).sum() / 2)


def mean_log_loss(data, model):
    if hasattr(model, "coefs_"):
        return float(log_losses(data, model.coefs_[0].T, model.intercepts_[0]).mean())
    return float(log_losses(data, model.coef_, model.intercept_).mean())


def two_classes(n, d):
    X, score = datasets.linear(n, d)
    return X, (score > 0).astype(np.int64)


def pima():
    table = np.loadtxt(datasets.public("tables/diabetes.csv"), delimiter=",", skiprows=1)
    return datasets.standardised(table[:, :-1]), table[:, -1]


def least_squares(name, what, target, data):
    contenders = {
        OURS: fitting("surefit", "LinearRegression"),
        "scikit-learn Ridge": fitting(SKLEARN, "Ridge", alpha=1e-9),  # much faster than its LinearRegression
        "oneDAL": fitting(ONEDAL, "LinearRegression"),
    }
    standard = no_higher_than_best(1e-10, "residual within 1e-10")
    return Row(name, f"least squares, {what}", target, data, contenders, squared_error, standard)


def logistic(name, job, target, data, tolerances):
    """Each peer named in `tolerances` gets the loosest power of ten at which it reaches the standard."""
    peers = {
        "scikit-learn": partial(fitting, SKLEARN, "LogisticRegression", max_iter=10_000),
        "scikit-learn newton-cg": partial(fitting, SKLEARN, "LogisticRegression", solver="newton-cg"),
        "scikit-learn newton-cholesky": partial(
            fitting, SKLEARN, "LogisticRegression", solver="newton-cholesky"
        ),
        "oneDAL": partial(fitting, ONEDAL, "LogisticRegression", max_iter=10_000),
        "glum": lambda tol: glum,
    }
    contenders = {OURS: fitting("surefit", "LogisticRegression")}
    contenders |= {peer: peers[peer](tol=tol) for peer, tol in tolerances.items()}
    standard = no_higher_than_best(1e-6, "objective within 1e-6 of the best")
    return Row(name, job, target, data, contenders, penalised_log_loss, standard)


ADAM = {
    OURS: fitting(
        "surefit",
        "GradientDescentClassifier",
        optimizer="adam",
        learning_rate=1e-3,
        batch_size=32,
        epochs=5,
        random_state=0,
    ),
    "scikit-learn MLP": fitting(
        "sklearn.neural_network",
        "MLPClassifier",
        hidden_layer_sizes=(),
        alpha=0,
        batch_size=32,
        max_iter=5,
        random_state=0,
    ),
}

ROWS = [
    least_squares("L1", "1M x 50", 2, partial(datasets.linear, 1_000_000, 50)),
    least_squares("L2", "100k x 500", 1, partial(datasets.linear, 100_000, 500)),
    logistic(
        "L3",
        "logistic, 1M x 50",
        5,
        partial(two_classes, 1_000_000, 50),
        {"scikit-learn newton-cholesky": 1e-4, "oneDAL": 1e-4, "glum": None},
    ),
    logistic(
        "L4",
        "logistic, a9a dense",
        3,
        datasets.a9a,
        {"scikit-learn newton-cholesky": 1e-4, "oneDAL": 1e-5, "glum": None},
    ),
    logistic(
        "L5",
        "softmax, letter (26 classes)",
        2,
        partial(datasets.labelled_table, "svm/letter-recognition.data", 0),
        {"scikit-learn": 1e-5, "scikit-learn newton-cg": 1e-5, "oneDAL": 1e-5},
    ),
    logistic(
        "L6",
        "logistic, sparse documents",
        2,
        datasets.documents,
        {"scikit-learn newton-cg": 1e-6},
    ),
    logistic("L7", "logistic, Pima", 1, pima, {"scikit-learn": 1e-4, "scikit-learn newton-cholesky": 1e-4}),
    least_squares("L8", "Pima", 1, pima),
    Row(
        "L9",
        "5 epochs of Adam in batches of 32, 100k x 50",
        5,
        partial(two_classes, 100_000, 50),
        ADAM,
        mean_log_loss,
        no_higher_than_best(0.01, "log loss within 1%"),
    ),
]
