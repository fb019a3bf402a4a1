"""How far predictions lie from the truth."""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.blocks import RowBlocks
from surefit.compute.inputs import check_weights
from surefit.compute.parameters import check_choice
from surefit.compute.targets import check_numbers, encode_labels


def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The mean of `|y_true - y_pred|`.

    With several targets, `multioutput` is "uniform_average", "raw_values" or a weight for each.

    >>> mean_absolute_error([3, -0.5, 2, 7], [2.5, 0, 2, 8])
    0.5
    """
    return _over_targets(_mean_error(np.abs, *_columns(y_true, y_pred, sample_weight)), multioutput)


def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The mean of `(y_true - y_pred)²`.

    >>> mean_squared_error([3, -0.5, 2, 7], [2.5, 0, 2, 8])
    0.375
    """
    return _over_targets(_mean_error(np.square, *_columns(y_true, y_pred, sample_weight)), multioutput)


def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The root of the mean squared error, in the units of y.

    >>> round(root_mean_squared_error([3, -0.5, 2, 7], [2.5, 0, 2, 8]), 6)
    0.612372
    """
    squares = mean_squared_error(y_true, y_pred, sample_weight=sample_weight, multioutput="raw_values")
    return _over_targets(np.sqrt(squares), multioutput)


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """1 - the mean squared error / the variance of `y_true`. `multioutput` may be "variance_weighted" too.

    A constant `y_true` scores 1 if predicted exactly and 0 if not (without `force_finite`, NaN and -inf).

    >>> round(r2_score([3, -0.5, 2, 7], [2.5, 0, 2, 8]), 6)
    0.948608
    """
    truth, predicted, weights = _columns(y_true, y_pred, sample_weight)
    if len(truth) < 2:
        raise ValueError("R² needs at least two rows")
    unexplained = _mean_error(np.square, truth, predicted, weights)
    # Measured from one of its own values, a constant has exactly no spread.
    spread = np.subtract(truth, truth[0 if weights is None else weights.argmax()], dtype=np.float64)
    variance = _mean_error(np.square, spread, np.broadcast_to(_mean(spread, weights), spread.shape), weights)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = 1 - unexplained / variance
    if force_finite:
        scores = np.where(variance > 0, scores, unexplained == 0)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = variance if variance.any() else "uniform_average"
    return _over_targets(scores, multioutput)


def log_loss(
    y_true: Any, y_proba: Any, *, normalize: bool = True, sample_weight: Any = None, labels: Any = None
) -> float:
    """The mean (or, without `normalize`, the sum) of -ln of the probability given to the true class.

    `y_proba` has a column for each class in sorted order, or is the second class's column alone. Give
    `labels` if `y_true` lacks some class. A probability of 0 counts as its type's machine epsilon.

    >>> round(log_loss(["no", "yes"], [0.2, 0.6]), 6)
    0.366985
    """
    precision = np.finfo(np.float32 if getattr(y_proba, "dtype", None) == np.float32 else np.float64).eps
    given = check_numbers(y_proba, "y_proba")
    given = given.reshape(len(given), -1)
    codes, count = _class_columns(y_true, labels)
    if len(codes) != len(given):
        raise ValueError(f"y_true has {len(codes)} rows but y_proba has {len(given)}")
    if count != max(given.shape[1], 2):
        raise ValueError(
            f"y_proba is for {max(given.shape[1], 2)} classes, but there are {count}; pass them all as labels"
        )
    if given.min() < 0 or given.max() > 1:
        raise ValueError("y_proba has values outside 0 to 1; pass probabilities, not scores")
    if given.shape[1] == 1:
        chances = np.where(codes, given[:, 0], 1 - given[:, 0])
    else:
        if (misses := np.abs(np.einsum("ij->i", given) - 1)).max() > 0.02:  # room for rounded figures
            raise ValueError(f"row {misses.argmax()} of y_proba does not sum to 1; pass probabilities")
        chances = given.ravel()[np.arange(0, given.size, count) + codes]
    losses, weights = -np.log(np.maximum(chances, precision)), check_weights(sample_weight, len(codes))
    mass = len(codes) if weights is None else weights.sum()
    return float(_mean(losses[:, None], weights)[0] * (1 if normalize else mass)) + 0.0


def _class_columns(y_true: Any, labels: Any) -> tuple[Any, int]:
    """Each row's column of probabilities, and the number of classes."""
    if np.ndim(y_true) == 2 and np.shape(y_true)[1] > 1:
        marks = check_numbers(y_true, "y_true")
        if not (np.isin(marks, (0, 1)).all() and (marks.sum(axis=1) == 1).all()):
            raise ValueError("y_true must be a column of labels, or have a single 1 among 0s in each row")
        return marks.argmax(axis=1), marks.shape[1]
    found, codes = encode_labels(y_true)
    if labels is None:
        return codes, len(found)
    known = encode_labels(labels)[0].tolist()
    if strangers := [label for label in found.tolist() if label not in known]:
        raise ValueError(f"y_true contains {strangers[0]!r}, which is not in labels")
    return np.array([known.index(label) for label in found.tolist()])[codes], len(known)


def _columns(
    y_true: Any, y_pred: Any, sample_weight: Any
) -> tuple[FloatArray, FloatArray, FloatArray | None]:
    """Two tables of one shape. An array of floats is left as it is, for `_mean_error` to check."""
    truth, predicted = (
        y
        if type(y) is np.ndarray and y.dtype.char in "fd" and y.size and 0 < y.ndim < 3
        else check_numbers(y, name)
        for y, name in ((y_true, "y_true"), (y_pred, "y_pred"))
    )
    if len(truth) != len(predicted) or truth.size != predicted.size:
        raise ValueError(f"y_true has shape {truth.shape} but y_pred has shape {predicted.shape}")
    truth = truth.reshape(len(truth), -1)
    return truth, predicted.reshape(truth.shape), check_weights(sample_weight, len(truth))


def _mean_error(size: np.ufunc, truth: FloatArray, predicted: FloatArray, weights: Any) -> FloatArray:
    """For each target, the mean of `size(predicted - truth)` in float64, by blocks that stay in cache."""

    def total(truth: FloatArray, predicted: FloatArray, weights: Any) -> FloatArray:
        with np.errstate(over="ignore", invalid="ignore"):
            errors = np.subtract(predicted, truth, dtype=np.float64)
            size(errors, out=errors)
            return np.asarray((errors if weights is None else errors * weights[:, None]).sum(axis=0))

    totals = RowBlocks(truth, predicted, weights).sum(total, ns_per_row=4 * truth.shape[1])
    if not np.isfinite(totals).all():
        check_numbers(truth, "y_true")
        check_numbers(predicted, "y_pred")
    return totals / (len(truth) if weights is None else weights.sum())


def _mean(values: FloatArray, weights: FloatArray | None) -> FloatArray:
    return np.asarray(values.mean(axis=0) if weights is None else np.average(values, axis=0, weights=weights))


def _over_targets(scores: FloatArray, multioutput: Any) -> Any:
    if isinstance(multioutput, str):
        check_choice("multioutput", multioutput, ("raw_values", "uniform_average"))
        return scores if multioutput == "raw_values" else float(scores.mean())
    shares = check_numbers(multioutput, "multioutput")
    if shares.shape != scores.shape or shares.min() < 0 or not shares.any():
        raise ValueError(f"multioutput must hold {len(scores)} weights, none negative and not all zero")
    return float(np.average(scores, weights=shares))
