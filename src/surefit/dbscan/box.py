"""The box that holds a table's rows."""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.compute.blocks import spans
from surefit.compute.jit import kernel
from surefit.compute.threads import spread


class Box(NamedTuple):
    """The least and the greatest value of each column, in float64."""

    low: FloatArray
    high: FloatArray


def extent(X: FloatArray) -> Box:
    def of_block(span: slice) -> FloatArray:
        bounds = np.array([X[span.start]] * 2, np.float64)
        _widen(X[span], bounds)
        return bounds

    bounds = np.concatenate(spread(of_block, spans(len(X), X.shape[1])))
    return Box(bounds.min(axis=0), bounds.max(axis=0))


@kernel
def _widen(X: FloatArray, bounds: FloatArray) -> None:
    for i in range(len(X)):
        for f in range(X.shape[1]):
            if X[i, f] < bounds[0, f]:
                bounds[0, f] = X[i, f]
            if X[i, f] > bounds[1, f]:
                bounds[1, f] = X[i, f]
