"""The design of a table too large for memory: its values and its matrices are memory maps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from surefit.compute import progress
from surefit.compute.arrays import FloatArray, IntArray
from surefit.tables.design import NO_TARGET, Design, without_target
from surefit.tables.encoding import Encoding
from surefit.tables.fitting import MOST_LEVELS
from surefit.tables.large_table import LargeTable
from surefit.tables.notes import Note, quoted
from surefit.tables.spellings import Labels
from surefit.tables.spool import Spool, require_room, spooled
from surefit.tables.table import Table
from surefit.tables.values import Values, extract_values

_BLOCK_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class LargeDesign(Design):
    """`table` has the rows on which the columns were judged, and `rows` just counts from 0."""

    whole: LargeTable
    #: Each row's line in its file, and the first row of each piece with the name of that file.
    lines: IntArray
    files: tuple[tuple[int, str], ...]

    def matrix(
        self, encoding: Encoding, rows: ArrayLike | None = None, dtype: DTypeLike = np.float64
    ) -> FloatArray:
        chosen, step = self._indices(rows), 1 + _BLOCK_CELLS // len(encoding.features)

        def blocks() -> Iterator[FloatArray]:
            with progress.task("Encoding the rows", len(chosen)) as update:
                for start in range(0, len(chosen), step):
                    update(start, "")
                    yield encoding.matrix(self.values, chosen[start : start + step], dtype)

        return spooled(blocks())

    def line(self, row: int) -> str:
        file = next(name for start, name in reversed(self.files) if start <= row)
        return f"{file}: " * (len(self.whole.files) > 1) + str(self.lines[row])

    def _indices(self, rows: ArrayLike | None) -> IntArray:
        return self.rows if rows is None else super()._indices(rows)


def spool_design(whole: LargeTable, judged: Design) -> LargeDesign:
    """Read every row of `whole`, for the target and the roles that were `judged` on its survey."""
    require_room(whole.source, len(whole) * _bytes_per_row(judged))
    numbers, y, counter, lines = Spool(), Spool(), Spool(), Spool()
    codes = {name: Spool() for name in judged.values.labels}
    gaps, files, first_gap = set[str](), [], ""
    for table in whole.pieces("Reading the rows"):
        rows: IntArray = np.arange(len(table))
        if goal := judged.target:
            absent = table.column(goal.name).is_null()
            first_gap = first_gap or (table.where(absent.arg_true()[0]) if absent.any() else "")
            if absent.all():
                continue
            rows, targets = goal.values(table)
            y.add(targets)
        values = extract_values(table, judged.roles, rows)
        files.append((numbers.rows, table.source))
        counter.add(numbers.rows + np.arange(len(rows)))
        lines.add(table.lines[rows].astype(np.int64))
        numbers.add(values.numbers)
        gaps |= values.gaps
        for name, spool in codes.items():
            spool.add(_recoded(values.labels[name], judged.values.labels[name], name, table, rows))

    labels = {
        name: replace(judged.values.labels[name], spooled=spool.mapped()) for name, spool in codes.items()
    }
    notes = [note for note in judged.notes if not note.text.startswith(NO_TARGET)]
    if judged.target and first_gap:
        notes.insert(0, without_target(judged.target.name, numbers.rows, len(whole), first_gap))
    streamed = (
        f"the {len(whole):,} rows were streamed from disk; the columns' types and uses, and any counts of "
        f"their values in these notes, come from {len(judged.table):,} of them"
    )
    return LargeDesign(
        judged.table,
        counter.mapped(),
        y.mapped(),
        judged.target,
        judged.roles,
        (Note(streamed), *notes),
        Values(numbers.mapped(), judged.values.places, frozenset(gaps), labels),
        whole,
        lines.mapped(),
        tuple(files),
    )


def _bytes_per_row(design: Design) -> int:
    """For the values, the matrix, a second one for the hold-out, and a few columns of indices."""
    values = design.values
    levels = sum(min(len(labels.keys), MOST_LEVELS + 1) for labels in values.labels.values())
    features = len(values.places) + len(values.gaps) + levels
    matrices = 2 if design.target else 1
    return 8 * (len(values.places) + matrices * features + 6) + 4 * len(values.labels)


def _recoded(own: Labels, every: Labels, name: str, table: Table, rows: IntArray) -> NDArray[Any]:
    """A piece's codes as those of the whole column."""
    known = {key: code for code, key in enumerate(every.keys)}
    codes = np.array([known.get(key, -1) for key in own.keys], np.int32)[own.codes]
    if codes.min() < 0:
        row = int(rows[codes.argmin()])
        raise ValueError(
            f"{table.where(row)}: {quoted(name)} holds {quoted(table.cells[row, name])}, unlike the rows on "
            f"which its categories were found; correct it, or pass --text or --drop {quoted(name)}"
        )
    return np.asarray(codes)
