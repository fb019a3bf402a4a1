"""Scores of an `SVC` on held-out rows, over a grid of C and gamma.

For each fold and gamma, C is walked upwards and each solve starts from the last. The rows are prepared
once for each gamma, and if they are long, all the folds read one kernel matrix.
"""

from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
lazy from sklearn.model_selection import check_cv

from surefit.compute import progress
from surefit.compute.arrays import BoolArray, FloatArray, IntArray, Matrix
from surefit.compute.targets import check_labels
from surefit.svm.gram import Gram
from surefit.svm.one_vs_one import class_pairs, members_of, pair_of, side_by_side
from surefit.svm.training import Training
from surefit.svm.votes import class_scores


class Fold(NamedTuple):
    #: For all the rows; zero for those outside the training part.
    weights: FloatArray
    test: IntArray


def make_folds(training: Training, cv: Any, groups: Any) -> list[Fold]:
    n_given, n = training.shape[0], len(training.codes)
    splitter = check_cv(cv, training.codes, classifier=True)
    if groups is not None and len(groups) != n_given:
        raise ValueError(f"X has {n_given} rows but groups has {len(groups)}")
    if isinstance(cv, int | np.integer | None) or groups is not None:
        groups = None if groups is None else np.asarray(groups)[training.kept]
        splits = list(splitter.split(np.empty((n, 0)), training.codes, groups))
    else:  # the splits may be fixed ones, which number the rows as they were given
        codes = np.zeros(n_given, np.int64)
        codes[training.kept] = training.codes
        splits = [
            [np.flatnonzero(np.isin(training.kept, np.arange(n_given)[part])) for part in split]
            for split in splitter.split(np.empty((n_given, 0)), codes)
        ]
    folds = []
    for train, test in splits:
        if not len(test) or len(np.unique(training.codes[train])) < 2:
            raise ValueError("a fold has no rows to test on, or only one class to train on; use fewer folds")
        own = np.zeros(n)
        own[train] = 1 if training.row_weights is None else training.row_weights[train]
        # "balanced" depends on the training part, as it does for a model fitted on that part alone.
        balanced = isinstance(training.svc.class_weight, str)
        weights = (
            check_labels(training.codes, n, own, "balanced").weights
            if balanced
            else training.weights * (own > 0)
        )
        folds.append(Fold(np.asarray(weights), np.asarray(test, np.int64)))
    return folds


class Path(NamedTuple):
    """One fold at one gamma. Each field has an entry for each C."""

    scores: list[float]
    decisions: list[FloatArray]
    converged: BoolArray


def walk_grid(
    training: Training,
    costs: FloatArray,
    gammas: FloatArray,
    folds: list[Fold],
    scorer: Any,
    verbose: object,
) -> list[list[Path]]:
    """By gamma and then by fold."""
    n, finished = len(training.codes), count(1)

    def walk(job: tuple[Gram | Matrix, Fold]) -> Path:
        path = _walk(training, *job, costs, scorer)
        update(next(finished), f"of {len(gammas) * len(folds)} folds and gammas")
        return path

    with progress.task("tune_svc", len(gammas) * len(folds), verbose=verbose) as update:
        first = training.table(gammas[0])
        # The memory allowed goes to one gamma at a time.
        if isinstance(first, Gram) and (first.is_worth_storing or first.cache_bytes(n)):
            paths = []
            for gamma in gammas:
                table = training.table(gamma).stored_if_it_pays()
                paths.append(side_by_side(walk, [(table, fold) for fold in folds], n, table))
                del table
            return paths
        tables = [first, *map(training.table, gammas[1:])]
        # The highest gammas take longest, so they start first.
        flat = side_by_side(walk, [(table, fold) for table in tables for fold in folds][::-1], n, first)[::-1]
        return [flat[start : start + len(folds)] for start in range(0, len(flat), len(folds))]


def _walk(training: Training, table: Gram | Matrix, fold: Fold, costs: FloatArray, scorer: Any) -> Path:
    n_classes = len(training.classes)
    members, contests = members_of(training.codes, fold.weights, n_classes), list(class_pairs(n_classes))
    decisions = np.empty((len(costs), len(contests), len(fold.test)), np.float32)
    converged = np.ones(len(costs), bool)
    for index, (first, second) in enumerate(contests):
        if not (len(members[first]) and len(members[second])):  # a class missing from the fold forfeits
            decisions[:, index] = 1 if len(members[first]) else -1
            continue
        problem = pair_of(members, first, second).pose(table, fold.weights)
        for step, C in enumerate(costs):
            solution = training.solve(problem, C)
            decisions[step, index] = problem.decide(solution, fold.test)
            converged[step] &= solution.convergence.converged
    models = [_HeldOut(training.classes, part.T, training.svc.break_ties) for part in decisions]
    truth = training.codes[fold.test]
    weights = None if training.row_weights is None else training.row_weights[fold.test]
    if scorer is None:
        scores = [np.average(model.codes() == truth, weights=weights) for model in models]
    else:
        extra = {} if weights is None else {"sample_weight": weights}
        try:
            scores = [scorer(model, fold.test[:, None], training.classes[truth], **extra) for model in models]
        except AttributeError as error:
            raise ValueError("scoring may use predict or decision_function, but not probabilities") from error
    by_pair = n_classes > 2 and training.svc.decision_function_shape == "ovo"
    shown = [model.by_pair if by_pair else model.decision_function().astype(np.float32) for model in models]
    return Path(list(map(float, scores)), shown, converged)


class _HeldOut(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Stands in for a fitted `SVC` before a scorer, with its decisions on the held-out rows."""

    def __init__(self, classes: NDArray[Any], by_pair: FloatArray, break_ties: bool) -> None:
        self.classes_, self.by_pair, self._break_ties = classes, by_pair, break_ties

    def decision_function(self, X: Any = None) -> FloatArray:
        if len(self.classes_) == 2:
            return -self.by_pair[:, 0]
        return class_scores(self.by_pair, len(self.classes_))

    def codes(self) -> IntArray:
        return class_scores(self.by_pair, len(self.classes_), break_ties=self._break_ties).argmax(axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[self.codes()]
