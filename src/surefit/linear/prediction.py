"""Scores of new rows under a fitted linear model, and checks on what such a model holds."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import is_dense
from surefit.compute.inputs import check_rows, require_finite
from surefit.linear.model import Model
from surefit.linear.objective import pass_ns
from surefit.linear.scores import block_scores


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
    scores = np.empty((X.shape[0], len(coef)))
    _fill(scores, block_scores, X, coef, intercept)
    return scores


def fitted_scores(estimator: Any, X: Any) -> FloatArray:
    """Check `X` against the estimator, and score it with `coef_` and `intercept_`."""
    require_fitted(estimator)
    outputs = len(estimator.coef_) if estimator.coef_.ndim == 2 else 1
    return fitted_answers(estimator, X, block_scores, (outputs,))  # type: ignore[no-any-return]


def fitted_answers(
    estimator: Any, X: Any, answer: Callable[..., bool], shape: tuple[int, ...], dtype: Any = np.float64
) -> Any:
    """From a block function of `scores.py`, which gives each row an answer of this shape."""
    X = check_rows(X, estimator, reset=False, check_values=False, by_column=True)
    out, coef = np.empty((X.shape[0], *shape), dtype), estimator.coef_
    # Any NaN or infinity in a row spoils its score.
    if not _fill(out, answer, X, coef if coef.ndim == 2 else coef[None], estimator.intercept_):
        require_finite(X, getattr(estimator, "feature_names_in_", None))
    return out


def _fill(out: Any, answer: Callable[..., bool], X: Matrix, coef: FloatArray, intercept: Any) -> bool:
    if coef.ndim != 2 or coef.shape[1] != X.shape[1]:
        raise ValueError(f"the coefficients have shape {coef.shape}, but X has {X.shape[1]} columns")
    blocks = RowBlocks(X, out)
    dense = is_dense(blocks)
    model = Model.uncentred(coef, np.full(len(coef), intercept, np.float64), dense)
    return all(blocks.map(answer, model, ns_per_row=pass_ns(blocks.values_per_row, len(coef), dense) / 2))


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
