import numpy as np
import pytest

from surefit.compute import simd
from surefit.compute.jit import kernel
from surefit.compute.simd_math import exp, log1p

pytestmark = [pytest.mark.kernels, pytest.mark.parametrize("dtype", [np.float32, np.float64])]


@kernel
def arithmetic(a, b, out):
    x, y = simd.load(a, 0), simd.load(b, 0)
    n = simd.lanes(a)
    simd.store(out, 0, (x + y) * 2 - 1 / y)
    simd.store(out, n, simd.fma(x, y, -x))
    simd.store(out, 2 * n, simd.sqrt(abs(x)))
    simd.store(out, 3 * n, simd.minimum(x, y) - simd.maximum(x, 0))
    simd.store(out, 4 * n, simd.where((x < y) & ~(x >= 0.5) | (y == 3), simd.lane_numbers(x), -1))
    simd.prefetch(a, 1000)
    mask = simd.bits(x > 0)
    return (
        simd.total(x),
        simd.smallest(x),
        simd.largest(x),
        x[1],
        mask,
        simd.count_bits(mask),
        simd.lowest_bit(mask),
    )


def test_operations_equal_numpy(dtype):
    n = simd.lane_count(dtype)
    x, y = np.random.default_rng(0).normal(size=(2, n)).astype(dtype)
    x[:2] = -1, 1
    out = np.empty((5, n))
    total, smallest, largest, second, mask, count, lowest = arithmetic(x, y, out)
    expected = [
        (x + y) * 2 - 1 / y,
        x * y - x,
        np.sqrt(abs(x)),
        np.minimum(x, y) - np.maximum(x, 0),
        np.where((x < y) & (x < 0.5), np.arange(n), -1),
    ]
    np.testing.assert_allclose(out, expected, atol=8 * np.finfo(dtype).eps)
    assert total == pytest.approx(x.sum(), abs=1e-5)
    assert (smallest, largest, second) == (x.min(), x.max(), 1)
    assert (mask, count, lowest) == (sum(1 << int(i) for i in np.flatnonzero(x > 0)), (x > 0).sum(), 1)


@kernel
def ragged_sum(values):
    sums = simd.splat(0.0)
    for start in range(0, len(values), simd.lanes(sums)):
        sums += simd.load_first(values, start, len(values) - start, sums)
    return simd.total(sums)


def test_a_ragged_load_reads_nothing_past_the_end(dtype):
    values = np.arange(1, 100, dtype=dtype)
    assert [ragged_sum(values[:n]) for n in range(40)] == [n * (n + 1) / 2 for n in range(40)]


@kernel
def elementary(x, exps, logs):
    for start in range(0, len(x), simd.lanes(x)):
        simd.store(exps, start, exp(simd.load(x, start)))
        simd.store(logs, start, log1p(simd.load(x, start)))


def apply(x):
    exps, logs = np.empty((2, len(x)), x.dtype)
    elementary(x, exps, logs)
    return exps, logs


def ulps(got, exact):
    return np.max(np.abs(got - exact) / np.spacing(np.abs(exact).astype(got.dtype)))


def test_exp_is_within_two_ulps(dtype):
    limits = np.log([np.finfo(dtype).tiny, np.finfo(dtype).max]) * 0.9999
    x = np.r_[np.linspace(*limits, 2**16), np.linspace(-2, 2, 2**16)].astype(dtype)
    assert ulps(apply(x)[0], np.exp(x.astype(np.longdouble))) <= 2


def test_exp_at_the_edges(dtype):
    x = np.resize(np.array([0, -1000, -np.inf, 1000, np.inf, np.nan, -1e30, 1e30], dtype), 64)
    np.testing.assert_array_equal(apply(x)[0][:8], [1, 0, 0, np.inf, np.inf, np.nan, 0, np.inf])


def test_log1p_is_within_two_ulps(dtype):
    x = np.r_[np.logspace(-30, 30, 2**16), np.linspace(-0.999, 3, 2**16)].astype(dtype)
    assert ulps(apply(x)[1], np.log1p(x.astype(np.longdouble))) <= 2
