"""A table once read: its values, its cells as typed, and where each row came from."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from surefit.compute.arrays import IntArray
from surefit.tables.names import Names
from surefit.tables.notes import Note, quoted
from surefit.tables.options import Dialect


@dataclass(frozen=True, eq=False)
class Grid:
    """Named columns as a file holds them, before text is judged to be numbers or dates."""

    source: str
    frame: pl.DataFrame
    lines: IntArray
    #: The same rows and columns with nothing converted, where `frame` took a short cut.
    cells: Callable[[], pl.DataFrame] | None = None
    unit: str = "row"
    header: bool = True
    sep: str | None = None
    #: The decimal mark of the columns that the parser has already converted.
    decimal: str | None = None
    #: The mark that the parser read as missing, in each such column that has one.
    marks: Mapping[str, str] = field(default_factory=dict)
    #: Each row's file, if there are several.
    files: pl.Series | None = None
    #: If these are some rows of a larger table, the index of each there.
    places: IntArray | None = None

    def as_typed(self) -> pl.DataFrame:
        return self.cells() if self.cells else self.frame

    def where(self, row: int) -> str:
        return f"{self.source if self.files is None else self.files[row]}, {self.unit} {self.lines[row]}"

    def slice(self, start: int) -> Grid:
        """The rows of one file from `start` on."""
        cells = self.cells and (lambda: self.as_typed().slice(start))
        return replace(self, frame=self.frame.slice(start), lines=self.lines[start:], cells=cells)


@dataclass(frozen=True, eq=False)
class Table:
    """A table and the story of its reading.

    Attributes
    ----------
    frame : the values. Missing ones are null, never NaN.
    notes : each guess in words, with the option that overrides it, and warnings.
    problems : for each column left as text because it is ambiguous or holds a stray cell, the reason.
    dialect : what to pass as `like` when reading more of the same.
    path : the file or the pattern of files, if on this machine.
    conventions : the decimal mark or the order of dates, for each column in which it matters.
    """

    frame: pl.DataFrame
    notes: tuple[Note, ...]
    problems: Mapping[str, str]
    dialect: Dialect
    path: Path | None
    grid: Grid = field(repr=False)
    conventions: Mapping[str, str]

    def __len__(self) -> int:
        return self.frame.height

    @property
    def source(self) -> str:
        """What messages call this table."""
        return self.grid.source

    @property
    def lines(self) -> IntArray:
        """Each row's line in the file, or its row in the sheet or frame, from 1."""
        return self.grid.lines

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The rows and columns of `frame` as they were typed: 007 is still 007, and n/a is still n/a."""
        return self.grid.as_typed()

    @cached_property
    def names(self) -> Names:
        return Names(self.frame.columns, self.source)

    def find(self, column: str | int) -> str:
        """The name of a column given in any case, or by position from 1. A miss gets a suggestion."""
        return self.names.find(column)

    def where(self, row: int) -> str:
        """The start of a message about a row of `frame`, such as "sales.csv, line 212"."""
        return self.grid.where(row)

    def column(self, column: str | int) -> pl.Series:
        """A column's values, for use: one that could not be read for certain is refused."""
        name = self.find(column)
        if name in self.problems:
            raise ValueError(self.problems[name])
        return self.frame.get_column(name)

    def numbers(self, column: str | int) -> pl.Series:
        """A column as finite Float64 values and nulls, or an error that names the first other cell."""
        values = self.column(column)
        if values.dtype.is_numeric() or values.dtype == pl.Boolean:
            numbers = values.cast(pl.Float64)
        else:
            numbers = values.cast(pl.String).cast(pl.Float64, strict=False)
        if numbers.null_count() > values.null_count():
            raise ValueError(self._holds(values, numbers.is_null() & values.is_not_null(), "a number"))
        if not math.isfinite(numbers.sum()) and (infinite := ~numbers.is_finite()).any():
            raise ValueError(self._holds(values, infinite, "a finite number"))
        return numbers

    def _holds(self, values: pl.Series, wrong: pl.Series, wanted: str) -> str:
        row = wrong.arg_true()[0]
        return (
            f"{self.where(row)}: {quoted(values.name)} holds {quoted(values[row])} where {wanted} is needed; "
            f"correct it, or pass --na {quoted(values[row])} if it means missing"
        )
