"""Applying a model to a new table, and checking that table against the one it was fitted on."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from surefit.compute import progress
from surefit.compute.arrays import FloatArray
from surefit.storage import TableModel, load
from surefit.storage.table_model import for_every_row
from surefit.studies.policies import find_states, is_policy
from surefit.studies.running import read, read_or_stream
from surefit.tables import Checked, Dialect, Encoding, LargeTable, Note, Table, Target, beside
from surefit.tables.drift import Comparison
from surefit.tables.notes import counted, listed
from surefit.tables.spool import Shelf
lazy from surefit.studies.places import read_places

_BLOCK_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Predictions:
    """`added` has `prediction` and its companions, for every row of `table`.

    For a large table it waits on disk, and `write_beside(table, added, path)` writes the two.
    """

    table: Table | LargeTable
    added: pl.DataFrame | Shelf
    #: How the table was read, and how it differs from the fitted one.
    notes: tuple[Note, ...]
    #: False if it has new categories, shifted columns or many more gaps.
    passed: bool

    @property
    def frame(self) -> pl.DataFrame:
        """The table's own cells, and then the added columns."""
        return beside(self.table, self.added)


def predict(model: Any, source: Any, *, state: str | int | None = None, **options: Any) -> Predictions:
    """Add a prediction to each row, with its interval, probabilities or distance.

    `model` is a model file, a study, or a fitted model. `state` is the column that a policy acts on.
    `options` are those of `read_table`.

    >>> from surefit.studies import linear
    >>> line = linear(pl.DataFrame({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}), "y")
    >>> [round(value, 3) for value in predict(line, pl.DataFrame({"x": [6]})).frame.row(0)]
    [6, 5.8, 1.675, 9.925]
    """
    model = open_model(model)
    if is_policy(model):
        return _actions(model, read(source, **options), state)
    if state is not None:
        raise ValueError("--state is for a policy, and this model is not one")
    checking = Checking(model, source, None, options, "Predicting")
    added: pl.DataFrame | Shelf = Shelf() if checking.large else pl.DataFrame()
    for table, checked in checking:
        piece = _added(checking.model, table, checked)
        if isinstance(added, Shelf):
            added.add(piece)
        else:
            added = piece
    return Predictions(checking.table, added, checking.notes, checking.passed)


def _added(model: TableModel, table: Table, checked: Checked) -> pl.DataFrame:
    X, blocks = checked.matrix, []
    if not len(X):  # a piece in which every row has a gap
        return pl.DataFrame(outputs(model, np.zeros((1, X.shape[1])))).clear(len(table))
    with progress.task("Predicting", len(X)) as update:
        for start in range(0, len(X), _BLOCK_ROWS):
            update(start, "")
            blocks.append(pl.DataFrame(outputs(model, X[start : start + _BLOCK_ROWS])))
    return pl.DataFrame([for_every_row(column, checked.rows, len(table)) for column in pl.concat(blocks)])


def open_model(model: Any) -> Any:
    return load(model) if isinstance(model, str | os.PathLike) else getattr(model, "model", model)


class Checking:
    """One pass over a table, whole or in pieces, that encodes it for a model. `notes` come at its end."""

    def __init__(
        self, model: Any, source: Any, target: str | int | None, options: dict[str, Any], task: str
    ) -> None:
        like = model.encoding.dialect if isinstance(model, TableModel) else None
        self.table = read_or_stream(source, like, **options)
        self.large = isinstance(self.table, LargeTable)
        self.first = self.table.opening() if isinstance(self.table, LargeTable) else self.table
        if not isinstance(model, TableModel):
            model = _for_table(model, self.first, None if target is None else self.first.find(target))
        self.model: TableModel = model
        self.notes: tuple[Note, ...] = ()
        self.passed, self._task = True, task

    def __iter__(self) -> Iterator[tuple[Table, Checked]]:
        encoding, usable = self.model.encoding, 0
        comparison = Comparison(encoding)
        for table in self.table.pieces(self._task) if isinstance(self.table, LargeTable) else [self.table]:
            checked = comparison.add(table)
            if getattr(self.model.estimator, "metric", None) == "great_circle":
                read_places(table, *encoding.feature_names)
            usable += len(checked.rows)
            yield table, checked
        if not usable:
            raise ValueError(f"{self.table.source}: every row has a gap in {listed(encoding.feature_names)}")
        differences = comparison.notes()
        self.notes, self.passed = (*self.table.notes, *differences), not any(n.warning for n in differences)


