"""Tables that are stored a column at a time: data frames and Fortran-ordered arrays.

Kernels want rows. A job that passes over them once has each piece turned as it is needed, while it is in
cache; any other has the whole table turned first.
"""

import sys
from typing import Any

import numpy as np
from numba import types

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import kernel
from surefit.compute.threads import spread
from surefit.compute.vector_type import operation

_PIECE_BYTES = 2**19, 2**21  # small pieces stay in cache, and large ones cost less to hand out
_RUN = 256  # rows read from a column before moving on: long enough for the prefetcher
#: With fewer rows, copying a frame costs less than asking for each of its columns.
_TALL = {"pandas": 100_000, "polars": 10_000}


class Columns:
    """`columns` are contiguous arrays of one length and float type, or the rows of a 2-D array."""

    def __init__(self, columns: Any) -> None:
        self._columns = columns  # they own the memory that the addresses point to
        self.shape, self.dtype = (len(columns[0]), len(columns)), columns[0].dtype
        if isinstance(columns, np.ndarray):
            self._addresses = columns.ctypes.data + columns.strides[0] * np.arange(len(columns))
        else:
            self._addresses = np.array([column.ctypes.data for column in columns], np.int64)

    def __getitem__(self, picks: Any) -> FloatArray:
        if isinstance(self._columns, np.ndarray):
            return self._columns.T[picks]  # type: ignore[no-any-return]
        return np.stack([column[picks] for column in self._columns], axis=-1)

    def pieces(self, least_rows: int = 1) -> list[slice]:
        (n, d), size = self.shape, self.dtype.itemsize
        piece_bytes = min(max(n * d * size // 8, _PIECE_BYTES[0]), _PIECE_BYTES[1])
        height = max(piece_bytes // (d * size), least_rows)
        height += -height % _RUN
        return [slice(start, min(start + height, n)) for start in range(0, n, height)]

    def piece(self, span: slice) -> FloatArray:
        """A run of rows, which must lie within the table."""
        rows = np.empty((span.stop - span.start, self.shape[1]), self.dtype)
        _turn(self._addresses, span.start, rows)
        return rows

    def whole(self) -> FloatArray:
        rows = np.empty(self.shape, self.dtype)
        spread(lambda span: _turn(self._addresses, span.start, rows[span]), self.pieces())
        return rows


def plain_numbers(X: Any, dtypes: tuple[type, ...]) -> FloatArray | Columns | None:
    """An array or a frame of ordinary numbers in one of `dtypes`, or None for anything else."""
    if type(X) is np.ndarray:
        kinds = [X.dtype] if X.ndim == 2 else []
    elif is_frame(X, "pandas"):
        kinds = X.dtypes.tolist()
    elif is_frame(X, "polars"):
        kinds = [_POLARS_TYPES.get(type(kind).__name__) for kind in X.dtypes]
    else:
        return None
    kinds = list(set(kinds))
    if not (
        kinds and len(X) and X.shape[1] and all(isinstance(k, np.dtype) and k.kind in "biuf" for k in kinds)
    ):
        return None
    dtype = np.result_type(*kinds)
    dtype = dtype if dtype in dtypes else np.dtype(dtypes[0])

    if any(len(X) >= rows and is_frame(X, library) for library, rows in _TALL.items()):
        series = X.get_columns() if is_frame(X, "polars") else [column for _, column in X.items()]
        columns = [column.to_numpy() for column in series]
        if any(column.strides[0] == column.itemsize for column in columns):
            return Columns([np.require(column, dtype, ["C", "A"]) for column in columns])
    values = np.require(X if isinstance(X, np.ndarray) else X.to_numpy(), dtype, "A")
    if len(values) >= _RUN and values.strides[0] == values.itemsize and not values.flags.c_contiguous:
        return Columns(values.T)
    return np.ascontiguousarray(values)


_POLARS_TYPES = {
    name: np.dtype(name.lower())
    for name in (
        "Float32",
        "Float64",
        *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
    )
}


def is_frame(X: Any, library: str) -> bool:
    return type(X) is getattr(sys.modules.get(library), "DataFrame", None)


@operation
def _value_at(_: Any, address: Any, index: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        column = builder.inttoptr(arguments[0], context.get_value_type(like.dtype).as_pointer())
        return builder.load(builder.gep(column, [arguments[1]]))

    return like.dtype(types.int64, types.intp, like), emit


@kernel
def _turn(addresses: IntArray, first: int, rows: FloatArray) -> None:
    n, d = rows.shape
    for start in range(0, n, _RUN):
        run = rows[start : start + _RUN]
        for f in range(0, d - d % 4, 4):
            a, b, c, e = addresses[f], addresses[f + 1], addresses[f + 2], addresses[f + 3]
            for i in range(len(run)):
                row, at = run[i, f:], first + start + i
                row[0], row[1], row[2], row[3] = (
                    _value_at(a, at, rows),
                    _value_at(b, at, rows),
                    _value_at(c, at, rows),
                    _value_at(e, at, rows),
                )
        for f in range(d - d % 4, d):
            for i in range(len(run)):
                run[i, f] = _value_at(addresses[f], first + start + i, rows)
