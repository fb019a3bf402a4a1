"""Explicit SIMD for kernels: loading, storing and reducing vectors of floats or integers.

Offsets count elements from the start of a C-ordered array of any shape. Where an operation takes
`like`, its result has that vector's precision and number of lanes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from surefit.compute.vector_type import (
    VECTOR_BYTES,
    VectorType,
    as_vector,
    as_vectors,
    broadcast,
    call_llvm,
    common_vector,
    element_pointer,
    operation,
    read_vector,
    shuffle,
)

#: In a kernel, a value of `VectorType`.
type Vector = Any

_CACHE_LINE = 64


def lane_count(dtype: Any) -> int:
    """How many values of `dtype` a vector holds. For Python; kernels use `lanes`."""
    return VECTOR_BYTES // int(np.dtype(dtype).itemsize)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Any:
    """`np.zeros` starting on a cache line, so that no vector load straddles two."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _CACHE_LINE)


@operation
def lanes(_: Any, source: Any) -> Any:
    """The number of lanes in a vector, or in one loaded from an array: a compile-time constant."""
    count = (source if isinstance(source, VectorType) else VectorType(source.dtype)).lanes
    return types.intp(source), lambda context, *_: context.get_constant(types.intp, count)


def _loader(array: Any, target: VectorType) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, array, arguments[0], arguments[1], target.lanes)
        stored = VectorType(array.dtype, target.lanes)
        return as_vector(context, builder, read_vector(builder, pointer, target.lanes), stored, target)

    return emit


@operation
def load(_: Any, array: Any, offset: Any) -> Any:
    vector = VectorType(array.dtype)
    return vector(array, types.intp), _loader(array, vector)


@operation
def load_like(_: Any, array: Any, offset: Any, like: Any) -> Any:
    return like(array, types.intp, like), _loader(array, like)


@operation
def load_first(_: Any, array: Any, offset: Any, count: Any, like: Any) -> Any:
    """For a ragged end: `count` values (at least one), then zeros. No memory beyond them is touched."""
    stored = VectorType(array.dtype, like.lanes)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        size = arguments[2]
        size = builder.select(
            builder.icmp_signed("<", size, size.type(like.lanes)), size, size.type(like.lanes)
        )
        pointer = element_pointer(context, builder, array, arguments[0], arguments[1], size)
        limit = as_vector(context, builder, size, types.intp, VectorType(types.int32, like.lanes))
        wanted = builder.icmp_signed("<", ir.Constant(limit.type, list(range(like.lanes))), limit)
        kind = context.get_value_type(stored)
        inputs = [builder.bitcast(pointer, kind.as_pointer()), ir.IntType(32)(1), wanted, kind(None)]
        name = f"llvm.masked.load.v{like.lanes}{kind.element.intrinsic_name}.p0"
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [i.type for i in inputs]), name
        )
        return as_vector(context, builder, builder.call(function, inputs), stored, like)

    return like(array, types.intp, types.intp, like), emit


@operation
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write every lane, converted to the array's type."""
    if not array.mutable:
        return None

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer = element_pointer(context, builder, array, arguments[0], arguments[1], vector.lanes)
        value = as_vector(context, builder, arguments[2], vector, VectorType(array.dtype, vector.lanes))
        builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)

    return types.void(array, types.intp, vector), emit


@operation
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start bringing the cache line at `offset` from memory. Harmless beyond the array's end."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        inputs = [address, *map(ir.IntType(32), (0, 3, 1))]  # for reading, into every cache, data
        signature = ir.FunctionType(ir.VoidType(), [i.type for i in inputs])
        builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0"), inputs)

    return types.void(array, types.intp), emit


@operation
def splat(_: Any, scalar: Any) -> Any:
    """A vector of the scalar's own type, with that value in every lane."""
    vector = VectorType(scalar)
    return vector(scalar), lambda context, builder, _, values: broadcast(builder, values[0], vector.lanes)


@operation
def fill(_: Any, like: Any, value: Any) -> Any:
    """A vector like this one (or like one loaded from this array) made from a scalar or another vector."""
    vector = like if isinstance(like, VectorType) else VectorType(like.dtype)
    return vector(like, value), lambda context, builder, _, v: as_vector(
        context, builder, v[1], value, vector
    )