def _for_table(estimator: Any, table: Table, target: str | None) -> TableModel:
    """An estimator that was saved alone takes numbers as they are: by name if it can, else in order."""
    if not hasattr(estimator, "n_features_in_"):
        raise ValueError(f"a {type(estimator).__name__} is not a fitted model")
    names = getattr(estimator, "feature_names_in_", None)
    if names is None:
        names = [name for name in table.frame.columns if name != target]
        if len(names) != estimator.n_features_in_:
            raise ValueError(
                f"the model was fitted on {counted(estimator.n_features_in_, 'unnamed column')}, and "
                f"{table.source} has {len(names):,}; give exactly those, in order"
            )
    goal = None
    if hasattr(estimator, "classes_"):
        goal = Target.of(target or "class", estimator.classes_)
    elif hasattr(estimator, "coef_"):
        if np.ndim(estimator.coef_) > 1:
            raise ValueError("the model predicts several targets at once; load it in Python")
        goal = Target(target or "target")
    return TableModel(without_names(estimator), Encoding.plain(list(names), Dialect(), goal))


def without_names(estimator: Any) -> Any:
    """A twin that takes a plain matrix with no warning."""
    twin = object.__new__(type(estimator))
    vars(twin).update({name: value for name, value in vars(estimator).items() if name != "feature_names_in_"})
    return twin


def outputs(model: TableModel, X: FloatArray) -> dict[str, Any]:
    """`prediction`, and the columns that say how sure it is."""
    estimator = model.estimator
    if model.classes and model.gives_probabilities:
        probabilities = model.probabilities(X)
        columns = {
            f"probability_{name}": column for name, column in zip(model.classes, probabilities.T, strict=True)
        }
        return {"prediction": model.labelled(model.choose(probabilities)), **columns}
    decided = model.decide(X)
    columns = {}
    if len(model.classes) == 2:
        columns["decision"] = estimator.decision_function(X)
    elif getattr(estimator, "uncertainty_", None) is not None:
        columns["prediction_low"], columns["prediction_high"] = estimator.predict_interval(X).T
    elif model.error_range:
        columns["prediction_low"], columns["prediction_high"] = (decided + end for end in model.error_range)
    elif hasattr(estimator, "outlier_score"):
        columns["distance"] = np.linalg.norm(X - estimator.cluster_centers_[decided], axis=1)
        columns["outlier_score"] = estimator.outlier_score(X)
    elif hasattr(estimator, "anomaly_score"):
        columns["distance"] = estimator.anomaly_score(X)
    return {"prediction": model.labelled(decided), **columns}


def _actions(agent: Any, table: Table, column: str | int | None) -> Predictions:
    if column is None and table.frame.width > 1 and not table.names.match("state"):
        raise ValueError(f"{table.names.absent('state')}; name the column of states with --state")
    cells = table.cells.get_column(table.find(column or table.names.match("state") or 1))
    places = find_states(agent.states_, cells)
    # In a state that learning never reached, the table holds only its starting values.
    learned = pl.Series(agent.visits_.any(axis=1) | (agent.policy_ < 0)).gather(places).fill_null(False)
    places = places.set(~learned, None)
    notes = [note for note in table.notes if note.column != cells.name]
    if places.has_nulls():
        unknown, first = cells.filter(places.is_null()), table.where(places.is_null().arg_true()[0])
        names = listed(unknown.cast(pl.String).fill_null("").unique(maintain_order=True))
        rows = f"{counted(len(unknown), 'row')} in states that the agent never met ({names})"
        notes.append(Note(f"no action for {rows}, the first at {first}", warning=True))
    plain = set(map(type, agent.actions_)) in ({int}, {float})
    actions = pl.Series([*(action if plain else str(action) for action in agent.actions_), None])
    added = {
        "prediction": actions.gather(agent.policy_).gather(places),
        "value": pl.Series(agent.values_).gather(places),
    }
    return Predictions(table, pl.DataFrame(added), tuple(notes), not places.has_nulls())
