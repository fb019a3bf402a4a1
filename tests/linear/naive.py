"""Slow and plain versions of what the linear package computes."""

from fractions import Fraction

import numpy as np
from scipy import special


def exact_least_squares(X, y, weights=None, alpha=0, intercept=True):
    """The intercept (0 if not fitted) and the coefficients, from the normal equations in exact fractions."""
    exact = np.vectorize(Fraction, otypes=[object])
    Z = exact(np.c_[np.ones(len(y)), X][:, 0 if intercept else 1 :].astype(float))
    weighted = Z.T * exact(np.ones(len(y)) if weights is None else np.asarray(weights, float))
    system = np.c_[weighted @ Z, weighted @ exact(np.asarray(y, float))]
    for j in range(intercept, len(system)):
        system[j, j] += Fraction(alpha)
    for j in range(len(system)):
        system[j] /= system[j, j]
        for i in set(range(len(system))) - {j}:
            system[i] -= system[i, j] * system[j]
    return np.r_[[0.0] * (not intercept), system[:, -1].astype(float)]


def single_loss(loss, scores, targets, shifts):
    """Each row's value, slope and curvature."""
    if loss.is_log_loss:
        wrong = special.expit(-targets * scores)
        return -special.log_expit(targets * scores), -targets * wrong, wrong * special.expit(targets * scores)
    if loss.is_margin:
        shortfall = 1 + shifts - targets * scores
        multiplier = np.clip(shortfall / loss.width, 0, loss.cap)
        bends = (multiplier > 0) & (multiplier < loss.cap)
        return (
            multiplier * shortfall - loss.width * multiplier**2 / 2,
            -targets * multiplier,
            bends / loss.width,
        )
    return (scores - targets) ** 2 / 2, scores - targets, np.ones(len(scores))


def derivatives(loss, Z, parameters, targets, weights, shifts=0):
    """The summed loss of the scores `Z @ parameters`, its gradient and its Hessian."""
    scores = Z @ parameters
    if loss.outputs == 1:
        values, slopes, bends = single_loss(loss, scores[:, 0], targets, shifts)
        slopes, bends = slopes[:, None], bends[:, None, None]
    else:
        chosen, p = np.eye(loss.outputs)[targets.astype(int)], special.softmax(scores, axis=1)
        values, slopes = -(special.log_softmax(scores, axis=1) * chosen).sum(axis=1), p - chosen
        bends = p[:, :, None] * (np.eye(loss.outputs) - p[:, None, :])
    hessian = np.einsum("ij,im,ikl->jkml", Z, Z, bends * weights[:, None, None], optimize=True)
    return weights @ values, Z.T @ (weights[:, None] * slopes), hessian.reshape(parameters.size, -1)


def stationarity(model, X, y, alpha, weights=1):
    """The largest entry of a classifier's gradient, each beside the sizes of the terms that it sums."""
    errors = (model.predict_proba(X) - (np.asarray(y)[:, None] == model.classes_)) * np.reshape(
        weights, (-1, 1)
    )
    errors = errors[:, -len(model.coef_) :]
    Z = np.c_[X - X.mean(axis=0), np.ones(len(X))] if model.fit_intercept else X
    gradient = Z.T @ errors
    gradient[: X.shape[1]] += alpha * model.coef_.T
    return np.abs(gradient / (np.abs(Z).T @ np.abs(errors) + 1e-300)).max()
