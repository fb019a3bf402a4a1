"""A flat view of a table of any width, and groups of rows drawn on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from surefit.compute.arrays import FloatArray, IntArray
from surefit.plot.look import INK, PALETTE, SMALL, colour_of, dots, key, marker_of
from surefit.plot.rows import Groups, Rows, columns
from surefit.plot.text import fitted, literal, told_apart, width

#: The centres and scales by which the columns were standardised: a figure undoes that in its labels.
type Units = tuple[Any, Any]

_MOST_TAGS = 64
_MOST_WHITENED = 400  # columns; beyond, they are taken as independent


def undone(units: Units | None, n_columns: int) -> tuple[FloatArray, FloatArray]:
    if units is None:
        return np.zeros(n_columns), np.ones(n_columns)
    centres, scales = columns(centres=units[0], scales=units[1])
    if len(centres) != n_columns or not scales.all():
        raise ValueError(
            f"units must be a centre and a scale other than 0 for each of the {n_columns} columns"
        )
    return centres, scales


@dataclass(frozen=True)
class Plane:
    """A row is seen at `(row - origin) @ view + shift`, and `lift` leads from a point back to a row."""

    origin: FloatArray
    view: FloatArray
    shift: FloatArray
    lift: FloatArray
    labels: tuple[str, str]
    #: Whether the view hides nothing, as the table has no more than two columns.
    complete: bool

    @classmethod
    def of(cls, table: Rows, chosen: Sequence[int | str] | None, units: Units | None) -> Plane:
        """Two chosen columns, or else the first two principal components."""
        origin, d = table.values.mean(axis=0), len(table.names)
        if chosen is None and d > 2:
            axes, shares = principal_axes(table.values - origin)
            first, second = (
                f"PC{i + 1} ({shares[i]:.0%} of variance){_led_by(axes[:, i], table)}" for i in range(2)
            )
            return cls(origin, axes, np.zeros(2), axes.T, (first, second), False)
        positions = list(range(d)) if chosen is None else list(map(table.position, chosen))
        if chosen is not None and (
            isinstance(chosen, str) or len(set(positions)) != 2 or len(positions) != 2
        ):
            raise ValueError(f"columns must name two different columns, not {chosen!r}")
        centres, scales = undone(units, d)
        picker = np.zeros((d, 2))
        picker[positions, range(len(positions))] = 1
        first, second = [*(table.names[position] for position in positions), ""][:2]
        shift = (origin * scales + centres) @ picker
        return cls(origin, picker * scales[:, None], shift, picker.T / scales, (first, second), d <= 2)

    @classmethod
    def parting(cls, table: Rows, codes: IntArray) -> Plane:
        """Fisher's discriminants: the view in which the classes lie farthest apart for their spread."""
        origin, spread = table.values.mean(axis=0), table.values.std(axis=0)
        spread[spread == 0] = 1
        rows = (table.values - origin) / spread
        _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        means = np.eye(len(sizes))[codes].T @ rows / sizes[:, None]
        between = towards = means.T * np.sqrt(sizes)
        if len(origin) <= _MOST_WHITENED:
            within = rows - means[codes]
            # The ridge grows with the columns, so that few rows are not parted by chance.
            ridge = (0.01 * len(rows) + len(origin)) * np.eye(len(origin))
            towards = np.linalg.solve(within.T @ within + ridge, between)
        axes = towards @ np.linalg.eigh(between.T @ towards)[1][:, :-3:-1]
        axes /= np.maximum((rows @ axes).std(axis=0), 1e-12)
        # Each point stands for the mean of the rows that are seen there, as far as that is linear.
        lift = np.linalg.lstsq(rows @ axes, rows, rcond=1e-9)[0] * spread
        first, second = (f"discriminant {i + 1}{_led_by(axes[:, i], table)}" for i in range(2))
        return cls(origin, axes / spread[:, None], np.zeros(2), lift, (first, second), False)

    def points(self, rows: FloatArray, *, jitter: bool = True) -> FloatArray:
        points: FloatArray = (rows - self.origin) @ self.view + self.shift
        if jitter and len(self.origin) == 1:
            points[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(points))
        return points

    def rows(self, points: FloatArray) -> FloatArray:
        return np.asarray(self.origin + (points - self.shift) @ self.lift)

    def adapt(self, ax: Axes) -> str:
        """Fit the axes to the view, and return a note on it."""
        if len(self.origin) > 1:
            return ""
        ax.set_yticks([])
        return "One column: the heights are random, to part the points."


