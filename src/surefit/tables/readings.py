"""The ways in which one column of text can be read: as numbers, dates or times, under each convention."""

from dataclasses import dataclass

import polars as pl

from surefit.tables import dates, numerals
from surefit.tables.marks import AMONG_VALUES
from surefit.tables.options import DATE_ORDERS, ColumnFormat, ReadOptions

_SAMPLE = 300


@dataclass(frozen=True, eq=False)
class Readings:
    """The readings that explain the most cells, keyed by decimal mark or by order of day and month.

    There is one, under the key "", if the conventions agree; two if the column cannot decide between them.
    """

    kind: str
    #: The trimmed cells, with missing marks made null.
    cells: pl.Series
    values: dict[str, pl.Series]

    @property
    def proves(self) -> str | None:
        """The convention that this column shows the file to follow."""
        return next(iter(self.values)) or None if len(self.values) == 1 else None


def find_readings(text: pl.Series, expected: ColumnFormat | None, options: ReadOptions) -> Readings | None:
    """How trimmed `text` reads, or None if it is words. An `expected` kind is the only one tried."""
    filled = text.drop_nulls()
    sample = _without_marks(filled.gather_every(max(len(filled) // _SAMPLE, 1)))
    if expected is None and 2 * sample.str.contains(r"\d").sum() < sample.count():
        return None
    cells = _without_marks(text)
    if expected is None and cells.count() == 0:
        return None
    sample = (sample if sample.count() else cells).drop_nulls().head(2 * _SAMPLE)

    pattern = options.date_format or (expected.date_format if expected else None)
    kinds = ["date", "number", "time"] if "%" in (pattern or "") else ["number", "date", "time"]
    best, most = None, (len(sample) - 1) // 2
    for kind in [expected.kind] if expected else kinds:
        explained = max(values.count() for values in _read(kind, sample, pattern, options).values())
        if explained > most or expected:
            best, most = kind, explained
        if explained == len(sample):
            break
    if best is None:
        return None

    candidates = _read(best, cells, pattern, options)
    most = max(values.count() for values in candidates.values())
    fitting = {key: values for key, values in candidates.items() if values.count() == most}
    first, *others = fitting.values()
    if others and all(first.equals(other) for other in others):
        fitting = {"": first}
    return Readings(best, cells, fitting)


def _without_marks(text: pl.Series) -> pl.Series:
    words = text.filter(text.str.contains(r"[^0-9]$")).unique()
    marks = words.filter(words.str.to_lowercase().is_in(AMONG_VALUES))
    return blanked(text, marks.to_list())


def blanked(text: pl.Series, marks: list[str]) -> pl.Series:
    """`text` with null in place of each of `marks`."""
    return text.set(text.is_in(marks).fill_null(False), None) if marks else text


def _read(kind: str, cells: pl.Series, pattern: str | None, options: ReadOptions) -> dict[str, pl.Series]:
    if kind == "number":
        return _read_numbers(cells, options.decimal)
    # Dates repeat, and their parsing is slow.
    distinct = cells.drop_nulls().unique()
    if kind == "time":
        parsed = {"": dates.parse_times(distinct)}
    elif pattern in DATE_ORDERS or pattern is None:
        told = options.date_format or ("ymd" if pattern == "ymd" else None)
        parsed = dates.parse_dates(distinct, (told,) if told else ("dmy", "mdy"))
    else:
        parsed = {pattern: dates.parse_pattern(distinct, pattern)}
        if parsed[pattern].count() == 0:  # the pattern is meant for another column
            parsed = dates.parse_dates(distinct, ("dmy", "mdy"))
    return {
        key: cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)
        for key, values in parsed.items()
    }


def _may_be_grouped(cells: pl.Series) -> bool:
    return cells.head(_SAMPLE).str.contains(r"^[-+]?\d+$|[.,]\d{3}$").all()


def _read_numbers(cells: pl.Series, decimal: str | None) -> dict[str, pl.Series]:
    plain = numerals.cast_numbers(cells)
    if plain.count() == cells.count():
        if plain.dtype == pl.Int64:
            return {"": plain}
        if decimal == "." or (decimal is None and not _may_be_grouped(cells)):
            return {".": plain}
    elif decimal != "." and not cells.str.contains(".", literal=True).any():
        commas = numerals.cast_numbers(cells.str.replace(",", ".", literal=True))
        if commas.count() == cells.count() and (decimal or not _may_be_grouped(cells)):
            return {",": commas}
    bare = numerals.without_unit(cells).to_frame("cell")
    if cells.str.contains(r"[^0-9.,eE+-]|-$").any():
        bare = bare.select(numerals.undecorated(pl.col("cell")))
    marks = [decimal] if decimal else [".", ","]
    spelled = bare.select(numerals.digits(pl.col("cell"), mark).alias(mark) for mark in marks)
    return {mark: numerals.cast_numbers(spelled[mark]) for mark in marks}
