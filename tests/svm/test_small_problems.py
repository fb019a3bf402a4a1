"""The paths for small tables and few rows, on ragged sizes, beside those for large ones."""

import numpy as np
import pytest
from scipy import sparse

from surefit import SVC
from surefit.svm.coordinate_descent import coordinate_descent
from surefit.svm.finite_newton import finite_newton
from surefit.svm.solution import Goal
from tests.svm.naive import noisy_classes, pairs


@pytest.mark.kernels
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("shape", [(2, 1), (33, 15), (70, 16), (9, 37)])
def test_finite_newton_agrees_with_coordinate_descent(shape, fit_intercept, squared):
    X, y = noisy_classes(*shape)
    costs = np.random.default_rng(0).uniform(0.02, 0.1, len(y))
    problem = 2.0 * y - 1, costs, Goal(1e-8, 1e-10, 100_000), squared, fit_intercept
    ours, other = finite_newton(X, *problem), coordinate_descent(X, *problem, None)
    assert ours.convergence.converged
    assert other.convergence.converged
    np.testing.assert_allclose(ours.coef, other.coef, atol=1e-6)
    np.testing.assert_allclose(ours.multipliers, other.multipliers, atol=1e-6)


def test_the_multipliers_of_a_worked_example_are_right_to_many_digits():
    X = [[-2, -1], [-1, -1], [-1, -2], [1, 1], [1, 2], [2, 1]]
    model = SVC(kernel="linear").fit(X, [1, 1, 1, 2, 2, 2])
    np.testing.assert_allclose(model.dual_coef_, [[-0.25, 0.25]], atol=1e-8)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_one_row_gets_the_decisions_of_the_definition(kernel, layout):
    X, y = noisy_classes(60, 37, 0, 4)
    X *= np.abs(X) > 1
    model = SVC(kernel=kernel, coef0=0.5, decision_function_shape="ovo").fit(layout(X), y)
    expected = np.array([decisions for _, _, decisions in pairs(model, X, y)]).T
    for given in np.asarray, sparse.csr_array:
        np.testing.assert_allclose(model.decision_function(given(X[7:8])), expected[7:8], atol=1e-12)


def test_one_sparse_row_with_a_large_offset_does_not_cancel():
    X, y = noisy_classes(60, 3)
    X = np.c_[X + 1e8, np.zeros(60)]
    model = SVC(gamma=0.3).fit(sparse.csr_array(X), y)
    ((_, _, expected),) = pairs(model, X, y)
    np.testing.assert_allclose(model.decision_function(X[:1]), expected[:1], atol=1e-9)
