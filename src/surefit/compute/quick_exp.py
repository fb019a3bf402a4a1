"""Powers of two at half the cost of `simd_math.exp`, for sums in which tiny terms do not matter."""

import math
from collections.abc import Callable
from typing import Any

from surefit.compute.simd import Vector, maximum, reinterpret
from surefit.compute.simd_math import _by_precision, _polynomial, exp

# The polynomial that meets 2^r at the seven Chebyshev points of [-1/2, 1/2], highest power first.
_COEFFICIENTS = (0.000154614447, 0.00134004282, 0.00961805668, 0.0555032723, 0.240226509, 0.693147207, 1.0)
_ROUNDER = 1.5 * 2.0**23  # adding this leaves the nearest whole number in the low bits
_LOWEST = -60.0  # so that products of the results are never subnormal, which would be slow


@_by_precision
def exp2(precision: Any) -> Callable[[Vector], Vector]:
    """2 to the power x, for x below 127. In float32, results below 2⁻⁶⁰ are raised to that."""
    if precision.bits == 64:
        return lambda x: exp(x * math.log(2))

    def compute(x: Vector) -> Vector:
        x = maximum(x, _LOWEST)
        shifted = x + _ROUNDER
        fraction = _polynomial(x - (shifted - _ROUNDER), _COEFFICIENTS)
        return reinterpret(reinterpret(fraction) + (reinterpret(shifted) << 23))

    return compute
