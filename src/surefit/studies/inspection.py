"""What a file holds, be it a table or a model."""

from typing import Any

import numpy as np

from surefit.storage import TableModel, is_model_file
from surefit.studies.exhibit import Exhibit, exhibit, shown
from surefit.studies.policies import is_policy, policy_exhibits
from surefit.studies.prediction import open_model
from surefit.studies.running import read, study_function
from surefit.studies.study import Study
from surefit.studies.table_inspection import inspect_table
from surefit.tables.notes import counted, listed, quoted

_MOST_CENTRES = 50


@study_function
def inspect(source: Any, **options: Any) -> Study:
    """A table's columns, gaps, covariance and correlation, or a model's contents.

    `options` are those of `read_table`.
    """
    if not (is_model_file(source) or isinstance(source, TableModel) or hasattr(source, "get_params")):
        return inspect_table(read(source, **options))
    name, model = str(source) if is_model_file(source) else "the model", open_model(source)
    whole = model if isinstance(model, TableModel) else None
    estimator = whole.estimator if whole else model
    defaults = type(estimator)().get_params()
    settings = {
        key: repr(value)
        for key, value in estimator.get_params().items()
        if repr(value) != repr(defaults[key])
    }
    exhibits = [exhibit("Settings", {"parameter": list(settings), "value": list(settings.values())})]
    columns = whole.encoding.describe() if whole else {}
    if is_policy(estimator):
        job = (
            f"chooses among {counted(len(estimator.actions_), 'action')} in "
            f"{counted(len(estimator.states_), 'state')}"
        )
        exhibits += policy_exhibits(estimator)
    else:
        job = f"{_job(estimator, whole)}, from {counted(estimator.n_features_in_, 'feature')}"
        exhibits += _fitted_values(estimator, whole)
        exhibits.append(
            exhibit("Columns", {"column": list(columns), "use": list(columns.values())}, on_screen=25)
        )
    return Study(
        method="inspect",
        title=name,
        source=name,
        verdict=(f"A {type(estimator).__name__} that {job}.", *(whole.verdict if whole else ())),
        exhibits=tuple(table for table in exhibits if table.rows),
        numbers={
            "estimator": type(estimator).__name__,
            **({"classes": whole.classes} if whole and whole.classes else {}),
            **({"threshold": whole.threshold} if whole and whole.positive else {}),
        },
        columns=columns,
        convergence=getattr(estimator, "convergence_", None),
    )


def _job(estimator: Any, model: TableModel | None) -> str:
    target = model.encoding.target if model else None
    if model and target and model.positive:
        rule = f"{quoted(target.classes[1])} at a probability of {shown(model.threshold)} or more"
        return f"predicts {quoted(target.name)} ({rule}, else {quoted(target.classes[0])})"
    if hasattr(estimator, "classes_"):
        return f"chooses among {listed(target.classes if target else estimator.classes_.tolist(), 10)}"
    if hasattr(estimator, "coef_"):
        return f"predicts {quoted(target.name) if target else 'a number'}"
    count = getattr(estimator, "n_clusters_", None)
    return f"places rows in {counted(len(estimator.cluster_centers_) if count is None else count, 'cluster')}"


def _fitted_values(estimator: Any, model: TableModel | None) -> list[Exhibit]:
    """Coefficients or centres, in the columns' own units."""
    unnamed = [f"x{j}" for j in range(estimator.n_features_in_)]
    names = model.encoding.feature_names if model else list(getattr(estimator, "feature_names_in_", unnamed))
    if hasattr(estimator, "cluster_centers_"):
        values = estimator.cluster_centers_[:_MOST_CENTRES]
        title, values = "Centres", model.encoding.original_points(values) if model else values
        headings = list(map(str, range(len(values))))
    elif hasattr(estimator, "coef_") and not (hasattr(estimator, "support_") and len(estimator.classes_) > 2):
        slopes, intercepts = estimator.coef_, estimator.intercept_
        if model:
            slopes, intercepts = model.encoding.original_coefficients(slopes, intercepts)
        title, values = "Coefficients", np.column_stack([np.atleast_1d(intercepts), np.atleast_2d(slopes)])
        labels = model.classes if model else getattr(estimator, "classes_", range(len(values)))
        names, headings = (
            ["(intercept)", *names],
            ["coefficient"] if len(values) == 1 else list(map(str, labels)),
        )
    else:
        return []
    rows = tuple((name, *row) for name, row in zip(names, values.T.tolist(), strict=True))
    return [Exhibit(title, ("term", *headings), rows, on_screen=15)]
