"""Applying a fitted model to a Dask collection: predictions that stay lazy, and scores made from sums."""

import copy
import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from sklearn import base
lazy import pandas
lazy from dask.delayed import delayed
lazy from sklearn import metrics

from surefit.compute.inputs import require_weight
from surefit.compute.partitioning import side_by_side, stand_in, whole_rows
from surefit.compute.partitions import Partitions, as_task
from surefit.compute.remote import is_dask, refuse_dask
from surefit.compute.targets import check_numbers


def by_partition[Method: Callable[..., Any]](method: Method) -> Method:
    """Let a method that answers row by row take a Dask array or frame, and return one, not yet computed."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        if type(X) is np.ndarray or not is_dask(X):
            return method(self, X, *arguments, **options)
        return _lazily(_Call(self, method.__name__, arguments, options, stand_in(X)), whole_rows(X))

    return cast(Method, dispatch)


class _Call:
    """A method of a model as it is now, whatever is fitted later."""

    def __init__(self, model: Any, name: str, arguments: Any, options: Any, a_row: Any) -> None:
        self._model, self.name, self._arguments, self._options = copy.copy(model), name, arguments, options
        #: The answer for no rows. Finding it raises at once if the model or the columns are wrong.
        self.empty = self._answer(a_row)[:0]

    def _answer(self, X: Any) -> Any:
        return np.asarray(getattr(self._model, self.name)(X, *self._arguments, **self._options))

    def on(self, part: Any, number: int) -> Any:
        return as_task(number, self._answer, part) if part.shape[0] else self.empty


def _lazily(call: _Call, X: Any) -> Any:
    shared, empty = delayed(call, traverse=False), call.empty  # one copy for each worker
    if hasattr(X, "columns"):
        meta = _labelled(empty, X._meta.index, call.name)
        return X.map_partitions(_on_frame, shared, meta=meta, enforce_metadata=False)
    chunks = X.chunks[0], *((size,) for size in empty.shape[1:])
    axes = {1: {"drop_axis": 1}, 2: {}, 3: {"new_axis": 2}}[empty.ndim]
    return X.map_blocks(_on_array, shared, chunks=chunks, dtype=empty.dtype, meta=empty, **axes)


def _on_array(part: Any, call: _Call, block_id: tuple[int, ...] = (0,)) -> Any:
    return call.on(part, block_id[0])


def _on_frame(part: Any, call: _Call, partition_info: Any = None) -> Any:
    return _labelled(call.on(part, partition_info["number"] if partition_info else 0), part.index, call.name)


def _labelled(values: Any, index: Any, name: str) -> Any:
    """With the index of the rows, so that it can be assigned to their frame."""
    if values.ndim == 1:
        return pandas.Series(values, index, "str" if values.dtype.kind in "OU" else None, name)
    return pandas.DataFrame(values.reshape(len(values), np.prod(values.shape[1:])), index)


class ClassifierMixin(base.ClassifierMixin):  # type: ignore[misc]
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy: the share of the rows' weight that is classed rightly."""
        if (outcomes := _outcomes(self, X, y, sample_weight)) is None:
            return float(super().score(X, y, sample_weight))
        right, mass = outcomes.sum(_right_and_all)
        return right / require_weight(mass)


class RegressorMixin(base.RegressorMixin):  # type: ignore[misc]
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: the share of the variance of y that the predictions explain, averaged over the targets."""
        if (outcomes := _outcomes(self, X, y, sample_weight)) is None:
            return float(super().score(X, y, sample_weight))
        masses, means, spreads, errors = map(np.array, zip(*outcomes.map(_squares), strict=True))
        means -= means[masses.argmax()].copy()
        mean = masses @ means / require_weight(masses.sum())
        total, error = spreads.sum(axis=0) + masses @ np.square(means - mean), errors.sum(axis=0)
        return float(np.mean(1 - np.divide(error, total, out=np.sign(error), where=total > 0)))


def _outcomes(model: Any, X: Any, y: Any, sample_weight: Any) -> Partitions | None:
    """The predictions beside the truth and the weights, if they are on a cluster."""
    if not is_dask(X):
        refuse_dask(y, "y")
        refuse_dask(sample_weight, "sample_weight")
        return None
    if y is None:
        raise ValueError("a score needs y, the true answer for each row")
    return side_by_side(model.predict(X), np.asarray, y, sample_weight)


def _right_and_all(predicted: Any, y: Any, weights: Any) -> tuple[float, float]:
    if not (mass := float(len(y) if weights is None else weights.sum())):
        return 0.0, 0.0
    return float(metrics.accuracy_score(y, predicted, normalize=False, sample_weight=weights)), mass


def _squares(predicted: Any, y: Any, weights: Any) -> tuple[Any, ...]:
    """The weight and, for each target, the mean, the squares about it and the squared error."""
    predicted, weights = predicted.reshape(len(y), -1), np.ones(len(y)) if weights is None else weights
    y = check_numbers(y, "y").reshape(len(y), -1)
    if y.shape != predicted.shape:
        raise ValueError(f"y has {y.shape[1]} targets, but the model predicts {predicted.shape[1]}")
    origin, mass = y[weights.argmax()], weights.sum()  # so that a constant y has no spread at all
    mean = origin + weights @ (y - origin) / (mass or 1)
    return mass, mean, weights @ np.square(y - mean), weights @ np.square(y - predicted)
