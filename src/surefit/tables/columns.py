"""Giving each column of a grid its type, with one decimal mark and one order of dates for the file."""

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from surefit.tables import dates, numerals
from surefit.tables.marks import AMONG_WORDS, is_code_list
from surefit.tables.names import Names
from surefit.tables.notes import Note, counted, listed, quoted
from surefit.tables.options import ColumnFormat, Dialect, ReadOptions
from surefit.tables.readings import Readings, blanked, find_readings
from surefit.tables.sentinels import find_sentinels
from surefit.tables.table import Grid, Table

_BLANKS = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"
_DECORATED = "thousands marks, units, currency and percent signs are ignored (--decimal, --text)"
_SERIAL_DAY = r"^\d{5}([.,]\d+)?$"
_CONVENTIONS = {
    ",": "the decimal mark is a comma (--decimal)",
    "dmy": "dates are day first (--date-format)",
    "mdy": "dates are month first (--date-format)",
}


def kind_of(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "time" if dtype == pl.Time else "text" if dtype in (pl.String, pl.Boolean) else "other"


def type_columns(
    grid: Grid, options: ReadOptions, like: Dialect, notes: list[Note], path: Path | None
) -> Table:
    judge = _Judge(grid, options, like)
    frame = pl.DataFrame([judge.settle(name).alias(name) for name in grid.frame.columns])
    formats = tuple(
        ColumnFormat(
            name, kind_of(dtype), judge.orders.get(name), judge.literal.get(name, ()), judge.na[name]
        )
        for name, dtype in frame.schema.items()
    )
    said = [*notes, *judge.notes(), *find_sentinels(frame.drop(judge.inherited))]
    dialect = Dialect(formats, grid.header, judge.decimal, sep=grid.sep)
    return Table(frame, tuple(said), judge.problems, dialect, path, grid, judge.orders | judge.decimals)


class _Judge:
    """Reads every column in every way first, so that the clear columns can settle the ambiguous ones."""

    def __init__(self, grid: Grid, options: ReadOptions, like: Dialect) -> None:
        self.grid, self.options = grid, options
        names = Names(grid.frame.columns, grid.source)
        self.expected = {name: column for column in like.columns if (name := names.match(column.name))}
        self.inherited = list(self.expected)
        self.na = _marks_by_column(names, options, self.expected)
        for name in map(names.find, options.numeric):
            self.expected[name] = ColumnFormat(name, "number")
        for name in map(names.find, options.text):
            self.expected[name] = ColumnFormat(name, "text", literal=AMONG_WORDS)

        self.problems: dict[str, str] = {}
        self.orders: dict[str, str] = {}
        self.decimals = {c.name: grid.decimal for c in grid.frame if grid.decimal and c.dtype.is_float()}
        self.literal: dict[str, tuple[str, ...]] = {}
        self._guesses: dict[str, list[str]] = defaultdict(list)
        self._marks: dict[str, list[str]] = defaultdict(list)
        self._warnings: list[Note] = []
        for name, mark in grid.marks.items():
            self._marks[mark].append(name)

        self.texts = {column.name: _trimmed(column) for column in grid.frame if column.dtype == pl.String}
        self.readings = {name: found for name in self.texts if (found := self._read(name))}
        proved = {grid.decimal, *(found.proves for found in self.readings.values())}
        alike = grid.sep == like.sep or grid.frame.width == 1
        self.decimal = options.decimal or _only(proved & {".", ","}) or (like.decimal if alike else None)
        self.order = _only(proved & {"dmy", "mdy"})

    def _read(self, name: str) -> Readings | None:
        text, expected = blanked(self.texts[name], list(self.na[name])), self.expected.get(name)
        if expected and expected.kind in ("text", "other"):
            return None
        found = find_readings(text, expected, self.options)
        if found and found.kind == "number" and not expected and numerals.is_code(found.cells):
            self._guesses["digits such as 007 are kept as text (--numeric)"].append(name)
            return None
        return found

    def settle(self, name: str) -> pl.Series:
        if name not in self.texts:
            values = _standard(self.grid.frame.get_column(name))
            if name in self.expected and self.expected[name].literal == AMONG_WORDS:
                return values.cast(pl.String)
        elif name in self.readings and (chosen := self._choose(name, self.readings[name])) is not None:
            values = chosen
            self._count_marks(name, self.readings[name].cells)
        else:
            values = self._words(name)
        if values.dtype.is_numeric():
            return self._without_marked_numbers(name, values)
        return blanked(values, list(self.na[name])) if values.dtype == pl.String else values

    def _without_marked_numbers(self, name: str, values: pl.Series) -> pl.Series:
        for mark in self.na[name]:
            number = pl.Series([mark.replace(",", ".")]).cast(pl.Float64, strict=False)[0]
            if number is not None and (found := (values == number).fill_null(False)).any():
                values = values.set(found, None)
                self._marks[mark].append(name)
        return values.fill_nan(None) if values.dtype.is_float() and math.isnan(values.sum()) else values

    def _words(self, name: str) -> pl.Series:
        text, expected = self.texts[name], self.expected.get(name)
        distinct = text.drop_nulls().unique()
        literal = expected.literal if expected else ("NA",) if is_code_list(distinct) else ()
        self.literal[name] = literal
        marks = distinct.filter(distinct.is_in([*AMONG_WORDS, *self.na[name]])).to_list()
        if not expected and literal and "NA" in marks and "NA" not in self.na[name]:
            self._guesses["NA is kept as a code, like those around it (--na NA)"].append(name)
        words = blanked(text, [mark for mark in marks if mark not in literal or mark in self.na[name]])
        self._count_marks(name, words)
        return words

    def _count_marks(self, name: str, kept: pl.Series) -> None:
        if kept.null_count() > self.texts[name].null_count():
            for mark in self.texts[name].filter(kept.is_null()).drop_nulls().unique().sort():
                self._marks[mark].append(name)

    def _choose(self, name: str, found: Readings) -> pl.Series | None:
        """The column's values, or None if it has to stay text."""
        first = next(iter(found.values.values()))
        if first.count() < found.cells.count():
            self._explain_strays(name, found, first)
            return None
        key = next(iter(found.values)) if len(found.values) == 1 else self._break_tie(name, found)
        if key is None:
            return None
        if key in _CONVENTIONS and key not in (self.options.decimal, self.options.date_format):
            self._guesses[_CONVENTIONS[key]].append(name)
        if found.kind == "date":
            if key:
                self.orders[name] = key
            return dates.narrowed(found.values[key])
        if key:
            self.decimals[name] = key
        grouping = "[.]" if key == "," else ","
        if found.kind == "number" and found.cells.str.contains(rf"{grouping}|[\s'’%$€£¥₹]").any():
            if (row := numerals.other_unit(found.cells, found.values[key])) is not None:
                self.problems[name] = (
                    f"{self.grid.where(row)}: {quoted(name)} holds {quoted(found.cells[row])}, whose unit is "
                    "not that of the cells above; write them all in one unit, or pass --text"
                )
                return None
            self._guesses[_DECORATED].append(name)
        return found.values[key]

    def _break_tie(self, name: str, found: Readings) -> str | None:
        one, other = found.values.values()
        row = one.ne_missing(other).arg_true()[0]
        cell = found.cells[row]
        start = f"{self.grid.where(row)}: {quoted(name)} holds {quoted(cell)}"
        if found.kind == "date":
            inherited = self.expected[name].date_format if name in self.expected else None
            # Dates with dots are day first wherever they are written.
            for order in (self.order, inherited, "dmy" if cell.count(".") >= 2 else None):
                if order in found.values:
                    return order
            self.problems[name] = (
                f"{start}, which may be day first or month first; pass --date-format dmy or mdy"
            )
            return None
        if self.decimal in found.values:
            return self.decimal
        choice = f'{start}, which may be {one[row]} or {other[row]}; pass --decimal "." or --decimal ","'
        if "," in cell and self.grid.sep != ",":
            self.problems[name] = choice
            return None
        if self.grid.sep == ";":
            self._warnings.append(Note(f"{choice} (the first was taken)", True, name))
        return "."

    def _explain_strays(self, name: str, found: Readings, values: pl.Series) -> None:
        """A few stray cells among many values are a fault; many, or a repeated "3+", make labels."""
        stray = values.is_null() & found.cells.is_not_null()
        strays, good = found.cells.filter(stray), values.drop_nulls()
        kinds = strays.n_unique()
        labels = good.dtype.is_integer() and good.n_unique() <= 12 and len(strays) > 1
        labels = labels and not strays.str.contains(r"^[-+]?[\d.,]+$").any()
        few = kinds <= 3 or (kinds <= 20 and 10 * len(strays) <= len(good))
        if name not in self.expected and (labels or not few or len(good) < 2):
            self._guesses[f"{found.kind}s and words are mixed, so all are kept as text (--na)"].append(name)
            return
        row = stray.arg_true()[0]
        cell = quoted(found.cells[row])
        if found.kind == "date" and strays.str.contains(_SERIAL_DAY).all() and not len(good):
            self.problems[name] = (
                f"{self.grid.where(row)}: {quoted(name)} holds {cell} where a date is needed; if that is a "
                "spreadsheet's number for a day, format the column as dates there and save it again"
            )
            return
        more = f" ({counted(len(strays), 'such cell')})" if len(strays) > 1 else ""
        convention = {"number": ", --decimal", "date": ", --date-format"}.get(found.kind, "")
        self.problems[name] = (
            f"{self.grid.where(row)}: {quoted(name)} holds {cell} among {found.kind}s{more}; correct it, "
            f"or pass --na {cell} if it means missing (see also --text{convention})"
        )

    def notes(self) -> list[Note]:
        guesses = [Note(f"in {listed(names, 3)}, {text}") for text, names in self._guesses.items()]
        marks = [
            Note(f"{quoted(mark)} means missing in {listed(dict.fromkeys(names), 3)} (--na, --text)")
            for mark, names in self._marks.items()
        ]
        problems = [Note(text, True, name) for name, text in self.problems.items()]
        return [*guesses, *marks, *self._warnings, *problems]


def _only(choices: Iterable[str | None]) -> str | None:
    first, *others = [*choices] or [None]
    return None if others else first


def _marks_by_column(
    names: Names, options: ReadOptions, expected: dict[str, ColumnFormat]
) -> dict[str, tuple[str, ...]]:
    everywhere = [mark for mark in options.na if "=" not in mark[1:]]
    marks = {name: [*everywhere, *(expected[name].na if name in expected else ())] for name in names.names}
    for column, _, mark in (mark.rpartition("=") for mark in options.na if mark not in everywhere):
        marks[names.find(column)].append(mark.strip())
    return {name: tuple(dict.fromkeys(given)) for name, given in marks.items()}


def _trimmed(text: pl.Series) -> pl.Series:
    # A long column of a few labels is seldom in need, and its distinct values show that quickly.
    if len(text) > 10_000 and text.head(1000).n_unique() < 100:
        distinct = text.unique()
        if _trimmed(distinct.head(10_000)).equals(distinct):
            return text
    return blanked(text.str.strip_chars(_BLANKS), [""])


def _standard(column: pl.Series) -> pl.Series:
    """A typed column in one of the few types that the rest of the package knows."""
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    if column.dtype == pl.Decimal:
        return column.cast(pl.Float64)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        return column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return column
