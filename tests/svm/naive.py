"""Kernels and optimality conditions, written plainly in float64."""

from itertools import combinations

import numpy as np
from scipy import sparse


def dense(X):
    return np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)


def kernel_values(name, A, B, gamma, coef0=0.0, degree=3):
    A, B = dense(A), dense(B)
    if name == "rbf":
        return np.exp(-gamma * np.array([((B - row) ** 2).sum(axis=1) for row in A]))
    products = A @ B.T
    if name == "linear":
        return products
    return (gamma * products + coef0) ** degree if name == "poly" else np.tanh(gamma * products + coef0)


def pairs(model, X, y):
    """For each pair of classes: every row's sign (0 if in neither), α y, and decision."""
    K = kernel_values(model.kernel, X, dense(X)[model.support_], model.gamma_, model.coef0, model.degree)
    codes = np.searchsorted(model.classes_, y)
    own, flip = codes[model.support_], -1 if len(model.classes_) == 2 else 1
    for index, (first, second) in enumerate(combinations(range(len(model.classes_)), 2)):
        signed = (own == first) * model.dual_coef_[second - 1] + (own == second) * model.dual_coef_[first]
        multipliers = np.zeros(len(codes))
        multipliers[model.support_] = signed
        signs = flip * ((codes == first).astype(float) - (codes == second))
        sums = K @ signed
        if model.kernel == "linear":  # huge multipliers cancel, so w is checked apart from the decisions
            vectors = dense(X)[model.support_]
            assert (
                abs(signed @ vectors - model.coef_[index]) <= 1e-5 * (abs(signed) @ abs(vectors)).max()
            ).all()
            sums = X @ model.coef_[index]
        yield signs, multipliers, sums + model.intercept_[index]


def assert_optimal(model, X, y, weights=None):
    """The Karush-Kuhn-Tucker conditions hold to within the model's tolerance, for every pair."""
    costs = model.C * (np.ones(len(y)) if weights is None else weights)
    for signs, multipliers, decisions in pairs(model, X, y):
        alphas, margins = signs * multipliers, signs * decisions
        assert (alphas >= 0).all()
        assert (alphas <= costs).all()
        assert abs(multipliers.sum()) <= 1e-6 * alphas.sum()
        assert (margins[(signs != 0) & (alphas < costs)] >= 1 - model.tol).all()
        assert (margins[alphas > 0] <= 1 + model.tol).all()


def linear_objective(model, X, y, power=1, weights=1.0):
    shortfalls = np.maximum(1 - np.where(y == model.classes_[1], 1, -1) * model.decision_function(X), 0)
    return (model.coef_**2).sum() / 2 + model.C * (weights * shortfalls**power).sum()


def noisy_classes(n, d, seed=0, n_classes=2, noise=0.7):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    scores = X @ rng.normal(size=(d, n_classes)) / np.sqrt(d) + rng.normal(0, noise, (n, n_classes))
    y = scores.argmax(axis=1)
    y[:n_classes] = range(n_classes)
    return X, y
