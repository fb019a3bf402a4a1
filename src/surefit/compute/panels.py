"""Laying points side by side for the distance tile, centred and scaled on the way."""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from surefit.compute.arrays import FloatArray, IntArray, read_only
from surefit.compute.blocks import spans
from surefit.compute.jit import inline, kernel
from surefit.compute.simd import Vector, aligned_zeros, fill, fma, lane_count, lanes, store
from surefit.compute.threads import spread
from surefit.compute.vector_type import (
    INT32,
    VectorType,
    as_vector,
    element_pointer,
    operation,
    read_vector,
    shuffle,
)

_SQUARE = 4  # columns are transposed in squares of this side, which suits every instruction set


class Frame(NamedTuple):
    """Coordinates `(x - origin) * scale` in which typical rows are of size one, as float32 needs."""

    origin: FloatArray
    scale: float

    @staticmethod
    def plain(n_columns: int) -> Frame:
        """The rows as they are."""
        return Frame(np.zeros(n_columns), 1.0)

    @staticmethod
    def around(sample: FloatArray, dtype: Any) -> Frame:
        """A frame for rows of `dtype` that resemble `sample`. Medians keep outliers from skewing it.

        The origin is exact in `dtype` and the scale is a power of two, so a row is rounded only once
        on the way in (twice if it is then narrowed).
        """
        middle = len(sample) // 2
        largest = float(np.finfo(dtype).max)
        origin = np.partition(sample, middle, axis=0)[middle].astype(np.float64).clip(-largest, largest)
        origin = origin.astype(dtype).astype(np.float64)
        reach = np.sort(np.abs(sample - origin).max(axis=1))
        reach = reach[reach > 0]
        exponent = math.frexp(reach[len(reach) // 2])[1] if len(reach) else 0
        limit = int(np.finfo(dtype).maxexp) - 8
        return Frame(origin, 2.0 ** -max(-limit, min(exponent, limit)))


def empty_panel(n_columns: int, dtype: Any) -> FloatArray:
    return aligned_zeros((n_columns, lane_count(dtype)), dtype)  # type: ignore[no-any-return]


@operation
def row_starts(_: Any, X: Any, picks: Any, first: Any, like: Any) -> Any:
    """For each lane, the offset in `X` of row `picks[first + lane]`. The last pick fills spare lanes."""
    result = types.UniTuple(types.intp, like.lanes)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        index = arguments[2].type
        n_columns = builder.extract_value(context.make_array(X)(context, builder, arguments[0]).shape, 1)
        last = builder.sub(context.make_array(picks)(context, builder, arguments[1]).nitems, index(1))
        starts = []
        for lane in range(like.lanes):
            position = builder.add(arguments[2], index(lane))
            position = builder.select(builder.icmp_signed("<", position, last), position, last)
            row = builder.load(element_pointer(context, builder, picks, arguments[1], position, 1))
            starts.append(builder.mul(context.cast(builder, row, picks.dtype, types.intp), n_columns))
        return cgutils.pack_array(builder, starts)

    return result(X, picks, types.intp, like), emit


def _cells(context: Any, builder: Any, X: Any, arguments: Any, width: int) -> list[Any]:
    """Pointers to one column of the rows that start at the given offsets."""
    array, starts, column = arguments
    offsets = (builder.add(start, column) for start in cgutils.unpack_tuple(builder, starts))
    return [element_pointer(context, builder, X, array, offset, width) for offset in offsets]


@operation
def _column(_: Any, X: Any, starts: Any, column: Any) -> Any:
    vector = VectorType(X.dtype, starts.count)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value = context.get_value_type(vector)(ir.Undefined)
        for lane, pointer in enumerate(_cells(context, builder, X, arguments, 1)):
            value = builder.insert_element(value, builder.load(pointer), INT32(lane))
        return value

    return vector(X, starts, types.intp), emit


@operation
def load_squares(_: Any, X: Any, starts: Any, column: Any) -> Any:
    """Four columns of the rows, as squares side by side: vector r holds rows r, r + 4, and so on."""
    result = types.UniTuple(VectorType(X.dtype, starts.count), _SQUARE)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def join(parts: list[Any]) -> Any:
            if len(parts) == 1:
                return parts[0]
            left, right = join(parts[: len(parts) // 2]), join(parts[len(parts) // 2 :])
            return shuffle(builder, left, right, range(2 * left.type.count))

        rows = [
            read_vector(builder, cell, _SQUARE) for cell in _cells(context, builder, X, arguments, _SQUARE)
        ]
        return cgutils.pack_array(builder, [join(rows[r::_SQUARE]) for r in range(_SQUARE)])

    return result(X, starts, types.intp), emit


@operation
def _in_each_square(_: Any, values: Any, first: Any, like: Any) -> Any:
    """Four values, repeated across a vector."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, values, arguments[0], arguments[1], _SQUARE)
        kinds = VectorType(values.dtype, _SQUARE), VectorType(like.dtype, _SQUARE)
        four = as_vector(context, builder, read_vector(builder, pointer, _SQUARE), *kinds)
        return shuffle(builder, four, four, [lane % _SQUARE for lane in range(like.lanes)])

    return like(values, types.intp, like), emit


@operation
def transpose_squares(_: Any, squares: Any) -> Any:
    """Turn what `load_squares` gives into a vector for each column."""
    width = squares.dtype.lanes

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def mix(a: Any, b: Any, pattern: tuple[int, ...]) -> Any:
            """In each square, take lanes 0-3 from `a` and 4-7 from `b`."""
            return shuffle(
                builder, a, b, [s + p % 4 + p // 4 * width for s in range(0, width, 4) for p in pattern]
            )

        a, b, c, d = cgutils.unpack_tuple(builder, arguments[0])
        pairs = [(mix(a, b, half), mix(c, d, half)) for half in ((0, 4, 1, 5), (2, 6, 3, 7))]
        return cgutils.pack_array(
            builder, [mix(p, q, half) for p, q in pairs for half in ((0, 1, 4, 5), (2, 3, 6, 7))]
        )

    return squares(squares), emit


@inline
def pack(X: FloatArray, picks: IntArray, first: int, frame: Frame, panel: FloatArray) -> Vector:
    """Fill `panel` with rows `picks[first]`, `picks[first + 1]`, ... of `X`, and return their `|x|²`.

    Lanes beyond the end of `picks` repeat its last row.
    """
    norms, scale = fill(panel, 0), frame.scale
    starts = row_starts(X, picks, first, norms)
    whole = X.shape[1] - X.shape[1] % _SQUARE
    for f in range(0, whole, _SQUARE):
        a, b, c, d = load_squares(X, starts, f)
        origin = _in_each_square(frame.origin, f, a)
        columns = transpose_squares(
            (
                fill(norms, (a - origin) * scale),
                fill(norms, (b - origin) * scale),
                fill(norms, (c - origin) * scale),
                fill(norms, (d - origin) * scale),
            )
        )
        for column in range(_SQUARE):
            store(panel, (f + column) * lanes(panel), columns[column])
            norms = fma(columns[column], columns[column], norms)
    for f in range(whole, X.shape[1]):
        values = fill(norms, (_column(X, starts, f) - frame.origin[f]) * scale)
        store(panel, f * lanes(panel), values)
        norms = fma(values, values, norms)
    return norms


class Panels(NamedTuple):
    """Many points packed once: point `i` is lane `i % lanes` of `values[i // lanes]`."""

    values: FloatArray
    norms: FloatArray


def pack_all(X: FloatArray, picks: IntArray, frame: Frame, dtype: Any) -> Panels:
    """The picked rows of `X`, in that order, as panels of `dtype`. Spare lanes repeat the last."""
    width = lane_count(dtype)
    count = -(-len(picks) // width)
    panels = Panels(aligned_zeros((count, X.shape[1], width), dtype), aligned_zeros((count * width,), dtype))
    rows, picks = read_only(X), read_only(np.ascontiguousarray(picks, np.int64))
    spread(
        lambda s: _pack_span(rows, picks, frame, panels, s.start, s.stop), spans(count, width * X.shape[1])
    )
    return panels


@kernel
def _pack_span(X: FloatArray, picks: IntArray, frame: Frame, panels: Panels, start: int, stop: int) -> None:
    for p in range(start, stop):
        first = p * lanes(panels.values)
        store(panels.norms, first, pack(X, picks, first, frame, panels.values[p]))
