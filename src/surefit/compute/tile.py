"""The distance tile: a vector of points against `HEIGHT` rows at once, entirely in registers.

The points lie in a *panel* (see `panels.py`), an array of shape `(columns, lanes)` whose lanes run
across points. The rows, `others`, are an ordinary C-ordered array of either precision. A tile is a
tuple of `HEIGHT` vectors, one for each of `others[first]`, `others[first + 1]`, ...; past the end of
`others`, its last row stands in. Whoever asks for a tile fuses the last step onto it while it is
still in registers: nearest centres, a count within eps, a sum of roots or of exponentials.

`dot_tile` is the fast one, and cancels: trust it only beyond `rounding_error`, and recheck the rest
with `squared_tile` in float64 or with `squared_distance`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from surefit.compute.arrays import FloatArray
from surefit.compute.jit import inline
from surefit.compute.vector_type import (
    VectorType,
    as_vector,
    call_llvm,
    element_pointer,
    operation,
    read_vector,
)

#: With vectors two registers wide, this makes eight accumulators: enough to keep two FMA units busy.
HEIGHT = 4


def _tile(step: Callable[..., Any], panel: Any, others: Any, offsets: Any = None) -> Any:
    """Emit `for f in columns: for r in range(HEIGHT): sums[r] = step(sums[r], panel[f], others[r, f])`."""
    vector = VectorType(panel.dtype)
    result = types.UniTuple(vector, HEIGHT)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = arguments[-1]
        index = first.type
        n_rows, n_columns = cgutils.unpack_tuple(
            builder, context.make_array(others)(context, builder, arguments[1]).shape
        )
        last = builder.sub(n_rows, index(1))

        def spread(pointer: Any, kind: Any) -> Any:
            return as_vector(context, builder, builder.load(pointer), kind.dtype, vector)

        rows, sums = [], []
        for r in range(HEIGHT):
            row = builder.add(first, index(r))
            row = builder.select(builder.icmp_signed("<", row, last), row, last)
            rows.append(
                element_pointer(
                    context, builder, others, arguments[1], builder.mul(row, n_columns), n_columns
                )
            )
            start = context.get_value_type(vector)(None)
            if offsets is not None:
                start = spread(element_pointer(context, builder, offsets, arguments[2], row, 1), offsets)
            sums.append(cgutils.alloca_once_value(builder, start))
        with cgutils.for_range(builder, n_columns) as loop:
            offset = builder.mul(loop.index, index(vector.lanes))
            points = read_vector(
                builder,
                element_pointer(context, builder, panel, arguments[0], offset, vector.lanes),
                vector.lanes,
            )
            for row, slot in zip(rows, sums, strict=True):
                value = spread(builder.gep(row, [loop.index]), others)
                builder.store(step(builder, builder.load(slot), points, value), slot)
        return context.make_tuple(builder, result, [builder.load(slot) for slot in sums])

    inputs = (panel, others) if offsets is None else (panel, others, offsets)
    return result(*inputs, types.intp), emit


@operation
def dot_tile(_: Any, panel: Any, others: Any, offsets: Any, first: Any) -> Any:
    """`offsets[j] + x · others[j]`. With `-2y` for `others` and `|y|²` for `offsets`: `|x - y|² - |x|²`."""
    return _tile(
        lambda builder, total, x, y: call_llvm(builder, "fmuladd", x, y, total), panel, others, offsets
    )


@operation
def squared_tile(_: Any, panel: Any, others: Any, first: Any) -> Any:
    """`|x - y|²` by direct subtraction, which does not cancel."""

    def step(builder: Any, total: Any, x: Any, y: Any) -> Any:
        difference = builder.fsub(x, y)
        return call_llvm(builder, "fmuladd", difference, difference, total)

    return _tile(step, panel, others)


@operation
def manhattan_tile(_: Any, panel: Any, others: Any, first: Any) -> Any:
    """The sum of `|x - y|` over the columns."""

    def step(builder: Any, total: Any, x: Any, y: Any) -> Any:
        return builder.fadd(total, call_llvm(builder, "fabs", builder.fsub(x, y)))

    return _tile(step, panel, others)


@operation
def chebyshev_tile(_: Any, panel: Any, others: Any, first: Any) -> Any:
    """The largest `|x - y|` over the columns."""

    def step(builder: Any, most: Any, x: Any, y: Any) -> Any:
        gap = call_llvm(builder, "fabs", builder.fsub(x, y))
        return builder.select(builder.fcmp_ordered(">", gap, most), gap, most)

    return _tile(step, panel, others)


def rounding_error(n_columns: int, dtype: Any = np.float32) -> float:
    """A factor e such that `|x|² + dot_tile` is within `e (|x| + |y|)²` of `|x - y|²`, underflow aside.

    Each sum of products errs by at most one rounding per column (two without FMA, on terms that are
    at most half the total). The rest covers centring, converting and the last additions.
    """
    return (n_columns + 8) * float(np.finfo(dtype).eps)


@inline(reorder=True)
def squared_distance(X: FloatArray, i: int, Y: FloatArray, j: int) -> float:
    """`|X[i] - Y[j]|²` by direct subtraction in float64."""
    total = 0.0
    for f in range(X.shape[1]):
        difference = np.float64(X[i, f]) - np.float64(Y[j, f])
        total += difference * difference
    return total
