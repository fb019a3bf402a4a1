import numpy as np
import pytest

from surefit.compute import simd
from surefit.compute.jit import kernel
from surefit.compute.roots import sqrt_by_products


@kernel
def roots(x, out):
    for start in range(0, len(x), simd.lanes(x)):
        simd.store(out, start, sqrt_by_products(simd.load(x, start)))


@pytest.mark.kernels
def test_roots_have_fifteen_digits_over_the_whole_range():
    x = np.r_[0, np.logspace(-307, 308, 2**14 - 1), np.linspace(1, 4, 2**14)]
    out = np.empty_like(x)
    roots(x, out)
    np.testing.assert_allclose(out, np.sqrt(x), rtol=1e-15, atol=0)
