"""Axes as a map: degrees east across, degrees north up, and true proportions at the middle latitude."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar  # type: ignore[import-untyped]

from surefit.compute.arrays import FloatArray
from surefit.plot.look import INK, SMALL, WIDTH
from surefit.plot.text import number
lazy from surefit.dbscan import EARTH_RADIUS

_LEAST_DEGREES = 1e-4  # about 10 m


def unwrapped(longitudes: FloatArray) -> FloatArray:
    """Longitudes that run on past 180, if cutting the world at its widest empty gap keeps points together.

    >>> unwrapped(np.array([179.0, -179.0]))
    array([179., 181.])
    """
    longitudes = (longitudes + 180) % 360 - 180
    ordered = np.sort(longitudes)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    if gaps.max() <= gaps[-1] + 1:
        return longitudes
    return np.where(longitudes <= ordered[gaps.argmax()], longitudes + 360, longitudes)


def _middle(points: FloatArray) -> float:
    return float(np.clip((points[:, 1].min() + points[:, 1].max()) / 2, -85, 85))


def map_height(points: FloatArray) -> float:
    east, north = np.ptp(points, axis=0) + _LEAST_DEGREES
    return float(
        np.clip((WIDTH - 0.8) * 1.2 * north / east / math.cos(math.radians(_middle(points))), 2.2, 4) + 1
    )


def as_map(ax: Axes, points: FloatArray) -> str:
    """Set the proportions, the ticks and a scale bar for points of longitude and latitude. Returns a note."""
    latitude, (east, north) = _middle(points), np.ptp(points, axis=0) + _LEAST_DEGREES
    squeeze = math.cos(math.radians(latitude))
    # Room at the foot for the scale bar.
    low, high = points.min(axis=0) - _LEAST_DEGREES, points.max(axis=0) + _LEAST_DEGREES
    ax.update_datalim([low - (0, 0.1 * max(north, east * squeeze / 2)), high])
    ax.margins(0.03)
    ax.set_aspect(1 / squeeze, adjustable="datalim")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5 if east > 1 else 3, steps=[1, 2, 3, 5, 9, 10]))
    ax.xaxis.set_major_formatter(lambda x, _: _degrees((x + 180) % 360 - 180, "WE"))
    ax.yaxis.set_major_formatter(lambda y, _: _degrees(y, "SN") if abs(y) <= 90 else "")

    metres_per_degree = math.radians(EARTH_RADIUS) * squeeze
    room = max(east, north / squeeze) * metres_per_degree / 4
    decade = 10 ** math.floor(math.log10(room))
    metres = max(step * decade for step in (1, 2, 5) if step * decade <= room)
    label = f"{number(metres / 1000, suffix=False)} km" if metres >= 1000 else f"{number(metres)} m"
    font = FontProperties(size=SMALL)
    bar = AnchoredSizeBar(
        ax.transData,
        metres / metres_per_degree,
        label,
        "lower left",
        pad=0.3,
        sep=3,
        color=INK,
        label_top=True,
        frameon=False,
        fontproperties=font,
    )
    ax.add_artist(bar)
    return f"The scale is true at {_degrees(round(latitude), 'SN')}." * bool(north > 5 or abs(latitude) > 75)


def _degrees(value: float, sides: str) -> str:
    value = round(value, 7)
    return f"{abs(value):.10g}°" + sides[int(value > 0)] * (abs(value) not in (0, 180))
