"""Flagging a column that gives the target away."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from surefit.tables.notes import Note, quoted
from surefit.tables.targets import Target
from surefit.tables.values import Values

_SAMPLE, _FEWEST_ROWS = 5000, 30
#: A leak leaves at most this share of the disagreement that there is between rows paired at random.
_LEFT_OVER = 0.02


def find_leaks(values: Values, y: NDArray[Any], target: Target) -> list[Note]:
    """Warn of each column that alone predicts the target almost perfectly.

    Rows are sorted by the column, and each row's target is compared with the next one's. That one test
    sees a copy, a change of unit, any smooth function, a relabelling, and gaps that follow the class.
    """
    if len(y) < _FEWEST_ROWS:
        return []
    # Shuffled, so that ties do not keep the order of a file that is sorted by its target.
    random = np.random.default_rng(0)
    rows = random.choice(len(y), min(len(y), _SAMPLE), replace=False)
    if target.classes and len(y) > _SAMPLE:  # a rare class must not vanish from the sample
        rare = np.flatnonzero((np.bincount(y) < len(y) // 50)[y])
        rows = random.permutation(np.union1d(rows, random.permutation(rare)[: _SAMPLE // 5]))
    # Ranks, so that a few extreme targets do not decide the matter.
    y = y[rows] if target.classes else np.searchsorted(np.sort(y[rows]), y[rows])

    def disagreement(ordered: NDArray[Any]) -> float:
        if target.classes:  # even perfectly sorted classes have borders
            return int(np.count_nonzero(np.diff(ordered))) - (kinds - 1)
        return float(np.square(np.diff(ordered)).sum())

    kinds = len(np.unique(y))
    by_chance = disagreement(y)
    if by_chance < 10 if target.classes else by_chance == 0:
        return []
    numbers = values.numbers[rows].T
    columns = [(name, numbers[place]) for (name, _), place in values.places.items()]
    columns += [(name, _in_order_of_target(labels.codes[rows], y)) for name, labels in values.labels.items()]
    leaking = [
        name for name, x in columns if disagreement(y[np.argsort(x, kind="stable")]) <= _LEFT_OVER * by_chance
    ]
    return [
        Note(
            f"{quoted(name)} alone predicts {quoted(target.name)} almost perfectly; if it is derived from "
            f"the target or known only afterwards, pass --drop {quoted(name)}",
            warning=True,
            column=name,
        )
        for name in dict.fromkeys(leaking)
    ]


def _in_order_of_target(codes: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Levels ranked by their mean target, so that borders between them cost little. Tiny levels, which
    would predict themselves, stay in one heap."""
    counts = np.bincount(codes)
    means = np.where(counts >= 5, np.bincount(codes, y) / np.maximum(counts, 1), np.inf)
    return np.asarray(means[codes])
