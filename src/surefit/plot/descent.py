"""How a fit went, step by step."""

import os
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from surefit.compute.parameters import check_choice, check_integer
from surefit.plot.look import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    SMALL,
    canvas,
    dots,
    finish,
    logarithmic,
    whole_numbers,
)
from surefit.plot.plane import Units, undone
from surefit.plot.rows import Sample, attribute, columns, name_of, names_for
from surefit.plot.text import number
from surefit.tables.outputs import atomic_write

_FRAME_MS, _LAST_FRAME_MS = 120, 2000
_ANIMATION_DPI = 130


def history(model: Any, metric: str = "loss", *, ax: Axes | None = None) -> Axes:
    """The "loss" or "accuracy" of each epoch on training and validation rows, from a model or `history_`."""
    curves = (
        model
        if isinstance(model, dict)
        else attribute(model, "history_", "a model fitted by gradient descent")
    )
    check_choice("metric", metric, [name for name in ("loss", "accuracy") if name in curves])
    ax = canvas(ax, "epoch", metric)
    keys = []
    for name, label, colour, dashes in (
        (metric, "training", BLUE, "-"),
        (f"validation_{metric}", "validation", ORANGE, "--"),
    ):
        if name in curves:
            values = curves[name]
            marker = "o" * (len(values) <= 30)
            keys += ax.plot(
                np.arange(len(values)) + 1, values, dashes + marker, color=colour, markersize=4, label=label
            )
    whole_numbers(ax)
    if metric == "loss" and curves[metric].max() > 30 * curves[metric].min() > 0:
        logarithmic(ax, "y")
    return finish(ax, keys)


def convergence(fit: Any, *, ax: Axes | None = None) -> Axes:
    """What remained to be gained at each check, from an estimator's `convergence_` or that record itself."""
    record = fit if hasattr(fit, "measure") else attribute(fit, "convergence_", "an iterative estimator")
    gaps = np.array(record.history, np.float64)
    checks = np.arange(len(gaps)) + 1
    ax = canvas(ax, "iteration" if len(gaps) == record.n_iter else "check", record.measure, height=3)
    positive = (gaps > 0) & np.isfinite(gaps)
    ax.plot(
        checks, np.where(positive, gaps, np.nan), "o-", color=BLUE, markersize=4 if len(gaps) <= 60 else 1.5
    )
    keys = []
    if (nil := gaps <= 0).any():  # a logarithmic axis has no 0
        floor: Any = {
            "transform": ax.get_xaxis_transform(),
            "clip_on": False,
            "in_layout": False,
            "zorder": 3,
        }
        keys = ax.plot(checks[nil], 0 * checks[nil], "v", color=RED, label="none left", **floor)
    if positive.any():
        logarithmic(ax, "y")
    else:
        ax.set_yticks([])
    ax.set_xlim(0.5, max(len(gaps), 1) + 0.5)
    whole_numbers(ax)
    return finish(ax, keys)


def descent_animation(
    model: Any,
    x: Any,
    y: Any,
    file: str | os.PathLike[str] | IO[bytes],
    *,
    frames: int = 40,
    names: Sequence[str] | None = None,
    units: Units | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Write a GIF of the line settling, for a `GradientDescentRegressor(record_path=True)` of one column.

    Early epochs, when the line moves most, get the most frames. The axes are left at the last one.
    """
    path = attribute(model, "history_", "a model fitted by gradient descent")
    if "coef" not in path or path["coef"].shape[1:] != (1,):
        raise ValueError("the animation needs a regressor fitted on one column with record_path=True")
    labels = names_for(2, names or (name_of(x, "x"), name_of(y, "y")), "columns")
    (x, y), ((centre,), (scale,)) = columns(x=x, y=y), undone(units, 1)
    last = len(path["coef"])
    epochs = np.unique(np.geomspace(1, last, check_integer("frames", frames, least=2)).round().astype(int))
    ends, sample = np.array([x.min(), x.max()]), Sample.of(len(x))

    ax = canvas(ax, *labels)
    dots(ax, x[sample.rows] * scale + centre, y[sample.rows])
    lines = path["coef"] * ends + path["intercept"][:, None]
    (line,) = ax.plot(ends * scale + centre, lines[0], color=RED, linewidth=2.2, label="gradient descent")
    (goal,) = ax.plot(
        ends * scale + centre, np.polynomial.Polynomial.fit(x, y, 1)(ends), "--", color=GREY, linewidth=1.2
    )
    goal.set_label("least squares")
    caption = ax.set_title("epoch", loc="left", fontsize=SMALL + 0.5, color=INK)
    finish(ax, [line, goal], [sample.note])

    figure: Any = ax.get_figure(root=True)
    screen, dpi, pictures = figure.canvas, figure.dpi, []
    try:
        # Only the line and the caption change, so the rest is drawn once.
        paper: Any = FigureCanvasAgg(figure)
        figure.set_dpi(_ANIMATION_DPI)
        for artist in (line, caption):
            artist.set_alpha(0)
        paper.draw()
        backdrop = paper.copy_from_bbox(figure.bbox)
        for epoch in epochs:
            paper.restore_region(backdrop)
            line.set_ydata(lines[epoch - 1])
            caption.set_text(f"epoch {epoch:,} of {last:,}: loss {number(path['loss'][epoch - 1], 4)}")
            for artist in (line, caption):
                artist.set_alpha(1)
                ax.draw_artist(artist)
            pictures.append(Image.fromarray(np.asarray(paper.buffer_rgba())).convert("RGB"))
    finally:
        figure.set_canvas(screen)
        figure.set_dpi(dpi)
    if isinstance(file, str | os.PathLike):
        with atomic_write(file) as partial:
            _save_gif(pictures, partial)
    else:
        _save_gif(pictures, file)
    return ax


def _save_gif(pictures: list[Image.Image], file: Any) -> None:
    palette = pictures[-1].quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False)
