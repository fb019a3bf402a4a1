"""Memory-mapped tables, which may be larger than memory, and so are never copied into it."""

import math
import mmap
import shutil
import tempfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_BYTES = 2**20  # a smaller map is treated like any array
_PIECE_BYTES = 2**22


def is_mapped(X: Any) -> bool:
    """Whether `X` is a sizeable view of a mapped file."""
    if not isinstance(X, np.ndarray) or X.nbytes < _LEAST_BYTES:
        return False
    while isinstance(X, np.ndarray | memoryview):
        X = X.base if isinstance(X, np.ndarray) else X.obj
    return isinstance(X, mmap.mmap)


def empty_beside(X: Any, shape: tuple[int, ...], dtype: Any = np.float64) -> NDArray[Any]:
    """Room for something the size of `X`: in memory or, if `X` is mapped, in a temporary file."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not (size and is_mapped(X)):
        return np.empty(shape, dtype)
    folder = tempfile.gettempdir()
    if size > (free := shutil.disk_usage(folder).free):
        raise ValueError(
            f"this memory map needs a working copy of {size / 1e9:,.2f} GB on disk, but {folder} has "
            f"{free / 1e9:,.2f} GB free; set TMPDIR to a folder with more room"
        )
    with tempfile.TemporaryFile(dir=folder) as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def kept_rows(X: Any, kept: NDArray[np.bool_]) -> Any:
    """`X[kept]`, in a temporary file if `X` is mapped."""
    if not is_mapped(X):
        return X[kept]
    picks = np.flatnonzero(kept)
    return X.take(picks, 0, empty_beside(X, (len(picks), X.shape[1]), X.dtype), mode="clip")  # unbuffered


def in_row_order(X: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """A mapped table as C-ordered `dtype`, converted a piece at a time if it is not."""
    if X.dtype == dtype and X.flags.c_contiguous:
        return X
    rows = empty_beside(X, X.shape, dtype)
    step = 1 + _PIECE_BYTES // rows[0].nbytes
    for start in range(0, len(X), step):
        rows[start : start + step] = X[start : start + step]
    return rows
