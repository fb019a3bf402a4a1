"""A fitted encoding: how a table becomes a matrix. It is plain data, and goes into the model file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from surefit.compute.arrays import FloatArray, IntArray
from surefit.tables.features import Feature, fill_matrix
from surefit.tables.options import ColumnFormat, Dialect
from surefit.tables.parts import PARTS
from surefit.tables.roles import Role
from surefit.tables.table import Table
from surefit.tables.targets import Target
from surefit.tables.values import Values, extract_values

#: The probabilities of `Profile.quantiles`.
QUANTILES = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Profile:
    """What the fitted rows held in one column, and what was done with it."""

    column: str
    #: What was done, in words.
    summary: str
    missing_share: float = 0.0
    rows: int = 1
    #: Of a number, from its least value to its greatest in steps of 5%.
    quantiles: tuple[float, ...] = ()
    #: The keys of a category's labels.
    keys: tuple[str, ...] = ()
    #: The level that has no feature, against which the others are measured.
    reference: str | None = None
    #: How a label that was never seen is treated, in words.
    new_labels: str = ""


@dataclass(frozen=True)
class Encoding:
    """Turns any table with the right columns into the matrix that a model was fitted on.

    `roles` and `profiles` have an entry for each column but the target, in the table's order.
    `features` has one for each column of the matrix: values first, then indicators.
    """

    roles: tuple[Role, ...]
    profiles: tuple[Profile, ...]
    features: tuple[Feature, ...]
    dialect: Dialect
    target: Target | None = None
    #: Whether a gap is filled. If not, as with a place on a map, its row gets no prediction.
    fills_gaps: bool = True

    @staticmethod
    def plain(
        columns: Sequence[str], dialect: Dialect, target: Target | None = None, seen: FloatArray | None = None
    ) -> Encoding:
        """Numbers as they are, in this order. Later tables are compared with the rows `seen`."""
        profiles = [Profile(name, "a number, as it is") for name in columns]
        if seen is not None:
            profiles = [
                replace(profile, rows=len(seen), quantiles=tuple(np.quantile(values, QUANTILES).tolist()))
                for profile, values in zip(profiles, seen.T, strict=True)
            ]
        roles = tuple(Role(name, "number", parts=("",)) for name in columns)
        features = tuple(Feature(name, name, "value") for name in columns)
        return Encoding(roles, tuple(profiles), features, dialect, target, fills_gaps=False)

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def centres(self) -> FloatArray:
        return np.array([feature.centre for feature in self.features])

    @property
    def scales(self) -> FloatArray:
        return np.array([feature.scale for feature in self.features])

    def describe(self) -> dict[str, str]:
        """For each column, a sentence on what was done with it."""
        return {profile.column: profile.summary for profile in self.profiles}

    def changed(self, features: Sequence[Feature], words: dict[str, str]) -> Encoding:
        """With other features, and with `words` added to the story of some columns."""
        profiles = [
            replace(p, summary=f"{p.summary}; {words[p.column]}") if p.column in words else p
            for p in self.profiles
        ]
        return replace(self, features=tuple(features), profiles=tuple(profiles))

    def transform(self, table: Table, dtype: DTypeLike = np.float64) -> FloatArray:
        """A C-ordered row for every row of `table`. A missing column is an error."""
        return self.matrix(extract_values(table, self.roles), None, dtype)

    def matrix(self, values: Values, rows: IntArray | None, dtype: DTypeLike = np.float64) -> FloatArray:
        seen: dict[str, Sequence[str]] = {profile.column: profile.keys for profile in self.profiles}
        return fill_matrix(values, self.features, seen, rows, dtype)

    def original_points(self, points: ArrayLike) -> FloatArray:
        """Rows of the matrix, such as cluster centres, in the table's units. Indicators become shares."""
        return np.asarray(points, dtype=np.float64) * self.scales + self.centres

    def original_coefficients(self, coef: ArrayLike, intercept: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """A linear model of the matrix as one of the unscaled features. `coef` may have a row per class."""
        unscaled = np.asarray(coef, dtype=np.float64) / self.scales
        return unscaled, np.asarray(intercept, dtype=np.float64) - unscaled @ self.centres

    def validate(self) -> None:
        """Raise `ValueError` unless the parts agree, as they may not in a file that was altered."""
        try:
            fault = self._fault()
        except TypeError, AttributeError:
            fault = "a part has the wrong type"
        if fault:
            raise ValueError(f"the saved encoding is damaged: {fault}")

    def _fault(self) -> str | None:
        roles = {role.column: role for role in self.roles}
        if [profile.column for profile in self.profiles] != list(roles) or not _texts(list(roles)):
            return "its columns do not agree"
        for role, profile in zip(self.roles, self.profiles, strict=True):
            allowed = {"number": {""}, "date": set(PARTS) - {""}, "time": {"hour sin", "hour cos"}}
            if not set(role.parts) <= allowed.get(role.role, set()) or not _texts(
                [*profile.keys, profile.summary]
            ):
                return f"{role.column} has an unknown part or label"
            if not (0 <= profile.missing_share <= 1 <= profile.rows):
                return f"the counts of {role.column} are impossible"
            if len(profile.quantiles) not in (0, len(QUANTILES)) or not all(
                map(math.isfinite, profile.quantiles)
            ):
                return f"the profile of {role.column} is not one"
        values_first = [feature.kind == "value" for feature in self.features]
        if not self.features or values_first != sorted(values_first, reverse=True):
            return "its features are absent or out of order"
        for feature in self.features:
            if feature.column not in roles or not _fits(feature, roles[feature.column]):
                return f"the feature {feature.name} does not fit its column"
        if not all(_is_format(column) for column in self.dialect.columns) or self.dialect.decimal not in (
            None,
            ".",
            ",",
        ):
            return "its dialect is not one"
        target = self.target
        if target and not (
            len(set(target.keys)) == len(target.classes) != 1
            and _texts([target.name, *target.classes, *target.keys])
        ):
            return "its classes do not agree"
        return None


def _texts(items: Sequence[object]) -> bool:
    return all(isinstance(item, str) for item in items)


def _fits(feature: Feature, role: Role) -> bool:
    finite = all(map(math.isfinite, (feature.fill, feature.centre, feature.scale))) and feature.scale > 0
    belongs = role.role == "category" if feature.kind == "level" else feature.part in role.parts
    return (
        finite
        and belongs
        and feature.kind in ("value", "missing", "level")
        and _texts([feature.name, *feature.keys])
    )


def _is_format(column: ColumnFormat) -> bool:
    known = column.kind in ("number", "date", "time", "text", "other")
    return known and _texts([column.name, column.date_format or "", *column.literal, *column.na])
