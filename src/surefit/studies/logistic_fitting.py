"""One logistic fit to some of a table's rows: its penalty, and what is done about separated classes."""

import copy
from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.threads import single_threaded_blas
from surefit.linear import GradientDescentClassifier, LogisticRegression
from surefit.storage import TableModel
from surefit.studies.folds import make_folds, sample_by_class
from surefit.studies.running import unwarned
from surefit.studies.solvers import Solver
from surefit.tables import Design, Encoding
from surefit.tables.notes import listed
from surefit.tables.spool import gathered, spans, thinned

#: As a prior, this says that one standard deviation seldom moves the log odds by more than 5.
WEAK_PENALTY = 0.16
_ALPHAS = (1000.0, 100.0, 10.0, 1.0, 0.1)
_ALPHA_ROWS = 20_000
_FEW_GAPS = 20


class Fit(NamedTuple):
    model: TableModel
    X: FloatArray
    alpha: float
    separated: bool


def fit_rows(
    design: Design,
    rows: IntArray | None,
    alpha: float | None,
    solver: Solver,
    plain: Encoding | None = None,
    near: Fit | None = None,
) -> Fit:
    """With an `alpha` of 0, separation brings in a weak penalty. `plain` spares fitting an encoding again."""
    y, separated = design.targets(rows), False
    with unwarned():
        if alpha == 0:
            encoding, X = _without_chance_marks(design, plain or design.fit(rows, full_rank=True), rows, y)
            estimator: Any = _starting_from(near, encoding, 0).fit(X, y)
            separated = estimator.separated_
            if not (separated or solver.descends):
                return Fit(TableModel(estimator, encoding), X, 0.0, False)
        encoding, X = _without_chance_marks(design, design.fit(rows, scale=True, full_rank=True), rows, y)
        alpha = WEAK_PENALTY if separated else _best_alpha(X, y, solver.seed) if alpha is None else alpha
        if solver.descends:
            estimator = GradientDescentClassifier(**solver.settings(X.shape, alpha))
        else:
            estimator = _starting_from(near, encoding, alpha)
        return Fit(TableModel(solver.fit(estimator, X, y), encoding), X, alpha, separated)


def _starting_from(near: Fit | None, encoding: Encoding, alpha: float) -> LogisticRegression:
    """A fold has one optimum, so starting from the whole table's saves passes and leaks nothing."""
    if (
        near
        and near.alpha == alpha
        and isinstance(near.model.estimator, LogisticRegression)
        and near.model.encoding.feature_names == encoding.feature_names
    ):
        estimator = copy.copy(near.model.estimator)
        estimator.warm_start = True
        return estimator
    return LogisticRegression(alpha=alpha)


def _lacks_a_class(indicator: FloatArray, y: IntArray) -> bool:
    return len(np.unique(y[indicator == 1])) < int(np.count_nonzero(np.bincount(y)))


def _without_chance_marks(
    design: Design, encoding: Encoding, rows: IntArray | None, y: IntArray
) -> tuple[Encoding, FloatArray]:
    """A few gaps that happen to share a class are not worth a separated fit, so their mark is left out."""
    X = design.matrix(encoding, rows)
    marks = {
        j: feature.column
        for j, feature in enumerate(encoding.features)
        if j and feature.kind == "missing" and X[:, j].sum() < _FEW_GAPS and _lacks_a_class(X[:, j], y)
    }
    if not marks:
        return encoding, X
    kept = [feature for j, feature in enumerate(encoding.features) if j not in marks]
    words = dict.fromkeys(marks.values(), "that feature is left out, since its few rows lack a class")
    del X
    encoding = encoding.changed(kept, words)
    return encoding, design.matrix(encoding, rows)


def _best_alpha(X: FloatArray, y: IntArray, seed: int) -> float:
    """The penalty with the least log loss over three folds. Each fit starts from the last."""
    X, y = thinned(X, y)
    rows = sample_by_class(y, _ALPHA_ROWS, seed, least=10)
    X, y, losses = X[rows], y[rows], np.zeros(len(_ALPHAS))
    for train, test in make_folds(len(y), 3, seed, y):
        test, model = test[np.isin(y[test], y[train])], LogisticRegression(warm_start=True, tol=1e-6)
        if len(test) and y[train].min() < y[train].max():
            for step, alpha in enumerate(_ALPHAS):
                chances = model.set_params(alpha=alpha).fit(X[train], y[train]).predict_log_proba(X[test])
                losses[step] -= chances[np.arange(len(test)), model.classes_.searchsorted(y[test])].sum()
    return _ALPHAS[int(losses.argmin())]


def credible_intervals(fit: Fit) -> dict[str, FloatArray] | None:
    """For two classes: read the penalty as a normal prior, and take the posterior as normal too."""
    estimator, X = fit.model.estimator, fit.X
    if len(fit.model.classes) != 2 or not isinstance(estimator, LogisticRegression):
        return None
    weights = gathered((fit.model.probabilities(X[span]).prod(axis=1) for span in spans(X)), X)
    with single_threaded_blas():
        centre = weights @ X / weights.sum()  # centring removes the intercept
        rooted = ((X[span] - centre) * np.sqrt(weights[span])[:, None] for span in spans(X))
        variances = np.linalg.inv(
            sum(part.T @ part for part in rooted) + fit.alpha * np.eye(X.shape[1])
        ).diagonal()
    slopes, reach, scales = estimator.coef_[0], 1.959964 * np.sqrt(variances), fit.model.encoding.scales
    return {
        "low": np.append(np.nan, (slopes - reach) / scales),
        "high": np.append(np.nan, (slopes + reach) / scales),
    }


def separation_warning(encoding: Encoding, X: FloatArray, y: IntArray, *, has_intervals: bool) -> str:
    pure = [
        feature.name
        for j, feature in enumerate(encoding.features)
        if feature.kind != "value" and _lacks_a_class(X[:, j], y)
    ]
    cause = (
        f"some class never occurs with {listed(pure)}" if pure else "the columns predict some rows perfectly"
    )
    return (
        f"the classes show separation: {cause}, so some odds ratios would be 0 or infinite. A weak penalty "
        f"({WEAK_PENALTY}) was added, so "
        f"{'the intervals are approximate' if has_intervals else 'there are no intervals'}; for a plain "
        "fit, merge rare levels or --drop such columns"
    )


def learning_curves(fit: Fit, y: IntArray, solver: Solver) -> dict[str, FloatArray]:
    """The saved model learns from every row, so the curves come from a run that holds a fifth back."""
    with unwarned():
        watched = GradientDescentClassifier(
            **solver.settings(fit.X.shape, fit.alpha), validation_fraction=0.2
        )
        return dict(watched.fit(fit.X, y).history_)
