"""Where a classifier draws the line: the sigmoid, decision regions, and an SVM's margin and tuning."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
lazy from scipy import special

from surefit.compute.arrays import BoolArray, FloatArray, dense_rows
from surefit.plot.cells import Shading, named_cells
from surefit.plot.look import INK, PALETTE, RED, SEQUENTIAL, canvas, colour_of, dots, finish, key
from surefit.plot.plane import Plane, Units, draw_groups, middles, principal_axes, tag, undone
from surefit.plot.rows import Groups, Rows, ask, attribute
from surefit.plot.text import fitted, number

_MOST_POINTS = 2000  # each costs a kernel machine a prediction
_MESH = 100
_MESH_CELLS = 4_000_000
_TINT = 0.13


def sigmoid(
    model: Any,
    X: Any,
    y: Any,
    *,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
    names: Sequence[str] | None = None,
    units: Units | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A two-class model's probability over its only column, or else the log odds, with rows at 0 and 1."""
    groups = Groups.of(y, classes)
    table = Rows.of(X, names, groups)
    probabilities = ask(model, "predict_proba", table.values)
    if probabilities.shape[1] != 2 or len(groups.names) != 2:
        raise ValueError("the sigmoid is for two classes; see decision_boundary for more")
    index = groups.index(positive)
    if len(table.names) == 1:
        (centre,), (scale,) = undone(units, 1)
        steps = np.linspace(table.values.min(), table.values.max(), 200)
        x, along, label = table.values[:, 0] * scale + centre, steps * scale + centre, table.names[0]
        curve = ask(model, "predict_proba", steps[:, None])[:, index]
    else:
        x = special.logit(np.clip(probabilities[:, index], 1e-9, 1 - 1e-9))
        along = np.linspace(min(x.min(), -3), max(x.max(), 3), 200)
        curve, label = special.expit(along), "the model's score (log odds)"

    ax = canvas(ax, label, f"probability of {fitted(groups.names[index], 44)}")
    codes = groups.codes[table.sample.rows]
    heights = (codes == index) + np.random.default_rng(0).uniform(-0.04, 0.04, len(x))
    keys = draw_groups(ax, np.column_stack([x, heights]), codes, groups)
    keys += ax.plot(along, curve, color=INK, linewidth=2, label="the model")
    ax.set_yticks([0, 0.25, 0.5, 0.75, 1])
    return finish(ax, keys, [table.sample.note])


