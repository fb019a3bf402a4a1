"""Checks on what users ask a model to predict: numbers, or class labels with their weights."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from surefit.compute.arrays import FloatArray, IntArray, read_only
from surefit.compute.inputs import LARGEST_VALUE, check_weights
from surefit.compute.parameters import check_number
from surefit.compute.remote import refuse_dask


def check_numbers(values: Any, name: str) -> FloatArray:
    """A column or a table of finite numbers, as a read-only float64 array."""
    refuse_dask(values, name)
    if sparse.issparse(values):
        raise ValueError(f"{name} is sparse; pass a dense array")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError("Complex data not supported" if array.dtype.kind == "c" else "it holds times")
        array = np.asarray(array, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"{name} must be a column or a table with some values, but has shape {array.shape}")
    if not -LARGEST_VALUE <= array.min() <= array.max() <= LARGEST_VALUE:
        place = np.argwhere(~(np.abs(array) <= LARGEST_VALUE))[0]
        value = array[tuple(place)]
        what = (
            "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}, too large to square"
        )
        raise ValueError(f"{name} contains {what} (row {place[0]}); replace it or drop the row")
    return read_only(array)


def check_targets(y: Any, n_rows: int, *, several: bool = False) -> FloatArray:
    """A number for each row or, with `several`, perhaps a row of numbers."""
    require_given(y)
    targets = check_numbers(y, "y")
    if targets.ndim == 2 and not several:
        targets = read_only(column_or_1d(targets, warn=True))
    _require_length(targets, n_rows)
    return targets


class Labels(NamedTuple):
    """Row i is of class `classes[codes[i]]`, unless its weight is zero. `weights` includes the classes'."""

    classes: NDArray[Any]
    codes: IntArray
    weights: FloatArray | None


def check_labels(
    y: Any, n_rows: int, sample_weight: Any = None, class_weight: Any = None, *, classes: Any = None
) -> Labels:
    """Class labels as codes. A class with no weight is left out, as if its rows had been deleted.

    Given `classes`, the codes refer to those, whichever of them occur.

    >>> check_labels(["b", "a", "b", "c"], 4, [1, 1, 1, 0], "balanced")
    Labels(classes=array(['a', 'b'], dtype='<U1'), codes=array([1, 0, 1, 0]), weights=array([0.75, 1.5 , 0.75, 0.  ]))
    """  # noqa: E501
    require_given(y)
    found, codes = encode_labels(y)
    _require_length(codes, n_rows)
    weights = check_weights(sample_weight, n_rows)
    if class_weight is not None:
        factors = _class_factors(class_weight, found, np.bincount(codes, weights), classes)[codes]
        weights = read_only(factors if weights is None else factors * weights)
    present = np.ones(len(found), bool) if weights is None else np.bincount(codes, weights) > 0
    if classes is None:
        classes = found[present]
        if len(classes) < 2:
            which = f"only one class ({classes.tolist()[0]!r})" if len(classes) else "no class"
            reason = "" if present.all() else " with a weight above zero"
            raise ValueError(f"y has {which}{reason}; a classifier needs at least two classes")
        if present.all():
            return Labels(classes, codes, weights)
    places = {label: code for code, label in enumerate(classes.tolist())}
    if unknown := [label for label in found[present].tolist() if label not in places]:
        raise ValueError(f"y contains {unknown[0]!r}, which is not among the classes {classes.tolist()}")
    return Labels(classes, np.array([places.get(label, 0) for label in found.tolist()])[codes], weights)


def encode_labels(y: Any) -> tuple[NDArray[Any], IntArray]:
    """The sorted distinct labels, and each row's place among them."""
    refuse_dask(y, "y")
    labels = (
        y if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c" else column_or_1d(y, warn=True)
    )
    if not len(labels):
        raise ValueError("y is empty; give a label for each row")
    if labels.dtype.kind == "O":
        return _encode_objects(labels)
    if labels.dtype.kind in "biuf":
        low, high = labels.min(), labels.max()
        if not np.isfinite([low, high]).all():
            row = np.argmin(np.isfinite(labels))
            what = "NaN" if np.isnan(labels[row]) else "infinity"
            raise ValueError(f"y contains {what} (row {row}); drop the rows that have no label")
        if float(low) > -(2**16) and float(high) < 2**16:  # counting is much quicker than sorting
            whole = labels.astype(np.intp)
            if labels.dtype.kind != "f" or (whole == labels).all():
                if low:
                    whole -= int(low)
                seen = np.bincount(whole) > 0
                classes = (np.flatnonzero(seen) + int(low)).astype(labels.dtype)
                return classes, whole if seen.all() else (np.cumsum(seen) - 1)[whole]
    classes = np.unique(labels)
    if labels.dtype.kind == "f" and (classes != np.round(classes)).any():
        check_classification_targets(classes)  # raises the error that scikit-learn's users know
    return classes, np.searchsorted(classes, labels)


def _encode_objects(labels: NDArray[Any]) -> tuple[NDArray[Any], IntArray]:
    items = labels.tolist()
    distinct = set(items)
    if not all(isinstance(label, str) for label in distinct):
        text = any(isinstance(label, str) for label in distinct)
        for row, label in enumerate(items):
            if not isinstance(label, str if text else (bool, np.bool_)):
                raise ValueError(
                    f"Unknown label type: y contains {label!r} (row {row}) in a column of objects; drop "
                    "the rows whose label is missing or NaN, and make the rest all text or a numeric array"
                )
    places = {label: code for code, label in enumerate(sorted(distinct))}
    classes = np.array(list(places), object if isinstance(items[0], str) else bool)
    return classes, np.fromiter(map(places.__getitem__, items), np.intp, len(items))


def _class_factors(class_weight: Any, found: NDArray[Any], masses: Any, classes: Any) -> FloatArray:
    if isinstance(class_weight, str) and class_weight == "balanced":
        share = masses.sum() / np.count_nonzero(masses)
        return np.divide(share, masses, out=np.zeros(len(found)), where=masses > 0)  # type: ignore[no-any-return]
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict by class, not {class_weight!r}")
    names = (found if classes is None else classes).tolist()
    # A fold may lack a class, so a key too many is a mistake only if some class has no key.
    strangers = [key for key in class_weight if key not in names]
    if strangers and any(name not in class_weight for name in names):
        raise ValueError(f"class_weight names {strangers[0]!r}, which is not among the classes {names}")
    return np.array(
        [
            check_number(f"class_weight[{name!r}]", class_weight.get(name, 1), least=0)
            for name in found.tolist()
        ]
    )


def require_given(y: Any) -> None:
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")


def _require_length(y: NDArray[Any], n_rows: int) -> None:
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(y)}: inconsistent numbers of samples")
