"""How well a saved model does on another table, or a saved policy in a process."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from surefit.compute.arrays import FloatArray
from surefit.reinforcement import MDP, evaluate_policy, solve_mdp
from surefit.storage import TableModel
from surefit.studies import regression_checks as checks
from surefit.studies.classification import Marks
from surefit.studies.exhibit import Share, exhibit
from surefit.studies.kmeans_study import OUTLYING, sampled_silhouettes
from surefit.studies.prediction import Checking, is_policy, open_model, outputs
from surefit.studies.processes import open_process
from surefit.studies.qlearn_study import value_verdict
from surefit.studies.running import study_function, told
from surefit.studies.study import Study
from surefit.tables import Encoding, Note, Target
from surefit.tables.notes import counted, listed, quoted
from surefit.tables.spellings import MISSING, find_labels
from surefit.tables.spool import gathered_columns

#: Of a large table, one row in this many is kept for the silhouette and the Rand index.
_ONE_IN = 23


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(Study):
    #: False if the table has new categories, shifted columns or many more gaps.
    passed: bool = True


@study_function
def evaluate(model: Any, source: Any, *, target: str | int | None = None, **options: Any) -> Evaluation:
    """Score `model` (a model file, a study or a fitted model) on a table that has the true answers.

    `target` names that column if it differs from the fitted one. For clusters it is optional, and holds
    known groups. For a policy, `source` is a process, as for `qlearn`. `options` are those of `read_table`.
    """
    model = open_model(model)
    if is_policy(model):
        return _of_policy(model, source, options)
    if stray := [
        name for name in ("log", "column", "start", "terminal") if options.pop(name, None) is not None
    ]:
        raise ValueError(f"--{stray[0]} is for a policy, and this model is not one")
    checking = Checking(model, source, target, options, "Scoring")
    model, table, notes = checking.model, checking.table, list[Note]()
    if (goal := model.encoding.target) is None:
        findings = _of_clusters(checking, target)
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


def _memberships(checking: Checking, target: str | int | None) -> Iterator[dict[str, Any]]:
    """For each piece, its rows' clusters; and for `some` rows, their features and known groups too."""
    some, codes = slice(None, None, _ONE_IN if checking.large else 1), {MISSING: -1}
    for table, checked in checking:
        if not len(checked.rows):
            continue
        found = outputs(checking.model, checked.matrix)
        found |= {"some X": checked.matrix[some], "some labels": found["prediction"].to_numpy()[some]}
        if target is not None:
            groups = find_labels(table.column(target).gather(checked.rows[some]))
            found["some groups"] = np.array([codes.setdefault(key, len(codes)) for key in groups.keys])[
                groups.codes
            ]
        yield found


def _of_clusters(checking: Checking, target: str | int | None) -> dict[str, Any]:
    estimator = checking.model.estimator
    found = gathered_columns(_memberships(checking, target), large=checking.large)
    labels = found["prediction"]
    if "outlier_score" in found:
        before, strays, noun = (
            estimator.cluster_sizes_ / estimator.cluster_sizes_.sum(),
            found["outlier_score"] > OUTLYING,
            "outliers",
        )
    else:
        before, strays, noun = (
            np.bincount(estimator.labels_ + 1)[1:] / len(estimator.labels_),
            labels < 0,
            "noise",
        )
    sizes = np.bincount(labels[labels >= 0], minlength=len(before))
    numbers: dict[str, Any] = {"rows": len(labels), noun: int(strays.sum())}
    verdict = [
        f"These {counted(len(labels), 'row')} fall into {np.count_nonzero(sizes):,} of the "
        f"{counted(len(before), 'cluster')}, and {strays.mean():.1%} are {noun}."
    ]
    if noun == "outliers" and len(
        silhouettes := sampled_silhouettes(found["some X"], found["some labels"], 0)[1]
    ):
        numbers |= {
            "inertia": float(np.square(found["distance"]).sum()),
            "silhouette": float(silhouettes.mean()),
        }
        verdict.append(f"Their silhouette is {numbers['silhouette']:.2f}.")
    if target is not None:
        name, known = quoted(checking.first.find(target)), found["some groups"] >= 0
        numbers["adjusted_rand"] = adjusted_rand_score(
            found["some groups"][known], found["some labels"][known]
        )
        verdict.append(
            f"Over {counted(int(known.sum()), 'row')}, their agreement with {name} is "
            f"{numbers['adjusted_rand']:.2f} (adjusted Rand index: 0 is chance, and 1 is perfect)."
        )
    shares = {"share": list(map(Share, sizes / len(labels))), "when fitted": list(map(Share, before))}
    clusters = exhibit("Clusters", {"cluster": range(len(sizes)), "rows": sizes, **shares})
    return {"verdict": tuple(verdict), "exhibits": (clusters,), "numbers": numbers}


def _of_policy(agent: Any, source: Any, options: dict[str, Any]) -> Evaluation:
    process = open_process(source, **options)
    if not isinstance(mdp := process.world, MDP):
        raise ValueError(
            f"{process.name} does not publish its transitions, so a policy's value cannot be found"
        )
    chosen = dict(zip(agent.states_, agent.policy_.tolist(), strict=True))
    actions, policy, lost = {name: j for j, name in enumerate(mdp.actions)}, np.zeros(mdp.available.shape), []
    for s in np.flatnonzero(mdp.available.any(axis=1)):
        own = chosen.get(mdp.states[s], -1)
        action = actions.get(agent.actions_[own], -1) if own >= 0 else -1
        if action >= 0 and mdp.available[s, action]:
            policy[s, action] = 1
        else:
            policy[s] = mdp.available[s] / mdp.available[s].sum()
            lost.append(mdp.states[s])
    if len(lost) == mdp.available.any(axis=1).sum():
        raise ValueError(f"the policy knows none of the states of {process.name}, such as {listed(lost, 3)}")
    best = solve_mdp(mdp, discount=agent.discount)
    starts = mdp.start > 0
    value = float(evaluate_policy(mdp, policy, agent.discount)[starts] @ mdp.start[starts])
    regret = best.start_value - value if best.start_value - value > 2 * best.error_bound else 0.0
    unknown = (
        f"the policy has no usable action in {counted(len(lost), 'state')} ({listed(lost)}), so it acts at "
        "random there; learn again on this process"
    )
    estimated = "these values take the log's frequencies as the true probabilities"
    return Evaluation(
        method="evaluate",
        title=f"{type(agent).__name__} on {process.name}",
        source=process.name,
        verdict=(value_verdict(value, best.start_value, regret),),
        warnings=(*told(process.notes, warning=True), *[unknown] * bool(lost)),
        numbers={"policy_value": value, "optimal_value": best.start_value, "regret": regret},
        notes=(*told(process.notes, warning=False), *[estimated] * (mdp.counts is not None)),
        passed=not lost,
    )
