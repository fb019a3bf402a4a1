"""Sample covariance and Pearson's correlation, of a pair of columns or of all the columns of a table."""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import ColumnFrame
from surefit.compute.gram import Scatter, checking_by_gram, gram, scatter
from surefit.compute.inputs import check_rows, check_weights
from surefit.compute.parameters import check_number
from surefit.compute.targets import check_numbers

_MOST_COLUMNS = 10_000


def covariance(x: Any, y: Any = None, *, sample_weight: Any = None, ddof: float = 1) -> Any:
    """`Σ (x - mean) (y - mean) / (n - ddof)` for two columns, or the matrix of that for a table `x`.

    Weights count as frequencies.

    >>> covariance([2, 4, 6, 8, 10], [1, 3, 5, 7, 9])
    10.0
    """
    ddof = check_number("ddof", ddof, least=0)
    sums, scale = _scatter(x, y, sample_weight)
    if sums.mass <= ddof:
        raise ValueError(f"a covariance with ddof={ddof:g} needs more rows than that, not {sums.mass:g}")
    matrix = sums.matrix / (sums.mass - ddof) / scale / scale[:, None]
    return matrix if y is None else float(matrix[0, 1])


def correlation(x: Any, y: Any = None, *, sample_weight: Any = None) -> Any:
    """The covariance over both standard deviations, for two columns or as a matrix for a table `x`.

    A constant column has no correlation: it gives NaN in a matrix, and an error in a pair.

    >>> correlation([[1, 3], [2, 2], [3, 1]])
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    products = _scatter(x, y, sample_weight)[0].matrix
    squares = np.where(products.diagonal() > 0, products.diagonal(), np.nan)
    # Exact powers of 4 bring the squares near 1, so that their products cannot overflow or vanish.
    halves = np.ldexp(1.0, -(np.frexp(squares)[1] // 2))
    squares = squares * halves * halves
    matrix = np.clip(products * halves * halves[:, None] / np.sqrt(np.outer(squares, squares)), -1, 1)
    if y is None:
        return matrix
    if np.isnan(squares).any():
        raise ValueError(f"{'x' if np.isnan(squares[0]) else 'y'} is constant, so it has no correlation")
    return float(matrix[0, 1])


def _scatter(x: Any, y: Any, sample_weight: Any) -> tuple[Scatter, FloatArray]:
    if y is not None:
        x, y = check_numbers(x, "x"), check_numbers(y, "y")
        if not len(x) == x.size == len(y) == y.size:
            raise ValueError(
                f"x and y must be two columns of one length, not of shapes {x.shape} and {y.shape}"
            )
        table = np.column_stack([x, y])
    elif len(np.shape(x)) != 2:
        raise ValueError("give two columns, or one table with a row for each observation")
    elif (table := check_rows(x, check_values=False, by_column=True)).shape[1] > _MOST_COLUMNS:
        raise ValueError(
            f"x has {table.shape[1]:,} columns, and the limit is {_MOST_COLUMNS:,}; is it transposed?"
        )
    weights = check_weights(sample_weight, table.shape[0])
    frame = ColumnFrame.of(table, weights, centred=True)
    with checking_by_gram(table, weights):
        return scatter(RowBlocks(table, None, weights), gram, frame, centred=True), frame.scale
