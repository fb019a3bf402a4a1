"""Studies of tables made to strain a page: long and awkward names, many columns, many classes."""

import functools

import numpy as np
import polars as pl

from surefit import studies

AWKWARD = ["</script>", "<b>", "Income (k$) or $", "{{ 7*7 }} &amp;"]
TARGET = "The outcome that we would very much like to predict from all of these, in $ or US$"
TWO_CLASSES = ["</script><b>", "k$ or $ '\"&"]


def table(n_columns, n_rows=300, classes=None):
    """The first four columns have the awkward names, and all the effect."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    names = [
        *AWKWARD,
        *(f"Average monthly spending on item {i} (in thousands, before tax)" for i in range(n_columns)),
    ]
    y = X[:, :4].sum(axis=1) + rng.normal(size=n_rows)
    if classes:
        y = np.array(classes)[y.argsort().argsort() * len(classes) // n_rows]
    return pl.DataFrame(dict(zip(names, X.T, strict=False)) | {TARGET: y})


def places():
    rng = np.random.default_rng(0)
    lat, lon = (
        rng.normal(0, 0.01, (300, 2)) + np.array([[-17, 180], [-17.2, 179.8], [-16.9, 180.3]]).repeat(100, 0)
    ).T
    return pl.DataFrame({"lat": lat, "lon": (lon + 180) % 360 - 180})


_MAKERS = {
    "linear": lambda: studies.linear(table(100), TARGET),
    "descent": lambda: studies.linear(table(1), TARGET, solver="gd", learning_rate=0.3, epochs=8),
    "logistic": lambda: studies.logistic(table(6, 2500, TWO_CLASSES), TARGET, cost_fp=2, cost_fn=5),
    "adam": lambda: studies.logistic(table(2, classes=["no", "yes"]), TARGET, solver="adam", epochs=10),
    "softmax": lambda: studies.logistic(
        table(8, 520, [f"A long description of class {i} of the twenty-six" for i in range(26)]),
        TARGET,
        ridge=1,
    ),
    "svm": lambda: studies.svm(table(4, 120, TWO_CLASSES), TARGET),
    "kmeans": lambda: studies.kmeans(table(4), max_k=4),
    "many clusters": lambda: studies.kmeans(table(100), 26),
    "dbscan": lambda: studies.dbscan(table(3)),
    "map": lambda: studies.dbscan(places(), lat="lat", lon="lon"),
    "grid": lambda: studies.qlearn("gridworld", steps=20_000),
    "thermostat": lambda: studies.qlearn("thermostat", steps=20_000),
    "quantize": lambda: studies.quantize(np.indices((40, 30, 3)).sum(axis=0).astype(np.uint8) * 3, 4),
}
KINDS = list(_MAKERS)


@functools.cache
def study(kind):
    return _MAKERS[kind]()


@functools.cache
def page(kind):
    from surefit.report import render

    return render(study(kind))
