"""Tables whose columns already have names and types: Parquet files, and frames in a notebook."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from surefit.tables.limits import check_shape
from surefit.tables.names import distinct_names
from surefit.tables.notes import Note
from surefit.tables.options import ReadOptions
from surefit.tables.table import Grid

_SOURCE = "the table"
_PLAIN = (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Date, pl.Time)


def is_frame(source: object) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or (
        hasattr(source, "iloc") and hasattr(source, "columns")
    )


def read_frame(frame: Any, options: ReadOptions, notes: list[Note]) -> Grid:
    """Take in a Polars or pandas frame. A pandas index that has a name becomes a column."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return as_grid(_SOURCE, frame.lazy().collect().get_columns(), options, notes)
    check_shape(_SOURCE, *frame.shape)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    return as_grid(
        _SOURCE, [_from_pandas(column).alias(str(name)) for name, column in frame.items()], options, notes
    )


def read_parquet(source: str, data: bytes, options: ReadOptions, notes: list[Note]) -> Grid:
    with parquet_errors(source):
        scan = pl.scan_parquet(io.BytesIO(data))
        check_shape(source, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return as_grid(source, scan.collect().get_columns(), options, notes)


@contextmanager
def parquet_errors(source: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValueError(f"{source} is a damaged Parquet file: {str(error).splitlines()[0]}") from None


def _from_pandas(column: Any) -> pl.Series:
    try:
        converted = pl.from_pandas(column.rename(""))
        if isinstance(converted, pl.Series) and (column.dtype.kind in "iufbmM" or converted.dtype in _PLAIN):
            return converted
    except (
        ImportError,
        TypeError,
        ValueError,
        OverflowError,
        NotImplementedError,
        pl.exceptions.PolarsError,
    ):
        pass  # cells of several types, or no PyArrow: they are judged as text, like a file's
    return pl.Series(
        [None if gap else str(cell) for cell, gap in zip(column, column.isna(), strict=True)], dtype=pl.String
    )


def as_grid(source: str, columns: list[pl.Series], options: ReadOptions, notes: list[Note]) -> Grid:
    height = len(columns[0]) if columns else 0
    check_shape(source, height, len(columns))
    if options.names and len(options.names) != len(columns):
        raise ValueError(f"--names gives {len(options.names)} names, but {source} has {len(columns)} columns")
    names = distinct_names(options.names or [column.name for column in columns], notes)
    return Grid(source, pl.DataFrame(dict(zip(names, columns, strict=True))), np.arange(height) + 1)
