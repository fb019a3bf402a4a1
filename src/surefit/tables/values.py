"""The used columns of a table as arrays, from which any number of matrices are then cut cheaply."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from surefit.compute.arrays import FloatArray, IntArray
from surefit.tables.columns import kind_of
from surefit.tables.notes import listed, quoted
from surefit.tables.parts import PARTS
from surefit.tables.roles import Role
from surefit.tables.spellings import Labels, find_labels
from surefit.tables.table import Table
lazy from surefit.compute.threads import spread

_BLOCK_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class Values:
    #: One C-ordered row for each row of the table, with NaN for what is missing.
    numbers: FloatArray
    #: The place in `numbers` of each (column, part).
    places: dict[tuple[str, str], int]
    #: The columns of the table that have gaps.
    gaps: frozenset[str]
    labels: dict[str, Labels]

    def __len__(self) -> int:
        return len(self.numbers)


def extract_values(table: Table, roles: Sequence[Role], rows: IntArray | None = None) -> Values:
    """Find the columns of `roles` in `table`, in any order, and check that each is of its kind."""
    used = [role for role in roles if role.used]
    if absent := [role.column for role in used if table.names.match(role.column) is None]:
        others = f" (also missing: {listed(absent[1:])})" if absent[1:] else ""
        raise ValueError(f"the model needs a column that is missing: {table.names.absent(absent[0])}{others}")

    parts, places, gaps, labels = list[pl.Series](), dict[tuple[str, str], int](), set(), {}
    for role in used:
        column = _checked(table, role)
        column = column if rows is None or len(rows) == len(table) else column.gather(rows)
        if column.has_nulls():
            gaps.add(role.column)
        if role.role == "category":
            labels[role.column] = find_labels(column)
        for part in role.parts:
            places[role.column, part] = len(parts)
            derived = column.to_frame("x").select(PARTS[part](pl.col("x"))).to_series() if part else column
            parts.append(derived.cast(pl.Float64).alias(str(len(parts))))
    height = len(table) if rows is None else len(rows)
    return Values(_by_rows(parts, height), places, frozenset(gaps), labels)


def _by_rows(columns: list[pl.Series], height: int) -> FloatArray:
    """Transposed in pieces that stay in cache, into NumPy's memory, whose large pages fault less."""
    numbers, frame = np.empty((height, len(columns))), pl.DataFrame(columns)
    step = max(_BLOCK_CELLS // max(len(columns), 1), 1024)

    def fill_block(start: int) -> None:
        numbers[start : start + step] = frame.slice(start, step).to_numpy()

    spread(fill_block, range(0, frame.height, step))
    return numbers


def _checked(table: Table, role: Role) -> pl.Series:
    if role.role == "number":
        return table.numbers(role.column)
    if role.role == "category":
        return table.frame.get_column(table.find(role.column))
    column = table.column(role.column)
    if column.count() and kind_of(column.dtype) != role.role:
        row = column.is_not_null().arg_true()[0]
        raise ValueError(
            f"{table.where(row)}: {quoted(column.name)} holds {quoted(column[row])} "
            f"where a {role.role} is needed"
        )
    if column.count() == 0:
        column = pl.repeat(None, len(column), dtype=pl.Time if role.role == "time" else pl.Date, eager=True)
    return column if role.role == "time" else column.cast(pl.Datetime("us"))
