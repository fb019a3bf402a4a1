"""Dividing rows so that every score comes from rows that the model has not seen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from surefit.compute import progress
from surefit.compute.arrays import IntArray
from surefit.compute.parameters import check_integer


class Fold(NamedTuple):
    train: IntArray
    test: IntArray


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
            update(number, f"of {len(folds)} folds")
            yield fold


def folds_note(folds: Sequence[Fold]) -> str:
    rows = len(folds[0].train) + len(folds[0].test)
    return (
        f"scores come from {len(folds)}-fold cross-validation, with the encoding fitted inside each fold; "
        f"the model was then fitted on all {rows:,} rows"
    )
