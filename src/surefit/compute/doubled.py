"""Sums of products in doubled precision: a number is the unevaluated sum of a high and a low float64.

Kernels that use these must not reorder their arithmetic.
"""

from typing import Any

from numba import types

from surefit.compute.jit import inline
from surefit.compute.vector_type import operation


@operation
def _fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once on every CPU."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, _, values: builder.fma(*values)


@inline
def exact_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and what the rounding lost."""
    high = a + b
    part = high - a
    return high, (a - (high - part)) + (b - part)


@inline
def add_product(
    high: float, low: float, factor: float, other: float, other_low: float
) -> tuple[float, float]:
    """`(high + low) + factor * (other + other_low)`."""
    product = factor * other
    high, lost = exact_sum(high, product)
    return high, low + (lost + _fused(factor, other_low, _fused(factor, other, -product)))
