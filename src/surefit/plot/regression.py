"""Figures of a regression: the line, its errors, and how the columns move together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

import surefit
from surefit.compute.parameters import check_integer
from surefit.plot.cells import Shading, named_cells
from surefit.plot.look import DIVERGING, GREY, ORANGE, RED, canvas, dots, finish
from surefit.plot.rows import Rows, Sample, ask, columns, name_of, names_for
from surefit.plot.text import fitted, number

_TREND_BINS = 20


def fitted_line(
    x: Any,
    y: Any,
    model: Any = None,
    *,
    level: float = 0.95,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Two columns with their least-squares line, its bands, and their covariance and correlation.

    A `model` fitted on `x` gives the line instead, and the bands if it has `predict_interval`.

    >>> ax = fitted_line([1, 2, 3, 4, 5], [2, 4, 5, 4, 5])
    >>> ax.get_legend().get_texts()[0].get_text()
    'y = 0.6 x + 2.2'
    """
    labels = names_for(2, names or (name_of(x, "x"), name_of(y, "y")), "columns")
    x, y = columns(x=x, y=y)
    if x.min() == x.max():
        raise ValueError("x is constant, so no line can be fitted to it")
    if model is None:
        model = surefit.LinearRegression().fit(np.ascontiguousarray(x[:, None]), y)
    grid, sample = np.linspace(x.min(), x.max(), 60)[:, None], Sample.of(len(x))
    line = ask(model, "predict", grid).reshape(len(grid))

    ax = canvas(ax, *labels, height=4.2)
    dots(ax, x[sample.rows], y[sample.rows])
    keys: list[Artist] = [*ax.plot(grid, line, color=RED, linewidth=2, label=_equation(model))]
    if getattr(model, "uncertainty_", None) is not None:
        for of_mean, alpha, words in ((True, 0.45, "the line"), (False, 0.15, "a new row")):
            low, high = ask(model, "predict_interval", grid, level=level, of_mean=of_mean).reshape(-1, 2).T
            label = f"{100 * level:g}% for {words}"
            keys.append(
                ax.fill_between(grid[:, 0], low, high, color=ORANGE, alpha=alpha, linewidth=0, label=label)
            )
    (x_variance, covariance), (_, y_variance) = surefit.covariance(np.column_stack([x, y]))
    correlation = (
        number(covariance / np.sqrt(x_variance) / np.sqrt(y_variance)) if y_variance else "undefined"
    )
    return finish(ax, keys, [f"Covariance {number(covariance, 4)}, correlation {correlation}.", sample.note])


def _equation(model: Any) -> str:
    if not hasattr(model, "coef_"):
        return "the model"
    slope, intercept = np.ravel(model.coef_)[0], np.ravel(model.intercept_)[0]
    rise, base = (number(value, 4, suffix=False) for value in (slope, abs(intercept)))
    return f"y = {rise} x {'−' if intercept < 0 else '+'} {base}"


def predicted_against_actual(
    actual: Any, predicted: Any, *, name: str | None = None, ax: Axes | None = None
) -> Axes:
    """A perfect model's points would lie on the diagonal. `name` is the target's."""
    name = fitted(name or name_of(actual, "value"), 44)
    actual, predicted = columns(actual=actual, predicted=predicted)
    sample = Sample.of(len(actual))
    ax = canvas(ax, f"actual {name}", f"predicted {name}")
    dots(ax, actual[sample.rows], predicted[sample.rows])
    ends = [actual[sample.rows].min(), actual[sample.rows].max()]
    return finish(
        ax, ax.plot(ends, ends, color=RED, linewidth=1.5, label="a perfect prediction"), [sample.note]
    )


def residuals(actual: Any, predicted: Any, *, name: str | None = None, ax: Axes | None = None) -> Axes:
    """Actual less predicted, against predicted, with the mean in each band of predictions."""
    name = fitted(name or name_of(actual, "value"), 44)
    actual, predicted = columns(actual=actual, predicted=predicted)
    sample = Sample.of(len(actual))
    x, errors = predicted[sample.rows], actual[sample.rows] - predicted[sample.rows]
    ax = canvas(ax, f"predicted {name}", "actual − predicted")
    dots(ax, x, errors)
    ax.axhline(0, color=GREY, linewidth=1)
    keys = []
    if (bins := min(len(x) // 40, _TREND_BINS)) >= 3:
        # Bins by value, not by rank, so that equal predictions stay together.
        band = np.searchsorted(np.quantile(x, np.arange(1, bins) / bins), x)
        sizes = np.bincount(band)
        means = (np.bincount(band, values)[sizes > 0] / sizes[sizes > 0] for values in (x, errors))
        keys = ax.plot(*means, color=RED, linewidth=2, label="mean residual")
    return finish(ax, keys, [sample.note])


def correlation_matrix(
    X: Any,
    *,
    names: Sequence[str] | None = None,
    keep: int | str | None = None,
    most: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Pearson's correlation between each pair of columns.

    Of more than `most` columns, it shows those with the strongest correlations: with the column
    `keep` (such as a target) if one is given, or else with any other.
    """
    table = Rows.of(X, names, most=100_000)
    if (d := len(table.names)) < 2:
        raise ValueError("a correlation matrix needs at least two columns")
    matrix = surefit.correlation(table.values)
    strength = np.nan_to_num(np.abs(matrix))
    strength = (strength - np.eye(d)).max(axis=1) if keep is None else strength[table.position(keep)]
    shown = np.sort(np.argsort(-strength, kind="stable")[: check_integer("most", most, least=2)])
    matrix, labels = matrix[np.ix_(shown, shown)], [table.names[column] for column in shown]
    matrix[np.triu_indices(len(shown))] = np.nan
    matrix = matrix[1:, :-1]
    ax = named_cells(
        ax,
        matrix,
        Shading(DIVERGING, -1, 1, "correlation"),
        lambda row, column: f"{matrix[row, column]:z.2f}".replace("0.", ".").replace("-", "−"),
        (labels[1:], labels[:-1]),
    )
    choice = f"The {len(shown)} most correlated of {d:,} columns." if len(shown) < d else ""
    return finish(ax, notes=[choice, table.sample.note])
