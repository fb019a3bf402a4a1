"""A table made ready for learning, from which each fold fits its own encoding and cuts its own matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from surefit.compute.arrays import FloatArray, IntArray
from surefit.tables import limits
from surefit.tables.aliasing import redundant_indicators
from surefit.tables.encoding import Encoding, Profile
from surefit.tables.features import Feature
from surefit.tables.fitting import NumberFitter, fit_category
from surefit.tables.leaks import find_leaks
from surefit.tables.notes import Note, counted, listed, quoted
from surefit.tables.roles import Role, assign_roles
from surefit.tables.spool import gathered, spans
from surefit.tables.table import Table
from surefit.tables.targets import Target, find_target
from surefit.tables.values import Values, extract_values

#: How the note on rows without a target starts.
NO_TARGET = "left out "

_BLOCK_CELLS = 2**18
_ALIAS_SAMPLE, _ALIAS_FEATURES = 5000, 1000


@dataclass(frozen=True, eq=False)
class Design:
    """The rows of a table that have a target, numbered from 0, and what each column is for.

    Attributes
    ----------
    rows : each row's index in `table`.
    y : the target, as floats or as indices into `target.classes`; empty if there is no target.
    notes : rows and columns left out, spellings merged, and columns that may leak the target.
    """

    table: Table
    rows: IntArray
    y: NDArray[Any]
    target: Target | None
    roles: tuple[Role, ...]
    notes: tuple[Note, ...]
    values: Values

    def __len__(self) -> int:
        return len(self.rows)

    def fit(self, rows: ArrayLike | None = None, *, scale: bool = False, full_rank: bool = False) -> Encoding:
        """An encoding that has learned from `rows` alone: fills, levels, centres and scales.

        With `scale`, numbers get mean 0 and variance 1; indicators stay 0 or 1. With `full_rank`, for
        regression with no penalty, each category loses its reference level, and so does any indicator
        that the other features already determine.
        """
        chosen = self._indices(rows)
        if len(chosen) == 0:
            raise ValueError("an encoding cannot be fitted on no rows")
        numbers = NumberFitter(self.values, chosen)
        features, profiles = list[Feature](), []
        for role in self.roles:
            if role.role == "category":
                own, profile = fit_category(role.column, self.values.labels[role.column], chosen, full_rank)
            elif role.used:
                own, profile = numbers.fit(role)
            else:
                own, profile = [], Profile(role.column, f"set aside ({role.role}): {role.reason}")
            features += own
            profiles.append(profile)
        if not features:
            raise ValueError(
                f"{self.table.source}: no column varies among the {len(chosen):,} rows to learn from"
            )
        if len(features) > limits.MAX_FEATURES:
            raise ValueError(
                f"{self.table.source} encodes to {len(features):,} features, and the limit is "
                f"{limits.MAX_FEATURES:,}; choose columns with --features or --drop"
            )
        features.sort(key=lambda feature: feature.kind != "value")
        dialect = replace(self.table.dialect, target=self.target.name if self.target else None)
        encoding = Encoding(self.roles, tuple(profiles), tuple(features), dialect, self.target)
        if full_rank:
            encoding = self._without_redundant(encoding, chosen)
        return self._scaled(encoding, chosen) if scale else encoding

    def matrix(
        self, encoding: Encoding, rows: ArrayLike | None = None, dtype: DTypeLike = np.float64
    ) -> FloatArray:
        """A new C-ordered matrix of `rows`, under an encoding that this design fitted."""
        return encoding.matrix(self.values, self._indices(rows), dtype)

    def line(self, row: int) -> str:
        """Where a row is: its line, after its file if there are several."""
        files, place = self.table.grid.files, int(self.rows[row])
        return ("" if files is None else f"{files[place]}: ") + str(self.table.lines[place])

    def targets(self, rows: IntArray | None) -> NDArray[Any]:
        return self.y if rows is None else gathered((self.y[rows[span]] for span in spans(rows)), rows)

    def _indices(self, rows: ArrayLike | None) -> IntArray:
        if rows is None:
            return np.arange(len(self))
        chosen = np.asarray(rows)
        if chosen.dtype == bool and len(chosen) == len(self):
            return np.flatnonzero(chosen)
        if len(chosen) and (chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= len(self)):
            raise ValueError(f"rows must be a mask or indices from 0 to {len(self) - 1}")
        return chosen.astype(np.intp, copy=False)

    def _blocks(self, encoding: Encoding, rows: IntArray) -> Iterator[FloatArray]:
        step = max(_BLOCK_CELLS // len(encoding.features), 256)
        return (
            encoding.matrix(self.values, rows[start : start + step]) for start in range(0, len(rows), step)
        )

    def _scaled(self, encoding: Encoding, rows: IntArray) -> Encoding:
        # Deviations from the median are summed, so that a large offset does not cancel the variance.
        numeric = [replace(f, centre=f.fill) for f in encoding.features if f.kind == "value"]
        if not numeric:
            return encoding
        sums, squares = np.zeros((2, len(numeric)))
        for block in self._blocks(replace(encoding, features=tuple(numeric)), rows):
            sums += np.einsum("ij->j", block)
            squares += np.einsum("ij,ij->j", block, block)
        means = sums / len(rows)
        with np.errstate(over="ignore", invalid="ignore"):
            deviations = np.sqrt(squares / len(rows) - means**2)
        if extreme := [
            f.column for f, deviation in zip(numeric, deviations, strict=True) if not 0 < deviation < np.inf
        ]:
            raise ValueError(
                f"{listed(extreme)}: the values are too large or too small to scale; change their unit"
            )
        scaled = [
            replace(feature, centre=feature.fill + float(mean), scale=float(deviation))
            for feature, mean, deviation in zip(numeric, means, deviations, strict=True)
        ]
        words = {feature.column: "standardised" for feature in scaled}
        return encoding.changed([*scaled, *encoding.features[len(scaled) :]], words)

    def _without_redundant(self, encoding: Encoding, rows: IntArray) -> Encoding:
        features = encoding.features
        values = sum(feature.kind == "value" for feature in features)
        if values == len(features) or len(features) > min(len(rows) - 2, _ALIAS_FEATURES):
            return encoding
        centred = replace(
            encoding, features=tuple(replace(feature, centre=feature.fill) for feature in features)
        )
        # What is independent in a sample is independent in the whole, so most tables stop at the sample.
        sample = rows[:: max(len(rows) // _ALIAS_SAMPLE, 1)]
        redundant = redundant_indicators(self._blocks(centred, sample), values)
        if redundant and len(sample) < len(rows):
            redundant = redundant_indicators(self._blocks(centred, rows), values)
        lost: dict[str, list[str]] = {}
        for feature in (features[j] for j in redundant):
            lost.setdefault(feature.column, []).append(feature.level or "(missing)")
        words = {
            name: f"no feature for {listed(levels)}, which other columns determine"
            for name, levels in lost.items()
        }
        return encoding.changed([feature for j, feature in enumerate(features) if j not in redundant], words)


def prepare(
    table: Table,
    target: str | int | None = None,
    *,
    classes: bool = False,
    features: Sequence[str | int] = (),
    drop: Sequence[str | int] = (),
    categorical: Sequence[str | int] = (),
) -> Design:
    """Choose the rows and columns to learn from.

    Parameters
    ----------
    target : the column to predict, if any: class labels if `classes`, else numbers.
    features : the only columns to use. By default all are, but for identifiers, constants and free text.
    drop : columns not to use.
    categorical : columns of codes, to be used as categories.

    Examples
    --------
    >>> import polars as pl
    >>> from surefit.tables import open_table
    >>> frame = pl.DataFrame({"size": [1, None, 5], "pet": ["cat", "Cat", "dog"], "cost": [2, 3, 7]})
    >>> design = prepare(open_table(frame), "cost")
    >>> encoding = design.fit()
    >>> encoding.feature_names
    ['size', 'size is missing', 'pet = dog']
    >>> design.matrix(encoding).tolist()
    [[1.0, 0.0, 0.0], [3.0, 1.0, 0.0], [5.0, 0.0, 1.0]]
    """
    features, drop, categorical = (
        [n] if isinstance(n, str | int) else n or () for n in (features, drop, categorical)
    )
    notes: list[Note] = []
    rows: IntArray = np.arange(len(table))
    frame, y, goal = table.frame, np.empty(0), None
    if target is not None:
        goal = find_target(table, target, classes=classes, notes=notes)
        if goal.name in map(table.find, features):
            raise ValueError(f"{quoted(goal.name)} is the target, so it cannot be among --features")
        rows, y = goal.values(table)
        frame = frame.drop(goal.name)
        if len(rows) < len(table):
            first = table.where(table.frame.get_column(goal.name).is_null().arg_true()[0])
            notes.append(without_target(goal.name, len(rows), len(table), first))
            frame = frame[rows] if frame.width else frame

    steps = 1 if table.grid.places is None else np.diff(table.grid.places[rows])
    roles = assign_roles(table, frame, features, drop, categorical, steps)
    aside = [
        Note(
            f"set aside {quoted(role.column)} ({role.role}): {role.reason}{_REMEDIES.get(role.role, '')}",
            column=role.column,
        )
        for role in roles
        if not role.used and role.role != "dropped"
    ]
    if not any(role.used for role in roles):
        raise ValueError("; ".join([f"{table.source} has no column to learn from", *map(str, aside[:5])]))
    values = extract_values(table, roles, rows)
    leaks = find_leaks(values, y, goal) if goal else []
    return Design(table, rows, y, goal, roles, (*notes, *aside, *leaks), values)


def without_target(name: str, kept: int, rows: int, first: str) -> Note:
    text = f"{NO_TARGET}{counted(rows - kept, 'row')} with no {quoted(name)}, the first at {first}"
    return Note(text, 10 * kept < 9 * rows, name)


_REMEDIES = {"identifier": " (--features or --categorical uses it)", "free text": " (--categorical uses it)"}
