"""A figure as markup for the page: SVG, so that its text is the browser's, sharp and in any script."""

import base64
import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.layout_engine import TightLayoutEngine

from surefit.plot.look import Sheet

_POINTS_DPI = 160  # crowds of points are embedded as a picture
_SETTINGS = {
    "svg.fonttype": "none",
    "font.family": "DejaVu Sans",
    "text.parse_math": False,
    "text.hinting": "none",
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_settings_lock = threading.RLock()  # Matplotlib's settings are process-wide


@dataclass(frozen=True)
class Chart:
    title: str
    #: A line on how to read it.
    reading: str
    #: Draws on the axes given as `ax`.
    draw: Callable[..., Axes]
    #: If so, `draw` also takes a `file`, and writes a GIF to it.
    animated: bool = False


@contextmanager
def _own_settings(salt: str) -> Iterator[None]:
    with (
        _settings_lock,
        matplotlib.style.context(["default", _SETTINGS | {"svg.hashsalt": salt}]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def markup(chart: Chart, name: str) -> Markup:
    """`name` keeps this figure's identifiers apart from those of the others on the page."""
    with _own_settings(name):
        if chart.animated:
            gif = io.BytesIO()
            chart.draw(file=gif, ax=Sheet(layout="tight").add_subplot())
            return Markup('<img alt="{}" src="data:image/gif;base64,{}">').format(
                chart.title, base64.b64encode(gif.getvalue()).decode()
            )
        figure, svg = Sheet(dpi=72), io.StringIO()
        canvas = FigureCanvasSVG(figure)
        chart.draw(ax=figure.add_subplot())
        # One pass, where a figure's own layout engine would draw everything twice.
        TightLayoutEngine(pad=0.7).execute(figure)
        figure.set_dpi(_POINTS_DPI)
        canvas.print_svg(svg, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
    opening, body = svg.getvalue().partition("<svg")[2].split(">", 1)
    box = opening.split('viewBox="')[1].split('"')[0]
    # Users' text cannot hold a "<" here, so these find only tags.
    body = re.sub(r'<g id="[^"]*"', "<g", re.sub(r"\n *<", "<", body))
    return Markup('<svg viewBox="{}" role="img" aria-label="{}">').format(box, chart.title) + Markup(body)
