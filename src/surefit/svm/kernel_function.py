"""Kernel functions and their parameters."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.blocks import spans
from surefit.compute.inputs import LARGEST_VALUE
from surefit.compute.simd import lane_count
from surefit.compute.threads import spread


@dataclass(frozen=True)
class Kernel:
    """`exp(-γ|x - y|²)` for "rbf", `(γx·y + coef0)^degree` for "poly", `tanh(γx·y + coef0)` for "sigmoid"."""

    name: str
    gamma: float
    coef0: float = 0.0
    degree: int = 1


def scale_gamma(X: Matrix, weights: FloatArray | None) -> float:
    """`1 / (columns × variance of all cells)`, each row counting as often as its weight says."""
    n, d = X.shape
    shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    if sparse.issparse(X):
        cells, counts = X.data.astype(np.float64), np.diff(X.indptr)
        cell_shares = np.repeat(shares, counts)
        mean = (cell_shares * cells).sum() / d
        scatter = (cell_shares * (cells - mean) ** 2).sum() + mean**2 * (shares * (d - counts)).sum()
    else:
        mean = (shares * np.einsum("ij->i", X, dtype=np.float64)).sum() / d
        blocks = spread(lambda s: (shares[s] * squared_norms(X[s] - mean)).sum(), spans(n, 2.0 * d))
        scatter = sum(blocks)
    # Equal cells still scatter a little about their rounded mean.
    return float(1 / scatter) if scatter > max(d * (1e-15 * mean) ** 2, 1e-300) else 1.0


def squared_norms(X: Matrix) -> FloatArray:
    """Of the rows of an array, a CSR matrix or `SparseRows`."""
    if not isinstance(X, np.ndarray):
        norms, filled = np.zeros(X.shape[0]), np.diff(X.indptr) > 0
        squares = np.square(X.data[: X.indptr[-1]], dtype=np.float64)
        norms[filled] = np.add.reduceat(squares, X.indptr[:-1][filled])
        return norms
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)  # type: ignore[no-any-return]


def padded(count: int, dtype: Any) -> int:
    """`count` rounded up to whole vectors."""
    return count + -count % lane_count(dtype)


def check_no_overflow(X: Matrix, kernel: Kernel) -> None:
    """Refuse a polynomial kernel whose values could not be squared in float64."""
    if kernel.name == "poly":
        base = kernel.gamma * float(squared_norms(X).max()) + abs(kernel.coef0)
        if base > 1 and kernel.degree * math.log(base) > math.log(LARGEST_VALUE):
            raise ValueError(
                f"the polynomial kernel overflows: ({base:g})^{kernel.degree} is beyond {LARGEST_VALUE:g}; "
                "scale the columns, or lower gamma or degree"
            )
