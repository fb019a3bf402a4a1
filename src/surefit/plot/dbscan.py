"""Figures of DBSCAN: the kinds of point, on a plane or a map, and the evidence for eps."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from surefit.compute.arrays import FloatArray
from surefit.plot.geography import as_map, map_height, unwrapped
from surefit.plot.look import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    SMALL,
    canvas,
    colour_of,
    dots,
    finish,
    key,
    logarithmic,
    marker_of,
    whole_numbers,
)
from surefit.plot.plane import Plane, Units, middles, tag
from surefit.plot.rows import Groups, Rows, attribute
from surefit.plot.text import number

_MOST_POINTS = 20_000  # thin shapes need more than blobs do
_MOST_TAGS = 12
_NOISE = "#9AA5B1"


def point_types(
    model: Any,
    X: Any,
    *,
    columns: Sequence[int | str] | None = None,
    names: Sequence[str] | None = None,
    units: Units | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Core points filled, border points hollow and noise as grey crosses, for a `DBSCAN` fitted on `X`."""
    groups = _groups(model)
    table = Rows.of(X, names, groups, _MOST_POINTS)
    plane = Plane.of(table, columns, units)
    ax = canvas(ax, *plane.labels, height=4.3)
    points = plane.points(table.values)
    keys = _draw_points(ax, model, points, table)
    return finish(ax, keys, [plane.adapt(ax), _name_clusters(ax, groups, points, table), table.sample.note])


def cluster_map(model: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """As `point_types`, on a map with a scale bar and no tiles.

    `X` is latitude and longitude in degrees, or in radians if the model's metric is "haversine".
    """
    groups = _groups(model)
    table = Rows.of(X, None, groups, _MOST_POINTS)
    degrees = np.degrees(table.values) if getattr(model, "metric", None) == "haversine" else table.values
    if degrees.shape[1] != 2 or np.abs(degrees[:, 0]).max() > 90.001:
        raise ValueError("a map needs two columns: latitude, from -90 to 90 degrees, and then longitude")
    points = np.column_stack([unwrapped(degrees[:, 1]), degrees[:, 0]])
    ax = canvas(ax, height=map_height(points))
    keys = _draw_points(ax, model, points, table)
    scale = as_map(ax, points)
    return finish(ax, keys, [scale, _name_clusters(ax, groups, points, table), table.sample.note])


def _groups(model: Any) -> Groups:
    """Noise is group 0, and cluster c is group c + 1."""
    attribute(model, "core_sample_indices_", "a fitted DBSCAN")
    return Groups.of(model.labels_ + 1, range(-1, model.labels_.max() + 1))


def _draw_points(ax: Axes, model: Any, points: FloatArray, table: Rows) -> list[Artist]:
    is_core = np.zeros(len(model.labels_), bool)
    is_core[model.core_sample_indices_] = True
    n_core, n_noise = len(model.core_sample_indices_), np.count_nonzero(model.labels_ < 0)
    labels, is_core = model.labels_[table.sample.rows], is_core[table.sample.rows]

    weight = 0.9 if len(points) < 1000 else 0.5
    noise = points[labels < 0]
    dots(ax, noise[:, 0], noise[:, 1], _NOISE, among=len(points), marker="x", markeredgewidth=weight)
    looks = np.where(labels < 0, -1, labels % (3 * len(PALETTE)))
    for look in np.unique(looks[looks >= 0]).tolist():
        hollow = {"markerfacecolor": "white", "markeredgewidth": weight}
        for kind, style in ((is_core, {}), (~is_core, hollow)):
            if len(some := points[(looks == look) & kind]):
                dots(
                    ax,
                    some[:, 0],
                    some[:, 1],
                    colour_of(look),
                    among=len(points),
                    marker=marker_of(look),
                    alpha=1,
                    **style,
                )
    return [
        key(f"core ({n_core:,})", GREY),
        key(f"border ({len(model.labels_) - n_core - n_noise:,})", GREY, markerfacecolor="white"),
        key(f"noise ({n_noise:,})", _NOISE, "x"),
    ]


def _name_clusters(ax: Axes, groups: Groups, points: FloatArray, table: Rows) -> str:
    largest = groups.largest_first
    shown, places = middles(points, groups.codes[table.sample.rows], largest[largest > 0][:_MOST_TAGS])
    count = len(groups.names) - 1
    named = tag(ax, places, [groups.names[group] for group in shown], beside=True)
    return f"{named} of {count:,} clusters are numbered." * (named < count)


def k_distances(choice: Any, *, metres: bool = False, ax: Axes | None = None) -> Axes:
    """The least eps at which each row is core, in rising order, from the result of `choose_eps`.

    `metres` says that distances are in metres, as they are for the metric "great_circle".
    """
    distances = attribute(choice, "k_distances", "the result of choose_eps")
    unit, label = _unit(choice, metres)
    ax = canvas(ax, "share of the rows that are core", label, height=3.6)
    picks = np.unique(np.linspace(0, len(distances) - 1, 500).astype(int))
    rule = f"min_samples = {choice.min_samples:,}"
    keys = ax.plot((picks + 1) / len(distances), distances[picks] / unit, color=BLUE, label=rule)
    marks = _suggestion(choice, unit, ax.axhline, ax.axhspan)
    if distances[-1] > 20 * choice.eps:  # a few far rows would flatten the bend
        logarithmic(ax, "y")
    ax.xaxis.set_major_formatter("{x:.0%}")
    return finish(ax, [*keys, *marks])


def eps_sweep(choice: Any, *, metres: bool = False, ax: Axes | None = None) -> Axes:
    """The number of clusters and the share of noise as eps grows. Arguments as for `k_distances`."""
    sweep = attribute(choice, "sweep", "the result of choose_eps")
    unit, label = _unit(choice, metres)
    ax, top = canvas(ax, label, "clusters", height=3.4), max(sweep.n_clusters.max(), 2)
    keys = ax.plot(sweep.eps / unit, sweep.n_clusters, color=BLUE, drawstyle="steps-mid", label="clusters")
    keys += ax.plot(sweep.eps / unit, sweep.noise_share * top, "-.", color=GREY, label="noise (right axis)")
    marks = _suggestion(choice, unit, ax.axvline, ax.axvspan)
    logarithmic(ax, "x")
    whole_numbers(ax, "y")
    ax.set_ylim(0, 1.05 * top)
    noise = ax.secondary_yaxis(
        "right", (lambda count: np.divide(count, top), lambda share: np.multiply(share, top))
    )
    noise.set_ticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
    noise.tick_params(length=0, labelsize=SMALL, labelcolor=GREY)
    noise.spines[:].set_visible(False)
    return finish(ax, [*keys, *marks], [f"Counted on {sweep.n_rows:,} rows."])


def _unit(choice: Any, metres: bool) -> tuple[int, str]:
    return (1, "eps") if not metres else (1000, "eps (km)") if choice.eps >= 1000 else (1, "eps (m)")


def _suggestion(
    choice: Any, unit: int, line: Callable[..., Artist], band: Callable[..., Artist]
) -> list[Artist]:
    eps = choice.eps / unit
    marks = [line(eps, color=RED, linestyle="--", linewidth=1.3, label=f"suggested: {number(eps, 4)}")]
    if choice.stable_range:
        ends = np.divide(choice.stable_range, unit)
        marks.append(band(*ends, color=ORANGE, alpha=0.2, linewidth=0, label="stable range"))
    return marks
