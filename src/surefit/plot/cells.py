"""A matrix as coloured cells, with named rows and columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, PowerNorm

from surefit.compute.arrays import FloatArray
from surefit.plot.look import CENTRED, INK, SMALL, canvas, colour_bar, ink_on
from surefit.plot.text import literal, told_apart, width

_MOST_WRITTEN = 200
_LETTER = 0.6  # of the font's size
_ROOM = 325  # points across, for the rows' names and the cells


@dataclass(frozen=True)
class Shading:
    colours: Colormap
    low: float
    high: float
    #: For the colour bar, which is drawn when the cells are too small to write in.
    meaning: str
    #: Shade by the square root, so that small shares show.
    root: bool = False


def named_cells(
    ax: Axes | None,
    shades: FloatArray,
    shading: Shading,
    text: Callable[[int, int], str],
    names: tuple[Sequence[str], Sequence[str]],
    titles: tuple[str, str] = ("", ""),
) -> Axes:
    """`names` and `titles` are of the rows, then the columns. A shade of NaN leaves its cell blank."""
    n_rows, n_columns = shades.shape
    row_size, row_height = (
        (SMALL, min(max(190 / n_rows, 21), 66)) if n_rows <= 14 else (7.5, 10.5 + 3 * (n_rows <= 20))
    )
    down = told_apart(names[0], 22, 2 if n_rows <= 14 else 1)
    cell = (_ROOM - _LETTER * row_size * max(map(width, down)) - 15 * bool(titles[0])) / n_columns

    texts = {}
    if shades.size <= _MOST_WRITTEN:
        texts = {(row, column): text(row, column) for row, column in np.argwhere(~np.isnan(shades)).tolist()}
    size = min((cell - 3) / (_LETTER * max(map(width, texts.values()), default=1)), SMALL + (n_columns <= 4))
    if size < 6.5 or not texts:
        texts, cell = {}, cell - 55 / n_columns

    letters = int((cell - 4) / (_LETTER * row_size))
    longest = max(map(width, names[1])) if max(map(len, names[1])) > 1 else 0
    upright = letters < 14 and longest > letters * (2 if letters >= 9 else 1)
    across = told_apart(names[1], 20) if upright else told_apart(names[1], max(letters, 2), 2)
    foot = _LETTER * row_size * max(map(width, across)) if upright else 20
    height = (n_rows * row_height + foot + 32 + 15 * bool(titles[1])) / 72
    ax = canvas(ax, titles[1], titles[0], height=height, grid=False)

    mesh = ax.pcolormesh(
        np.arange(n_columns + 1) - 0.5,
        np.arange(n_rows + 1) - 0.5,
        np.ma.masked_invalid(shades),
        cmap=shading.colours,
        norm=PowerNorm(0.5 if shading.root else 1, shading.low, shading.high),
        edgecolors="white",
        linewidth=0.5,
        rasterized=shades.size > _MOST_WRITTEN,
    )
    ax.set_ylim(n_rows - 0.5, -0.5)
    ax.spines[:].set_visible(False)
    ax.set_yticks(range(n_rows), list(map(literal, down)), fontsize=row_size, color=INK)
    column_size = min(row_size, cell * 0.9) if upright else row_size
    ax.set_xticks(
        range(n_columns), list(map(literal, across)), fontsize=column_size, color=INK, rotation=90 * upright
    )
    inks = ink_on(mesh, shades)
    for (row, column), words in texts.items():
        ax.text(column, row, words, fontsize=size, color=inks[row, column], **CENTRED)
    if not texts:
        colour_bar(ax, mesh, shading.meaning)
    return ax
