"""Square roots on the multipliers, for kernels in which the divider is the bottleneck."""

from surefit.compute.jit import inline
from surefit.compute.simd import Vector, fma, reinterpret

# Halving a float's bits halves its exponent. Taken from this, they give 1/√x to within 3.5%.
_GUESS = 0x5FE6EB50C7B537A9


@inline
def sqrt_by_products(x: Vector) -> Vector:
    """√x to 15 digits, for float64 that is 0 or normal. Each of Goldschmidt's steps doubles the digits."""
    reciprocal = reinterpret(_GUESS - (reinterpret(x) >> 1))
    root, half_reciprocal = x * reciprocal, reciprocal * 0.5
    for _ in range(4):
        error = fma(-root, half_reciprocal, 0.5)
        root, half_reciprocal = fma(root, error, root), fma(half_reciprocal, error, half_reciprocal)
    return root
