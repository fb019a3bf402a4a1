"""Standard errors, tests and odds ratios for logistic and softmax regression."""

from typing import Any

import numpy as np
lazy from scipy import special

from surefit.compute.arrays import FloatArray
from surefit.compute.convergence import Convergence
from surefit.linear import summary
from surefit.linear.curvature import SINGULAR, inverse_root, scaled_hessian
from surefit.linear.likelihood import ILL_CONDITIONED, rotated, whitening_of
from surefit.linear.objective import Objective
from surefit.linear.separation import SEPARATED
from surefit.linear.summary import Summary
from surefit.linear.whitening import Whitening


def summarise_logistic(
    objective: Objective,
    coef: FloatArray,
    intercept: FloatArray,
    *,
    names: list[str],
    classes: list[str],
    level: float,
    convergence: Convergence,
    separated: bool,
) -> Summary:
    centred, alpha = objective.fit_intercept, objective.alpha
    terms = slice(not centred, None)
    estimates = _against_first(np.vstack([intercept, coef.T]))[terms].T
    table: dict[str, Any] = {"class": np.repeat(classes[1:], estimates.shape[1])} if len(classes) > 2 else {}
    table |= {"term": np.tile([summary.INTERCEPT, *names][terms], len(estimates)), "coef": estimates.ravel()}
    notes = [f"Odds are of {'each class' if len(classes) > 2 else repr(classes[1])} against {classes[0]!r}."]

    point, masses = objective.at(objective.parameters_of(coef, intercept)), objective.class_masses()
    loss, mass = point.loss, float(masses.sum())
    blank_loss = float(-special.xlogy(masses, masses / mass if centred else 1 / len(classes)).sum())
    statistics = {"n": mass, "log_loss": loss / mass, "accuracy": point.right / mass}
    statistics["pseudo_r2"] = 1 - loss / blank_loss if blank_loss else np.nan

    if separated:
        notes.append(SEPARATED)
    elif alpha:
        notes.append(summary.PENALISED)
    if not (convergence.converged or separated):
        notes.append(f"The fit {convergence}, so it has no standard errors or p-values; raise max_iter.")
    if convergence.converged and not alpha:
        summary.require_summarisable(coef.size)
        whitening = whitening_of(objective)
        errors = _standard_errors(objective, point.parameters, whitening, convergence.gap)
        errors[summary.unidentified(whitening.null, objective.frame.centre + whitening.offsets)] = np.nan
        table["std_error"] = errors[terms].T.ravel()
        table |= summary.inference(table["coef"], table["std_error"], level, None)
        chi2, slopes = max(2 * (blank_loss - loss), 0), whitening.rank * (len(classes) - 1)
        statistics |= {"chi2": chi2, "chi2_p": float(special.chdtrc(slopes, chi2)) if slopes else np.nan}
        statistics |= summary.criteria(-loss, slopes + centred * (len(classes) - 1), mass)
        if whitening.null.size:
            notes.append(summary.aliasing_note([names[column] for column in whitening.aliased()]))
    with np.errstate(over="ignore"):
        odds = {"odds_ratio": "coef", "odds_low": "low", "odds_high": "high"}
        table |= {name: np.exp(table[source]) for name, source in odds.items() if source in table}
    penalty = f" (alpha={alpha:g})" if alpha else ""
    title = f"{'Softmax' if len(classes) > 2 else 'Logistic'} regression{penalty}"
    return Summary(title, table, statistics, tuple(notes), level)


def _against_first(by_class: FloatArray) -> FloatArray:
    """Softmax fixes only the differences between classes, which run along the second axis."""
    return by_class if by_class.shape[1] == 1 else by_class[:, 1:] - by_class[:, :1]


def _standard_errors(
    objective: Objective, parameters: FloatArray, whitening: Whitening, gap: float
) -> FloatArray:
    """From the inverse Hessian, for each term (a row) and each class but the first (a column)."""
    inner, axes = objective, None
    if whitening.condition > ILL_CONDITIONED:
        inner, axes = rotated(objective, whitening)
        at_means = parameters[-1] + whitening.offsets @ parameters[:-1]
        coef = parameters[:-1].T @ axes
        parameters = inner.parameters_of(coef, at_means - coef @ (whitening.offsets @ axes))
    point = inner.at(parameters)
    matrix, units = scaled_hessian(inner)
    root = inverse_root(matrix, SINGULAR) * units[:, None]
    decrement = np.square(point.gradient.ravel()[: len(root)] @ root).sum() / 2
    summary.require_training_rows(decrement, max(1e-9, 10 * gap) * point.value)

    root = np.pad(root, ((0, parameters.size - len(root)), (0, 0)))
    contrasts = _against_first(root.reshape(*parameters.shape, -1))
    slopes, intercept = contrasts[:-1], contrasts[-1] - np.tensordot(inner.frame.centre, contrasts[:-1], 1)
    if axes is not None:
        slopes = np.tensordot(axes, slopes, 1)
        intercept -= np.tensordot(objective.frame.centre, slopes, 1)
    return np.asarray(np.linalg.norm(np.concatenate([intercept[None], slopes]), axis=2))
