"""A linear model as the solvers see it, and as the kernels do.

The *parameters* of a model are an array of shape `(columns + 1, outputs)`: the coefficients, and in the
last row the score at `centre`. Gradients and directions have that shape too.
"""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.simd import aligned_zeros, lane_count

_LANES = lane_count(np.float64)


class Model(NamedTuple):
    """Parameters, or sums of their shape, laid out for `compute/row_products.py`."""

    coef: FloatArray
    intercept: FloatArray
    centre: FloatArray

    @staticmethod
    def of(parameters: FloatArray, centre: FloatArray, dense: bool) -> Model:
        model = Model.uncentred(parameters[:-1].T, parameters[-1].copy(), dense)
        if not dense:
            return Model(model.coef, model.intercept - centre @ model.coef, centre)
        model.centre[: len(centre)] = centre
        return model

    @staticmethod
    def uncentred(coef: FloatArray, intercept: FloatArray, dense: bool) -> Model:
        """From `coef` of shape `(outputs, columns)`."""
        if not dense:
            return Model(np.require(coef.T, np.float64, ["C", "W"]), intercept, np.empty(0))
        outputs, n_columns = coef.shape
        padded = _zeros((outputs + 1, n_columns + -n_columns % _LANES))
        padded[1:, :n_columns] = coef
        return Model(padded[1:], intercept, padded[0])

    def zeros(self) -> Model:
        return Model(_zeros(self.coef.shape), np.zeros(len(self.intercept)), self.centre)


def _zeros(shape: tuple[int, ...]) -> FloatArray:
    """Aligning takes a microsecond, which only larger models repay."""
    return aligned_zeros(shape, np.float64) if shape[0] * shape[1] > 128 else np.zeros(shape)


def as_parameters(coef: FloatArray, intercept: FloatArray, centre: FloatArray, dense: bool) -> FloatArray:
    """Sums over rows, from a `Model`'s layout back to that of parameters."""
    sums = np.empty((len(centre) + 1, len(intercept)))
    sums[:-1] = coef[:, : len(centre)].T if dense else coef - centre[:, None] * intercept
    sums[-1] = intercept
    return sums