@operation
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """The same lanes as `np.float32`, `np.float64`, `np.int32` or `np.int64`."""
    target = VectorType(dtype.instance_type, vector.lanes)
    return target(vector, dtype), lambda context, builder, _, v: as_vector(
        context, builder, v[0], vector, target
    )


@operation
def reinterpret(_: Any, vector: Any) -> Any:
    """The bits of floats as integers of the same size, or the other way round."""
    family = "int" if isinstance(vector.dtype, types.Float) else "float"
    target = VectorType(getattr(types, f"{family}{vector.dtype.bitwidth}"), vector.lanes)
    return target(vector), lambda context, builder, _, v: builder.bitcast(
        v[0], context.get_value_type(target)
    )


@operation
def lane_numbers(_: Any, like: Any) -> Any:
    """0, 1, 2, ..."""
    return like(like), lambda context, *_: ir.Constant(context.get_value_type(like), list(range(like.lanes)))


def _lanewise(instruction: Callable[..., Any], *kinds: Any) -> Any:
    vector = common_vector(*kinds)
    if vector is None:
        return None
    return vector(*kinds), lambda context, builder, _, values: instruction(
        builder, *as_vectors(context, builder, values, kinds, vector)
    )


def _less(builder: Any, a: Any, b: Any) -> Any:
    is_integer = isinstance(a.type.element, ir.IntType)
    return builder.icmp_signed("<", a, b) if is_integer else builder.fcmp_ordered("<", a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_less(builder, a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_less(builder, b, a), a, b)


def _sum(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if isinstance(a.type.element, ir.IntType) else builder.fadd(a, b)


@operation
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once where the CPU can."""
    return _lanewise(lambda builder, *vectors: call_llvm(builder, "fmuladd", *vectors), a, b, c)


@operation
def sqrt(_: Any, a: Any) -> Any:
    return _lanewise(lambda builder, vector: call_llvm(builder, "sqrt", vector), a)


@operation
def minimum(_: Any, a: Any, b: Any) -> Any:
    """`a if a < b else b`, so a NaN in `a` is passed over."""
    return _lanewise(_smaller, a, b)


@operation
def maximum(_: Any, a: Any, b: Any) -> Any:
    """`a if a > b else b`, so a NaN in `a` is passed over."""
    return _lanewise(_larger, a, b)


@operation
def where(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if mask else otherwise`. One of the two may be a scalar."""
    vector = common_vector(then, otherwise)
    if vector is None or mask != vector.mask:
        return None
    return vector(mask, then, otherwise), lambda context, builder, _, values: builder.select(
        values[0], *as_vectors(context, builder, values[1:], (then, otherwise), vector)
    )


def _reduction(combine: Callable[..., Any], vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value = arguments[0]
        while half := value.type.count // 2:
            value = combine(builder, *(shuffle(builder, value, value, range(s, s + half)) for s in (0, half)))
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@operation
def total(_: Any, vector: Any) -> Any:
    return _reduction(_sum, vector)


@operation
def smallest(_: Any, vector: Any) -> Any:
    return _reduction(_smaller, vector)


@operation
def largest(_: Any, vector: Any) -> Any:
    return _reduction(_larger, vector)


@operation
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""
    return types.int64(mask), lambda context, builder, _, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64)
    )


@operation
def lowest_bit(_: Any, integer: Any) -> Any:
    """The position of the lowest set bit, of which there must be one. `n &= n - 1` clears it."""
    return types.int64(types.int64), lambda context, builder, _, v: builder.cttz(v[0], cgutils.true_bit)


@operation
def count_bits(_: Any, integer: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@operation
def gather(_: Any, array: Any, indices: Any) -> Any:
    """The elements at a vector of offsets. Single loads, which most CPUs do faster than their gather."""
    vector = VectorType(array.dtype, indices.lanes)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value = context.get_value_type(vector)(ir.Undefined)
        for lane in map(ir.IntType(32), range(vector.lanes)):
            offset = context.cast(
                builder, builder.extract_element(arguments[1], lane), indices.dtype, types.intp
            )
            element = builder.load(element_pointer(context, builder, array, arguments[0], offset, 1))
            value = builder.insert_element(value, element, lane)
        return value

    return vector(array, indices), emit
