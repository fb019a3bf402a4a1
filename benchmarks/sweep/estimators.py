"""Each estimator's methods beside scikit-learn's and, on large dense tables, oneDAL's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module

import numpy as np
from scipy import sparse

from benchmarks.row import OURS, Row, no_higher_than_best
from benchmarks.rows import linear
from benchmarks.sweep.inputs import is_large_and_dense, laid_out, table

TIE = 0.9
FITTED_ROWS = 5000  # for a method other than `fit`, the model is fitted on this many


@dataclass(frozen=True)
class Learner:
    ours: str
    #: The peer, within `sklearn`.
    theirs: str
    target: str
    #: Given the rows with their target, and a fitted model.
    objective: Callable
    tolerance: float
    settings: dict = field(default_factory=dict)
    their_settings: dict | None = None
    in_onedal: bool = True

    def make(self, library):
        if library == OURS:
            return getattr(import_module("surefit"), self.ours)(**self.settings)
        module, name = self.theirs.split(".")
        package = "sklearnex" if library == "oneDAL" else "sklearn"
        return getattr(import_module(f"{package}.{module}"), name)(**(self.their_settings or self.settings))


def ridge_objective(data, model):
    return linear.squared_error(data, model) + float(np.square(model.coef_, dtype=np.float64).sum())


def predicted_error(data, model):
    X, y = data
    coef, intercept = (model.coefs_[0], model.intercepts_[0]) if hasattr(model, "coefs_") else (None, None)
    scores = X @ model.coef_ + model.intercept_ if coef is None else (X @ coef + intercept).ravel()
    return float(np.square(scores - y).mean())


def hinge_objective(data, model):
    X, y = data
    signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    shortfalls = np.maximum(1 - signs * (X @ model.coef_.T + model.intercept_), 0)
    return float(np.square(model.coef_).sum() / 2 + (shortfalls ** (1 if model.loss == "hinge" else 2)).sum())


def error_rate(data, model):
    """On the first rows, plus 1, so that the tolerance is a share of the rows."""
    return 1 + float(np.mean(model.predict(data[0][:FITTED_ROWS]) != data[1][:FITTED_ROWS]))


def inertia(data, model):
    X, centres = data[0], model.cluster_centers_.astype(np.float64)
    squares = X.multiply(X).sum() if sparse.issparse(X) else np.vdot(X, X)
    return float(squares + (np.square(centres).sum(axis=1) - 2 * (X @ centres.T)).min(axis=1).sum())


def descent(kind, target, objective):
    shared = {"batch_size": 200, "random_state": 0}
    return Learner(
        f"GradientDescent{kind}",
        f"neural_network.MLP{kind}",
        target,
        objective,
        0.05,
        {"optimizer": "adam", "learning_rate": 0.01, "epochs": 10, **shared},
        {"hidden_layer_sizes": (), "alpha": 0, "learning_rate_init": 0.01, "max_iter": 10, **shared},
        in_onedal=False,
    )


def logistic(target):
    name = "LogisticRegression"
    return Learner(name, f"linear_model.{name}", target, linear.penalised_log_loss, 1e-6)


def linear_svc(**settings):
    return Learner("LinearSVC", "svm.LinearSVC", "class", hinge_objective, 1e-4, settings, in_onedal=False)


def svc(**settings):
    return Learner("SVC", "svm.SVC", "class", error_rate, 0.002, settings)


def k_means(name):
    settings = {"n_clusters": 12, "random_state": 0}
    return Learner(name, f"cluster.{name}", "cluster", inertia, 0.01, settings, in_onedal=name == "KMeans")


def dbscan(**settings):
    def noise(_, model):
        return float(np.sum(model.labels_ < 0))

    # oneDAL measures every pair, which takes minutes on the large tables.
    return Learner("DBSCAN", "cluster.DBSCAN", "cluster", noise, 0, settings, in_onedal=False)


def cell(learner, method, name, layout):
    """`method` may be `predict:1`, which means on that many rows."""
    method, _, count = method.partition(":")

    def data():
        X, y = table(name, learner.target)
        return (X, y) if method == "fit" else (X[:FITTED_ROWS], y[:FITTED_ROWS])

    def contender(library):
        def prepare(fitted):
            model, (X, y) = learner.make(library), table(name, learner.target)
            if method != "fit":
                model.fit(laid_out(fitted[0], layout), fitted[1])
            rows = slice(int(count) if count else None)
            arguments = [laid_out(X[rows], layout), y[rows]][
                : 1 + (method in ("fit", "partial_fit", "score"))
            ]
            # `partial_fit` changes the model, and is repeated more often the faster it is.
            judged = learner.make(library).fit(*fitted) if method == "partial_fit" else model
            return lambda: (getattr(model, method)(*arguments), judged)[1]

        return prepare

    large = is_large_and_dense(name) and not count
    libraries = [OURS, "scikit-learn", *["oneDAL"] * (large and learner.in_onedal)]
    shown = {key: value for key, value in learner.settings.items() if key in ("kernel", "loss", "metric")}
    title = f"{learner.ours}({', '.join(shown.values())})" if shown else learner.ours
    classes = ", 10 classes" * (learner.target == "classes" and "x" in name)
    return Row(
        f"{title}.{method} {f'{count} of ' * bool(count)}{name}{classes} {layout}",
        "",
        2 if large else TIE,
        data,
        {library: contender(library) for library in libraries},
        learner.objective,
        no_higher_than_best(learner.tolerance, f"within {learner.tolerance:g}"),
    )


def cells(learner, lines):
    return [cell(learner, *line.split()) for line in lines.split(";")]


CELLS = [
    *cells(
        Learner("LinearRegression", "linear_model.LinearRegression", "value", linear.squared_error, 1e-9),
        "fit 200x5 float64; fit diabetes pandas; fit 200x1000 float64; fit 20000x300 float32;"
        "fit 20000x800/20 CSR; fit 1000000x8 Polars; predict 1000000x8 float64; fit 1000000x30 Fortran;"
        "predict:1 200x5 float64; score 20000x12 pandas",
    ),
    *cells(
        Learner("Ridge", "linear_model.Ridge", "value", ridge_objective, 1e-9),
        "fit 200x40 float32; fit 20000x12 Polars; fit 20000x300 Fortran; predict 20000x300 float32;"
        "fit 20000x50000/40 CSR; predict 20000x50000/40 CSR; fit 1000000x30 float32",
    ),
    *cells(
        logistic("class"),
        "fit 200x5 float64; fit breast_cancer pandas; fit spambase float64; fit 20000x300 float32;"
        "fit 20000x100/10 CSR; predict_proba 20000x50000/40 CSR; fit 1000000x8 Fortran;"
        "predict 1000000x8 Polars; predict_proba 1000000x30 float32; predict:1 200x5 pandas;"
        "score 20000x12 float64",
    ),
    *cells(
        logistic("classes"),
        "fit iris float64; fit digits float64; fit 20000x300 float64; predict_proba 20000x300 Fortran;"
        "fit 20000x5000/40 CSR; predict_proba:1 digits float64",
    ),
    *cells(
        descent("Regressor", "value", predicted_error),
        "fit 20000x12 float32; partial_fit:50 20000x12 float64; predict 20000x12 Polars",
    ),
    *cells(
        descent("Classifier", "classes", linear.mean_log_loss),
        "fit digits pandas; fit 20000x784 float32; partial_fit:200 20000x5000/40 CSR",
    ),
    *cells(
        svc(),
        "fit 200x5 float64; fit digits Fortran; fit spambase pandas; fit 20000x12 float32;"
        "predict 20000x300 float64; fit 3000x5000/40 CSR; predict:1 iris float64; score phoneme Polars",
    ),
    *cells(svc(kernel="linear"), "fit iris float64; fit spambase float64; predict:1 digits float64"),
    *cells(svc(kernel="poly"), "fit phoneme float64"),
    *cells(
        linear_svc(),
        "fit iris float64; fit 200x1000 float64; fit spambase Polars; fit 20000x300 float32;"
        "fit 20000x50000/40 CSR; fit 1000000x8 pandas; predict 1000000x8 float32; predict:1 200x5 float64",
    ),
    *cells(linear_svc(loss="hinge"), "fit pima float64; fit 20000x5000/40 CSR"),
    *cells(
        k_means("KMeans"),
        "fit 200x5 float64; fit 200x1000 float32; fit digits pandas; fit 20000x12 Polars;"
        "fit 20000x300 float32; predict 20000x300 float32; transform 20000x300 float64;"
        "fit 20000x5000/40 CSR; predict 20000x5000/40 CSR; fit 1000000x8 Fortran; predict 1000000x8 float32;"
        "transform 1000000x8 float64; score 1000000x8 pandas; predict:1 200x5 float64",
    ),
    *cells(
        k_means("MiniBatchKMeans"),
        "fit 200x5 float32; fit 20000x300 float64; fit 20000x5000/40 CSR; partial_fit:1024 20000x12 float64",
    ),
    *cells(dbscan(eps=2), "fit 200x5 pandas; fit iris float32"),
    *cells(dbscan(eps=3), "fit 20000x12 Fortran"),
    *cells(dbscan(eps=23), "fit 20000x300 float32"),
    *cells(dbscan(eps=0.015), "fit 1000000x2 Polars"),
    *cells(dbscan(eps=20, metric="manhattan"), "fit digits float64"),
    *cells(dbscan(eps=0.3, metric="cosine"), "fit 3000x5000/40 CSR"),
]
