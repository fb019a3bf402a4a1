"""`exp` and `log1p` on vectors of float32 or float64, each within two units in the last place."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from surefit.compute.jit import INLINE_OPTIONS, inline
from surefit.compute.simd import Vector, convert, fill, fma, reinterpret, where

# ln 2 in two parts. The first has 16 bits, so that its product with an exponent is exact.
_LN2_HIGH = 0.693145751953125
_LN2_LOW = 1.42860682030941723212e-6


def _by_precision(build: Callable[[Any], Callable[[Vector], Vector]]) -> Callable[[Vector], Vector]:
    """An inline step whose constants come from the `np.finfo` of its argument."""

    def step(x: Vector) -> Vector:
        raise TypeError(f"{build.__name__} can only be called from a kernel")

    overload(step, jit_options=INLINE_OPTIONS, strict=False)(lambda x: build(np.finfo(str(x.dtype))))
    return step


@inline
def _polynomial(x: Vector, coefficients: Any) -> Vector:
    """Horner's rule, highest power first."""
    value = fill(x, coefficients[0])
    for i in range(1, len(coefficients)):
        value = fma(value, x, coefficients[i])
    return value


@_by_precision
def exp(precision: Any) -> Callable[[Vector], Vector]:
    """e to the power x. Results too small to be normal floats are 0, since those would be slow."""
    mantissa = int(precision.nmant)
    taylor = tuple(1 / math.factorial(n) for n in range(13 if precision.bits == 64 else 7, -1, -1))
    rounder = 1.5 * 2.0**mantissa  # adding this leaves the nearest whole number in the low bits
    lowest, highest = math.log(precision.tiny) + 1e-4, math.log(precision.max)

    def compute(x: Vector) -> Vector:
        # x = n ln 2 + r, with |r| <= ln 2 / 2, and e^x = 2^n e^r.
        shifted = fma(x, 1 / math.log(2), rounder)
        n = shifted - rounder
        r = fma(n, -_LN2_LOW, fma(n, -_LN2_HIGH, x))
        power = reinterpret(reinterpret(_polynomial(r, taylor)) + (reinterpret(shifted) << mantissa))
        return where(x < highest, where(x < lowest, 0, power), x + np.inf)

    return compute


@_by_precision
def log1p(precision: Any) -> Callable[[Vector], Vector]:
    """ln(1 + x) for finite x above -1."""
    mantissa = int(precision.nmant)
    series = tuple(2 / (2 * n + 1) for n in range(10 if precision.bits == 64 else 4, 0, -1))
    root_half = int(np.sqrt(precision.dtype.type(0.5)).view(f"int{precision.bits}"))

    def compute(x: Vector) -> Vector:
        # 1 + x = 2^n (1 + f), with 1 + f between √½ and √2, and ln(1 + f) = 2 atanh(f / (2 + f)).
        u = x + 1
        exponent = (reinterpret(u) - root_half) >> mantissa
        f = reinterpret(reinterpret(u) - (exponent << mantissa)) - 1
        n = fill(x, convert(exponent, np.int32))
        s = f / (f + 2)
        lost = (x - (u - 1)) / u  # what rounding 1 + x dropped
        small = fma(s, s * s * _polynomial(s * s, series) - f, fma(n, _LN2_LOW, lost))
        return fma(n, _LN2_HIGH, f + small)

    return compute
