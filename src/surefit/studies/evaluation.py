"""How well a saved model does on another table, or a saved policy in a process."""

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
from surefit.studies.prediction import checked_table, is_policy, open_model, outputs
from surefit.studies.processes import open_process
from surefit.studies.qlearn_study import value_verdict
from surefit.studies.running import study_function, told
from surefit.studies.study import Study
from surefit.tables import Checked, Encoding, Note, Table, Target
from surefit.tables.notes import counted, listed, quoted
from surefit.tables.spellings import find_labels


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
    model, table, checked = checked_table(model, source, target, options)
    notes = [*table.notes, *checked.notes]
    if (goal := model.encoding.target) is None:
        findings = _of_clusters(model, table, checked, target)
    else:
        if target is None and table.names.match(goal.name) is None:
            raise ValueError(
                f"{table.names.absent(goal.name)}; name the column of true answers with --target"
            )
        goal = replace(goal, name=table.find(goal.name if target is None else target))
        rows, y = goal.values(table)
        if len(rows) < len(table):
            notes.append(
                Note(f"left out {counted(len(table) - len(rows), 'row')} with no {quoted(goal.name)}")
            )
        X, y = checked.matrix[np.isin(checked.rows, rows)], y[np.isin(rows, checked.rows)]
        if not len(y):
            raise ValueError(f"{table.source}: no row has both {quoted(goal.name)} and every other value")
        findings = (_of_classes if goal.classes else _of_numbers)(model, goal, X, y)
        if _was_fitted_on(model.encoding, X):
            seen = "this looks like the table that the model was fitted on, so the scores are too hopeful"
            notes.append(Note(f"{seen}; use rows that it has not seen", warning=True))
    return Evaluation(
        method="evaluate",
        title=f"{type(model.estimator).__name__} on {table.source}",
        source=table.source,
        warnings=told(notes, warning=True),
        notes=told(notes, warning=False),
        passed=checked.passed,
        **findings,
    )


def _was_fitted_on(encoding: Encoding, X: FloatArray) -> bool:
    """The same number of rows, and the same extremes in every column of numbers."""
    profiles = {profile.column: profile for profile in encoding.profiles}
    numbers = [
        (j, profiles[f.column]) for j, f in enumerate(encoding.features) if f.kind == "value" and not f.part
    ]
    extremes = encoding.original_points([X.min(axis=0), X.max(axis=0)])
    return bool(numbers) and all(
        profile.rows == len(X) and profile.quantiles and np.allclose(extremes[:, j], profile.quantiles[::20])
        for j, profile in numbers
    )


def _of_numbers(model: TableModel, goal: Target, X: FloatArray, y: FloatArray) -> dict[str, Any]:
    found = outputs(model, X)
    scores = checks.regression_scores(y, found["prediction"].to_numpy())
    baseline = checks.regression_scores(y, np.full(len(y), y.mean()))
    verdict = [checks.regression_verdict(goal.name, scores, baseline, f"these {counted(len(y), 'row')}")]
    numbers = {"rows": len(y), **scores, "baseline": baseline}
    if "prediction_low" in found:
        covered = numbers["coverage"] = float(
            np.mean((found["prediction_low"] <= y) & (y <= found["prediction_high"]))
        )
        verdict.append(f"Its 95% intervals hold {covered:.1%} of the true values.")
    table = checks.regression_table({"this table": scores, "guessing the mean": baseline}, "")
    return {"verdict": tuple(verdict), "exhibits": (table,), "numbers": numbers}


def _of_classes(model: TableModel, goal: Target, X: FloatArray, y: Any) -> dict[str, Any]:
    probabilities = model.probabilities(X) if model.gives_probabilities else None
    predicted = model.decide(X) if probabilities is None else model.choose(probabilities)
    marks = Marks(goal.classes, y, predicted, probabilities)
    verdict = marks.verdict(goal.name, f"these {counted(len(y), 'row')}")
    return {
        "verdict": (*verdict, *([marks.cost_verdict(model.costs)] if model.costs else [])),
        "exhibits": tuple(marks.exhibits("this table", {})),
        "numbers": {"rows": len(y), **marks.numbers()},
    }


def _of_clusters(
    model: TableModel, table: Table, checked: Checked, target: str | int | None
) -> dict[str, Any]:
    X, estimator = checked.matrix, model.estimator
    found = outputs(model, X)
    labels = found["prediction"].to_numpy()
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
    numbers: dict[str, Any] = {"rows": len(X), noun: int(strays.sum())}
    verdict = [
        f"These {counted(len(X), 'row')} fall into {np.count_nonzero(sizes):,} of the "
        f"{counted(len(before), 'cluster')}, and {strays.mean():.1%} are {noun}."
    ]
    if noun == "outliers" and len(silhouettes := sampled_silhouettes(X, labels, 0)[1]):
        numbers |= {
            "inertia": float(np.square(found["distance"]).sum()),
            "silhouette": float(silhouettes.mean()),
        }
        verdict.append(f"Their silhouette is {numbers['silhouette']:.2f}.")
    if target is not None:
        groups = table.column(target).gather(checked.rows)
        known = groups.is_not_null().to_numpy()
        numbers["adjusted_rand"] = adjusted_rand_score(find_labels(groups).codes[known], labels[known])
        verdict.append(
            f"Over {counted(int(known.sum()), 'row')}, their agreement with {quoted(groups.name)} is "
            f"{numbers['adjusted_rand']:.2f} (adjusted Rand index: 0 is chance, and 1 is perfect)."
        )
    shares = {"share": list(map(Share, sizes / len(X))), "when fitted": list(map(Share, before))}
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
