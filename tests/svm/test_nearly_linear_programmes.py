"""Where every column is huge the penalty all but vanishes, and the hinge problem is a linear programme."""

import numpy as np
import pytest
from scipy.optimize import linprog

from surefit import SVC
from tests.svm.naive import noisy_classes


@pytest.mark.parametrize("shape", [(60, 1), (200, 3)])
@pytest.mark.parametrize("seed", range(5))
def test_columns_like_timestamps_reach_the_least_hinge_loss(shape, seed):
    Z, y = noisy_classes(*shape, seed, noise=2)
    n, d = shape
    signs = np.where(y == y.max(), 1.0, -1.0)
    constraints = np.c_[-signs[:, None] * np.c_[Z, np.ones(n)], -np.eye(n)]
    bounds = [(None, None)] * (d + 1) + [(0, None)] * n
    least = linprog(np.r_[np.zeros(d + 1), np.ones(n)], constraints, -np.ones(n), bounds=bounds).fun

    X = 1.7e9 + 1e7 * Z
    model = SVC(kernel="linear").fit(X, y)
    assert model.convergence_.converged
    assert np.maximum(1 - signs * model.decision_function(X), 0).sum() == pytest.approx(least, rel=1e-7)
