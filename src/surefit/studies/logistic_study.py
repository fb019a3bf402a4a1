"""Predicting a class, by logistic regression."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.parameters import check_number
from surefit.compute.threads import single_threaded_blas
from surefit.linear import GradientDescentClassifier, LogisticRegression
from surefit.storage import TableModel
from surefit.studies.classification import Marks, read_classes, require_two
from surefit.studies.coefficients import Estimates
from surefit.studies.exhibit import shown
from surefit.studies.folds import Scoring, in_turn, make_folds, sample_by_class
from surefit.studies.results import LogisticStudy
from surefit.studies.running import design_story, study_function, unwarned, whole_table
from surefit.studies.solvers import Solver, penalty_of
from surefit.tables import Design, Encoding
from surefit.tables.notes import counted, listed, quoted
from surefit.tables.spool import gathered, spans, thinned

#: As a prior, this says that one standard deviation seldom moves the log odds by more than 5.
WEAK_PENALTY = 0.16
_ALPHAS = (1000.0, 100.0, 10.0, 1.0, 0.1)
_ALPHA_ROWS = 20_000
_FEW_GAPS = 20
_MOST_TERMS = 1000  # for a fit with no penalty, and for intervals


class _Fit(NamedTuple):
    model: TableModel
    X: FloatArray
    alpha: float
    separated: bool


@study_function
def logistic(
    source: Any,
    target: str | int,
    *,
    positive: Any = None,
    threshold: float | None = None,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    ridge: float | bool | str | None = None,
    solver: str = "exact",
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    folds: int = 5,
    seed: int = 0,
    **choices: Any,
) -> LogisticStudy:
    """Model the chance of each class of `target`, with odds ratios and scores from cross-validation.

    Of two classes, `positive` is predicted when its probability reaches `threshold`, which may instead
    follow from the costs of a false positive and a false negative. There is no penalty unless `ridge`
    asks for one, or the classes are separated, or the table is very wide. `choices` are `features`,
    `drop`, `categorical` and the options of `read_table`.

    >>> import polars as pl
    >>> trial = pl.DataFrame({"dose": [0] * 8 + [1] * 8, "cured": ["no"] * 6 + ["yes"] * 8 + ["no"] * 2})
    >>> logistic(trial, "cured").exhibit("Odds ratios").cells()
    [['dose', '9.000', '0.9362', '86.52', '0.057']]
    """
    method, alpha = Solver(solver, epochs, learning_rate, batch_size, seed), penalty_of(ridge)
    cut, costs = _threshold(threshold, cost_fp, cost_fn)
    design, goal = read_classes(source, target, positive, 2, streams=True, **choices)
    if costs or threshold is not None:
        require_two(goal, "a threshold")
    y, warnings = design.y, list(design_story(design, warning=True))
    scoring = Scoring.of(design, folds, seed)
    warnings += scoring.warnings()
    encoding = design.fit(full_rank=True)
    if alpha == 0 and (width := len(encoding.features)) > min(max(len(y) / 2, 5), _MOST_TERMS):
        alpha = None
        warnings.append(
            f"{counted(width, 'term')} are too many to fit freely to {len(y):,} rows, so a penalty was "
            "added, and there are no intervals; choose fewer columns with --features"
        )

    final = _fit(design, None, alpha, method, encoding)
    model, X = replace(final.model, threshold=cut, costs=costs), final.X
    scored_X, scored_y = scoring.part(X, model.encoding), y[scoring.rows]
    probabilities, separated_folds = np.empty((len(scored_y), len(goal.classes))), 0
    for train, test in in_turn(scoring.folds):
        fit = _fit(design, train, final.alpha if final.separated else alpha, method, near=final)
        probabilities[scoring.places(test)] = fit.model.probabilities(design.matrix(fit.model.encoding, test))
        separated_folds += fit.separated
        del fit
    marks = Marks(goal.classes, scored_y, model.choose(probabilities), probabilities)
    fitted = model.probabilities(scored_X)
    training = Marks(goal.classes, scored_y, model.choose(fitted), fitted).scores

    summary = None
    if not (final.alpha or method.descends) and model.estimator.coef_.size <= _MOST_TERMS:
        summary = model.estimator.summary(X, y)
    inference = summary.table if summary else _credible_intervals(final) if final.separated else None
    estimates = Estimates(model, X, inference)
    if final.separated:
        warnings.append(_separation(model.encoding, X, y, has_intervals=bool(inference)))
    elif summary and model.estimator.convergence_.converged:
        warnings += estimates.entangled()
    warnings += method.warnings(model.estimator.convergence_)
    two = len(goal.classes) == 2
    warnings += marks.warnings(
        "move --threshold, or give --cost-fp and --cost-fn" if two else "try surefit svm"
    )
    if training["accuracy"] - marks.scores["accuracy"] > 0.1:
        warnings.append(
            "the model does far better on its own rows, so it fits noise; use fewer --features, or --ridge"
        )

    notes = list(design_story(design, warning=False))
    if two:
        why = ", which gives the least expected cost" if costs else " (--positive, --threshold)"
        notes.append(f"predicts {quoted(goal.classes[1])} at a probability of {shown(cut)} or more{why}")
    if final.alpha and not final.separated:
        chosen = ", chosen by cross-validation" * (alpha is None)
        notes.append(
            f"a penalty of {shown(final.alpha)} on standardised columns{chosen}; it leaves no intervals"
        )
    if separated_folds:
        notes.append(
            f"in {counted(separated_folds, 'fold')} the classes were separated, so a weak penalty was added"
        )
    return LogisticStudy(
        method="logistic",
        title=f"Logistic regression of {quoted(goal.name)} in {design.table.source}",
        source=design.table.source,
        verdict=(*marks.verdict(goal.name, "held-out rows"), *([marks.cost_verdict(costs)] if costs else [])),
        warnings=tuple(warnings),
        exhibits=(*marks.exhibits("held out", {"training": training}), estimates.odds_table()),
        numbers={
            "rows": len(y),
            **marks.numbers(),
            "training": training,
            **({"positive": goal.classes[1], "threshold": cut} if two else {}),
            "alpha": final.alpha,
            "coefficients": estimates.by_name(),
            "fit": summary.statistics if summary else {},
        },
        notes=(*notes, *([] if inference else method.notes()), scoring.note()),
        columns=model.encoding.describe(),
        convergence=model.estimator.convergence_,
        seed=seed,
        model=model,
        table=whole_table(design),
        rows=design.rows[scoring.rows],
        X=scored_X,
        classes=goal.classes,
        y=scored_y,
        scored=np.arange(len(scored_y)),
        probabilities=probabilities,
        predicted=marks.predicted,
        confusion=marks.confusion,
        coefficients=estimates.coefficients(),
        costs=costs,
        history=_learning_curves(final, y, method) if method.descends else {},
    )


def _threshold(
    threshold: float | None, cost_fp: float | None, cost_fn: float | None
) -> tuple[float, tuple[float, float] | None]:
    """Calling a row positive is the cheaper bet once `(1 - p) cost_fp ≤ p cost_fn`."""
    if cost_fp is None and cost_fn is None:
        return 0.5 if threshold is None else check_number("--threshold", threshold, above=0, below=1), None
    if threshold is not None:
        raise ValueError(
            "the costs set the threshold, so give --threshold or --cost-fp and --cost-fn, not both"
        )
    if cost_fp is None or cost_fn is None:
        raise ValueError("--cost-fp and --cost-fn go together; give both")
    costs = check_number("--cost-fp", cost_fp, above=0), check_number("--cost-fn", cost_fn, above=0)
    return 1 / (1 + costs[1] / costs[0]), costs


def _fit(
    design: Design,
    rows: IntArray | None,
    alpha: float | None,
    solver: Solver,
    plain: Encoding | None = None,
    near: _Fit | None = None,
) -> _Fit:
    """With an `alpha` of 0, separation brings in a weak penalty. `plain` spares fitting an encoding again."""
    y, separated = design.targets(rows), False
    with unwarned():
        if alpha == 0:
            encoding, X = _without_chance_marks(design, plain or design.fit(rows, full_rank=True), rows, y)
            estimator: Any = _starting_from(near, encoding, 0).fit(X, y)
            separated = estimator.separated_
            if not (separated or solver.descends):
                return _Fit(TableModel(estimator, encoding), X, 0.0, False)
        encoding, X = _without_chance_marks(design, design.fit(rows, scale=True, full_rank=True), rows, y)
        alpha = WEAK_PENALTY if separated else _best_alpha(X, y, solver.seed) if alpha is None else alpha
        if solver.descends:
            estimator = GradientDescentClassifier(**solver.settings(X.shape, alpha))
        else:
            estimator = _starting_from(near, encoding, alpha)
        return _Fit(TableModel(solver.fit(estimator, X, y), encoding), X, alpha, separated)


def _starting_from(near: _Fit | None, encoding: Encoding, alpha: float) -> LogisticRegression:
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


def _credible_intervals(fit: _Fit) -> dict[str, FloatArray] | None:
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


def _separation(encoding: Encoding, X: FloatArray, y: IntArray, *, has_intervals: bool) -> str:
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


def _learning_curves(fit: _Fit, y: IntArray, solver: Solver) -> dict[str, FloatArray]:
    """The saved model learns from every row, so the curves come from a run that holds a fifth back."""
    with unwarned():
        watched = GradientDescentClassifier(
            **solver.settings(fit.X.shape, fit.alpha), validation_fraction=0.2
        )
        return dict(watched.fit(fit.X, y).history_)
