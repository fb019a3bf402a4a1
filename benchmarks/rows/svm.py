"""Support vector machines."""

from collections.abc import Callable
from importlib import import_module
from itertools import combinations
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Table
from benchmarks.row import OURS, Row, Standard, no_higher_than_best

MODULES = {
    OURS: "surefit",
    "oneDAL": "sklearnex.svm",
    "scikit-learn": "sklearn.svm",
    "LIBLINEAR": "sklearn.svm",
}
GRID = {"C": [0.25, 1, 4, 16, 64, 256], "gamma": [0.0125, 0.05, 0.2, 0.8, 3.2]}


def magic() -> Table:
    return datasets.labelled_table("svm/magic04.data.gz", -1)


def heart() -> Table:
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(str(datasets.public("svm/heart_scale")))
    return X.toarray(), y


def signs_of_linear(n: int, d: int) -> Callable[[], Table]:
    def table() -> Table:
        X, score = datasets.linear(n, d)
        return X, score > 0

    return table


def fits(estimator: str, peers: list[str], **parameters: Any) -> dict[str, Any]:
    def contender(name: str) -> Any:
        def prepare(data: Table) -> Any:
            make = getattr(import_module(MODULES[name]), estimator)
            return lambda: make(**parameters).fit(*data)

        return prepare

    return {name: contender(name) for name in (OURS, *peers)}


def predictions(peers: list[str], **parameters: Any) -> dict[str, Any]:
    def contender(fit: Any) -> Any:
        def prepare(data: Table) -> Any:
            model = fit(data)()
            return lambda: (model, model.predict(data[0]))

        return prepare

    # A tight tolerance, so that the models themselves differ by much less than is asked of their decisions.
    return {name: contender(fit) for name, fit in fits("SVC", peers, tol=1e-5, **parameters).items()}


def dual_objectives(data: Table, model: Any) -> np.ndarray:
    """`Σα - |w|²/2` for each pair of classes, from the model's multipliers and an RBF kernel in float64."""
    from sklearn.metrics.pairwise import rbf_kernel

    X, y = data
    vectors, codes = X[model.support_], np.unique(y, return_inverse=True)[1][model.support_]
    gamma, objectives = 1 / (X.shape[1] * X.var()), []
    for first, second in combinations(range(codes.max() + 1), 2):
        rows = np.concatenate([vectors[codes == first], vectors[codes == second]])
        signed = np.r_[model.dual_coef_[second - 1, codes == first], model.dual_coef_[first, codes == second]]
        squared_norm = 0.0
        for start in range(0, len(rows), 256):  # each block against itself and, twice, those before it
            block, stop = slice(start, start + 256), start + 256
            sums = signed[block] @ rbf_kernel(rows[block], rows[:stop], gamma)
            squared_norm += 2 * sums @ signed[:stop] - sums[block] @ signed[block]
        objectives.append(np.abs(signed).sum() - squared_norm / 2)
    return np.array(objectives)


def primal_objective(data: Table, model: Any) -> float:
    X, y = data
    shortfalls = np.maximum(1 - np.where(y, 1, -1) * (X @ model.coef_[0] + model.intercept_[0]), 0)
    return float((model.coef_**2).sum() / 2 + (shortfalls ** (1 if model.loss == "hinge" else 2)).sum())


def search(name: str) -> Any:
    def prepare(data: Table) -> Any:
        from sklearn.model_selection import GridSearchCV

        module = import_module(MODULES[name])
        if name == OURS:
            return lambda: module.tune_svc(*data, **GRID).best_score
        return lambda: GridSearchCV(module.SVC(), GRID, n_jobs=-1).fit(*data).best_score_

    return prepare


EQUAL_DUAL = Standard(
    "dual objective within 1e-4, pair by pair",
    lambda ours, peers: all((ours >= (1 - 1e-4) * theirs).all() for theirs in peers.values()),
    lambda objectives: f"{objectives.sum():.8g}",
)
EQUAL_DECISIONS = Standard(
    "decisions within 1e-3",
    lambda ours, peers: all(np.abs(ours - theirs).max() <= 1e-3 for theirs in peers.values()),
    lambda decisions: f"mean {decisions.mean():.5f}",
)
EQUAL_SCORE = Standard(
    "best score within 0.2%", lambda ours, peers: all(ours >= 0.998 * theirs for theirs in peers.values())
)
NO_HIGHER = no_higher_than_best(0, "objective no higher")


def kernel_row(name: str, job: str, target: float | None, data: Any, peers: list[str], C: float = 1) -> Row:
    return Row(name, job, target, data, fits("SVC", peers, C=C), dual_objectives, EQUAL_DUAL)


def linear_row(name: str, job: str, target: float | None, data: Any, **parameters: Any) -> Row:
    contenders = fits("LinearSVC", ["LIBLINEAR"], **parameters)
    return Row(name, job, target, data, contenders, primal_objective, NO_HIGHER)


ROWS = [
    kernel_row("S1", "RBF SVC(C=10), magic04", 4, magic, ["oneDAL"], C=10),
    kernel_row("S2", "RBF SVC, a9a as a dense array", 4, datasets.a9a, ["oneDAL"]),
    kernel_row(
        "S3",
        "RBF SVC(C=10), 26 classes, letter",
        4,
        lambda: datasets.labelled_table("svm/letter-recognition.data", 0),
        ["scikit-learn"],
        C=10,
    ),
    Row(
        "S4",
        "predict with RBF SVC(C=10), magic04",
        2,
        magic,
        predictions(["oneDAL"], C=10),
        lambda data, answer: answer[0].decision_function(data[0]),
        EQUAL_DECISIONS,
    ),
    linear_row("S5", "LinearSVC, 1M x 50", 20, signs_of_linear(1_000_000, 50)),
    linear_row("S6", "LinearSVC, 200k sparse documents", 2, datasets.documents),
    Row(
        "S7",
        "5-fold search of 6 C x 5 gamma, phoneme",
        8,
        lambda: datasets.labelled_table("svm/phoneme.csv", -1),
        {name: search(name) for name in (OURS, "scikit-learn")},
        lambda data, best_score: best_score,
        EQUAL_SCORE,
    ),
    kernel_row("S8", "RBF SVC, heart_scale (270 rows)", 1, heart, ["scikit-learn", "oneDAL"]),
    kernel_row("S9", "RBF SVC, 100k x 20", None, signs_of_linear(100_000, 20), ["oneDAL"]),
    kernel_row("S10", "RBF SVC, 10k x 200", None, signs_of_linear(10_000, 200), ["oneDAL"]),
    linear_row("S11", "LinearSVC(loss='hinge'), 100k x 50", None, signs_of_linear(100_000, 50), loss="hinge"),
]
