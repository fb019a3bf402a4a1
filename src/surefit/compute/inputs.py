"""Checks on users' arrays, made before any kernel sees them."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from surefit.compute.arrays import FloatArray, Matrix, read_only
from surefit.compute.blocks import spans
from surefit.compute.by_column import Columns, is_frame, plain_numbers
from surefit.compute.jit import kernel
from surefit.compute.mapped import in_row_order, is_mapped
from surefit.compute.remote import refuse_dask
from surefit.compute.sparse_input import canonical
from surefit.compute.threads import spread

#: Sums of squares of larger values would overflow float64.
LARGEST_VALUE = 1e150

_FLOATS = (np.float64, np.float32)


def check_rows(
    X: Any,
    estimator: Any = None,
    *,
    reset: bool = True,
    dtypes: tuple[type, ...] = _FLOATS,
    accept_sparse: bool = True,
    check_values: bool = True,
    by_column: bool = False,
) -> Matrix:
    """`X` as a C-ordered float array or a canonical CSR matrix, copied only if it is neither.

    The copy of a memory map goes to a temporary file. A Dask collection is refused.

    Given an estimator, the number and names of the columns are recorded on it (`reset`) or compared
    with those recorded. A caller whose first pass over the rows would itself reveal NaN and infinity
    may turn `check_values` off, and call `require_finite` if it does. If it needs the rows only
    through `RowBlocks`, it may also accept a table stored `by_column` as `Columns`, which is not copied.
    """
    if (rows := _usual_rows(X, dtypes, accept_sparse)) is None:
        refuse_dask(X, "X", estimator if reset else None)
        options = {
            "accept_sparse": "csr" if accept_sparse else False,
            "dtype": list(dtypes),
            "order": "C",
            "ensure_all_finite": False,
        }
        rows = (
            validate_data(estimator, X, reset=reset, **options)
            if estimator is not None
            else check_array(X, **options)
        )
        rows = canonical(rows) if sparse.issparse(rows) else rows
    elif estimator is not None:
        _match_columns(X, rows.shape[1], estimator, reset)
    if isinstance(rows, Columns) and (check_values or not by_column):
        rows = rows.whole()
    if check_values:
        require_finite(rows, getattr(estimator, "feature_names_in_", None))
    return rows


def _usual_rows(X: Any, dtypes: tuple[type, ...], accept_sparse: bool) -> Matrix | None:
    """scikit-learn's conversion costs more than a small fit, so it gets only what is unusual or wrong."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in dtypes and X.flags.c_contiguous:
        return X
    if is_mapped(X) and X.ndim == 2 and X.dtype.kind in "biuf":
        return np.asarray(in_row_order(X, X.dtype if X.dtype in dtypes else dtypes[0]))
    if isinstance(X, sparse.csr_array | sparse.csr_matrix):
        return canonical(X) if accept_sparse and X.ndim == 2 and all(X.shape) and X.dtype in dtypes else None
    return plain_numbers(X, dtypes)


def _match_columns(X: Any, count: int, estimator: Any, reset: bool) -> None:
    """Settle the usual cases here, and leave the others, with their messages, to scikit-learn."""
    fitted = getattr(estimator, "feature_names_in_", None)
    if is_frame(X, "pandas") or is_frame(X, "polars"):
        names = X.columns if isinstance(X.columns, list) else X.columns.tolist()
        if reset and set(map(type, names)) == {str} and len(set(names)) == count:
            estimator.feature_names_in_, estimator.n_features_in_ = np.array(names, object), count
            return
        if not reset and fitted is not None and names == list(fitted):
            return
    elif fitted is None and (type(X) is np.ndarray or sparse.issparse(X)):
        if reset:
            estimator.n_features_in_ = count
        if count == getattr(estimator, "n_features_in_", None):
            return
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def require_finite(X: Matrix, column_names: Any = None) -> None:
    """Refuse NaN, infinity and values too large to square, naming the first such cell."""
    X = X.whole() if isinstance(X, Columns) else X
    values = read_only(X.data if sparse.issparse(X) else X.reshape(-1))
    limit = values.dtype.type(LARGEST_VALUE if values.itemsize == 8 else np.finfo(values.dtype).max)
    parts = spans(len(values), 0.05 * values.itemsize)
    for span, count in zip(parts, spread(lambda s: _count_beyond(values[s], limit), parts), strict=True):
        if count == 0:
            continue
        position = span.start + int(np.argmin(np.abs(values[span]) <= limit))
        if sparse.issparse(X):
            row, column = np.searchsorted(X.indptr, position, "right") - 1, X.indices[position]
        else:
            row, column = divmod(position, X.shape[1])
        cell = f"row {row}, column {column if column_names is None else repr(column_names[column])}"
        value = values[position]
        if np.isnan(value):
            raise ValueError(f"X contains NaN ({cell}); fill in or drop the missing values")
        if np.isinf(value):
            raise ValueError(f"X contains infinity ({cell}); replace or drop it")
        raise ValueError(f"X contains {value:g} ({cell}), beyond the limit of {LARGEST_VALUE:g}; rescale it")


@kernel
def _count_beyond(values: FloatArray, limit: float) -> int:
    within = 0
    for i in range(len(values)):
        within += abs(values[i]) <= limit
    return len(values) - within


def check_weights(sample_weight: Any, n_rows: int, *, part: bool = False) -> FloatArray | None:
    """Row weights as a read-only float64 array, or None if none were given. A `part` may be all zeros."""
    if sample_weight is None:
        return None
    refuse_dask(sample_weight, "sample_weight")
    try:
        weights = np.asarray(sample_weight, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_rows} rows; give one for each"
        )
    if not np.isfinite(weights).all():
        raise ValueError(f"sample_weight contains NaN or infinity (row {np.argmin(np.isfinite(weights))})")
    if weights.min() < 0:
        raise ValueError(f"sample_weight contains a negative weight (row {np.argmax(weights < 0)})")
    if not part:
        require_weight(weights.max())
    return read_only(weights)


def require_weight(total: float) -> float:
    if total == 0:
        raise ValueError("every weight in sample_weight is zero; at least one must be positive")
    return total
