"""The check on a CSR matrix's structure, without which a kernel could read outside its arrays."""

import numpy as np
from scipy import sparse

from surefit.compute.arrays import IntArray, Matrix, read_only
from surefit.compute.blocks import spans
from surefit.compute.jit import kernel
from surefit.compute.threads import spread


def canonical(X: Matrix) -> Matrix:
    """Indices in range, sorted and without repeats, leaving the caller's matrix as it is."""
    parts = (np.ascontiguousarray(part) for part in (X.data, X.indices, X.indptr))
    X = sparse.csr_array(tuple(parts), shape=X.shape)
    indices, indptr, (n, d) = read_only(X.indices), read_only(X.indptr), X.shape
    blocks = spans(n, 1 + 0.1 * len(indices) / n)
    if all(spread(lambda rows: _is_canonical(indices, indptr[rows.start : rows.stop + 1], d), blocks)):
        X.has_canonical_format = True
    else:
        X.check_format(full_check=True)
        X = X.copy()
        X.sum_duplicates()
    return X


@kernel
def _is_canonical(indices: IntArray, indptr: IntArray, n_columns: int) -> bool:
    """Whether the indices rise everywhere but where a row starts, and each row's ends are in range."""
    first, last = indptr[0], indptr[-1]
    if not 0 <= first <= last <= len(indices):
        return False
    falls = 0
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        if not start <= stop <= last:
            return False
        if start < stop:
            if indices[start] < 0 or indices[stop - 1] >= n_columns:
                return False
            falls -= start > first and indices[start] <= indices[start - 1]
    earlier, later = indices[first:last], indices[first + 1 : last]
    for entry in range(len(later)):
        falls += later[entry] <= earlier[entry]
    return falls == 0
