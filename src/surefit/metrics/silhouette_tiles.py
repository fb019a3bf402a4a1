"""The silhouette's Euclidean sums for dense rows, with each pair measured once on the distance tile."""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute import progress, simd
from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.distances import UNCANCELLED
from surefit.compute.jit import inline, kernel
from surefit.compute.panels import Frame, pack_all
from surefit.compute.roots import sqrt_by_products
from surefit.compute.threads import spread, thread_count
from surefit.compute.tile import HEIGHT, dot_tile, squared_tile

_LANES = simd.lane_count(np.float64)
_MOST_STRIP_ROWS = 256
_STRIP_WORK = 5e8  # multiply-adds in one kernel call: about 50 ms


class _Rows(NamedTuple):
    """Rows, or panels of them. In a panel, `centred` is multiplied by -2."""

    plain: FloatArray
    centred: FloatArray
    norms: FloatArray


def by_symmetric_tiles(rows: FloatArray, edges: IntArray) -> tuple[FloatArray, FloatArray]:
    """For rows sorted by cluster: the summed distance to their own, and the least mean distance to another.

    Each cluster is cut into strips. A strip is measured against itself and all later rows, once, and
    each distance counts for both its rows.
    """
    n, d = rows.shape
    height = int(np.clip(_STRIP_WORK / (n * (d + 16)), 16, _MOST_STRIP_ROWS)) // 16 * 16
    strips = [
        (cluster, start, min(start + height, edges[cluster + 1]))
        for cluster in range(len(edges) - 1)
        for start in range(edges[cluster], edges[cluster + 1], height)
    ]
    own, other, to_cluster = np.zeros(n), np.full(n, np.inf), np.zeros(n)

    centred = rows - np.median(rows[:: 1 + n // 64], axis=0)
    whole = _Rows(rows, centred, np.einsum("ij,ij->i", centred, centred))

    def measure(strip: tuple[int, int, int]) -> tuple[FloatArray, FloatArray]:
        cluster, start, stop = strip
        picks = np.arange(start, stop)
        near = pack_all(centred, picks, Frame(np.zeros(d), -2.0), np.float64)
        points = _Rows(pack_all(rows, picks, Frame.plain(d), np.float64).values, near.values, near.norms / 4)
        live = (np.arange(len(near.norms)) < len(picks)).astype(np.float64)
        to_strip, of_strip = np.empty(n), np.empty((3, len(live)))
        _measure_strip(points, live, whole, np.r_[start, edges[cluster + 1 :]], to_strip, of_strip)
        return to_strip[start:], of_strip[:2, : len(picks)]

    wave = 8 * thread_count()
    with progress.task("silhouette", n * n / 2) as report:
        for first in range(0, len(strips), wave):
            batch = strips[first : first + wave]
            for (cluster, start, stop), (to_strip, of_strip) in zip(
                batch, spread(measure, batch), strict=True
            ):
                end = edges[cluster + 1]
                own[start:stop] = to_cluster[start:stop] + of_strip[0]
                np.minimum(other[start:stop], of_strip[1], out=other[start:stop])
                to_cluster[start:] += to_strip
                if stop == end:
                    np.minimum(other[end:], to_cluster[end:] / (end - edges[cluster]), out=other[end:])
                    to_cluster[end:] = 0
            report((n * n - (n - stop) ** 2) / 2, "")
    return own, other


@kernel
def _measure_strip(
    strip: _Rows,
    live: FloatArray,
    rows: _Rows,
    edges: IntArray,
    to_strip: FloatArray,
    of_strip: FloatArray,
) -> None:
    """Fill `to_strip` with each row's summed distance to the strip. For the strip's points, `of_strip` gets
    the summed distance to the first run of rows (their own cluster) and the least mean distance to another.
    """
    own, other, sums = of_strip[0], of_strip[1], of_strip[2]
    for cluster in range(len(edges) - 1):
        start, stop = edges[cluster], edges[cluster + 1]
        for point in range(len(sums)):
            sums[point] = 0
        for j in range(start, stop, HEIGHT):
            left = stop - j
            a = b = c = d = simd.splat(0.0)
            for p in range(len(strip.plain)):
                (w, x, y, z), real = _distances(strip, p, rows, j), simd.load(live, p * _LANES)
                a, b, c, d = (
                    simd.fma(w, real, a),
                    simd.fma(x, real, b),
                    simd.fma(y, real, c),
                    simd.fma(z, real, d),
                )
                four = simd.fma(x, left > 1, w) + simd.fma(z, left > 3, y * np.float64(left > 2))
                simd.store(sums, p * _LANES, simd.load(sums, p * _LANES) + four)
            for r in range(min(HEIGHT, left)):
                to_strip[j + r] = simd.total((a, b, c, d)[r])
        for point in range(len(sums)):
            if cluster == 0:
                own[point], other[point] = sums[point], np.inf
            else:
                other[point] = min(other[point], sums[point] / (stop - start))


@inline
def _distances(strip: _Rows, p: int, rows: _Rows, j: int) -> Any:
    """A tile of distances: from dot products, or by direct subtraction if any of those has cancelled."""
    norms = simd.load(strip.norms, p * _LANES)
    w, x, y, z = dot_tile(strip.centred[p], rows.centred, rows.norms, j)
    w, x, y, z = w + norms, x + norms, y + norms, z + norms
    if simd.bits(simd.minimum(simd.minimum(w, x), simd.minimum(y, z)) <= norms * (4 * UNCANCELLED)):
        w, x, y, z = squared_tile(strip.plain[p], rows.plain, j)
    return simd.sqrt(w), simd.sqrt(x), sqrt_by_products(y), sqrt_by_products(z)  # two units at once
