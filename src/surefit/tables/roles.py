"""What each column is for: a number, a category, a date, or nothing that a model should use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from surefit.tables import limits
from surefit.tables.columns import kind_of
from surefit.tables.notes import quoted
from surefit.tables.parts import choose_parts
from surefit.tables.table import Table

USED_ROLES = ("number", "category", "date", "time")

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key))$|[a-z](Id|ID)$|^(?i:id[\W_])")
_SERIAL_NAME = re.compile(
    r"(?i)(er|nt|ee|ct|ord|row|item|case|cust|emp)id$|(^|[\W_])(no\.?|nr|number|serial|code)$"
    r"|^(#|index|row|unnamed.*)$"
)
_MEASURE_NAME = re.compile(r"(?i)^[tx]$|time|year|month|week|day|hour|minute|second|step|period|age")


@dataclass(frozen=True)
class Role:
    """`role` is one of `USED_ROLES`, or why the column is set aside: "identifier", "constant", "empty",
    "free text", "unsupported" or "dropped"."""

    column: str
    role: str
    reason: str = ""
    #: The keys of `PARTS` that stand for a number, date or time.
    parts: tuple[str, ...] = ()

    @property
    def used(self) -> bool:
        return self.role in USED_ROLES


def assign_roles(
    table: Table,
    frame: pl.DataFrame,
    features: Sequence[str | int] = (),
    drop: Sequence[str | int] = (),
    categorical: Sequence[str | int] = (),
    steps: Any = 1,
) -> tuple[Role, ...]:
    """A role for each column of `frame`, which holds the rows and columns of `table` that are on offer.

    Columns named in `features` or `categorical` are never taken for identifiers or free text.
    `steps` is how far each row lies from the one before it, if the rows are a sample.
    """
    chosen, dropped, categories = (
        {table.find(name) for name in names} for names in (features, drop, categorical)
    )
    roles = []
    for column in frame:
        name = column.name
        if name in dropped or (chosen and name not in chosen):
            roles.append(Role(name, "dropped", "by --drop" if name in dropped else "not among --features"))
            continue
        if name not in categories:
            table.column(name)  # refuses a column that could not be read for certain
        asked = name in chosen or name in categories
        roles.append(_judge(column, steps, asked=asked, category=name in categories))
    if not any(role.used for role in roles):  # x = 1, 2, 3 is no row number if it is all there is
        roles = [Role(r.column, "number", parts=("",)) if r.reason == _COUNTS else r for r in roles]
    return tuple(roles)


_COUNTS = "it counts the rows"


def _judge(column: pl.Series, steps: Any, *, asked: bool, category: bool) -> Role:
    name, kind = column.name, kind_of(column.dtype)
    if kind == "other":
        return Role(name, "unsupported", f"it holds {column.dtype} values")
    if column.count() == 0:
        return Role(name, "empty", "it has no values")
    if (
        not column.has_nulls()
        and column[0] == column[-1] == column[len(column) // 2]
        and column.n_unique() == 1
    ):
        return Role(name, "constant", f"it is always {quoted(column[0])}")
    if kind == "text" or category:
        return _judge_labels(column.drop_nulls(), len(column), asked)
    if kind != "number":
        return Role(name, kind, parts=choose_parts(column))
    if not asked and (reason := _why_identifier(column.drop_nulls(), steps)):
        return Role(name, "identifier", reason)
    return Role(name, "number", parts=("",))


def _judge_labels(filled: pl.Series, rows: int, asked: bool) -> Role:
    name, distinct = filled.name, filled.n_unique()
    spread = f"it has {distinct:,} different values in {len(filled):,} rows"
    if asked and distinct > limits.MAX_CATEGORIES:
        raise ValueError(
            f"{quoted(name)} cannot be a category: {spread}, and the limit is {limits.MAX_CATEGORIES:,}"
        )
    if not asked and filled.dtype == pl.String:
        words = float(filled.head(1000).str.count_matches(r"\S+").to_numpy().mean())
        scattered = (distinct > 20 and 2 * distinct > len(filled)) or distinct == len(filled) > 4
        if (scattered and words >= 3) or (
            words >= 5 and distinct > 5 and (distinct > 50 or 2 * len(filled) < rows)
        ):
            return Role(name, "free text", spread)
        if scattered or distinct > limits.MAX_CATEGORIES:
            return Role(name, "identifier", spread)
    return Role(name, "category")


def _why_identifier(filled: pl.Series, steps: Any) -> str | None:
    name, head = filled.name, filled.head(100).to_numpy()
    if (head != head.round()).any():
        return None
    if _ID_NAME.search(name) or _SERIAL_NAME.search(name):
        distinct = filled.n_unique()
        if distinct == len(filled) > 4 or (_ID_NAME.search(name) and distinct > 20):
            return f"it is named like one and has {distinct:,} different values"
    counts = len(filled) >= 20 and head[0] in (0, 1) and not _MEASURE_NAME.search(name)
    counts = counts and head[1] == head[0] + 1 and np.size(steps) in (1, len(filled) - 1)
    return _COUNTS if counts and (np.diff(filled.to_numpy()) == steps).all() else None
