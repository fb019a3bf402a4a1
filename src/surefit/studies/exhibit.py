"""A table of results, and how its numbers are written for people."""

import math
from dataclasses import dataclass
from typing import Any

import polars as pl

from surefit.compute.text import printable
from surefit.tables.names import distinct_names


class Share(float):
    """A fraction that is shown as a percentage."""


class PValue(float):
    """A probability whose exact size stops mattering below one in ten thousand."""


class Score(float):
    """A measure near 1 in size, such as a correlation, which is shown to three decimals."""


class Degrees(float):
    """A latitude or longitude, shown to about ten metres."""


def shown(value: Any, digits: int = 4, *, padded: bool = False) -> str:
    """A value as text. `padded` keeps a fraction's final zeros, as a table should.

    >>> [shown(cell) for cell in (206855.82, 0.5, 1.23456e-7, 1500, Share(0.256), PValue(1e-9), None)]
    ['206,856', '0.5', '1.235e-07', '1,500', '25.6%', '<0.0001', '-']
    """
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, Share):
        return "<0.1%" if 0 < value < 0.0005 else ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}"
    if isinstance(value, PValue):
        return "<0.0001" if value < 1e-4 else f"{value:.4f}" if value < 0.01 else f"{value:.3f}"
    if isinstance(value, Score | Degrees) and abs(value) < 1000:
        return f"{value:z.{3 if isinstance(value, Score) else 4}f}"
    if isinstance(value, float):
        if 10**digits - 0.5 <= abs(value) < 1e12:
            return f"{value:,.0f}"
        return f"{value:z{'#' * (padded and not value.is_integer())},.{digits}g}".rstrip(".")
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return printable(str(value))


@dataclass(frozen=True)
class Exhibit:
    """Rows of plain values under headings. The most telling rows come first, unless order has a meaning."""

    title: str
    headings: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]
    #: How to read it.
    caption: str = ""
    #: How many rows a terminal shows. With 0, the table is for the report and JSON alone.
    on_screen: int = 12

    def cells(self, most_rows: int | None = None) -> list[list[str]]:
        """The first rows as text."""
        return [[shown(value, padded=True) for value in row] for row in self.rows[:most_rows]]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers, and so lines up on the right."""
        return [
            not any(isinstance(row[column], str) for row in self.rows) for column in range(len(self.headings))
        ]

    @property
    def frame(self) -> pl.DataFrame:
        columns = zip(*self.rows, strict=True) if self.rows else ((),) * len(self.headings)
        names = distinct_names(self.headings, [])
        return pl.DataFrame(
            pl.Series(name, [float(v) if isinstance(v, float) else v for v in column], strict=False)
            for name, column in zip(names, columns, strict=True)
        )


def exhibit(title: str, columns: dict[str, Any], caption: str = "", on_screen: int = 12) -> Exhibit:
    """From a list or an array for each heading."""
    values = [column.tolist() if hasattr(column, "tolist") else column for column in columns.values()]
    return Exhibit(title, tuple(columns), tuple(zip(*values, strict=True)), caption, on_screen)
