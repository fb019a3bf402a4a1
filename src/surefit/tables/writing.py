"""Writing a table as CSV, Excel or Parquet, so that text stays text."""

import gzip
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
lazy import xlsxwriter

from surefit.tables.large_table import LargeTable, open_large
from surefit.tables.names import Names
from surefit.tables.notes import listed, quoted
from surefit.tables.options import ReadOptions
from surefit.tables.outputs import atomic_write, check_outputs
from surefit.tables.spool import Shelf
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
    if extension not in (".parquet", ".xlsx"):
        _write_text([frame], path, decimal)
        return
    with atomic_write(path) as partial:
        if extension == ".parquet":
            frame.write_parquet(partial)
        else:
            _write_excel(_flat(frame), partial)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise ValueError(f"{quoted(name)} holds {dtype} values, which only a .parquet file can keep")
    return frame.with_columns(
        pl.col(pl.Categorical, pl.Enum).cast(pl.String), pl.col(pl.Duration).dt.to_string()
    )


def _write_text(frames: Iterable[pl.DataFrame], path: str | os.PathLike[str], decimal: str) -> None:
    sep = "\t" if table_format(path).startswith(".tsv") else ";" if decimal == "," else ","
    with _opened(path) as file:
        for number, frame in enumerate(map(_flat, frames)):
            if number == 0:
                _write_csv(pl.DataFrame([frame.columns], orient="row"), file, sep, decimal)
            _write_csv(frame, file, sep, decimal)


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[Any]:
    if str(path) == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    with atomic_write(path) as partial, partial.open("wb") as file:
        if table_format(path).endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield packed
        else:
            yield file


def beside(table: Table | LargeTable, added: pl.DataFrame | Shelf, *, typed: bool = True) -> pl.DataFrame:
    """The table's own cells, then the `added` columns, which get a suffix if their name is taken.

    With `typed`, a column of text that is all plain numbers becomes numbers, as a sheet should hold them.
    """
    if isinstance(table, LargeTable) or isinstance(added, Shelf):
        raise ValueError(
            f"{table.source} is too large for a frame; surefit.tables.write_beside writes a file"
        )
    own = [
        _plain_numbers(cells, table.frame.get_column(cells.name)) if typed else cells for cells in table.cells
    ]
    return _followed(own, added)


def _followed(own: list[pl.Series], added: pl.DataFrame) -> pl.DataFrame:
    for column in added:
        taken, name, copy = Names([other.name for other in own]), column.name, 1
        while taken.match(name) is not None:
            copy += 1
            name = f"{column.name}_{copy}"
        own.append(column.alias(name))
    return pl.DataFrame(own)


def write_beside(
    table: Table | LargeTable, added: pl.DataFrame | Shelf, path: str | os.PathLike[str]
) -> None:
    """Write the table's rows, in order and unchanged, with the `added` columns after its own."""
    if str(path) != "-":
        check_outputs([path], table.files if isinstance(table, LargeTable) else [table.path])
    extension = table_format(path)
    if isinstance(table, Table):
        write_table(
            beside(table, added, typed=extension in (".xlsx", ".parquet")), path, decimal=_decimal(table)
        )
        return
    _check_room(table, path)
    if extension == ".parquet":
        _write_parquet(_paired(table.pieces("Writing the rows"), added), path)
    else:
        pairs = _paired(table.cells("Writing the rows"), added)
        _write_text(
            (_followed(cells.get_columns(), new) for cells, new in pairs), path, _decimal(table.opening())
        )


def check_room(source: object, path: str | os.PathLike[str]) -> None:
    """Refuse, before any work is done, to copy a large table to where it surely will not fit."""
    if (table := open_large(source, ReadOptions())) is not None:
        _check_room(table, path)


def _check_room(table: LargeTable, path: str | os.PathLike[str]) -> None:
    extension = table_format(path)
    if extension == ".xlsx":
        raise ValueError(f"{table.source} is too large for a sheet; write .csv or .parquet")
    if str(path) == "-" or extension not in (".csv", ".tsv"):
        return
    folder = Path(path).expanduser().resolve().parent
    size, free = sum(file.stat().st_size for file in table.files), shutil.disk_usage(folder).free
    if size > free:
        raise ValueError(
            f"{path} will take {size / 1e9:,.2f} GB or more, and {folder} has {free / 1e9:,.2f} GB free; "
            "write to another disk, or write .parquet"
        )


def _decimal(table: Table) -> str:
    return "," if table.dialect.decimal == "," and table.grid.sep not in (None, ",") else "."


def _paired[Piece: (Table, pl.DataFrame)](
    pieces: Iterable[Piece], added: pl.DataFrame | Shelf
) -> Iterator[tuple[Piece, pl.DataFrame]]:
    if isinstance(added, Shelf):
        yield from zip(pieces, added, strict=True)
        return
    start = 0
    for piece in pieces:
        yield piece, added.slice(start, len(piece))
        start += len(piece)


def _write_parquet(pieces: Iterable[tuple[Table, pl.DataFrame]], path: str | os.PathLike[str]) -> None:
    """Whether a column is all plain numbers is known only at the end, so each piece is kept both ways."""
    with (
        atomic_write(path) as partial,
        tempfile.TemporaryDirectory(".partial", ".", partial.parent) as folder,
    ):
        parts, names, text = list[Path](), list[str](), set[int]()
        for table, added in pieces:
            cells, typed = beside(table, added, typed=False), beside(table, added)
            names = cells.columns
            text |= {j for j, column in enumerate(typed) if column.dtype == pl.String and column.count()}
            both = {f"cells {j}": column for j, column in enumerate(cells)}
            both |= {
                f"typed {j}": pl.Series(dtype=pl.Null).extend_constant(None, len(column))
                if j in text or not column.count()
                else column
                for j, column in enumerate(typed)
            }
            parts.append(Path(folder, str(len(parts))))
            pl.DataFrame(both).write_parquet(parts[-1], compression="lz4", statistics=False)
        chosen = [
            pl.col(f"{'cells' if j in text else 'typed'} {j}").alias(name) for j, name in enumerate(names)
        ]
        scans = [pl.scan_parquet(part, glob=False).select(chosen) for part in parts]
        pl.concat(scans, how="vertical_relaxed", parallel=False).sink_parquet(partial)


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
    frame = frame.with_columns(pl.selectors.datetime(time_zone="*").cast(pl.String))
    safe = frame.select(
        (_defused(pl.nth(j)) if dtype == pl.String else pl.nth(j)).alias(str(j))
        for j, dtype in enumerate(frame.dtypes)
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
