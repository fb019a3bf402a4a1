"""Vectors of a single register, for tiles that hold many sums at once."""

from typing import Any

from numba import types

from surefit.compute.vector_type import VectorType, operation, shuffle


@operation
def one_register(_: Any, array: Any) -> Any:
    """Zeros, half as many as a vector loaded from this array has."""
    vector = VectorType(array.dtype, VectorType(array.dtype).lanes // 2)
    return vector(array), lambda context, *_: context.get_value_type(vector)(None)


@operation
def four_totals(_: Any, vectors: types.UniTuple) -> Any:
    """The totals of four vectors as one of four lanes, in a third of the steps that they take apart."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def pair_sums(first: Any, second: Any, length: int) -> Any:
            return builder.fadd(*(shuffle(builder, first, second, range(s, length, 2)) for s in (0, 1)))

        a, b, c, d = (builder.extract_value(arguments[0], i) for i in range(4))
        length = 2 * a.type.count
        first, second = pair_sums(a, b, length), pair_sums(c, d, length)
        if length == 4:
            return shuffle(builder, first, second, range(4))
        sums = pair_sums(first, second, length)
        while sums.type.count > 4:
            sums = pair_sums(sums, sums, sums.type.count)
        return sums

    return VectorType(vectors.dtype.dtype, 4)(vectors), emit
