"""The compiled loops, called directly on ragged sizes."""

import numpy as np
import pytest
from scipy import sparse

from surefit.compute.jit import kernel
from surefit.compute.quick_exp import exp2
from surefit.compute.simd import lanes, load, store
from surefit.svm.gram import Gram
from surefit.svm.kernel_function import Kernel, padded, scale_gamma
from surefit.svm.kernel_matrix import CachedMatrix
from surefit.svm.placing import Space
from surefit.svm.smo import KernelProblem
from tests.svm.naive import kernel_values, noisy_classes

KERNELS = [Kernel("rbf", 0.1), Kernel("poly", 0.1, 1.0, 3), Kernel("sigmoid", 0.1, -0.5)]


@kernel
def powers_of_two(values):
    for at in range(0, len(values), lanes(values)):
        store(values, at, exp2(load(values, at)))


@pytest.mark.kernels
def test_quick_powers_of_two_are_within_two_ulps_and_never_tiny():
    exponents = np.linspace(-100, 60, 64_000, dtype=np.float32)
    values = exponents.copy()
    powers_of_two(values)
    np.testing.assert_allclose(values, np.exp2(np.maximum(exponents, -60), dtype=np.float64), rtol=2**-22)


@pytest.mark.kernels
@pytest.mark.parametrize("function", KERNELS, ids=lambda function: function.name)
@pytest.mark.parametrize(
    ("d", "density", "dtype"),
    [(1, 1, np.float32), (7, 1, np.float32), (5, 1, np.float64), (37, 1, np.float64), (90, 0.05, np.float32)],
)
def test_stored_and_summed_values_match_the_formula(function, d, density, dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(301, d)) * (rng.random((301, d)) < density)
    space = Space(X, function)
    assert space.is_sparse == (density < 1)
    rows = space.place(X, dtype)
    expected = kernel_values(function.name, X, X, function.gamma, function.coef0, function.degree)
    error = 30 * np.finfo(dtype).eps * np.abs(expected).max()
    for n_sources, n_targets in (1, 1), (3, 33), (258, 17), (301, 301):
        sources, targets = rng.permutation(301)[:n_sources], rng.permutation(301)[:n_targets]
        wanted, weights = expected[np.ix_(sources, targets)], rng.normal(size=n_sources)
        matrix = np.empty((n_sources, padded(n_targets, dtype)), dtype)
        rows.write(sources, targets, matrix, np.arange(n_sources))
        np.testing.assert_allclose(matrix[:, :n_targets], wanted, rtol=0, atol=error)
        np.testing.assert_allclose(
            rows.times(sources, weights, targets), weights @ matrix[:, :n_targets], atol=1e-10
        )


@pytest.mark.kernels
@pytest.mark.parametrize("n", [2, 15, 33, 601])
def test_the_solver_meets_the_optimality_conditions_on_ragged_sizes(n):
    X, y = noisy_classes(n, 3)
    signs = 2.0 * y - 1
    problem = KernelProblem(Gram.of_rows(X, KERNELS[0], 0), np.arange(n), signs, np.ones(n))
    solution = problem.solve(1.0, 1e-3, None)
    margins = signs * (kernel_values("rbf", X, X, 0.1) @ solution.multipliers + solution.intercept)
    assert (margins[np.abs(solution.multipliers) < 1] > 1 - 1e-3).all()
    assert (margins[solution.multipliers != 0] < 1 + 1e-3).all()


@pytest.mark.parametrize("n_bytes", [4, 20_000, 10**6])
def test_a_cache_of_any_size_gives_the_same_values_as_its_targets_change(n_bytes):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 4))
    cache = CachedMatrix(Space(X, KERNELS[0]).place(X, np.float32), n_bytes)
    expected = kernel_values("rbf", X, X, 0.1)
    for size in 200, 200, 130, 130, 41, 200:
        targets = np.arange(0, 200)[-size:].copy()
        cache.focus(targets, rng.random(size) < 0.7)
        sources, weights, block = rng.permutation(targets)[:30], rng.normal(size=30), np.empty((30, 32), "f4")
        cache.block(sources, block)
        np.testing.assert_allclose(block[:, :30], expected[np.ix_(sources, sources)], atol=1e-6)
        for some in targets, np.arange(50):
            wanted = weights @ expected[np.ix_(sources, some)]
            np.testing.assert_allclose(cache.times(sources, weights, some), wanted, atol=1e-5)


def test_standardised_one_hot_columns_are_seen_to_be_sparse():
    X = np.eye(60)[np.random.default_rng(0).integers(60, size=2000)]
    assert Space((X - X.mean(axis=0)) / X.std(axis=0), KERNELS[0]).is_sparse


def test_the_scale_of_gamma_counts_a_weight_as_repeats():
    X = noisy_classes(30, 4)[0].clip(0)
    counts = np.arange(30) % 3 + 1.0
    expected = 1 / (4 * X.repeat(counts.astype(int), axis=0).var())
    assert scale_gamma(X, counts) == pytest.approx(expected)
    assert scale_gamma(sparse.csr_array(X), counts) == pytest.approx(expected)
    assert scale_gamma(np.full((7, 3), 0.1), None) == 1
