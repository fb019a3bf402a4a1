"""A few sparse rows without the columns that they leave empty, so that their centres are narrow too."""

from typing import Any

import numpy as np
from scipy import sparse

from surefit.compute.arrays import FloatArray, Matrix

_LEAST_COLUMNS = 2000


class Narrowing:
    """One last column stands for all the empty ones. A centre's length in those goes there, and the rows
    have 0, so every distance is unchanged. If it would save little, `rows` is `X` itself.
    """

    def __init__(self, X: Matrix) -> None:
        self.rows, self._empty = X, None
        if isinstance(X, np.ndarray) or X.shape[1] < _LEAST_COLUMNS:
            return
        empty = np.ones(X.shape[1], np.bool_)
        empty[X.indices] = False
        self._used = np.flatnonzero(~empty)
        if 2 * len(self._used) < X.shape[1]:
            places = np.cumsum(~empty, dtype=X.indices.dtype) - 1
            self.rows = sparse.csr_array(
                (X.data, places[X.indices], X.indptr), (X.shape[0], len(self._used) + 1)
            )
            self._empty = empty

    def narrow(self, centres: FloatArray) -> FloatArray:
        if self._empty is None:
            return centres
        rest = np.sqrt(np.einsum("ij,ij,j->i", centres, centres, self._empty.astype(np.float64)))
        return np.concatenate([centres.take(self._used, axis=1), rest[:, None]], axis=1)

    def widen(self, centres: FloatArray, earlier: FloatArray | None = None, kept: Any = None) -> FloatArray:
        """The empty columns get 0, or the share that each centre has `kept` of its `earlier` values."""
        if self._empty is None:
            return centres
        wide = np.zeros((len(centres), len(self._empty))) if earlier is None else earlier * kept[:, None]
        wide[:, self._used] = centres[:, :-1]
        return wide
