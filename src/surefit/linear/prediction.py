"""Scores of new rows under a fitted linear model, and checks on what such a model holds."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.blocks import RowBlocks
from surefit.compute.inputs import check_rows, require_finite
from surefit.linear.objective import pass_ns
from surefit.linear.passes import Model, block_scores


class LinearModel(BaseEstimator):  # type: ignore[misc]
    coef_: Any
    intercept_: Any

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def linear_scores(X: Matrix, coef: FloatArray, intercept: Any) -> FloatArray:
    """`X @ coef.T + intercept` in float64, for `coef` of shape `(outputs, columns)`."""
    if coef.ndim != 2 or coef.shape[1] != X.shape[1]:
        raise ValueError(f"the coefficients have shape {coef.shape}, but X has {X.shape[1]} columns")
    dense, scores = isinstance(X, np.ndarray), np.empty((X.shape[0], len(coef)))
    model = Model.uncentred(coef, np.full(len(coef), intercept, np.float64), dense)
    blocks = RowBlocks(X, scores)
    row_ns = pass_ns(blocks.values_per_row, len(coef), dense) / 2
    blocks.map(block_scores, model, ns_per_row=row_ns)
    return scores


def fitted_scores(estimator: Any, X: Any) -> FloatArray:
    """Check `X` against the estimator, and score it with `coef_` and `intercept_`."""
    require_fitted(estimator)
    X = check_rows(X, estimator, reset=False, check_values=False)
    scores = linear_scores(X, np.atleast_2d(estimator.coef_), estimator.intercept_)
    if not np.isfinite(scores).all():  # any NaN or infinity in a row spoils its score
        require_finite(X, getattr(estimator, "feature_names_in_", None))
    return scores


def require_fitted(estimator: Any) -> None:
    if not hasattr(estimator, "coef_"):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet; call fit first")


def require_floats(name: str, value: Any, shape: tuple[int, ...]) -> None:
    """For fitted state that came from a file."""
    array = np.asarray(value)
    if array.dtype.kind != "f" or array.shape != shape or not np.isfinite(array).all():
        raise ValueError(
            f"{name} should hold finite floats of shape {shape}, not {array.dtype} {array.shape}"
        )
