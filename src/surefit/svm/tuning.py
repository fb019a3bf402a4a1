"""A cross-validated search over C and gamma."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.metrics import check_scoring

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.compute.parameters import check_integer, check_number, random_generator
from surefit.svm.cross_validation import make_folds, walk_grid
from surefit.svm.one_vs_one import members_of
from surefit.svm.svc import SVC
from surefit.svm.training import Training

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
    folds = make_folds(training, cv, groups)
    scorer = None if scoring is None else check_scoring(template, scoring)
    paths = walk_grid(training, costs, gammas, folds, scorer, verbose)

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
