"""A table too large for memory: files that are read piece by piece, as often as needed."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from surefit.compute import progress
from surefit.compute.arrays import IntArray
from surefit.tables import limits
from surefit.tables.columns import kind_of, type_columns
from surefit.tables.globs import aligned, joined, like_first, matching_files, merged_notes
from surefit.tables.layout import HEAD_ROWS
from surefit.tables.notes import Note
from surefit.tables.options import DATE_ORDERS, Dialect, ReadOptions
from surefit.tables.pieces import read_pieces, streamed_size
from surefit.tables.table import Grid, Table

_SAMPLE_CELLS = 2_000_000


def open_large(source: Any, options: ReadOptions, like: Dialect | None = None) -> LargeTable | None:
    """The file or files of `source`, if they are large enough to be streamed and of a kind that can be."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(os.path.expanduser(source))
    files = matching_files(source) or ([path] if os.path.isfile(path) else [])
    sizes = [file.stat().st_size for file in files]
    if sum(sizes) < limits.large_bytes() / 1000:  # not even Parquet packs so well
        return None
    streamed = [streamed_size(file, options) for file in files]
    total = sum(size or whole for size, whole in zip(streamed, sizes, strict=True))
    if total < limits.large_bytes() or streamed == [None]:
        return None
    return LargeTable(str(path), files, options, like or Dialect())


class LargeTable:
    """`notes` and the length are known once the files have been read through."""

    def __init__(self, source: str, files: list[Path], options: ReadOptions, like: Dialect) -> None:
        self.source, self.files, self.options = source, files, options
        self.notes: tuple[Note, ...] = ()
        self._like = self._types = like
        #: The decimal mark or the order of dates that each column has been seen to follow.
        self._conventions: dict[str, str] = {}
        self._rows = 0
        self._stamps = self._stamped()

    def __len__(self) -> int:
        return self._rows

    def pieces(self, task: str) -> Iterator[Table]:
        """Every row, in tables that agree on how each column is read."""
        opening, said = None, list[Note]()
        for grid, _ in self._grids(task, self.options):
            # The judge sees the first rows again, and so notices a unit that changes between pieces.
            both = grid if opening is None else joined(self.source, [opening, grid])
            table = self._agreeing(type_columns(both, self.options, self._types, [], None))
            said += table.notes
            if opening is None:
                opening = _kept(grid, np.arange(min(HEAD_ROWS, len(grid.lines))), with_cells=True)
            frame = table.frame.tail(grid.frame.height)
            yield replace(table, frame=frame, grid=grid)
        self.notes = tuple(dict.fromkeys([*self.notes, *merged_notes(said)]))

    def cells(self, task: str) -> Iterator[pl.DataFrame]:
        """The rows of `pieces` as they were typed, and sooner, since nothing is converted."""
        options = replace(self.options, text=self.opening().frame.columns)
        return (grid.as_typed() for grid, _ in self._grids(task, options))

    def opening(self) -> Table:
        """The first piece alone."""
        with closing(self._grids("Reading the table", self.options)) as grids:
            grid, _ = next(grids)
        return type_columns(replace(grid, source=self.source), self.options, self._like, [], None)

    def survey(self) -> Table:
        """Settle the types on rows drawn from all over, and on the first row to hold each distinct value.

        So every label and class is among them, and any column that varies at all does so there.
        """
        random, samples, places, start = np.random.default_rng(0), list[Grid](), [], 0
        seen: dict[str, set[str | None]] = {}
        for grid, share in self._grids("Learning the columns", self.options):
            height, width = grid.frame.shape
            if not samples:
                seen = {name: set() for name, dtype in grid.frame.schema.items() if kind_of(dtype) != "other"}
            wanted = np.clip(_SAMPLE_CELLS // width, 3 * limits.MAX_CATEGORIES, 100_000)
            chosen = random.random(height) * height < wanted * share
            chosen[: HEAD_ROWS * (not samples)] = True
            for name in list(seen):
                chosen[_new_values(grid.frame.get_column(name), seen[name])] = True
                if len(seen[name]) > limits.MAX_CATEGORIES:
                    del seen[name]
            samples.append(_kept(grid, rows := np.flatnonzero(chosen)))
            places.append(start + rows)
            start += height
        grid = replace(joined(self.source, samples), places=np.concatenate(places))
        sample = type_columns(grid, self.options, self._like, list(self.notes), None)
        self._types, self._conventions = sample.dialect, dict(sample.conventions)
        return sample

    def _grids(self, task: str, options: ReadOptions) -> Generator[tuple[Grid, float]]:
        """Each piece, and its share of all the bytes."""
        sizes, notes = [size for size, _ in self._stamps], list[Note]()
        first, like, rows, done = None, self._like, 0, 0.0
        with progress.task(task, sum(sizes) / 1e6) as update:
            for number, path in enumerate(self.files):
                for grid, read in read_pieces(path, options, like, notes):
                    if grid.frame.is_empty():
                        continue
                    if first is None:
                        first, like = _kept(grid, np.arange(1)), like_first(grid, like)
                    before, done = done, sum(sizes[:number]) + read * sizes[number]
                    rows += grid.frame.height
                    yield aligned(grid, first), (done - before) / sum(sizes)
                    update(done / 1e6, f"{done / 1e6:,.0f} MB, {rows:,} rows")
        if self._stamped() != self._stamps:
            raise ValueError(f"{self.source} changed while it was being read; run again when it is complete")
        if not rows:
            raise ValueError(f"{self.source} has no rows")
        self._rows, self.notes = rows, self.notes or tuple(merged_notes(notes))

    def _stamped(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, self.files)]

    def _agreeing(self, table: Table) -> Table:
        """A column that reads best under another convention than before is read again under the old one."""
        for name, found in table.conventions.items():
            if (settled := self._conventions.setdefault(name, found)) == found:
                continue
            option: dict[str, Any] = {"date_format" if settled in DATE_ORDERS else "decimal": settled}
            cells = replace(table.grid, frame=table.cells, cells=None, marks={}, decimal=None)
            again = type_columns(cells, replace(self.options, **option), table.dialect, [], None)
            problems = {
                **table.problems,
                **{name: again.problems[name] for name in again.problems.keys() & {name}},
            }
            table = replace(table, frame=table.frame.with_columns(again.frame[name]), problems=problems)
        return table


def _new_values(column: pl.Series, seen: set[str | None]) -> list[int]:
    """The rows where values that are not in `seen` first come. They are added to it."""
    firsts = column.arg_unique().head(limits.MAX_CATEGORIES + 1)
    texts = column.gather(firsts).cast(pl.String).to_list()
    rows = [row for row, text in zip(firsts.to_list(), texts, strict=True) if text not in seen]
    seen.update(texts)
    return rows


def _kept(grid: Grid, rows: IntArray, *, with_cells: bool = False) -> Grid:
    """Some rows, with no hold on the memory of the others, which Polars' views of text would keep."""

    def copied(frame: pl.DataFrame) -> pl.DataFrame:
        return pl.read_ipc(frame[rows].write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue())

    cells = copied(grid.as_typed()) if with_cells else None
    return replace(
        grid, frame=copied(grid.frame), lines=grid.lines[rows], cells=None if cells is None else lambda: cells
    )
