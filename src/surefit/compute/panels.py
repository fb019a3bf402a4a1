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
from surefit.compute.vector_type import INT32, VectorType, element_pointer, operation, read_vector, shuffle

_SQUARE = 4  # columns are transposed in squares of this side, which suits every instruction set


class Frame(NamedTuple):
    """Coordinates `(x - origin) * scale` in which typical rows are of size one, as float32 needs."""

    origin: FloatArray
    scale: float

    @staticmethod
    def plain(n_columns: int) -> "Frame":
        """The rows as they are."""
        return Frame(np.zeros(n_columns), 1.0)

    @staticmethod
    def around(sample: FloatArray, dtype: Any) -> "Frame":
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


def _row_starts(context: Any, builder: Any, kinds: Any, arguments: Any, count: int, width: int) -> list[Any]:
    """Pointers to `X[picks[first + lane], column]`, the last pick standing in for those beyond it."""
    X, picks, first, column = arguments[:4]
    index = first.type
    n_columns = builder.extract_value(context.make_array(kinds[0])(context, builder, X).shape, 1)
    last = builder.sub(context.make_array(kinds[1])(context, builder, picks).nitems, index(1))
    pointers = []
    for lane in range(count):
        position = builder.add(first, index(lane))
        position = builder.select(builder.icmp_signed("<", position, last), position, last)
        row = builder.load(element_pointer(context, builder, kinds[1], picks, position, 1))
        offset = builder.add(
            builder.mul(context.cast(builder, row, kinds[1].dtype, types.intp), n_columns), column
        )
        pointers.append(element_pointer(context, builder, kinds[0], X, offset, width))
    return pointers


@operation
def _column(_: Any, X: Any, picks: Any, first: Any, column: Any, like: Any) -> Any:
    """One column of the picked rows, in the rows' own precision."""
    vector = VectorType(X.dtype, like.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.get_value_type(vector)(ir.Undefined)
        for lane, pointer in enumerate(
            _row_starts(context, builder, signature.args, arguments, like.lanes, 1)
        ):
            value = builder.insert_element(value, builder.load(pointer), INT32(lane))
        return value

    return vector(X, picks, types.intp, types.intp, like), emit


@operation
def _four_columns(_: Any, X: Any, picks: Any, first: Any, column: Any, like: Any) -> Any:
    """As `_column`, for four columns at once: a load for each row, then transposes of 4 x 4."""
    result = types.UniTuple(VectorType(X.dtype, like.lanes), _SQUARE)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def join(parts: list[Any]) -> Any:
            if len(parts) == 1:
                return parts[0]
            left, right = join(parts[: len(parts) // 2]), join(parts[len(parts) // 2 :])
            return shuffle(builder, left, right, range(2 * left.type.count))

        def mix(a: Any, b: Any, pattern: tuple[int, ...]) -> Any:
            """In each square, take lanes 0-3 from `a` and 4-7 from `b`."""
            squares = range(0, like.lanes, _SQUARE)
            return shuffle(builder, a, b, [s + p % 4 + p // 4 * like.lanes for s in squares for p in pattern])

        pointers = _row_starts(context, builder, signature.args, arguments, like.lanes, _SQUARE)
        rows = [read_vector(builder, pointer, _SQUARE) for pointer in pointers]
        a, b, c, d = (join(rows[r::_SQUARE]) for r in range(_SQUARE))
        pairs = [(mix(a, b, half), mix(c, d, half)) for half in ((0, 4, 1, 5), (2, 6, 3, 7))]
        columns = [mix(*pair, half) for pair in pairs for half in ((0, 1, 4, 5), (2, 3, 6, 7))]
        return cgutils.pack_array(builder, columns)

    return result(X, picks, types.intp, types.intp, like), emit


@inline
def pack(X: FloatArray, picks: IntArray, first: int, frame: Frame, panel: FloatArray) -> Vector:
    """Fill `panel` with rows `picks[first]`, `picks[first + 1]`, ... of `X`, and return their `|x|²`.

    Lanes beyond the end of `picks` repeat its last row.
    """
    norms = fill(panel, 0)
    whole = X.shape[1] - X.shape[1] % _SQUARE
    for f in range(0, whole, _SQUARE):
        columns = _four_columns(X, picks, first, f, norms)
        for c in range(_SQUARE):
            values = fill(norms, (columns[c] - frame.origin[f + c]) * frame.scale)
            store(panel, (f + c) * lanes(panel), values)
            norms = fma(values, values, norms)
    for f in range(whole, X.shape[1]):
        values = fill(norms, (_column(X, picks, first, f, norms) - frame.origin[f]) * frame.scale)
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
