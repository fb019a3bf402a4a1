"""Noticing numbers such as -200 and 9999 that stand for a missing value."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from surefit.tables.notes import Note, counted, listed, quoted

_USUAL = re.compile(r"-?9{2,}(\.9+)?|-[1-9]00+|-9|-1|0")
_SAMPLE = 20_000


def find_sentinels(frame: pl.DataFrame) -> list[Note]:
    """A warning for each round, extreme value that stands apart from the rest of its columns."""
    suspects: dict[str, list[str]] = defaultdict(list)
    numeric = frame.select(pl.selectors.numeric())
    for column in numeric.gather_every(max(frame.height // _SAMPLE, 1)):
        for extreme in {column.min(), column.max()} - {None}:
            mark = f"{extreme!s}".removesuffix(".0")
            if _USUAL.fullmatch(mark) and _stands_apart(column, float(mark)):
                suspects[mark].append(column.name)

    notes = []
    for mark, names in sorted(suspects.items()):
        cells = sum(int((frame.get_column(name) == float(mark)).sum()) for name in names)
        # Small values are often real in other columns, so their remedy names the column.
        remedy = (
            f"--na={mark}"
            if abs(float(mark)) > 99 and len(names) > 1
            else " ".join(f"--na {quoted(f'{name}={mark}')}" for name in names[:5])
        )
        found = (
            f"{mark} fills {counted(cells, 'cell')} of {listed(names, 3)} and lies far from the other values"
        )
        notes.append(Note(f"{found}; if it means missing, pass {remedy}", True, names[0]))
    return notes


def _stands_apart(column: pl.Series, mark: float) -> bool:
    values = column.drop_nulls().to_numpy().astype(np.float64)
    rest = values[(values != mark) & np.isfinite(values)]
    repeats = int((values == mark).sum())
    if repeats < (1 if abs(mark) >= 999 else 3) or len(np.unique(rest)) < (3 if abs(mark) >= 99 else 15):
        return False
    gap = float(np.abs(rest - mark).min())
    low, high = np.quantile(rest, [0.25, 0.75])
    if mark < 0 and rest.min() >= 0:
        return mark < -1 or gap > 1 or repeats > 3 * (rest == 0).sum()
    if mark == 0:
        return bool(rest.min() > high - low)
    return bool(gap > rest.max() - rest.min())
