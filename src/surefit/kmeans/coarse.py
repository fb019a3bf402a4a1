"""A coarser screen for wide rows: 16-bit integers, which a CPU multiplies at twice the rate of float32.

Each row and each centre is stretched to one length and rounded, so that no dot product can overflow.
Two neighbouring columns share an int32.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from surefit.compute import simd
from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import inline
from surefit.compute.simd import Vector
from surefit.compute.tile import paired_dot_tile
from surefit.kmeans.bounds import FAR_SQUARE, LANES, NEAR_SQUARE, Screen

_LENGTH = 32_000
_ROUNDER = 1.5 * 2**23  # added to a float32, it leaves the nearest integer in the low bits


class CoarseScreen(NamedTuple):
    pairs: IntArray
    #: What one step of each centre's integers stands for.
    units: FloatArray
    #: The float32 screen, with the error of the integers.
    screen: Screen

    @staticmethod
    def of(screen: Screen) -> CoarseScreen:
        doubled = screen.doubled[: len(screen.norms)]
        k, d = doubled.shape
        squares = np.einsum("ij,ij->i", doubled, doubled, dtype=np.float64)
        units = (np.sqrt(np.maximum(squares, NEAR_SQUARE)) / _LENGTH).astype(np.float32)
        whole = np.zeros((k, d + d % 2), np.int16)
        whole[:, :d] = np.rint(doubled / units[:, None])
        # Rounding moves a point by at most this share of its length, and so 2x·c by share * (|x| + |c|)².
        share = 0.51 * math.sqrt(d) / _LENGTH
        return CoarseScreen(
            whole.view(np.int32), units, screen._replace(error=screen.error + share + share**2)
        )


@inline
def round_panel(panel: FloatArray, norms: Vector, pairs: IntArray) -> Vector:
    """Fill `pairs` from a panel whose rows have these `|x|²`, and return each row's unit."""
    units = simd.sqrt(simd.minimum(simd.maximum(norms, NEAR_SQUARE), FAR_SQUARE)) * (1 / _LENGTH)
    stretch = 1 / units
    for p in range(len(pairs)):
        # An odd last column is paired with itself, against a centre's zero.
        even, odd = simd.load(panel, 2 * p * LANES), simd.load(panel, min(2 * p + 1, len(panel) - 1) * LANES)
        low, high = simd.fma(even, stretch, _ROUNDER), simd.fma(odd, stretch, _ROUNDER)
        simd.store(pairs, p * LANES, simd.reinterpret(low) & 0xFFFF | simd.reinterpret(high) << 16)
    return units


@inline
def coarse_tile(pairs: IntArray, units: Vector, coarse: CoarseScreen, first: int) -> Any:
    """As `dot_tile`: `|c|² - 2x·c` for four centres."""
    a, b, c, d = paired_dot_tile(pairs, coarse.pairs, first)
    return (
        _in_frame(a, units, coarse, first),
        _in_frame(b, units, coarse, first + 1),
        _in_frame(c, units, coarse, first + 2),
        _in_frame(d, units, coarse, first + 3),
    )


@inline
def _in_frame(dots: Vector, units: Vector, coarse: CoarseScreen, c: int) -> Vector:
    centre = np.uint64(c)
    return simd.fma(simd.fill(units, dots) * units, coarse.units[centre], coarse.screen.norms[centre])
