"""A cross-validated search over C and gamma.

For each fold and gamma, C is walked upwards and each solve starts from the last. The rows are prepared
once for each gamma, and if they are long, all the folds read one kernel matrix.
"""

import warnings
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv

from surefit.compute import progress
from surefit.compute.arrays import BoolArray, FloatArray, IntArray, Matrix
from surefit.compute.parameters import check_integer, check_number, random_generator
from surefit.compute.targets import check_labels
from surefit.svm.gram import Gram
from surefit.svm.one_vs_one import class_pairs, members_of, pair_of, side_by_side
from surefit.svm.svc import SVC
from surefit.svm.training import Training
from surefit.svm.votes import class_scores

_DEFAULT_C = (0.25, 1, 4, 16, 64, 256)
_DEFAULT_GAMMA_FACTORS = (1 / 16, 1 / 4, 1, 4, 16)


@dataclass(frozen=True)
class Tuning:
    """What `tune_svc` found. Grids have a row for each of `C` and a column for each of `gamma`."""

    #: Refitted on all the rows, at the best point.
    model: SVC
    best_C: float
    best_gamma: float
    best_score: float
    #: Which ways a better point may lie: "lower C", "higher C", "lower gamma", "higher gamma".
    at_edge: tuple[str, ...]
    C: FloatArray = field(repr=False)
    gamma: FloatArray = field(repr=False)
    #: The mean over the folds, and each fold's along a last axis.
    scores: FloatArray = field(repr=False)
    fold_scores: FloatArray = field(repr=False)
    #: Whether every fit at a point of the grid converged.
    converged: BoolArray = field(repr=False)
    #: The rows of X that were held out, fold after fold, and `decision_function` on them at the best point.
    held_out_rows: IntArray = field(repr=False)
    held_out_decisions: FloatArray = field(repr=False)

    def __str__(self) -> str:
        point = f"C = {self.best_C:.4g}" + f", gamma = {self.best_gamma:.4g}" * bool(self.gamma.any())
        advice = f", which is at the edge of the grid: try {' and '.join(self.at_edge)}" * bool(self.at_edge)
        return f"best score {self.best_score:.4f} at {point}{advice}"


def tune_svc(
    X: Any,
    y: Any,
    *,
    C: Any = None,
    gamma: Any = None,
    cv: Any = 5,
    scoring: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    max_rows: int | None = None,
    random_state: Any = 0,
    verbose: bool | int = False,
    **parameters: Any,
) -> Tuning:
    """Choose C and gamma for an `SVC` by cross-validation, and refit it on all the rows.

    Of points that tie, the one with the lowest C, and then the lowest gamma, is chosen.

    Parameters
    ----------
    C : the values to try. By default 0.25, 1, 4, 16, 64 and 256.
    gamma : the values to try. By default "scale" times 1/16, 1/4, 1, 4 and 16.
    cv, groups : as for `GridSearchCV`. A number asks for that many stratified folds, in the rows' order.
    scoring : a scikit-learn scorer, or its name, that needs no probabilities. By default, accuracy.
    sample_weight : weighs the rows in both the fits and the scores.
    max_rows : search on a sample of about this many rows, drawn class by class with `random_state`.
    parameters : any others of `SVC`, such as `kernel` or `class_weight`.

    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.2, factor=0.3, random_state=0)
    >>> tuning = tune_svc(X, y)
    >>> tuning.scores.shape, tuning.model.predict([[0, 0], [1, 1]]).tolist()
    ((6, 5), [1, 0])
    """
    template = SVC().set_params(**parameters)
    whole = Training.of(template, X, y, sample_weight)
    costs = _axis("C", _DEFAULT_C if C is None else C)
    if whole.has_gamma:
        gammas = _axis(
            "gamma", np.multiply(_DEFAULT_GAMMA_FACTORS, whole.gamma()) if gamma is None else gamma
        )
    elif gamma is None:
        gammas = np.zeros(1)
    else:
        raise ValueError(f"the kernel {template.kernel!r} has no gamma to search; leave gamma out")
    training = (
        whole if max_rows is None else _sample(whole, check_integer("max_rows", max_rows), random_state)
    )
    folds = _folds(training, cv, groups)
    scorer = None if scoring is None else check_scoring(template, scoring)
    paths = _walk_grid(training, costs, gammas, folds, scorer, verbose)

    fold_scores = np.array([[path.scores for path in row] for row in paths]).transpose(2, 0, 1)
    converged = np.logical_and.reduce([[path.converged for path in row] for row in paths], axis=1).T
    scores = fold_scores.mean(axis=2)
    if np.isnan(scores).all():
        raise ValueError("the score is undefined on some fold, which may lack a class; use fewer folds")
    ties = scores >= np.nanmax(scores) - 1e-12
    row, column = (int(index) for index in np.argwhere(ties)[0])
    if not converged.all():
        message = f"tune_svc: fits did not converge at {np.sum(~converged)} of {converged.size} points"
        warnings.warn(f"{message}. Scale the columns, or try lower C.", ConvergenceWarning, stacklevel=2)
    best = {"C": float(costs[row])} | ({"gamma": float(gammas[column])} if whole.has_gamma else {})
    return Tuning(
        model=SVC(**parameters, **best, verbose=verbose).fit(X, y, sample_weight),  # type: ignore[arg-type]
        best_C=float(costs[row]),
        best_gamma=float(gammas[column]),
        best_score=float(scores[row, column]),
        at_edge=(*_edge("C", row, ties[:, column]), *_edge("gamma", column, ties[row])),
        C=costs,
        gamma=gammas,
        scores=scores,
        fold_scores=fold_scores,
        converged=converged,
        held_out_rows=training.kept[np.concatenate([fold.test for fold in folds])],
        held_out_decisions=np.concatenate([path.decisions[row] for path in paths[column]], dtype=np.float64),
    )