def decision_boundary(
    model: Any,
    X: Any,
    y: Any,
    *,
    columns: Sequence[int | str] | None = None,
    classes: Sequence[Any] | None = None,
    names: Sequence[str] | None = None,
    units: Units | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The rows by actual class, over the regions in which the model predicts each.

    With more than two columns, a two-class model's score runs across, so that every row lies on its
    true side of the boundary. Otherwise the regions are a slice through the mean row, along two
    `columns` or the two directions that best part the classes.
    """
    return _boundary(model, X, y, columns, classes, names, units, ax, with_margin=False)


def margin(
    model: Any,
    X: Any,
    y: Any,
    *,
    columns: Sequence[int | str] | None = None,
    classes: Sequence[Any] | None = None,
    names: Sequence[str] | None = None,
    units: Units | None = None,
    ax: Axes | None = None,
) -> Axes:
    """As `decision_boundary`, for an SVM and its training rows: with the margin and support vectors."""
    return _boundary(model, X, y, columns, classes, names, units, ax, with_margin=True)


def _boundary(
    model: Any,
    X: Any,
    y: Any,
    columns: Any,
    classes: Any,
    names: Any,
    units: Any,
    ax: Any,
    *,
    with_margin: bool,
) -> Axes:
    known, groups = attribute(model, "classes_", "a fitted classifier"), Groups.of(y, classes)
    if not np.isin(known, groups.values).all() or len(known) != len(groups.values):
        raise ValueError(f"y must hold the {len(known)} classes that the model was fitted on, and no others")
    table = Rows.of(X, names, groups, _MOST_POINTS)
    codes, scores = groups.codes[table.sample.rows], None
    if len(known) == 2 and hasattr(model, "decision_function"):
        scores = ask(model, "decision_function", table.values)

    if scores is not None and columns is None and len(table.names) > 2:
        ax = canvas(ax, "the model's score", "what else varies most", height=4.3)
        points, note = np.column_stack([scores, _remainder(table.values, scores)]), ""
        low, high = _frame(ax, np.vstack([points, [(-1.0 * with_margin, 0), (with_margin, 0)]]))
        _two_regions(
            ax,
            np.array([low[0], high[0]]),
            np.array([low[1], high[1]]),
            np.array([[low[0], high[0]]] * 2),
            with_margin,
        )
    else:
        plain = columns is not None or len(table.names) <= 2 or len(known) == 2
        plane = Plane.of(table, columns, units) if plain else Plane.parting(table, codes)
        ax = canvas(ax, *plane.labels, height=4.3)
        points = plane.points(table.values)
        note = (
            plane.adapt(ax) if plane.complete else "The regions are a slice, and rows lie above and below it."
        )
        _regions(ax, model, plane, _frame(ax, points), scores is not None, with_margin)

    keys: list[Artist] = [*draw_groups(ax, points, codes, groups)]
    if not keys:
        shown, places = middles(points, codes, groups.largest_first)
        tag(ax, places, [groups.names[group] for group in shown])
    if scores is not None:
        keys.append(Line2D([], [], color=INK, label="boundary"))
        keys += [Line2D([], [], color=INK, linestyle="--", linewidth=1, label="margin")] * with_margin
    if with_margin and (ringed := _support(model, table, codes, scores)).any():
        ring = {"markerfacecolor": "none", "markeredgewidth": 0.9 if ringed.sum() < 100 else 0.4}
        rings = dots(ax, points[ringed, 0], points[ringed, 1], INK, among=len(points), **ring)
        rings.set_markersize(1.6 * rings.get_markersize())
        keys.append(key("support vector", markerfacecolor="none"))
    return finish(ax, keys, [note, table.sample.note])


def _remainder(values: FloatArray, scores: FloatArray) -> FloatArray:
    """The first principal component of the standardised columns, less what goes with the score."""
    rest, along = values - values.mean(axis=0), scores - scores.mean()
    rest /= np.where((spread := rest.std(axis=0)) > 0, spread, 1)
    rest -= np.outer(along, along @ rest / (along @ along or 1))
    return np.asarray(rest @ principal_axes(rest)[0][:, 0])


def _frame(ax: Axes, points: FloatArray) -> tuple[FloatArray, FloatArray]:
    span = np.ptp(points, axis=0)
    border = np.where(span > 0, 0.06 * span, 1)
    low, high = points.min(axis=0) - border, points.max(axis=0) + border
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.grid(False)
    return low, high


def _regions(
    ax: Axes, model: Any, plane: Plane, frame: tuple[FloatArray, FloatArray], scored: bool, with_margin: bool
) -> None:
    side = int(np.clip(np.sqrt(_MESH_CELLS / len(plane.origin)), 10, _MESH))
    across, up = np.linspace(*frame, side).T
    rows = plane.rows(np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2))
    if scored:
        _two_regions(ax, across, up, ask(model, "decision_function", rows).reshape(side, side), with_margin)
        return
    winners = np.searchsorted(model.classes_, ask(model, "predict", rows)).reshape(side, side)
    tints = 1 - 1.5 * _TINT * (1 - to_rgba_array(PALETTE)[:, :3])
    extent = (across[0], across[-1], up[0], up[-1])
    ax.imshow(
        tints[winners % len(PALETTE)], origin="lower", extent=extent, aspect="auto", interpolation="bicubic"
    )


def _two_regions(ax: Axes, across: FloatArray, up: FloatArray, scores: FloatArray, with_margin: bool) -> None:
    reach = np.abs(scores).max() + 1
    ax.contourf(across, up, scores, [-reach, 0, reach], colors=[colour_of(0), colour_of(1)], alpha=_TINT)
    for level in (0, -1, 1) if with_margin else (0,):
        if scores.min() < level < scores.max():
            dashes, weight = ("dashed", 1) if level else ("solid", 1.6)
            ax.contour(
                across, up, scores, [level], colors=INK, linestyles=dashes, linewidths=weight, zorder=3
            )


def _support(model: Any, table: Rows, codes: Any, scores: FloatArray | None) -> BoolArray:
    """The rows that the model lists or, if it lists none of these, those on or inside the margin."""
    support = getattr(model, "support_", None)
    if support is not None and support.max() < table.whole.shape[0]:
        some = np.arange(0, len(support), len(support) // 20 + 1)
        if np.allclose(dense_rows(table.whole, support[some]), dense_rows(model.support_vectors_, some)):
            return np.isin(table.sample.rows, support)
    return np.zeros(len(codes), bool) if scores is None else np.asarray((2 * codes - 1) * scores <= 1 + 1e-3)


def tuning_grid(
    tuning: Any,
    C: Any = None,
    gamma: Any = None,
    *,
    best: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The cross-validated score at each C and gamma, with the best outlined.

    Give the result of `tune_svc`, or the scores (NaN where untried) with their `C` and `gamma`.
    """
    if hasattr(tuning, "best_C"):
        tuning, C, gamma, best = tuning.scores, tuning.C, tuning.gamma, (tuning.best_C, tuning.best_gamma)
    scores, C, gamma = (np.array(values, np.float64, ndmin=1) for values in (tuning, C, gamma))
    if scores.shape != (len(C), len(gamma)) or np.isnan(scores).all():
        raise ValueError(
            "give the result of tune_svc, or scores with a row for each C and a column for each gamma"
        )
    top = np.nanmax(scores)
    # A few hopeless corners would leave the cells that matter all one shade.
    low = min(np.nanquantile(scores, 0.15), top - 0.02)
    ax = named_cells(
        ax,
        scores,
        Shading(SEQUENTIAL, low, top, "cross-validated score"),
        lambda row, column: f"{scores[row, column]:.3f}".replace("-", "−"),
        (list(map(number, C)), [number(value) if gamma.any() else "score" for value in gamma]),
        ("C", "gamma" * bool(gamma.any())),
    )
    row, column = (
        np.argwhere(scores == top)[0]
        if best is None
        else (abs(C - best[0]).argmin(), abs(gamma - best[1]).argmin())
    )
    outline = Rectangle(
        (column - 0.5, row - 0.5), 1, 1, fill=False, edgecolor=RED, linewidth=2.5, clip_on=False
    )
    ax.add_patch(outline)
    return ax
