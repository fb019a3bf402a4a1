"""Reading a figure back."""

import io
from xml.etree import ElementTree

import matplotlib
import numpy as np


def written(ax):
    """Every line of text that the figure shows when it is drawn."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg", dpi=40)
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def labelled(ax, start):
    (artist,) = (child for child in ax.get_children() if str(child.get_label()).startswith(start))
    return artist


def points(ax, **wanted):
    """The dots that have these properties."""
    lines = [line for line in ax.lines if line.get_linestyle() == "None"]
    chosen = [line for line in lines if all(getattr(line, f"get_{k}")() == v for k, v in wanted.items())]
    return np.vstack([np.empty((0, 2)), *(line.get_xydata() for line in chosen)])


def ordered(rows):
    return np.array(sorted(np.round(rows, 6).tolist()))


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def cells(ax):
    """What is written in a matrix, by the names of row and column."""
    rows, columns = ticks(ax.yaxis), ticks(ax.xaxis)
    texts = [text for text in ax.texts if not hasattr(text, "xy")]
    return {(rows[t.get_position()[1]], columns[t.get_position()[0]]): t.get_text() for t in texts}


def note(ax):
    return " ".join(
        " ".join(text.get_text().split()) for text in ax.texts if tuple(getattr(text, "xy", ())) == (1, 0)
    )