def _axis(name: str, values: Any) -> FloatArray:
    numbers = [check_number(f"each {name}", value, above=0) for value in np.ravel(values).tolist()]
    if not numbers:
        raise ValueError(f"{name} is empty; give at least one value to try")
    return np.unique(numbers)


def _edge(name: str, best: int, ties: BoolArray) -> list[str]:
    """Where the whole line ties, either end is as good as the best."""
    if len(ties) == 1:
        return []
    return [f"lower {name}"] * (best == 0) + [f"higher {name}"] * (best == len(ties) - 1 or bool(ties.all()))


def _sample(training: Training, size: int, random_state: Any) -> Training:
    """Each class keeps its share, but no fewer than 10 rows, so that folds can be made."""
    n, rng = len(training.codes), random_generator(random_state)
    if n <= size:
        return training
    members = members_of(training.codes, training.weights, len(training.classes))
    picks = [rng.permutation(rows)[: max(len(rows) * size // n, 10)] for rows in members]
    return training.subset(np.sort(np.concatenate(picks)))


class _Fold(NamedTuple):
    #: For all the rows; zero for those outside the training part.
    weights: FloatArray
    test: IntArray


def _folds(training: Training, cv: Any, groups: Any) -> list[_Fold]:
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
        folds.append(_Fold(np.asarray(weights), np.asarray(test, np.int64)))
    return folds


class _Path(NamedTuple):
    """One fold at one gamma. Each field has an entry for each C."""

    scores: list[float]
    decisions: list[FloatArray]
    converged: BoolArray


def _walk_grid(
    training: Training,
    costs: FloatArray,
    gammas: FloatArray,
    folds: list[_Fold],
    scorer: Any,
    verbose: object,
) -> list[list[_Path]]:
    """By gamma and then by fold."""
    n, finished = len(training.codes), count(1)

    def walk(job: tuple[Gram | Matrix, _Fold]) -> _Path:
        path = _walk(training, *job, costs, scorer)
        update(next(finished), f"of {len(gammas) * len(folds)} folds and gammas")
        return path

    with progress.task("tune_svc", len(gammas) * len(folds), verbose=verbose) as update:
        first = training.table(gammas[0])
        if isinstance(first, Gram) and first.cache_bytes(n):  # the memory allowed goes to one gamma at a time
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


def _walk(training: Training, table: Gram | Matrix, fold: _Fold, costs: FloatArray, scorer: Any) -> _Path:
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
    return _Path(list(map(float, scores)), shown, converged)


class _HeldOut(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Stands in for a fitted `SVC` before a scorer, with its decisions on the held-out rows."""

    def __init__(self, classes: NDArray[Any], by_pair: FloatArray, break_ties: bool) -> None:
        self.classes_, self.by_pair, self._break_ties = classes, by_pair, break_ties

    def decision_function(self, X: Any = None) -> FloatArray:
        if len(self.classes_) == 2:
            return -self.by_pair[:, 0]
        return class_scores(self.by_pair, len(self.classes_))

    def codes(self) -> IntArray:
        return class_scores(self.by_pair, len(self.classes_), break_ties=self._break_ties).argmax(axis=1)  # type: ignore[no-any-return]

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[self.codes()]
