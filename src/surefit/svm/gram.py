"""A table's kernel matrix, shared by all the problems that are posed on its rows."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix
from surefit.svm.kernel_function import Kernel, check_no_overflow, padded
from surefit.svm.kernel_matrix import CachedMatrix, ComputedMatrix, KernelMatrix, StoredMatrix
from surefit.svm.placing import Placed, Space
from surefit.svm.working_set import USUAL_SET

#: Rows to compute kernel values from, or the values themselves.
type Values = Placed | FloatArray

# A value that is quicker than this is as well computed again as fetched: in one problem, and in many.
_WORTH_CACHING_NS, _WORTH_SHARING_NS = 3.0, 1.2
_DEAR_NS = 1e6


@dataclass
class Gram:
    #: What to start with: in float32, where that has a chance.
    quick_values: Values
    make_exact: Callable[[], Values]
    #: For each row, a size in proportion to which its kernel values are rounded.
    reach: FloatArray
    #: K(x, x) for a typical row.
    typical_value: float
    #: The most that may be spent on keeping kernel values.
    n_bytes: int
    _exact_values: Values | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @staticmethod
    def of_rows(X: Matrix, kernel: Kernel, n_bytes: int) -> Gram:
        check_no_overflow(X, kernel)
        space = Space(X, kernel)
        quick = space.place(X, np.float32)
        reach, typical = 1 + quick.reach, 1.0
        if kernel.name == "poly":
            with np.errstate(over="ignore"):
                reach = (quick.reach + abs(kernel.coef0)) ** kernel.degree
            typical = float(np.median(reach))
        if 1e-10 < reach.max() < 1e6:
            return Gram(quick, lambda: space.place(X, np.float64), reach, typical, n_bytes)
        exact = space.place(X, np.float64)
        return Gram(exact, lambda: exact, np.minimum(reach, 1e300), min(typical, 1e150), n_bytes)

    @staticmethod
    def precomputed(matrix: FloatArray) -> Gram:
        reach = np.abs(matrix.diagonal())
        return Gram(matrix, lambda: matrix, reach, float(np.median(reach)), 0)

    @property
    def is_worth_storing(self) -> bool:
        """For many problems on the same rows: whether the quick values are dear, and all fit."""
        rows, n = self.quick_values, len(self.reach)
        if isinstance(rows, np.ndarray):
            return False
        return rows.ns_per_value >= _WORTH_SHARING_NS and _matrix_bytes(n, rows) < self.n_bytes

    def stored_if_it_pays(self) -> Gram:
        rows, n = self.quick_values, len(self.reach)
        if isinstance(rows, np.ndarray) or not self.is_worth_storing:
            return self
        matrix, everything = np.empty((n, padded(n, rows.dtype)), rows.dtype), np.arange(n)
        rows.write(everything, everything, matrix, everything)
        return replace(self, quick_values=matrix)

    def cache_bytes(self, n_rows: int) -> int:
        """The most that a problem on this many of the rows will keep."""
        rows = self.quick_values
        if isinstance(rows, np.ndarray) or rows.ns_per_value < _WORTH_CACHING_NS:
            return 0
        return min(self.n_bytes, _matrix_bytes(n_rows, rows))

    def is_dear(self, n_rows: int) -> bool:
        """Whether the values among this many of the rows take longer than the Python that asks for them."""
        rows = self.quick_values
        return not isinstance(rows, np.ndarray) and n_rows**2 * rows.ns_per_value > _DEAR_NS

    def quick(self, n_rows: int) -> KernelMatrix:
        return self._open(self.quick_values, n_rows)

    def exact(self, n_rows: int = 0) -> KernelMatrix:
        with self._lock:
            if self._exact_values is None:
                self._exact_values = self.make_exact()
        return self._open(self._exact_values, n_rows)

    def _open(self, values: Values, n_rows: int) -> KernelMatrix:
        if isinstance(values, np.ndarray):
            return StoredMatrix(values)
        # A problem that fits in one working set asks for its values once.
        n_bytes = self.cache_bytes(n_rows) if n_rows > USUAL_SET else 0
        return CachedMatrix(values, n_bytes) if n_bytes else ComputedMatrix(values)


def _matrix_bytes(n_rows: int, rows: Placed) -> int:
    return n_rows * padded(n_rows, rows.dtype) * rows.dtype.itemsize
