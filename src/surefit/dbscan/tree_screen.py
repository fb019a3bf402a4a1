"""Choosing the quickest arithmetic that still tells near from far, with a bound on its error."""

import math
from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.panels import Frame
from surefit.compute.tile import rounding_error
from surefit.dbscan.ball import CHEBYSHEV, EUCLIDEAN, MANHATTAN, Ball
from surefit.dbscan.box import Box

_BLUR = 0.02  # the most that a screen's slack may add to a distance that matters
_FEWEST_FOR_DOTS = 12  # columns; with fewer, subtracting directly is as quick
_ORDERS = {EUCLIDEAN: 2, MANHATTAN: 1, CHEBYSHEV: math.inf}


class Screen(NamedTuple):
    """A reduced distance r shows in the tiles as r * unit, to within a factor `growth` and then `slack`."""

    frame: Frame
    unit: float
    growth: float
    slack: float
    #: Whether the tiles are dot products, rather than direct differences.
    by_dots: bool


def choose_screen(box: Box, ball: Ball, resolution: float) -> tuple[Screen, type]:
    """A screen, and its precision, for points in a box where distances of `resolution` must be seen.

    The bounds hold for queries outside the box too: their distances grow as their errors do.
    """
    n_columns, power = len(box.low), 2 if ball.norm == EUCLIDEAN else 1
    halves = (box.high - box.low) / 2
    if 1e-100 < resolution < 1e100 and halves.max() < 1e6 * resolution:
        frame = Frame(box.low + halves, 2.0 ** -math.frexp(resolution)[1])
        halves = np.maximum(box.high - frame.origin, frame.origin - box.low) * frame.scale
        reach = float(np.linalg.norm(halves, _ORDERS[ball.norm]))
        unit, error = frame.scale**power, rounding_error(n_columns)
        # Rounding the coordinates shifts a distance r, and (r + shift)² <= (r² + shift) (1 + shift).
        shift = 2 * reach * float(np.finfo(np.float32).eps) + 1e-15
        screens = [Screen(frame, unit, 1 + 2 * (error + shift), 2 * shift, False)]
        if ball.norm == EUCLIDEAN and n_columns >= _FEWEST_FOR_DOTS:
            screens.insert(0, Screen(frame, unit, 1 + 4 * error, 8 * error * reach**2 + 2 * shift, True))
        for screen in screens:
            if screen.slack < _BLUR * unit * resolution**power:
                return screen, np.float32
    growth = 1 + 2 * rounding_error(n_columns, np.float64)
    return Screen(Frame.plain(n_columns), ball.scale**-power, growth, 1e-300, False), np.float64


def spacing(X: FloatArray, rows: IntArray, ball: Ball) -> float:
    """Roughly how close the closer points are, given the rows in a tree's order."""
    places = np.arange(1, len(rows), len(rows) // 64 + 1)
    gaps = np.linalg.norm(
        X[rows[places]].astype(np.float64) - X[rows[places - 1]], _ORDERS[ball.norm], axis=1
    )
    gaps = np.sort(gaps[gaps > 0])
    return float(gaps[len(gaps) // 8]) if len(gaps) else math.inf
