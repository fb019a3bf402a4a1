"""The numbers that a column of numbers, dates or times contributes to a matrix."""

import math
from collections.abc import Callable

import polars as pl

_DAY = 86_400e6
_YEAR = 365.2425


def _days(column: pl.Expr) -> pl.Expr:
    return column.cast(pl.Datetime("us")).cast(pl.Int64) / _DAY


def _year_angle(column: pl.Expr) -> pl.Expr:
    return 2 * math.pi / _YEAR * (column.dt.ordinal_day() - 1)


def _day_angle(column: pl.Expr) -> pl.Expr:
    return 2 * math.pi / (1000 * _DAY) * column.dt.time().cast(pl.Int64)


#: A cycle is a sine and a cosine, so that December is next to January and 23:59 to midnight.
PARTS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "": lambda column: column,
    "days": _days,
    "season sin": lambda column: _year_angle(column).sin().round(12),
    "season cos": lambda column: _year_angle(column).cos().round(12),
    "weekend": lambda column: column.dt.weekday() >= 6,
    "hour sin": lambda column: _day_angle(column).sin().round(12),
    "hour cos": lambda column: _day_angle(column).cos().round(12),
}

#: What the parts are called in a sentence.
PART_WORDS = {
    "days": "days since 1970",
    "season sin": "time of year",
    "weekend": "weekend or not",
    "hour sin": "time of day",
}


def choose_parts(column: pl.Series) -> tuple[str, ...]:
    """A date gets each cycle that the table goes round often enough to learn."""
    if column.dtype == pl.Time:
        return ("hour sin", "hour cos")
    days = column.to_frame("moment").select(_days(pl.col("moment"))).to_series().drop_nulls().to_numpy()
    span, many = days.max() - days.min(), len(days) >= 50
    return (
        "days",
        *(("season sin", "season cos") if many and span >= 2 * 365 - 31 else ()),
        *(("weekend",) if many and span >= 14 else ()),
        *(("hour sin", "hour cos") if many and span >= 2 and (days % 1).any() else ()),
    )
