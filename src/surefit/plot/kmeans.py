"""Figures of k-means: the clusters, what sets them apart, and the evidence for their number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

import surefit
from surefit.compute.arrays import FloatArray
from surefit.compute.parameters import check_integer
from surefit.plot.cells import Shading, named_cells
from surefit.plot.look import (
    BLUE,
    DIVERGING,
    GREY,
    INK,
    ORANGE,
    RED,
    SMALL,
    canvas,
    colour_of,
    dots,
    finish,
    key,
    whole_numbers,
)
from surefit.plot.plane import Plane, Units, draw_groups, tag, undone
from surefit.plot.rows import Groups, Rows, attribute, columns, same_length
from surefit.plot.text import literal, number, told_apart

_MOST_PROFILED = 20
_MOST_SILHOUETTES = 2000


def _groups(clustering: Any) -> Groups:
    fitted_model = hasattr(clustering, "fit")
    return Groups.of(attribute(clustering, "labels_", "a fitted clustering") if fitted_model else clustering)


def _centres(clustering: Any, table: Rows, groups: Groups) -> FloatArray:
    if (centres := getattr(clustering, "cluster_centers_", None)) is not None:
        if centres.shape[1] != len(table.names):
            raise ValueError(
                f"X has {len(table.names)} columns, but the model was fitted on {centres.shape[1]}"
            )
        return np.asarray(centres[groups.values], np.float64)
    n_rows = len(groups.codes)
    sums = sparse.csc_array((np.ones(n_rows), groups.codes, np.arange(n_rows + 1))) @ table.whole
    return np.asarray((sums.toarray() if sparse.issparse(sums) else sums) / groups.sizes[:, None])


def clusters(
    clustering: Any,
    X: Any,
    *,
    columns: Sequence[int | str] | None = None,
    names: Sequence[str] | None = None,
    units: Units | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The rows by cluster, with a name at each centre, on two `columns` or the principal components.

    `clustering` is a model fitted on `X`, or a label for each row.
    """
    groups = _groups(clustering)
    table = Rows.of(X, names, groups)
    plane = Plane.of(table, columns, units)
    ax = canvas(ax, *plane.labels, height=4.3)
    keys = draw_groups(ax, plane.points(table.values), groups.codes[table.sample.rows], groups)
    order = groups.largest_first
    centres = plane.points(_centres(clustering, table, groups)[order], jitter=False)
    dots(ax, centres[:, 0], centres[:, 1], INK, marker="X", markersize=5.5, alpha=1, zorder=4)
    if tag(ax, centres, [groups.names[group] for group in order]) < len(order):
        keys.append(key("centre", marker="X", markeredgewidth=0))
    return finish(ax, keys, [plane.adapt(ax), table.sample.note])


def cluster_profiles(
    clustering: Any,
    X: Any,
    *,
    names: Sequence[str] | None = None,
    units: Units | None = None,
    most: int = 14,
    ax: Axes | None = None,
) -> Axes:
    """Each cluster's means, shaded by their distance from the table's, for the columns that differ most."""
    groups = _groups(clustering)
    table = Rows.of(X, names, groups, 20_000)
    centres, spread = _centres(clustering, table, groups), table.values.std(axis=0)
    apart = (centres - groups.sizes @ centres / groups.sizes.sum()) / np.where(spread > 0, spread, np.inf)
    shown = np.sort(groups.largest_first[:_MOST_PROFILED])
    telling = np.argsort(-np.sqrt(groups.sizes) @ np.abs(apart), kind="stable")[: check_integer("most", most)]
    shift, scale = undone(units, len(table.names))
    means, shades = ((centres * scale + shift)[np.ix_(shown, telling)].T, apart[np.ix_(shown, telling)].T)
    digits = [_digits(row) for row in means]
    reach = np.clip(np.abs(shades).max(), 1, 2.5)
    ax = named_cells(
        ax,
        shades,
        Shading(DIVERGING, -reach, reach, "SDs from the mean"),
        lambda row, column: number(np.round(means[row, column], digits[row]), 12),
        ([table.names[column] for column in telling], [groups.names[group] for group in shown]),
        ("", "cluster"),
    )
    notes = [
        f"The {len(telling)} of {len(table.names):,} columns that differ most."
        * (len(telling) < len(table.names)),
        f"The {len(shown)} largest of {len(groups.names):,} clusters." * (len(shown) < len(groups.names)),
    ]
    return finish(ax, notes=notes)