def principal_axes(centred: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The two directions of greatest variance as columns, and their shares of it."""
    # Subspace iteration: exact for a narrow table, and close enough to look at for a wide one.
    basis = np.random.default_rng(0).normal(size=(centred.shape[1], min(centred.shape[1], 16)))
    for _ in range(1 if len(basis) <= 16 else 8):
        basis = np.linalg.qr(basis if len(basis) <= 16 else centred.T @ (centred @ basis))[0]
    scores = centred @ basis
    variances, turns = np.linalg.eigh(scores.T @ scores)
    axes = basis @ turns[:, :-3:-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])])
    return axes, np.maximum(variances[:-3:-1], 0) / (np.square(centred).sum() or 1)


def _led_by(axis: FloatArray, table: Rows) -> str:
    return f", led by {fitted(table.names[np.abs(axis).argmax()], 24)}"


def draw_groups(ax: Axes, points: FloatArray, codes: IntArray, groups: Groups) -> list[Line2D]:
    """A colour and a shape for each group, the smallest on top. Returns a legend's keys, if they are few."""
    looks = len(PALETTE) ** 2
    for look in dict.fromkeys((groups.largest_first % looks).tolist()):
        x, y = points[codes % looks == look].T
        dots(ax, x, y, colour_of(look), among=len(points), marker=marker_of(look))
    present = np.flatnonzero(groups.sizes).tolist()
    if len(present) > len(PALETTE):
        return []
    names = dict(zip(present, told_apart([groups.names[g] for g in present], 36), strict=True))
    return [key(f"{names[g]} ({groups.sizes[g]:,})", colour_of(g), marker_of(g)) for g in present]


def middles(points: FloatArray, codes: IntArray, order: IntArray) -> tuple[IntArray, FloatArray]:
    """Those of the first groups in `order` that were drawn, and for each the member nearest its median."""
    shown = order[np.isin(order, codes)][:_MOST_TAGS]
    places, span = np.empty((len(shown), 2)), np.ptp(points, axis=0) + 1e-300
    for place, group in zip(places, shown, strict=True):
        members = points[codes == group]
        place[:] = members[np.abs((members - np.median(members, axis=0)) / span).sum(axis=1).argmin()]
    return shown, places


def tag(ax: Axes, places: FloatArray, names: Sequence[str], *, beside: bool = False) -> int:
    """Write names at places, leaving out any that would cover an earlier one. Returns how many were written.

    Names go `beside` their places, on a short stalk, where they might hide a whole small cluster.
    """
    ax.autoscale_view()
    ax.apply_aspect()
    # The layout is still to come, and may leave the axes smaller than they are now.
    spots = (ax.transData.transform(places) - ax.bbox.min) / ax.bbox.size
    room = np.array(ax.bbox.size) * 72 / ax.figure.dpi * (0.95, 0.75)
    taken: list[tuple[FloatArray, FloatArray]] = []
    for place, spot, text in zip(places, spots, told_apart(names[:_MOST_TAGS], 16), strict=False):
        reach = np.array([2.8 * width(text) + 3, 7]) / room
        rise = beside * (-14 if spot[1] > 0.9 else 14)
        spot[1] += rise / room[1]
        if any((np.abs(spot - other) < reach + theirs).all() for other, theirs in taken):
            continue
        taken.append((spot, reach))
        ax.annotate(
            literal(text),
            place,
            (0, rise),
            textcoords="offset points",
            arrowprops={"arrowstyle": "-", "linewidth": 0.6, "color": INK, "shrinkA": 0, "shrinkB": 0}
            if beside
            else None,
            horizontalalignment="right"
            if spot[0] + reach[0] > 1
            else "left"
            if spot[0] < reach[0]
            else "center",
            verticalalignment="center_baseline",
            fontsize=SMALL,
            color=INK,
            bbox={"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": INK, "linewidth": 0.6},
            zorder=5,
            in_layout=False,
        )
    return len(taken)
