"""The column to be predicted: numbers, or class labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from surefit.compute.arrays import IntArray
from surefit.tables import limits
from surefit.tables.notes import Note, counted, listed, quoted
from surefit.tables.numerals import cast_numbers
from surefit.tables.spellings import MISSING, find_labels
from surefit.tables.table import Table


@dataclass(frozen=True)
class Target:
    """The target's name and, for classification, its classes: class `i` is `classes[i]`."""

    name: str
    classes: tuple[str, ...] = ()
    #: Each class with its spelling removed.
    keys: tuple[str, ...] = ()
    #: What the labels were: "text", "number" or "boolean".
    label_type: str = "number"

    @staticmethod
    def of(name: str, classes: NDArray[Any]) -> Target:
        """The target of an estimator that was fitted to an array with these `classes_`."""
        label_type = {"b": "boolean", "i": "number", "u": "number", "f": "number"}.get(
            classes.dtype.kind, "text"
        )
        texts = [str(label).lower() if label_type == "boolean" else str(label) for label in classes.tolist()]
        return Target(name, tuple(texts), tuple(map(_key, texts)), label_type)

    def values(self, table: Table) -> tuple[IntArray, NDArray[Any]]:
        """The rows of `table` that have a target, and its values there: floats, or class indices."""
        if table.names.match(self.name) is None:
            raise ValueError(table.names.absent(self.name))
        column = table.column(self.name) if self.classes else table.numbers(self.name)
        rows = np.flatnonzero(column.is_not_null().to_numpy())
        if len(rows) == 0:
            raise ValueError(f"{table.source}: the target {quoted(self.name)} has no values")
        if not self.classes:
            return rows, column.drop_nulls().to_numpy(writable=True)
        labels = find_labels(column.drop_nulls())
        known = {key: index for index, key in enumerate(self.keys)}
        indices = np.array([known.get(key, -1) for key in labels.keys])[labels.codes]
        if indices.min() < 0:
            row = int(rows[indices.argmin()])
            cell = quoted(column[row])
            raise ValueError(
                f"{table.where(row)}: {quoted(self.name)} holds {cell}, but the model's classes "
                f"are {listed(self.classes, 10)}; correct it, or pass --na {cell} to leave it out"
            )
        return rows, indices

    def find(self, label: object) -> int:
        """The index of a class, however it is spelled."""
        key = _key(label)
        if key not in self.keys:
            raise ValueError(
                f"{quoted(self.name)} has no class {quoted(label)}; it has {listed(self.classes, 10)}"
            )
        return self.keys.index(key)

    def labels(self, indices: IntArray) -> pl.Series:
        """Class indices as the table spelled them, in its type."""
        classes = pl.Series(self.name, self.classes)
        if self.label_type != "text":
            classes = cast_numbers(classes) if self.label_type == "number" else classes == "true"
        return classes.gather(indices)


def _key(label: object) -> str:
    return find_labels(pl.Series([str(label)])).keys[0]


def find_target(table: Table, column: str | int, *, classes: bool, notes: list[Note]) -> Target:
    """Judge a column as a target. Classes are in numerical order, else in alphabetical order."""
    values = table.column(column)
    name = quoted(values.name)
    if values.dtype.is_nested():
        raise ValueError(f"{table.source}: the target {name} holds {values.dtype} values")
    if not classes:
        words = values.dtype == pl.String and values.count() and not cast_numbers(values).count()
        if words or values.dtype.is_temporal():
            examples = listed(values.drop_nulls().unique(maintain_order=True), 3)
            raise ValueError(
                f"{table.source}: the target {name} holds {examples}, not numbers; "
                "to predict a class, use logistic or svm"
            )
        if values.drop_nulls().min() == values.drop_nulls().max() and values.count():
            raise ValueError(f"{table.source}: the target {name} never varies, so there is nothing to learn")
        return Target(values.name)

    filled = values.drop_nulls()
    numeric = filled.dtype.is_numeric()
    distinct = filled.n_unique()
    measured = numeric and distinct > 20 and (2 * distinct > len(filled) or (filled != filled.round()).any())
    labels = None if measured or distinct > limits.MAX_CATEGORIES else find_labels(filled)
    if labels is None or len(labels.keys) > limits.MAX_CLASSES:
        remedy = "to predict a number, use linear" if numeric else "group them, or choose another column"
        raise ValueError(
            f"{table.source}: the target {name} has {distinct:,} different values in {len(filled):,} rows, "
            f"too many to be classes (the limit is {limits.MAX_CLASSES}); {remedy}"
        )
    order = [index for index, key in enumerate(labels.keys) if key != MISSING]
    if len(order) < 2:
        held = f"only {listed(labels.names)}" if order else "no values"
        raise ValueError(f"{table.source}: the target {name} holds {held}; two classes are needed")
    if numeric:
        order.sort(key=lambda index: float(labels.names[index]))
    if labels.variants:
        merged = f"{counted(len(labels.variants), 'other spelling')} merged into its classes"
        notes.append(Note(f"{name}: {merged}: {listed(labels.variants)}", column=values.name))
    label_type = "number" if numeric else "boolean" if filled.dtype == pl.Boolean else "text"
    return Target(
        values.name, tuple(labels.names[i] for i in order), tuple(labels.keys[i] for i in order), label_type
    )
