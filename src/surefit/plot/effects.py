"""What each column does in a linear model: coefficients and odds ratios, with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from surefit.compute.arrays import FloatArray
from surefit.compute.parameters import check_integer
from surefit.plot.look import BLUE, GREY, INK, RED, SMALL, canvas, finish, logarithmic
from surefit.plot.rows import attribute, columns, names_for
from surefit.plot.text import fitted, literal, told_apart, width

_ROOM = 26
_MOST_LOG_ODDS = 25  # beyond this a ratio is an artefact of separation


@dataclass(frozen=True)
class _Effects:
    names: list[str]
    #: The estimates, and the low and high ends of their intervals (NaN if there are none), as three rows.
    values: FloatArray
    notes: list[str]


def coefficients(
    fit: Any,
    *,
    names: Sequence[str] | None = None,
    per: Any = None,
    most: int = 20,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The strongest coefficients, from a `summary` (with their intervals) or from a fitted model (without).

    `per` has a step for each column, such as its standard deviation. The figure then shows the effect
    of that step, so that columns in different units can be compared. `label` is the axis's.
    """
    effects = _effects(fit, names, per, most)
    return _draw(
        ax, effects, effects.values, 0, label or ("coefficient" if per is None else "effect of one step")
    )


def odds_ratios(
    fit: Any,
    *,
    names: Sequence[str] | None = None,
    per: Any = None,
    most: int = 20,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """As `coefficients`, for a logistic regression: the factor by which each column multiplies the odds."""
    effects = _effects(fit, names, per, most)
    ratios = np.exp(np.clip(effects.values, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))
    ax = _draw(ax, effects, ratios, 1, label or ("odds ratio" if per is None else "odds ratio of one step"))
    logarithmic(ax, "x")
    return ax


def _effects(fit: Any, names: Sequence[str] | None, per: Any, most: int) -> _Effects:
    table = fit.table if hasattr(fit, "table") else _table_of(fit)
    slopes = np.asarray(table["term"]) != "(intercept)"
    absent = np.full(len(slopes), np.nan)
    values = np.array([table["coef"], table.get("low", absent), table.get("high", absent)], np.float64)[
        :, slopes
    ]
    classes = np.asarray(table["class"])[slopes] if "class" in table else None
    repeats = 1 if classes is None else len(set(classes))
    n_columns = values.shape[1] // repeats
    names = names_for(
        n_columns, np.asarray(table["term"])[slopes][:n_columns] if names is None else names, "columns"
    )
    if per is not None:
        if len(steps := columns(per=per)[0]) != n_columns:
            raise ValueError(
                f"per must have a step for each of the {n_columns:,} columns, not {len(steps):,}"
            )
        values *= np.tile(steps, repeats)

    # The end of the interval nearest 0 ranks first, or rare levels would win on noise alone.
    sizes, reach = np.abs(values[0]), np.nan_to_num(values[2] - values[1]) / 2
    largest = np.argsort(reach - sizes, kind="stable")[: check_integer("most", most)]
    shown = largest[np.argsort(-values[0, largest], kind="stable")]
    labels = told_apart([names[i % n_columns] for i in shown], _ROOM, 2 if classes is None else 1)
    if classes is not None:
        pairs = zip(told_apart(classes[shown].tolist(), _ROOM - 1), labels, strict=True)
        labels = [f"{a}: {b}" if width(f"{a}: {b}") <= _ROOM else f"{a}:\n{b}" for a, b in pairs]
    notes = [f"The {len(shown)} strongest of {values.shape[1]:,}." if len(shown) < values.shape[1] else ""]
    if not np.isnan(values[1, shown]).all():
        notes.append(f"Bars are {100 * fit.level:g}% intervals.")
    return _Effects(labels, values[:, shown], notes)


def _table_of(model: Any) -> dict[str, Any]:
    """Like a summary's. With several classes, each is measured against the first."""
    coef = np.atleast_2d(attribute(model, "coef_", "a fitted linear model or its summary"))
    terms = getattr(model, "feature_names_in_", [f"x{column}" for column in range(coef.shape[1])])
    if len(coef) == 1:
        return {"term": terms, "coef": coef[0]}
    if len(classes := getattr(model, "classes_", ())) != len(coef):
        raise ValueError(f"the model has {len(coef)} sets of coefficients; pass the summary of one target")
    against = (coef[1:] - coef[0]).ravel()
    return {
        "class": np.repeat(classes[1:], len(terms)),
        "term": np.tile(terms, len(coef) - 1),
        "coef": against,
    }


def _draw(ax: Axes | None, effects: _Effects, values: FloatArray, neutral: float, title: str) -> Axes:
    labels = effects.names
    row = 0.32 if any("\n" in label for label in labels) else 0.22
    ax = canvas(ax, fitted(title, 58 - max(map(width, labels))), height=max(1 + row * len(labels), 2.2))
    estimates, low, high = values
    places, known = np.arange(len(labels)), ~np.isnan(low)
    colours = np.where(estimates > neutral, RED, BLUE)
    ax.axvline(neutral, color=GREY, linewidth=1)
    ax.hlines(places[known], low[known], high[known], colors=colours[known].tolist(), linewidth=1.8)
    ax.scatter(estimates, places, s=28, c=colours, zorder=3)
    ax.update_datalim([(neutral, 0)])
    ax.set_yticks(places, list(map(literal, labels)), color=INK, fontsize=SMALL)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.locator_params("x", nbins=4)
    return finish(ax, notes=effects.notes)
