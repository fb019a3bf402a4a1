"""How well a saved model does on another table, or a saved policy in a process.

Policies and clusters are judged in modules of their own, imported on need, since each loads a learner.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.storage import TableModel
from surefit.studies import regression_checks as checks
from surefit.studies.classification import Marks
from surefit.studies.policies import is_policy
from surefit.studies.prediction import Checking, open_model, outputs
from surefit.studies.results import Evaluation
from surefit.studies.running import study_function, told
from surefit.tables import Encoding, Note, Target
from surefit.tables.notes import counted, quoted
from surefit.tables.spool import gathered_columns
lazy from surefit.studies.cluster_evaluation import of_clusters
lazy from surefit.studies.policy_evaluation import of_policy


@study_function
def evaluate(model: Any, source: Any, *, target: str | int | None = None, **options: Any) -> Evaluation:
    """Score `model` (a model file, a study or a fitted model) on a table that has the true answers.

    `target` names that column if it differs from the fitted one. For clusters it is optional, and holds
    known groups. For a policy, `source` is a process, as for `qlearn`. `options` are those of `read_table`.
    """
    model = open_model(model)
    if is_policy(model):
        return of_policy(model, source, options)
    if stray := [
        name for name in ("log", "column", "start", "terminal") if options.pop(name, None) is not None
    ]:
        raise ValueError(f"--{stray[0]} is for a policy, and this model is not one")
    checking = Checking(model, source, target, options, "Scoring")
    model, table, notes = checking.model, checking.table, list[Note]()
    if (goal := model.encoding.target) is None:
        findings = of_clusters(checking, target)
    else:
        names = checking.first.names
        if target is None and names.match(goal.name) is None:
            raise ValueError(f"{names.absent(goal.name)}; name the column of true answers with --target")
        goal = replace(goal, name=names.find(goal.name if target is None else target))
        found = gathered_columns(_answers(checking, goal, notes), large=checking.large)
        findings = (_of_classes if goal.classes else _of_numbers)(model, goal, found)
        if _was_fitted_on(model.encoding, len(found["y"]), found["extremes"]):
            seen = "this looks like the table that the model was fitted on, so the scores are too hopeful"
            notes.append(Note(f"{seen}; use rows that it has not seen", warning=True))
    notes = [*checking.notes, *notes]
    return Evaluation(
        method="evaluate",
        title=f"{type(model.estimator).__name__} on {table.source}",
        source=table.source,
        warnings=told(notes, warning=True),
        notes=told(notes, warning=False),
        passed=checking.passed,
        **findings,
    )


def _answers(checking: Checking, goal: Target, notes: list[Note]) -> Iterator[dict[str, Any]]:
    """For each piece, the true answers and the model's."""
    model, answered, scored = checking.model, 0, 0
    for table, checked in checking:
        if checking.large and not table.column(goal.name).count():
            continue
        rows, y = goal.values(table)
        X, y = checked.matrix[np.isin(checked.rows, rows)], y[np.isin(rows, checked.rows)]
        answered, scored = answered + len(rows), scored + len(y)
        if not len(y):
            continue
        if not goal.classes:
            found = outputs(model, X)
        elif model.gives_probabilities:
            probabilities = model.probabilities(X)
            found = {"prediction": model.choose(probabilities), "probabilities": probabilities}
        else:
            found = {"prediction": model.decide(X)}
        yield found | {"y": y, "extremes": [X.min(axis=0), X.max(axis=0)]}
    if not scored:
        raise ValueError(
            f"{checking.table.source}: no row has both {quoted(goal.name)} and every other value"
        )
    if unanswered := len(checking.table) - answered:
        notes.append(Note(f"left out {counted(unanswered, 'row')} with no {quoted(goal.name)}"))


def _was_fitted_on(encoding: Encoding, rows: int, X: FloatArray) -> bool:
    """The same number of rows, and the same extremes in every column of numbers, as those of `X`."""
    profiles = {profile.column: profile for profile in encoding.profiles}
    numbers = [
        (j, profiles[f.column]) for j, f in enumerate(encoding.features) if f.kind == "value" and not f.part
    ]
    extremes = encoding.original_points([X.min(axis=0), X.max(axis=0)])
    return bool(numbers) and all(
        profile.rows == rows and profile.quantiles and np.allclose(extremes[:, j], profile.quantiles[::20])
        for j, profile in numbers
    )


def _of_numbers(model: TableModel, goal: Target, found: dict[str, Any]) -> dict[str, Any]:
    y = found["y"]
    scores = checks.regression_scores(y, found["prediction"])
    baseline = checks.regression_scores(y, np.broadcast_to(y.mean(), len(y)))
    verdict = [checks.regression_verdict(goal.name, scores, baseline, f"these {counted(len(y), 'row')}")]
    numbers = {"rows": len(y), **scores, "baseline": baseline}
    if "prediction_low" in found:
        covered = numbers["coverage"] = float(
            np.mean((found["prediction_low"] <= y) & (y <= found["prediction_high"]))
        )
        verdict.append(f"Its 95% intervals hold {covered:.1%} of the true values.")
    table = checks.regression_table({"this table": scores, "guessing the mean": baseline}, "")
    return {"verdict": tuple(verdict), "exhibits": (table,), "numbers": numbers}


def _of_classes(model: TableModel, goal: Target, found: dict[str, Any]) -> dict[str, Any]:
    y = found["y"]
    marks = Marks(goal.classes, y, found["prediction"], found.get("probabilities"))
    verdict = marks.verdict(goal.name, f"these {counted(len(y), 'row')}")
    return {
        "verdict": (*verdict, *([marks.cost_verdict(model.costs)] if model.costs else [])),
        "exhibits": tuple(marks.exhibits("this table", {})),
        "numbers": {"rows": len(y), **marks.numbers()},
    }
