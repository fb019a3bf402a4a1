"""Writing a table as CSV, Excel or Parquet, so that text stays text."""

import gzip
import os
import sys
from pathlib import Path
from typing import Any

import polars as pl

from surefit.tables.names import Names
from surefit.tables.notes import listed, quoted
from surefit.tables.outputs import atomic_write, check_outputs
from surefit.tables.table import Table

_FORMATS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet")
_FORMULA = r"^[\t\r]|^\s*[=+\-@]"
_HARMLESS = r"^\s*(?:[-+]?[$€£¥]?[\d.,'’\s]*(?:[eE][-+]?\d+)? ?[%$€£]?|-+|[-+](?i:inf|infinity))\s*$"
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS, _EXCEL_WHOLE = 1_048_575, 16_384, 32_767, 10**15
_EXCEL_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}


def table_format(path: str | os.PathLike[str]) -> str:
    """The extension that decides how `path` is written; "-", standard output, is CSV."""
    name = ".csv" if str(path) == "-" else str(path).lower()
    for extension in _FORMATS:
        if name.endswith(extension):
            return extension
    raise ValueError(f"cannot tell how to write {path}: end its name in one of {listed(_FORMATS, 6)}")


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str], *, decimal: str = ".") -> None:
    """Write `frame` atomically, in the format of the path's extension.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe, and a `decimal`
    of "," brings semicolons with it.
    """
    extension = table_format(path)
    if extension != ".parquet":
        for name, dtype in frame.schema.items():
            if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
                raise ValueError(f"{quoted(name)} holds {dtype} values, which only a .parquet file can keep")
        frame = frame.with_columns(
            pl.col(pl.Categorical, pl.Enum).cast(pl.String), pl.col(pl.Duration).dt.to_string()
        )
    sep = "\t" if extension.startswith(".tsv") else ";" if decimal == "," else ","
    if str(path) == "-":
        sys.stdout.flush()
        _write_csv(frame, sys.stdout.buffer, sep, decimal)
        return
    with atomic_write(path) as partial:
        if extension == ".parquet":
            frame.write_parquet(partial)
        elif extension == ".xlsx":
            _write_excel(frame, partial)
        else:
            with partial.open("wb") as file:
                if extension.endswith(".gz"):
                    with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                        _write_csv(frame, packed, sep, decimal)
                else:
                    _write_csv(frame, file, sep, decimal)


def beside(table: Table, added: pl.DataFrame, *, typed: bool = True) -> pl.DataFrame:
    """The table's own cells, then the `added` columns, which get a suffix if their name is taken.

    With `typed`, a column of text that is all plain numbers becomes numbers, as a sheet should hold them.
    """
    own = [
        _plain_numbers(cells, table.frame.get_column(cells.name)) if typed else cells for cells in table.cells
    ]
    for column in added:
        taken, name, copy = Names([other.name for other in own]), column.name, 1
        while taken.match(name) is not None:
            copy += 1
            name = f"{column.name}_{copy}"
        own.append(column.alias(name))
    return pl.DataFrame(own)


def write_beside(table: Table, added: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the table's rows, in order and unchanged, with the `added` columns after its own."""
    if str(path) != "-":
        check_outputs([path], [table.path])
    typed = table_format(path) in (".xlsx", ".parquet")
    commas = table.dialect.decimal == "," and table.grid.sep not in (None, ",")
    write_table(beside(table, added, typed=typed), path, decimal="," if commas else ".")


def _plain_numbers(cells: pl.Series, values: pl.Series) -> pl.Series:
    if cells.dtype != pl.String or not values.dtype.is_numeric():
        return cells
    text = cells.str.strip_chars()
    plain = text.str.contains(r"^(?:-?(?:0|[1-9]\d{0,17})(?:[.,]\d+)*(?:[eE][-+]?\d+)?)?$").all()
    return values if plain and values.count() == (text != "").sum() else cells


def _defused(text: pl.Expr) -> pl.Expr:
    return (
        pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).then("'" + text).otherwise(text)
    )


def _write_csv(frame: pl.DataFrame, file: Any, sep: str, decimal: str) -> None:
    header = pl.DataFrame([frame.columns], orient="row")
    frame = frame.with_columns(pl.selectors.datetime(time_zone="*").cast(pl.String))
    for rows in (header, frame):
        safe = rows.select(
            (_defused(pl.nth(j)) if dtype == pl.String else pl.nth(j)).alias(str(j))
            for j, dtype in enumerate(rows.dtypes)
        )
        safe.write_csv(
            file,
            include_header=False,
            separator=sep,
            decimal_comma=decimal == ",",
            time_format="%H:%M:%S%.f",
            datetime_format="%Y-%m-%d %H:%M:%S%.f",
        )


def _write_excel(frame: pl.DataFrame, path: Path) -> None:
    import xlsxwriter

    if frame.height > _EXCEL_ROWS or frame.width > _EXCEL_COLUMNS:
        raise ValueError(
            f"{frame.height:,} x {frame.width:,} cells do not fit in a sheet; write .csv or .parquet"
        )
    frame = pl.DataFrame([_for_excel(column) for column in frame])
    with path.open("wb") as file:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True})
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        writers, styles = [], []
        for j, column in enumerate(frame):
            shown = _EXCEL_FORMATS.get(column.dtype.base_type())
            styles.append(shown and book.add_format({"num_format": shown}))
            sheet.set_column(j, j, min(max(len(column.name), len(shown or ""), 8) + 2, 40))
            sheet.write_string(0, j, column.name, bold)
            # `write` would make formulas and links of text.
            writers.append(sheet.write_string if column.dtype == pl.String else sheet.write)
        for i, row in enumerate(frame.iter_rows(), 1):
            for j, cell in enumerate(row):
                if cell is not None:
                    writers[j](i, j, cell, styles[j])
        book.close()


def _for_excel(column: pl.Series) -> pl.Series:
    """What a sheet cannot hold as it is goes in as text."""
    if column.dtype == pl.String and (column.str.len_chars() > _EXCEL_CHARACTERS).any():
        raise ValueError(f"{quoted(column.name)} holds text too long for a sheet; write .csv or .parquet")
    too_long = column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= _EXCEL_WHOLE).any()
    too_early = column.dtype in (pl.Date, pl.Datetime) and (column.dt.year() < 1900).any()
    zoned = getattr(column.dtype, "time_zone", None)
    return column.cast(pl.String) if too_long or too_early or zoned else column
