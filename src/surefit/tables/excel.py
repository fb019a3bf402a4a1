"""One sheet of a workbook."""

import io
import zipfile
from datetime import date
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from surefit.tables import limits
from surefit.tables.layout import HEAD_ROWS, find_layout
from surefit.tables.names import Names
from surefit.tables.notes import Note, listed, quoted
from surefit.tables.options import Dialect, ReadOptions
from surefit.tables.table import Grid
from surefit.tables.trimming import trim


def read_excel(source: str, data: bytes, options: ReadOptions, like: Dialect, notes: list[Note]) -> Grid:
    try:
        if data.startswith(b"PK"):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
            limits.check_bytes(source, unpacked, limits.MAX_UNPACKED_BYTES)
        return _read_sheet(source, fastexcel.read_excel(data), options, like, notes)
    except zipfile.BadZipFile, fastexcel.FastExcelError:
        raise ValueError(
            f"{source} is not a workbook that can be read: it is damaged, has a password, or is another "
            "kind of archive, which must be unpacked first"
        ) from None


def _read_sheet(source: str, book: Any, options: ReadOptions, like: Dialect, notes: list[Note]) -> Grid:
    sheet, text = _choose_sheet(source, book, options, notes)
    skipped = options.skip or 0
    head = [[cell or "" for cell in row] for row in text.slice(skipped, HEAD_ROWS).rows()]
    layout = find_layout(source, head, options, like, notes)
    first = skipped + layout.body

    def load(**how: Any) -> pl.DataFrame:
        return pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=first, **how))

    # A column of one type of cell keeps that type. Any other is text, as in a CSV file.
    columns, mixed = [], []
    for position, (typed, shown) in enumerate(zip(load(schema_sample_rows=None), text[first:], strict=True)):
        if typed.dtype in (pl.String, pl.Null) or typed.null_count() > shown.null_count():
            if shown.cast(pl.Float64, strict=False).count():
                mixed.append(position)
            columns.append(shown)
        else:
            columns.append(_narrowed(typed))
    if mixed:  # fastexcel rounds a number to nine decimals when it makes text of it
        exact = load(dtypes="float")
        for position in mixed:
            shown, numbers = columns[position], exact.to_series(position)
            rounded = (shown.cast(pl.Float64, strict=False) != numbers).fill_null(False)
            columns[position] = numbers.cast(pl.String).zip_with(rounded, shown)

    frame = pl.DataFrame(dict(zip(layout.names, columns, strict=True)))
    lines = np.arange(frame.height) + first + 1
    return trim(Grid(source, frame, lines, header=layout.header), options, notes)


def _choose_sheet(
    source: str, book: Any, options: ReadOptions, notes: list[Note]
) -> tuple[str, pl.DataFrame]:
    """The sheet asked for, else the first visible one that holds a table, and its cells as text."""
    names = book.sheet_names
    asked = None if options.sheet is None else Names(names, source, "sheet").find(options.sheet)
    filled = []
    for name in names if asked is None else [asked]:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        limits.check_shape(source, sheet.height, sheet.width)
        if sheet.height and (asked or sheet.visible == "visible"):
            filled.append((name, sheet))
            if min(sheet.height, sheet.width) > 1:  # not a cover page
                filled.reverse()
                break
    if not filled:
        raise ValueError(
            f"{source} is empty" if asked is None else f"{source}: sheet {quoted(asked)} is empty"
        )
    name, sheet = filled[0]
    if asked is None and len(names) > 1:
        others = listed(other for other in names if other != name)
        notes.append(Note(f"read the sheet {quoted(name)}, not {others} (--sheet)"))
    return name, pl.DataFrame(sheet)


def _narrowed(column: pl.Series) -> pl.Series:
    """Excel holds whole numbers as floats, and both dates and times of day as moments."""
    if column.dtype == pl.Float64 and ((column == column.floor()) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    if column.dtype == pl.Datetime:
        if (column.dt.date() == date(1899, 12, 31)).all():
            return column.dt.time()
        if (column == column.dt.truncate("1d")).all():
            return column.dt.date()
    return column
