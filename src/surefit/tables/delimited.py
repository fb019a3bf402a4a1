"""CSV and its relatives. The first lines settle the layout; Polars parses the rest."""

import re
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from surefit.compute.arrays import IntArray
from surefit.tables.layout import HEAD_ROWS, Row, find_layout
from surefit.tables.marks import AMONG_VALUES
from surefit.tables.names import Names
from surefit.tables.notes import Note, counted, quoted
from surefit.tables.options import Dialect, ReadOptions
from surefit.tables.separators import SEPARATOR_NAMES, OpenQuoteError, find_separator, split_rows
from surefit.tables.table import Grid
from surefit.tables.trimming import trim

_HEAD_BYTES = 2**18
_WHOLE = re.compile(r"([-+]?(0|[1-9]\d{0,17}))?", re.ASCII)
_REAL = re.compile(r"([-+]?((0|[1-9]\d{0,17})(\.\d*)?|\.\d+)([eE][-+]?\d+)?)?", re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


class _Numbers(NamedTuple):
    """The type of each column that is to be parsed as numbers, and its mark for missing."""

    types: dict[str, type[pl.DataType]]
    marks: dict[str, str]


def read_delimited(
    source: str,
    data: bytes,
    options: ReadOptions,
    like: Dialect,
    notes: list[Note],
    cut: tuple[int, int] = (0, 0),
) -> Grid:
    """Split UTF-8 text into named columns. After `cut[0]` lines, `data` lacks `cut[1]` lines of its file."""
    if re.search(rb"\r(?!\n)", data[:_HEAD_BYTES].rstrip(b"\r")):
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    skipped, sep = options.skip or 0, options.sep
    if told := re.match(rb'"?sep=([^\r\n"])"?[,;]*\r?\n', data[:100], re.IGNORECASE):
        skipped, sep = max(skipped, 1), sep or told[1].decode(errors="replace")
    start = _after_lines(data, 0, skipped)
    stop = max(_after_lines(data, start, 8), data.rfind(b"\n", start, start + _HEAD_BYTES) + 1)
    head = data[start : stop if start + _HEAD_BYTES < len(data) else None].decode()
    if sep is None:
        sep = find_separator(head)
        if sep != "," and sep in head:
            notes.append(Note(f"cells are separated by {SEPARATOR_NAMES[sep]} (--sep)"))

    first = skipped
    try:
        split = list(islice(split_rows(head, sep), HEAD_ROWS))
        rows = [row for *_, row in split]
        layout = find_layout(source, rows, options, like, notes)
        first += split[layout.body][0]
        parser = _Parser(source, data, sep, first, layout.names, cut)
        # Polars keeps the quotes of a cell that follows a space, and counts each of a run of spaces.
        irregular = re.search(r"(?m)^ |  |\t| \r?$" if sep == " " else re.escape(sep) + ' +"', head)
        numbers = _plain_numbers(layout.names, rows[layout.body :], options, like)
        grid = (None if irregular else parser.quickly(numbers)) or parser.patiently()
    except OpenQuoteError as error:
        line = _in_file(first + error.args[0] + 1, cut)
        raise ValueError(
            f"{source}, line {line}: a quotation mark is never closed; close or remove it"
        ) from None

    grid = trim(replace(grid, header=layout.header), options, notes)
    if len(short := parser.short_lines(grid)):
        message = (
            f"{counted(len(short), 'row')}, from this one, ended early; the last cells are read as missing"
        )
        notes.append(Note(f"{source}, line {short[0]}: {message}", warning=True))
    return grid


def _in_file(lines: Any, cut: tuple[int, int]) -> Any:
    return lines + cut[1] * (lines > cut[0]) if cut[1] else lines


def _after_lines(data: bytes, offset: int, count: int) -> int:
    for _ in range(count):
        offset = data.find(b"\n", offset) + 1
        if offset == 0:
            return len(data)
    return offset


def _plain_numbers(names: list[str], rows: list[Row], options: ReadOptions, like: Dialect) -> _Numbers:
    """The columns that start with plain numbers. To parse them as such is fastest, and fails if wrong."""
    numbers = _Numbers({}, {})
    if "%" in (options.date_format or ""):  # 20240131 may be a date
        return numbers
    index = Names(names)
    texts = {
        *(index.find(name) for name in options.text),
        *(index.match(column.name) for column in like.columns if column.kind != "number"),
    }
    for position, name in enumerate(names):
        cells = {row[position] for row in rows if position < len(row)}
        marks = {cell for cell in cells if cell.lower() in AMONG_VALUES}
        cells = {cell.lstrip(" ") for cell in cells - marks}
        if name in texts or len(marks) > 1 or not any(cells):
            continue
        # A column of cells like 1.234 may be thousands, which the other columns have to settle.
        unsure = options.decimal == "," or all(_GROUPED.fullmatch(c) or _WHOLE.fullmatch(c) for c in cells)
        if all(map(_WHOLE.fullmatch, cells)):
            numbers.types[name] = pl.Int64
        elif not unsure and all(map(_REAL.fullmatch, cells)):
            numbers.types[name] = pl.Float64
        if marks and name in numbers.types:
            numbers.marks[name] = marks.pop()
    return numbers


def count_lines(data: bytes) -> int:
    """`bytes.count` is several times slower."""
    text, step = np.frombuffer(data, np.uint8), 2**18
    ends = sum(int(np.count_nonzero(text[i : i + step] == ord("\n"))) for i in range(0, len(text), step))
    return ends + (not data.endswith(b"\n"))


class _Parser:
    """The body of one file, which starts after `first` lines."""

    def __init__(
        self, source: str, data: bytes, sep: str, first: int, names: list[str], cut: tuple[int, int]
    ) -> None:
        self.source, self.data, self.sep, self.first, self.names = source, data, sep, first, names
        self.cut = cut
        self._short: list[int] | None = None

    def quickly(self, numbers: _Numbers) -> Grid | None:
        """Parse with Polars, or give None if the quoting or the widths are irregular."""
        as_text = _Numbers({}, {})
        try:
            frame = self._parse(numbers)
        except pl.exceptions.ComputeError, pl.exceptions.SchemaError:
            return self.quickly(as_text) if numbers.types else None
        return Grid(
            self.source,
            frame,
            _in_file(self._lines(frame), self.cut),
            cells=(lambda: self._parse(as_text)) if numbers.types else None,
            unit="line",
            sep=self.sep,
            decimal="." if pl.Float64 in numbers.types.values() else None,
            marks=numbers.marks,
        )

    def _parse(self, numbers: _Numbers) -> pl.DataFrame:
        return pl.read_csv(
            self.data,
            has_header=False,
            separator=self.sep,
            skip_lines=self.first,
            schema={name: numbers.types.get(name, pl.String) for name in self.names},
            null_values=numbers.marks or None,
        )

    def _lines(self, frame: pl.DataFrame) -> IntArray:
        lines = np.arange(frame.height) + self.first + 1
        quotes = pl.String in frame.dtypes and b'"' in self.data
        if quotes and count_lines(self.data) != self.first + frame.height:
            within = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
            lines[1:] += frame.select(within.cum_sum()).to_series().to_numpy()[:-1]
        return lines

    def patiently(self) -> Grid:
        """Parse row by row, which forgives stray quotation marks and names the line of a real fault."""
        width = len(self.names)
        text = self.data[_after_lines(self.data, 0, self.first) :].decode()
        rows, lines, self._short = [], [], []
        # An added empty line comes back as an empty row unless an open quotation mark has swallowed it.
        for start, _, row in split_rows(text.removesuffix("\n") + "\n\n", self.sep):
            line = _in_file(self.first + start + 1, self.cut)
            if any(cell.strip() for cell in row[width:]):
                raise ValueError(
                    f"{self.source}, line {line}: {len(row)} cells where the table has {width}; put quotes "
                    f"around any text that holds {quoted(self.sep)}, or pass --sep or --skip"
                )
            if len(row) < width:
                self._short.append(line)
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
            lines.append(line)
        if row:
            raise OpenQuoteError(start)
        frame = pl.DataFrame(rows[:-1], schema=dict.fromkeys(self.names, pl.String), orient="row")
        return Grid(self.source, frame, np.array(lines[:-1]), unit="line", sep=self.sep)

    def short_lines(self, grid: Grid) -> IntArray:
        """The lines of `grid` with too few cells, which Polars fills without a word."""
        last = grid.frame.to_series(-1)
        if not last.has_nulls():
            return grid.lines[:0]
        lines: IntArray = grid.lines[last.is_null().to_numpy()]
        if self._short is not None:
            return lines[np.isin(lines, self._short)] if last.name == self.names[-1] else lines[:0]
        own = _in_file(lines, (self.cut[0], -self.cut[1]))
        text = pl.read_lines(self.data).to_series().gather(own - 1).str.replace_all('"[^"]*"', "")
        separators = text.str.count_matches(self.sep, literal=True)
        continued = text.str.contains('"', literal=True)
        return lines.compress(((separators < self.names.index(last.name)) & ~continued).to_numpy())
