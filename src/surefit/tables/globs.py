"""Several files as one table."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from surefit.tables.limits import check_shape
from surefit.tables.names import Names, unnamed
from surefit.tables.notes import Note, quoted
from surefit.tables.options import ColumnFormat, Dialect
from surefit.tables.table import Grid


def matching_files(source: object) -> list[Path]:
    """The files that a pattern such as `sales/*.csv` matches, by name; none, if `source` is no pattern."""
    if not isinstance(source, str | os.PathLike) or re.match(r"(?i)https?://", str(source)):
        return []
    pattern = os.path.expanduser(source)
    if os.path.lexists(pattern) or not re.search(r"[*?[]", pattern):
        return []
    files = [Path(name) for name in sorted(glob.glob(pattern, recursive=True)) if os.path.isfile(name)]
    if not files:
        raise ValueError(f"no file matches {source}")
    return files


def like_first(first: Grid, like: Dialect) -> Dialect:
    """What tells the later files their header, however few rows they have."""
    if like.columns:
        return like
    return Dialect(tuple(ColumnFormat(name, "number") for name in first.frame.columns), first.header)


def aligned(grid: Grid, first: Grid) -> Grid:
    """`grid` with the columns of `first`, which it may spell and order otherwise."""
    wanted = first.frame.columns
    if grid.frame.columns == wanted:
        return grid
    # A column with no name is left out of any piece in which it has no values.
    spare = [name for j, name in enumerate(wanted) if name == unnamed(j) and name not in grid.frame.columns]
    if spare and grid.source == first.source:
        blanks, lacking = [pl.lit(None, pl.String).alias(name) for name in spare], grid
        restored = grid.cells and (lambda: lacking.as_typed().with_columns(blanks))
        grid = replace(grid, frame=grid.frame.with_columns(blanks), cells=restored)
    names = Names(grid.frame.columns, grid.source)
    own = {names.match(name): name for name in wanted}
    if None in own or len(own) < len(wanted):
        lost = next(name for name in wanted if name not in own.values() or name == own.get(None))
        raise ValueError(f"{grid.where(0)}: there is no column {quoted(lost)}, which {first.where(0)} has")
    if (extra := next((column for column in grid.frame if column.name not in own), None)) is not None:
        row = int(extra.is_not_null().arg_max() or 0)
        raise ValueError(
            f"{grid.where(row)}: there is a column {quoted(extra.name)}, which earlier rows lack"
        )
    columns = [pl.nth(grid.frame.get_column_index(str(name))).alias(own[name]) for name in own]
    cells = grid.cells and (lambda: grid.as_typed().select(columns))
    marks = {own[name]: mark for name, mark in grid.marks.items()}
    return replace(grid, frame=grid.frame.select(columns), cells=cells, marks=marks)


def joined(source: str, grids: Sequence[Grid]) -> Grid:
    """Aligned grids, one under another. A column that is text in any of them is text in all."""
    first = grids[0]
    check_shape(source, sum(grid.frame.height for grid in grids), first.frame.width)
    schemas = [set(grid.frame.schema.items()) for grid in grids]
    uneven = {name for name, dtype in set.union(*schemas) - set.intersection(*schemas) if dtype == pl.String}
    frames = [
        grid.frame.with_columns(grid.as_typed().get_columns()[j] for j in places)
        if (places := [j for j, c in enumerate(grid.frame) if c.name in uneven and c.dtype != pl.String])
        else grid.frame
        for grid in grids
    ]
    files = [grid.files if grid.files is not None else _repeated(grid) for grid in grids]
    return replace(
        first,
        source=source,
        frame=_stacked(source, frames),
        lines=np.concatenate([grid.lines for grid in grids]),
        cells=lambda: _stacked(source, [grid.as_typed() for grid in grids]),
        decimal=next((grid.decimal for grid in grids if grid.decimal), None),
        marks={name: mark for grid in grids for name, mark in grid.marks.items() if name not in uneven},
        files=pl.concat(files),
    )


def _repeated(grid: Grid) -> pl.Series:
    return pl.repeat(grid.source, grid.frame.height, eager=True)


def _stacked(source: str, frames: list[pl.DataFrame]) -> pl.DataFrame:
    for columns in zip(*frames, strict=True):
        # Polars would make numbers of dates, to stack them on numbers.
        kinds = {c.dtype.is_numeric() or c.dtype.is_temporal() * 2 for c in columns if c.count()} - {0}
        if len(kinds) > 1:
            raise ValueError(
                f"{source}: {quoted(columns[0].name)} holds dates in one file, numbers in another"
            )
    try:
        return pl.concat(frames, how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"the files of {source} differ in type: {str(error).splitlines()[0]}") from None


def merged_notes(notes: Iterable[Note]) -> list[Note]:
    """Of notes that differ only in their place and their counts, the first."""
    firsts: dict[str, Note] = {}
    repeated = set()
    for note in notes:
        key = (note.column or "") + re.sub(r"^.*, (?:line|row) \d+: |first at .*|\d[\d,]*|s\b", "", note.text)
        if firsts.setdefault(key, note) != note or (note is not firsts[key] and "empty row" in key):
            repeated.add(key)
    return [
        replace(note, text=f"{note.text}; there are more further on") if key in repeated else note
        for key, note in firsts.items()
    ]
