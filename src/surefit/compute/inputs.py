"""Checks on users' arrays, made before any kernel sees them."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from surefit.compute.arrays import FloatArray, Matrix, read_only
from surefit.compute.blocks import spans
from surefit.compute.jit import kernel
from surefit.compute.mapped import in_row_order, is_mapped
from surefit.compute.remote import refuse_dask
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
) -> Matrix:
    """`X` as a C-ordered float array or a canonical CSR matrix, copied only if it is neither.

    The copy of a memory map goes to a temporary file. A Dask collection is refused.

    Given an estimator, the number and names of the columns are recorded on it (`reset`) or compared
    with those recorded. A caller whose first pass over the rows would itself reveal NaN and infinity
    may turn `check_values` off, and call `require_finite` if it does.
    """
    if not (
        type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in dtypes and X.flags.c_contiguous
    ):  # scikit-learn's conversion costs more than a small fit
        refuse_dask(X, "X", estimator if reset else None)
        if is_mapped(X) and X.ndim == 2 and X.dtype.kind in "biuf":
            X = in_row_order(X, X.dtype if X.dtype in dtypes else dtypes[0])
        options = {
            "accept_sparse": "csr" if accept_sparse else False,
            "dtype": list(dtypes),
            "order": "C",
            "ensure_all_finite": False,
        }
        X = (
            validate_data(estimator, X, reset=reset, **options)
            if estimator is not None
            else check_array(X, **options)
        )
        if sparse.issparse(X):
            X = _canonical(X)
    elif estimator is not None:
        _match_plain_columns(X, estimator, reset)
    if check_values:
        require_finite(X, getattr(estimator, "feature_names_in_", None))
    return X


def _match_plain_columns(X: FloatArray, estimator: Any, reset: bool) -> None:
    if hasattr(estimator, "feature_names_in_") or not (
        reset or X.shape[1] == getattr(estimator, "n_features_in_", None)
    ):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    elif reset:
        estimator.n_features_in_ = X.shape[1]


def _canonical(X: Matrix) -> Matrix:
    """Indices in range, sorted and without repeats, leaving the caller's matrix as it is."""
    parts = (np.ascontiguousarray(part) for part in (X.data, X.indices, X.indptr))
    X = sparse.csr_array(tuple(parts), shape=X.shape)
    X.check_format(full_check=True)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def require_finite(X: Matrix, column_names: Any = None) -> None:
    """Refuse NaN, infinity and values too large to square, naming the first such cell."""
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
