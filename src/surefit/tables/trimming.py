"""Removing what is not data from the body of a file or sheet: empty rows and columns, totals, footnotes."""

import re
from dataclasses import replace
from itertools import takewhile

import numpy as np
import polars as pl

from surefit.compute.arrays import BoolArray
from surefit.tables.layout import is_value
from surefit.tables.names import unnamed
from surefit.tables.notes import Note, counted, quoted
from surefit.tables.options import ReadOptions
from surefit.tables.table import Grid

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_FOOTNOTE = re.compile(r"(sources?|notes?)\s*:|```|[#*©\x1a]|\(\d+ rows?\b", re.IGNORECASE)
_FOOTER_ROWS = 10


def trim(grid: Grid, options: ReadOptions, notes: list[Note]) -> Grid:
    """The grid less what is not data, with a note for everything left out."""
    frame = grid.frame
    blank = [c.name for j, c in enumerate(frame) if c.name == unnamed(j) and _is_blank(c).all()]
    # With no header, a column is known by its position, so only those at the end can go.
    spare = blank if grid.header else list(takewhile(set(blank).__contains__, reversed(frame.columns)))
    if spare:
        notes.append(Note(f"left out {counted(len(spare), 'column')} with no name and no values"))
        frame = frame.drop(spare)

    empty = _rows_where(frame, [None] * frame.width)
    if grid.marks and empty.any():  # a row of nothing but NA is still a row
        empty = _rows_where(grid.as_typed().drop(spare), [None] * frame.width)
    if empty.any():
        notes.append(Note(f"left out {counted(int(empty.sum()), 'empty row')}"))
    keep = ~empty
    if grid.header and frame.width > 1 and (again := _rows_where(frame, list(frame.columns))).any():
        notes.append(
            Note(f"left out the header where it comes again, first at {grid.where(int(again.argmax()))}")
        )
        keep &= ~again

    rows = np.flatnonzero(keep)
    footer = options.skip_footer
    if footer is None:
        footer = _footer_length(frame, rows[-_FOOTER_ROWS - 30 :].tolist(), empty)
        for row in rows[len(rows) - footer :].tolist():
            text = quoted(next(cell for cell in frame.row(row) if cell is not None and str(cell).strip()))
            message = f"left out {text} as a total or footnote (--skip-footer 0 keeps it)"
            notes.append(Note(f"{grid.where(row)}: {message}", warning=True))
    rows = rows[: max(len(rows) - footer, 0)]

    def cut(whole: pl.DataFrame) -> pl.DataFrame:
        whole = whole.drop(spare)
        unbroken = len(rows) == 0 or rows[-1] == len(rows) - 1
        return whole.head(len(rows)) if unbroken else whole[rows]

    cells = grid.cells and (lambda: cut(grid.as_typed()))
    return replace(grid, frame=cut(grid.frame), lines=grid.lines[rows], cells=cells)


def _is_blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()


def _rows_where(frame: pl.DataFrame, cells: list[str | None]) -> BoolArray:
    """The rows that hold just these cells. Usually the first column looked at rules them all out."""
    found = np.ones(frame.height, dtype=bool)
    for column, cell in sorted(zip(frame, cells, strict=True), key=lambda pair: pair[0].dtype == pl.String):
        if cell is None:
            found &= _is_blank(column).to_numpy()
        else:
            found &= column.dtype == pl.String and column.str.strip_chars().eq_missing(cell).to_numpy()
        if not found.any():
            break
    return found


def _footer_length(frame: pl.DataFrame, last: list[int], empty: BoolArray) -> int:
    """How many of the `last` filled rows are totals or footnotes."""
    rows = [["" if cell is None else str(cell).strip() for cell in frame.row(row)] for row in last]
    length = 0
    for back in range(1, min(_FOOTER_ROWS, len(rows) - 1) + 1):
        row, above = rows[-back], rows[:-back]
        position, label = next(((j, cell) for j, cell in enumerate(row) if cell), (-1, ""))
        column = frame.to_series(position)
        lone = frame.width > 1 and position == 0 and not any(row[1:]) and not is_value(label)
        if _TOTAL.fullmatch(label) and column.dtype == pl.String:
            if (column == column[last[-back]]).sum() > 1 or not any(map(is_value, row)):
                break
            length = back
        elif not lone:
            break
        elif _FOOTNOTE.match(label) or empty[last[-back] - 1] or all(is_value(other[0]) for other in above):
            length = back
    return length
