"""The look that all figures share. It is set on each axes, so Matplotlib's settings stay the user's."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy
lazy from matplotlib import pyplot

from surefit.plot.text import Numbers, fitted, literal, width

#: Okabe and Ito's colours, which stay apart under each kind of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333", "#F0E442")
BLUE, ORANGE, RED = PALETTE[0], PALETTE[1], PALETTE[5]
INK, GREY, FAINT = "#1F2933", "#66717E", "#E4E7EB"
SEQUENTIAL = LinearSegmentedColormap.from_list("sequential", ["#F7FAFC", "#7DBBE0", BLUE, "#06385A"])
DIVERGING = LinearSegmentedColormap.from_list("diverging", [BLUE, "#F7F7F7", RED])

#: In inches. At this width the text is still legible on a phone.
WIDTH, HEIGHT = 5.0, 3.9
#: In points.
TEXT, SMALL = 10, 8.5
#: For text within the axes, which the layout need not measure.
CENTRED: Any = {"horizontalalignment": "center", "verticalalignment": "center_baseline", "in_layout": False}

_MARKERS = "os^DvPX*"
_LEGEND_DROP, _LEGEND_ROW, _LEGEND_LETTERS = 34, 13.5, 66
_NOTE_LETTERS = 66


class Sheet(Figure):
    """A figure made for one plot, which may therefore set its height."""

    def __init__(self, **options: Any) -> None:
        options.update(figsize=(WIDTH, HEIGHT), facecolor="white")
        super().__init__(**options)


def canvas(ax: Axes | None, x: str = "", y: str = "", *, height: float = HEIGHT, grid: bool = True) -> Axes:
    """The given axes or new ones, styled and labelled."""
    if ax is None:
        ax = pyplot.figure(FigureClass=Sheet, layout="constrained").add_subplot()
    if isinstance(ax.figure, Sheet):
        ax.figure.set_figheight(height)
    ax.set_facecolor("white")
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["bottom", "left"]].set_color("#B8C0C8")
    ax.tick_params(length=0, pad=5.5, labelsize=SMALL, labelcolor=GREY, grid_color=FAINT, grid_linewidth=0.7)
    ax.grid(grid)
    for axis, label, room in ((ax.xaxis, x, 56), (ax.yaxis, y, round(11 * height) - 9)):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(Numbers())
        lines = 1 if axis is ax.xaxis else 2  # the legend hangs at a fixed depth
        axis.set_label_text(literal(fitted(label, room, lines)), fontsize=TEXT - 0.5, color=INK)
    return ax


def whole_numbers(ax: Axes, which: Literal["x", "y"] = "x", most: int = 6) -> None:
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
    getattr(ax, f"{which}axis").set_major_locator(locator)


def logarithmic(ax: Axes, which: Literal["x", "y"]) -> None:
    """Call after drawing: how the ticks are spaced depends on the range."""
    getattr(ax, f"set_{which}scale")("log")
    axis = getattr(ax, f"{which}axis")
    low, high = getattr(ax, f"get_{which}lim")()
    decades = math.log10(high) - math.log10(low)
    steps = (1, 2, 5) if decades < 2.5 else (1,)
    axis.set_major_locator(MaxNLocator(4) if decades < 0.8 else LogLocator(subs=steps, numticks=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(Numbers(logarithmic=True))


def colour_of(group: int) -> str:
    return PALETTE[group % len(PALETTE)]


def marker_of(group: int) -> str:
    """With the colour, this tells 64 groups apart."""
    return _MARKERS[(group + group // len(PALETTE)) % len(_MARKERS)]


def dots(ax: Axes, x: Any, y: Any, colour: str = BLUE, *, among: int = 0, **style: Any) -> Line2D:
    """Points that are smaller and fainter the more there are, in this call or `among` several."""
    crowd = math.log10(max(among or len(x), 30))
    usual: Any = {
        "marker": "o",
        "markersize": max(8.6 - 1.7 * crowd, 1.6),
        "alpha": max(1.25 - 0.2 * crowd, 0.5),
    }
    usual |= {"markeredgewidth": 0, "linestyle": "none", "color": colour, "rasterized": crowd > 2.5}
    return ax.plot(x, y, **usual | style)[0]


def key(label: str, colour: str = INK, marker: str = "o", **style: Any) -> Line2D:
    """A legend's entry for points, which are too small and faint to stand for themselves."""
    return Line2D([], [], label=label, color=colour, marker=marker, markersize=6, linestyle="none", **style)


def ink_on(image: ScalarMappable, shades: Any) -> Any:
    """For each shade of an image, the colour of text that can be read on it."""
    return np.where(image.to_rgba(shades)[..., :3] @ (0.3, 0.59, 0.11) < 0.5, "white", INK)


def colour_bar(ax: Axes, image: ScalarMappable, label: str, thickness: float = 0.04) -> None:
    """`thickness` is a share of the axes' width."""
    bar = ax.figure.colorbar(
        image,
        cax=ax.inset_axes((1 + 0.75 * thickness, 0, thickness, 1)),
        format=Numbers(),
        ticks=MaxNLocator(5),
    )
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(length=0, labelsize=SMALL, labelcolor=GREY)
    bar.set_label(literal(label), fontsize=SMALL, color=INK)


def finish(ax: Axes, keys: Sequence[Artist] = (), notes: Sequence[str] = ()) -> Axes:
    """Put the legend and any notes below the axes, where they hide no data."""
    depth, rows, anchor = 5.0, 0, ax.xaxis.label
    below: Any = ("axes fraction", anchor)
    if keys:
        labels = [fitted(entry.get_label(), 52) for entry in keys]
        columns = min(max(_LEGEND_LETTERS // (max(map(width, labels)) + 6), 1), len(keys))
        if sum(width(label) + 6 for label in labels) <= _LEGEND_LETTERS:
            columns = len(keys)
        drop = _LEGEND_DROP if anchor.get_text() else 18
        ax.legend(
            keys,
            list(map(literal, labels)),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=offset_copy(ax.transAxes, ax.get_figure(root=True), y=-drop, units="points"),
            ncols=columns,
            frameon=False,
            fontsize=SMALL,
            labelcolor=INK,
            borderaxespad=0,
            handlelength=1.6,
            handletextpad=0.5,
            columnspacing=1.2,
        )
        rows = math.ceil(len(keys) / columns)
        depth, below = drop + 6 + _LEGEND_ROW * rows, "axes fraction"
    lines = list(filter(None, notes))
    if lines:
        lines = [joined] if len(joined := " ".join(lines)) <= _NOTE_LETTERS else lines
        ax.annotate(
            literal("\n".join(lines)),
            (1, 0),
            (0, -depth),
            xycoords=below,
            textcoords="offset points",
            horizontalalignment="right",
            verticalalignment="top",
            fontsize=SMALL - 0.5,
            color=GREY,
        )
    if isinstance(ax.figure, Sheet):  # its height allowed for one line
        ax.figure.set_figheight(ax.figure.get_figheight() + max(rows + len(lines) - 1, 0) * _LEGEND_ROW / 72)
    return ax
