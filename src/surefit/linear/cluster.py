"""Linear problems whose rows are on a cluster: the targets, frames and blocks that the solvers take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surefit.compute.arrays import FloatArray, IntArray, Matrix, kernel_rows
from surefit.compute.cluster_blocks import ClusterBlocks
from surefit.compute.columns import ColumnFrame, sampled_ranges
from surefit.compute.inputs import require_weight
from surefit.compute.partitioning import check_partitions
from surefit.compute.partitions import Partitions
from surefit.compute.targets import check_labels, check_targets, encode_labels, require_given
from surefit.linear import wide
from surefit.linear.least_squares import Fit, NormalEquations
from surefit.linear.losses import SQUARED, Loss, class_targets
from surefit.linear.model import Model
from surefit.linear.objective import Objective
from surefit.linear.scores import scores_of


class ClusterRegression:
    """Rows and numeric targets, to be solved for some of the targets at a time."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, estimator: Any, centred: bool) -> None:
        require_given(y)
        self._table, self._centred = check_partitions(X, estimator, y, sample_weight), centred
        shapes, masses, rows, targets, levels = zip(*self._table.map(_survey), strict=True)
        if len(set(shapes)) > 1:
            raise ValueError("the partitions of y must all have the same number of columns")
        self.shape, self.dense, self.target_shape = self._table.shape, self._table.dense, shapes[0]
        self._frame, self._target_frame = _frame(masses, rows, centred), _frame(masses, targets, centred)
        self._levels = np.average(levels, axis=0, weights=masses) * centred

    def by_gram(self, group: IntArray, alpha: float) -> Fit:
        blocks = ClusterBlocks(self._table.with_companions(_some_targets, group))
        target_frame = ColumnFrame(*(part[group] for part in self._target_frame))
        return NormalEquations(blocks, self._frame, target_frame, alpha, self._centred).solve()

    def iteratively(self, target: int, alpha: float, tol: float, max_iter: int) -> Fit:
        level = float(self._levels[target])
        blocks = ClusterBlocks(self._table.with_companions(_one_target, target, level), scratch=1)
        return wide.descend(
            Objective(blocks, self._frame, SQUARED, alpha, self._centred), level, tol, max_iter
        )


class ClusterClasses:
    """Rows and their classes. Any partition may lack any class."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, estimator: Any, centred: bool) -> None:
        require_given(y)
        table = check_partitions(X, estimator, y, sample_weight)
        # Each partition's labels, weighted by how much it has of them, stand in for all its rows.
        found, masses = zip(*table.map(_classes), strict=True)
        every, mass = np.concatenate(found), np.concatenate(masses)
        self.classes, codes, weights = check_labels(every, len(every), mass, estimator.class_weight)
        factors = np.divide(np.asarray(weights), mass, out=np.zeros(len(mass)), where=mass > 0)
        edges, plain = np.cumsum([*map(len, found)])[:-1], estimator.class_weight is None
        self._codings = [
            _Coding(some, None if plain else theirs)
            for some, theirs in zip(np.split(codes, edges), np.split(factors, edges), strict=True)
        ]
        self._table, self._centred, self.shape = table, centred, table.shape

    def objective(self, loss: Loss, alpha: float, against_the_rest: int | None = None) -> Objective:
        """Of all the classes, or of one against the rest."""
        table = self._table.with_companions(_coded, len(self.classes), against_the_rest, each=self._codings)
        return _objective(table, loss, alpha, self._centred)


def on_scores(objective: Objective, blocks: ClusterBlocks, parameters: FloatArray) -> Objective:
    """The same objective, with each row replaced by its scores under these parameters."""
    table = blocks.partitions.with_rows(parameters.shape[1], _scores, objective.model(parameters))
    return _objective(table, objective.loss, objective.alpha, objective.fit_intercept)


def _objective(table: Partitions, loss: Loss, alpha: float, centred: bool) -> Objective:
    masses, ranges = zip(*table.map(_mass_and_ranges), strict=True)
    return Objective(
        ClusterBlocks(table, loss.outputs), _frame(masses, ranges, centred), loss, alpha, centred
    )


def _frame(masses: Any, ranges: Any, centred: bool) -> ColumnFrame:
    """Around the weighted median of the partitions' medians, and wide enough for all their ranges."""
    masses = np.array(masses)
    half = require_weight(masses.sum()) / 2
    lows, middles, highs = np.array(ranges)[masses > 0].swapaxes(0, 1)
    order = np.argsort(middles, axis=0, kind="stable")
    place = (np.cumsum(masses[masses > 0][order], axis=0) >= half).argmax(axis=0)
    middle = np.take_along_axis(middles, order, axis=0)[place, np.arange(len(place))]
    return ColumnFrame.spanning(lows.min(axis=0), middle, highs.max(axis=0), centred)


def _mass_and_ranges(X: Matrix, _: Any, weights: FloatArray | None, *__: Any) -> tuple[float, FloatArray]:
    return float(X.shape[0] if weights is None else weights.sum()), sampled_ranges(X, weights)


def _survey(X: Matrix, y: Any, weights: FloatArray | None) -> tuple[Any, ...]:
    """The shape of a row of y, the weight, the ranges of X and of y, and the means of y."""
    y = check_targets(y, X.shape[0], several=True)
    targets, (mass, ranges) = y.reshape(len(y), -1), _mass_and_ranges(X, y, weights)
    means = np.average(targets, axis=0, weights=weights if mass else None)
    return y.shape[1:], mass, ranges, sampled_ranges(targets, weights), means


def _some_targets(X: Matrix, y: Any, weights: Any, group: IntArray) -> tuple[Any, ...]:
    return np.ascontiguousarray(y.reshape(len(y), -1)[:, group], np.float64), weights


def _one_target(X: Matrix, y: Any, weights: Any, target: int, level: float) -> tuple[Any, ...]:
    return y.reshape(len(y), -1)[:, target].astype(np.float64) - level, weights, None


class _Coding(NamedTuple):
    """For each of a partition's sorted labels: its number among all the classes, and that class's weight."""

    codes: IntArray
    factors: FloatArray | None


def _classes(X: Matrix, y: Any, weights: FloatArray | None) -> tuple[NDArray[Any], FloatArray]:
    found, places = encode_labels(y)
    return found, np.bincount(places, weights).astype(np.float64)


def _coded(X: Matrix, y: Any, weights: Any, count: int, one: int | None, coding: _Coding) -> tuple[Any, ...]:
    places = encode_labels(y)[1]
    if coding.factors is not None:
        weights = coding.factors[places] * (1 if weights is None else weights)
    codes = coding.codes[places]
    return (class_targets(codes, count) if one is None else class_targets(codes == one, 2)), weights, None


def _scores(X: Matrix, _: Any, __: Any, ___: Any, model: Model) -> FloatArray:
    return scores_of(kernel_rows(X), model)
