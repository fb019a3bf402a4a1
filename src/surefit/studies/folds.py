"""Dividing rows so that every score comes from rows that the model has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from surefit.compute import progress
from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.parameters import check_integer
from surefit.tables import Design, Encoding, LargeDesign
from surefit.tables.notes import listed
from surefit.tables.spool import spans, spooled

_MOST_HELD_OUT, _MOST_PROBABILITIES = 250_000, 5_000_000


class Fold(NamedTuple):
    train: IntArray
    test: IntArray


@dataclass(frozen=True, eq=False)
class Scoring:
    """Folds that predict every row or, for a large table, one hold-out that stands for them all."""

    design: Design
    folds: list[Fold]
    #: The rows that get a prediction.
    rows: IntArray | slice

    @staticmethod
    def of(design: Design, count: int, seed: int) -> Scoring:
        n, classes = len(design), len(design.target.classes) if design.target else 0
        if not isinstance(design, LargeDesign):
            return Scoring(design, make_folds(n, count, seed, design.y if classes else None), slice(None))
        share = n // check_integer("--folds", count, least=2)
        size = max(min(share, _MOST_HELD_OUT, _MOST_PROBABILITIES // max(classes, 1)), 1)
        test = np.sort(np.random.default_rng(seed).choice(n, size, replace=False))
        parts = (design.rows[span] for span in spans(design.rows))
        train = spooled(
            part[~np.isin(part, test[slice(*test.searchsorted([part[0], part[-1] + 1]))])] for part in parts
        )
        return Scoring(design, [Fold(train, test)], test)

    def places(self, test: IntArray) -> IntArray | slice:
        """Where a fold's rows are among `rows`."""
        return test if isinstance(self.rows, slice) else slice(None)

    def part(self, X: FloatArray, encoding: Encoding) -> FloatArray:
        """Those `rows` of the whole matrix."""
        return X if isinstance(self.rows, slice) else self.design.matrix(encoding, self.rows)

    def warnings(self) -> list[str]:
        if isinstance(self.rows, slice) or not (self.design.target and self.design.target.classes):
            return []
        held = set(np.unique(self.design.y[self.rows]).tolist())
        rare = [name for index, name in enumerate(self.design.target.classes) if index not in held]
        words = f"no held-out row is {listed(rare)}, so the scores say nothing of that; try surefit evaluate"
        return [words] * bool(rare)

    def note(self) -> str:
        if isinstance(self.rows, slice):
            return folds_note(self.folds)
        return (
            f"scores and figures come from one hold-out of {len(self.rows):,} rows drawn at random; "
            f"the model was then fitted on all {len(self.design):,} rows"
        )


def _dealt(n: int, classes: IntArray | None, seed: int) -> IntArray:
    """The rows at random, but class by class, so that any evenly spaced choice keeps the classes' shares."""
    order = np.random.default_rng(seed).permutation(n)
    return order if classes is None else order[np.argsort(classes.astype(np.uint8)[order], kind="stable")]


def make_folds(n: int, count: int, seed: int, classes: IntArray | None = None) -> list[Fold]:
    """`count` folds, or one for each row if there are fewer. Each class is spread evenly over them.

    >>> [fold.test.tolist() for fold in make_folds(4, 2, 0, np.array([0, 0, 1, 1]))]
    [[0, 2], [1, 3]]
    """
    count = min(check_integer("--folds", count, least=2), n)
    if count > 100:
        raise ValueError(f"--folds can be at most 100, not {count}")
    fold = np.empty(n, np.uint8)
    fold[_dealt(n, classes, seed)] = np.arange(n) % count
    return [Fold(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in range(count)]


def sample_by_class(classes: IntArray, size: int, seed: int, least: int = 0) -> IntArray:
    """About `size` rows, in order. Each class keeps its share, and `least` rows if it has them."""
    if size >= len(classes):
        return np.arange(len(classes))
    counts = np.bincount(classes)
    groups = np.split(_dealt(len(classes), classes, seed), counts.cumsum()[:-1])
    return np.sort(np.concatenate([rows[: max(len(rows) * size // len(classes), least)] for rows in groups]))


def in_turn(folds: Sequence[Fold]) -> Iterator[Fold]:
    with progress.task("Scoring on held-out rows", len(folds)) as update:
        for number, fold in enumerate(folds):
            update(number, f"of {len(folds)} folds" * (len(folds) > 1))
            yield fold


def folds_note(folds: Sequence[Fold]) -> str:
    rows = len(folds[0].train) + len(folds[0].test)
    return (
        f"scores come from {len(folds)}-fold cross-validation, with the encoding fitted inside each fold; "
        f"the model was then fitted on all {rows:,} rows"
    )
