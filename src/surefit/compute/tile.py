"""The distance tile: a vector of points against `HEIGHT` rows at once, entirely in registers.

The points lie in a *panel* (see `panels.py`), an array of shape `(columns, lanes)` whose lanes run
across points. The rows, `others`, are an ordinary C-ordered array of either precision. A tile is a
tuple of `HEIGHT` vectors, one for each of `others[first]`, `others[first + 1]`, ...; past the end of
`others`, its last row stands in. Whoever asks for a tile fuses the last step onto it while it is
still in registers: nearest centres, a count within eps, a sum of roots or of exponentials.

`dot_tile` is the fast one, and cancels: trust it only beyond `rounding_error`, and recheck the rest
with `squared_tile` in float64.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from surefit.compute.vector_type import (
    VectorType,
    as_vector,
    call_llvm,
    element_pointer,
    operation,
    read_vector,
    shuffle,
)

#: With vectors two registers wide, this makes eight accumulators: enough to keep two FMA units busy.
HEIGHT = 4


def _tile(
    step: Callable[..., Any], panel: Any, others: Any, offsets: Any = None, padded: bool = False
) -> Any:
    """Emit `for f in columns: for r in range(HEIGHT): sums[r] = step(sums[r], panel[f], others[r, f])`."""
    vector = VectorType(panel.dtype)
    result = types.UniTuple(vector, HEIGHT)
    inputs = (panel, others) if offsets is None else (panel, others, offsets)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = arguments[len(inputs)]
        index = first.type
        shape = context.make_array(others)(context, builder, arguments[1]).shape
        last = builder.sub(builder.extract_value(shape, 0), index(1))
        n_columns = arguments[-1] if padded else builder.extract_value(shape, 1)

        def pointer(position: int, offset: Any, count: Any) -> Any:
            return element_pointer(context, builder, inputs[position], arguments[position], offset, count)

        def in_every_lane(address: Any, kind: Any) -> Any:
            return as_vector(context, builder, builder.load(address), kind.dtype, vector)

        rows, sums = [], []
        for r in range(HEIGHT):
            row = builder.add(first, index(r))
            if not padded:
                row = builder.select(builder.icmp_signed("<", row, last), row, last)
            rows.append(pointer(1, builder.mul(row, n_columns), n_columns))
            zero = context.get_value_type(vector)(None)
            start = zero if offsets is None else in_every_lane(pointer(2, row, 1), offsets)
            sums.append(cgutils.alloca_once_value(builder, start))
        with cgutils.for_range(builder, n_columns) as loop:
            offset = builder.mul(loop.index, index(vector.lanes))
            points = read_vector(builder, pointer(0, offset, vector.lanes), vector.lanes)
            for row, slot in zip(rows, sums, strict=True):
                value = in_every_lane(builder.gep(row, [loop.index]), others)
                builder.store(step(builder, builder.load(slot), points, value), slot)
            body = builder.block
        _forbid_partial_unrolling(builder.module, body.terminator)
        return context.make_tuple(builder, result, [builder.load(slot) for slot in sums])

    return result(*inputs, *[types.intp] * (1 + padded)), emit


def _forbid_partial_unrolling(module: Any, back_edge: Any) -> None:
    """The loop is at full speed as it is, and with few columns a remainder loop costs more than the work."""
    option = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
    loop = ir.MDValue(module, [], str(len(module.metadata)))
    # LLVM wants a loop's metadata to name itself, which llvmlite can print but not hash.
    loop.operands = (ir.FormattedConstant(ir.MetaDataType(), loop.get_reference()), option)
    back_edge.set_metadata("llvm.loop", loop)


def _multiply_add(builder: Any, total: Any, x: Any, y: Any) -> Any:
    return call_llvm(builder, "fmuladd", x, y, total)


@operation
def dot_tile(_: Any, panel: Any, others: Any, offsets: Any, first: Any) -> Any:
    """`offsets[j] + x · others[j]`. With `-2y` for `others` and `|y|²` for `offsets`: `|x - y|² - |x|²`."""
    return _tile(_multiply_add, panel, others, offsets)


@operation
def padded_dot_tile(_: Any, panel: Any, others: Any, offsets: Any, first: Any, n_columns: Any) -> Any:
    """`dot_tile` for `others` that fill whole tiles. With a constant for `n_columns`, no loop remains."""
    return _tile(_multiply_add, panel, others, offsets, padded=True)


@operation
def paired_dot_tile(_: Any, panel: Any, others: Any, first: Any) -> Any:
    """`x · y`, where each int32 holds two int16 columns. x86 has one instruction for a step of this."""

    def step(builder: Any, total: Any, x: Any, y: Any) -> Any:
        count = 2 * x.type.count
        halves, wide = ir.VectorType(ir.IntType(16), count), ir.VectorType(ir.IntType(32), count)
        products = builder.mul(*(builder.sext(builder.bitcast(pairs, halves), wide) for pairs in (x, y)))
        even, odd = (shuffle(builder, products, products, range(half, count, 2)) for half in (0, 1))
        return builder.add(total, builder.add(even, odd))

    return _tile(step, panel, others)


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
