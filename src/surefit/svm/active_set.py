"""Shrinking: rows pressed hard against a bound are set aside, and their residuals left to go stale."""

from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.svm.kernel_matrix import KernelMatrix
from surefit.svm.smo_steps import Rows


class _SetAside(NamedTuple):
    """Rows that left together, and the multipliers at that time of those that stayed."""

    gone: IntArray
    stayed: IntArray
    multipliers: FloatArray


class ActiveSet:
    """`rows` are those still in play, packed together. `ids` are their numbers in the table."""

    def __init__(self, everyone: Rows, ids: IntArray) -> None:
        self._everyone, self._all_ids = everyone, ids
        self.rows, self.ids, self._places = everyone, ids, np.arange(len(ids))
        self._set_aside: list[_SetAside] = []

    @property
    def is_whole(self) -> bool:
        return not self._set_aside

    def shrink(self, keep: BoolArray) -> IntArray:
        """Return where each row that was in play has gone, or -1."""
        self._write_back()
        kept, gone = np.flatnonzero(keep), self._places[~keep]
        self.rows = Rows(*(column[kept] for column in self.rows))
        self.ids, self._places = self.ids[kept], self._places[kept]
        self._set_aside.append(_SetAside(gone, self._places, self.rows.multipliers.copy()))
        return np.where(keep, np.cumsum(keep) - 1, -1)

    def restore(self, matrix: KernelMatrix) -> IntArray:
        """Bring every row back, up to date. Return where each row that was in play has gone."""
        self._write_back()
        everyone, ids, places = self._everyone, self._all_ids, self._places
        for gone, stayed, multipliers in self._set_aside:
            moves = everyone.multipliers[stayed] - multipliers
            moved = np.flatnonzero(moves)
            everyone.residuals[gone] -= matrix.times(ids[stayed[moved]], moves[moved], ids[gone])
        self.rows, self.ids, self._places, self._set_aside = everyone, ids, np.arange(len(ids)), []
        return places

    def _write_back(self) -> None:
        if self._set_aside:
            self._everyone.multipliers[self._places] = self.rows.multipliers
            self._everyone.residuals[self._places] = self.rows.residuals