def _digits(values: FloatArray) -> int:
    """Decimal places that give the largest value three figures, or more if the values would look alike."""
    size = min(np.abs(values).max() / 100, np.ptp(values) / 3 or np.inf)
    return -int(np.floor(np.log10(size))) if size and not 1 <= size < 100 else 0


def silhouettes(clustering: Any, X: Any = None, *, values: Any = None, ax: Axes | None = None) -> Axes:
    """Each row's silhouette, sorted within its cluster. Give `X`, or the `values` if they are at hand."""
    groups, note = _groups(clustering), ""
    codes = groups.codes
    if (X is None) == (values is None):
        raise ValueError("give either X or the silhouettes' values")
    if values is None:
        table = Rows.of(X, None, groups, _MOST_SILHOUETTES)
        codes, note = codes[table.sample.rows], table.sample.note
        values = surefit.silhouette_samples(table.values, codes)
    (values,) = columns(values=values)
    same_length(labels=len(codes), values=len(values))

    ax = canvas(ax, "silhouette", "cluster")
    order, sizes = np.lexsort((-values, codes)), np.bincount(codes)
    gap, start, ticks = len(values) / max(60, 4 * len(sizes)), 0.0, {0.0: ""}
    for group, members in enumerate(np.split(values[order], np.cumsum(sizes)[:-1])):
        if len(members):
            steps = np.unique(np.linspace(0, len(members), 400 * len(members) // len(values) + 3).astype(int))
            widths = members[np.minimum(steps, len(members) - 1)]
            ax.fill_betweenx(start + steps, widths, step="post", color=colour_of(group), linewidth=0)
            if len(ticks) == 1 or start + len(members) / 2 - max(ticks) > len(values) / 15:
                ticks[start + len(members) / 2] = groups.names[group]
            start += len(members) + gap
    del ticks[0.0]
    ax.set_yticks(
        list(ticks), list(map(literal, told_apart(list(ticks.values()), 20))), color=INK, fontsize=SMALL
    )
    ax.set_ylim(start, -gap)
    ax.grid(False, axis="y")
    mean = ax.axvline(
        values.mean(), color=INK, linestyle="--", linewidth=1.2, label=f"mean {number(values.mean(), 2)}"
    )
    return finish(ax, [mean], [note])


def elbow(choice: Any, *, ax: Axes | None = None) -> Axes:
    """Inertia by k, from the result of `choose_k`."""
    ks = attribute(choice, "ks", "the result of choose_k")
    ax = canvas(ax, "number of clusters, k", "inertia", height=3.4)
    ax.plot(ks, choice.inertia, "o-", color=BLUE, markersize=4.5)
    whole_numbers(ax, most=10)
    return finish(ax, _ring(ax, choice.elbow, choice.inertia[ks == choice.elbow], "sharpest bend"))


def silhouette_by_k(choice: Any, *, ax: Axes | None = None) -> Axes:
    """The mean silhouette by k beside that of structureless data, from the result of `choose_k`."""
    ks = attribute(choice, "ks", "the result of choose_k")
    ax = canvas(ax, "number of clusters, k", "mean silhouette", height=3.4)
    keys = ax.plot(ks, choice.silhouette, "o-", color=BLUE, markersize=4.5, label="these rows")
    keys += ax.plot(ks, choice.baseline, "s--", color=ORANGE, markersize=3.5, label="no structure")
    whole_numbers(ax, most=10)
    return finish(ax, keys + _ring(ax, choice.k, choice.silhouette[ks == choice.k], "suggested"))


def _ring(ax: Axes, k: int, height: FloatArray, words: str) -> list[Any]:
    ax.axvline(k, color=GREY, linewidth=0.8, linestyle=":")
    style: Any = {"markersize": 11, "markerfacecolor": "none", "markeredgewidth": 1.6}
    return ax.plot([k], height, "o", color=RED, label=f"{words}: {k}", **style)
