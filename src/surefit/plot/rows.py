"""What figures are given: columns, tables and labels, checked and, if large, sampled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted
lazy import polars

from surefit.compute.arrays import FloatArray, IntArray, Matrix, dense_rows
from surefit.compute.inputs import check_rows
from surefit.tables.notes import listed

#: More points than this hide one another, and tell no more.
MOST_POINTS = 4000
_MOST_CELLS = 2_000_000
_LEAST_OF_A_GROUP = 20
_MOST_GROUPS_KEPT = 64


def numbers(values: Any, name: str) -> FloatArray:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None
    if not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} is empty, or holds NaN or infinity; leave out the rows with gaps")
    return array


def columns(**named: Any) -> list[FloatArray]:
    """Finite columns of one length."""
    arrays = {name: numbers(values, name) for name, values in named.items()}
    for name, array in arrays.items():
        if array.shape[1:] not in ((), (1,)) or not array.ndim:
            raise ValueError(f"{name} must be one column, not an array of shape {array.shape}")
    same_length(**{name: len(array) for name, array in arrays.items()})
    return [array.reshape(-1) for array in arrays.values()]


def same_length(**lengths: int) -> None:
    if len(set(lengths.values())) > 1:
        raise ValueError(
            "the rows differ in number: " + ", ".join(f"{n:,} in {k}" for k, n in lengths.items())
        )


def name_of(column: Any, otherwise: str) -> str:
    """The name of a series, or of a frame's only column."""
    name = next(iter(getattr(column, "columns", ())), getattr(column, "name", None))
    return otherwise if name is None or name == "" else str(name)


def names_for(count: int, names: Any, what: str) -> list[str]:
    if len(texts := list(map(str, names))) != count:
        raise ValueError(f"there are {count:,} {what}, but {len(texts):,} names for them")
    return texts


@dataclass(frozen=True)
class Groups:
    """Rows by class or cluster. `codes` index `values`, `names` and `sizes`."""

    codes: IntArray
    values: Any
    names: list[str]
    sizes: IntArray

    @classmethod
    def of(cls, labels: Any, names: Sequence[Any] | None = None) -> Groups:
        """`names` are for the labels 0, 1, 2..., or for other labels in their sorted order."""
        labels = np.asarray(labels)
        if labels.ndim != 1 or not labels.size:
            raise ValueError(f"labels must be one column that is not empty, not of shape {labels.shape}")
        if labels.dtype.kind in "iu" and labels.min() >= 0 and (top := labels.max()) < max(len(labels), 1000):
            sizes = np.bincount(labels, minlength=0 if names is None else len(names))
            if sizes.all() or (names is not None and top < len(names)):  # they are codes already: no sorting
                values = np.arange(len(sizes))
                return cls(
                    labels,
                    values,
                    names_for(len(values), values if names is None else names, "labels"),
                    sizes,
                )
        try:
            values, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        except TypeError:
            raise ValueError("the labels have gaps, or mix text and numbers") from None
        return cls(codes, values, names_for(len(values), values if names is None else names, "labels"), sizes)

    def index(self, positive: Any) -> int:
        """Of a label or its name. None means the second, as in scikit-learn."""
        if positive is None:
            return 1
        for known in (self.values.tolist(), self.names):
            if positive in known:
                return int(known.index(positive))
        raise ValueError(f"positive={positive!r} is not among the classes: {listed(self.names)}")

    @property
    def largest_first(self) -> IntArray:
        return np.argsort(-self.sizes, kind="stable")[: np.count_nonzero(self.sizes)]


@dataclass(frozen=True)
class Sample:
    """The rows to draw, always the same ones, and a sentence that says so unless they are all."""

    rows: IntArray
    note: str

    @classmethod
    def of(cls, n_rows: int, most: int = MOST_POINTS, groups: Groups | None = None) -> Sample:
        """Given `groups`, small ones get some extra rows, so that none vanishes."""
        if n_rows <= most:
            return cls(np.arange(n_rows), "")
        rng = np.random.default_rng(0)
        rows, kind = np.sort(rng.choice(n_rows, most, replace=False)), ""
        if groups is not None and len(groups.sizes) <= _MOST_GROUPS_KEPT:
            drawn = np.bincount(groups.codes[rows], minlength=len(groups.sizes))
            for group in np.flatnonzero(drawn < np.minimum(groups.sizes, _LEAST_OF_A_GROUP)):
                members = np.flatnonzero(groups.codes == group)
                rows = np.union1d(
                    rows, rng.choice(members, min(len(members), _LEAST_OF_A_GROUP), replace=False)
                )
                kind = ", with extra from small groups"
        return cls(rows, f"A random {len(rows):,} of {n_rows:,} rows{kind}.")


@dataclass(frozen=True)
class Rows:
    """A table's column names, and a dense sample of its rows."""

    whole: Matrix
    names: list[str]
    sample: Sample
    values: FloatArray

    @classmethod
    def of(cls, X: Any, names: Any = None, groups: Groups | None = None, most: int = MOST_POINTS) -> Rows:
        names = getattr(X, "columns", None) if names is None else names
        X = check_rows(X, check_values=False)
        n_rows, n_columns = X.shape
        if groups is not None:
            same_length(X=n_rows, labels=len(groups.codes))
        names = names_for(
            n_columns, map("x{}".format, range(n_columns)) if names is None else names, "columns"
        )
        sample = Sample.of(n_rows, min(most, max(_MOST_CELLS // n_columns, 200)), groups)
        return cls(X, names, sample, numbers(dense_rows(X, sample.rows), "X"))

    def position(self, column: int | str) -> int:
        if isinstance(column, str) and column in self.names:
            return self.names.index(column)
        if isinstance(column, int | np.integer) and 0 <= column < len(self.names):
            return int(column)
        raise ValueError(f"X has no column {column!r}; give a name, or a position below {len(self.names)}")


def attribute(model: Any, name: str, example: str) -> Any:
    """What a figure needs of a fitted model."""
    if (value := getattr(model, name, None)) is None:
        if hasattr(model, "fit"):
            check_is_fitted(model)
        raise ValueError(f"this figure needs {example}, but the {type(model).__name__} has no {name}")
    return value


def ask(model: Any, method: str, rows: FloatArray, **options: Any) -> Any:
    """Call a model's method on rows, under the column names that it was fitted with."""
    call = attribute(model, method, "a fitted model")
    if (names := getattr(model, "feature_names_in_", None)) is None or len(names) != rows.shape[1]:
        return np.asarray(call(rows, **options))
    return np.asarray(call(polars.DataFrame(rows, list(names), orient="row"), **options))
