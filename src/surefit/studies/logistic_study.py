"""Predicting a class, by logistic regression."""

from dataclasses import replace
from typing import Any

import numpy as np

from surefit.compute.parameters import check_number
from surefit.studies.classification import Marks, read_classes, require_two
from surefit.studies.coefficients import Estimates
from surefit.studies.exhibit import shown
from surefit.studies.folds import Scoring, in_turn
from surefit.studies.logistic_fitting import credible_intervals, fit_rows, learning_curves, separation_warning
from surefit.studies.results import LogisticStudy
from surefit.studies.running import design_story, study_function, whole_table
from surefit.studies.solvers import Solver, penalty_of
from surefit.tables.notes import counted, quoted

_MOST_TERMS = 1000  # for a fit with no penalty, and for intervals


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

    final = fit_rows(design, None, alpha, method, encoding)
    model, X = replace(final.model, threshold=cut, costs=costs), final.X
    scored_X, scored_y = scoring.part(X, model.encoding), y[scoring.rows]
    probabilities, separated_folds = np.empty((len(scored_y), len(goal.classes))), 0
    for train, test in in_turn(scoring.folds):
        fit = fit_rows(design, train, final.alpha if final.separated else alpha, method, near=final)
        probabilities[scoring.places(test)] = fit.model.probabilities(design.matrix(fit.model.encoding, test))
        separated_folds += fit.separated
        del fit
    marks = Marks(goal.classes, scored_y, model.choose(probabilities), probabilities)
    fitted = model.probabilities(scored_X)
    training = Marks(goal.classes, scored_y, model.choose(fitted), fitted).scores

    summary = None
    if not (final.alpha or method.descends) and model.estimator.coef_.size <= _MOST_TERMS:
        summary = model.estimator.summary(X, y)
    inference = summary.table if summary else credible_intervals(final) if final.separated else None
    estimates = Estimates(model, X, inference)
    if final.separated:
        warnings.append(separation_warning(model.encoding, X, y, has_intervals=bool(inference)))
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
        history=learning_curves(final, y, method) if method.descends else {},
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
