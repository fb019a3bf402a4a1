"""Kernels that find each row's nearest centre, exactly, while measuring as few distances as they can.

The suspects that `bounds.py` leaves pass through up to three stages. Each settles some and hands on the rest:

1. Wide rows are measured against only the groups of centres whose own bounds fail (`groups.py`).
2. A tile measures every centre, allowing for its own rounding error. It is in float32 or, for wide rows,
   in 16-bit integers (`coarse.py`), after which the few close calls go through the first stage again.
3. What that leaves in doubt is measured by direct subtraction in float64. Ties go to the lowest index.
"""

from typing import Any, NamedTuple

import numpy as np

from surefit.compute import simd
from surefit.compute.arrays import FloatArray, IntArray, SparseRows
from surefit.compute.distances import Targets, sparse_row_to_all
from surefit.compute.jit import inline, kernel
from surefit.compute.panels import Frame, empty_panel, pack
from surefit.compute.simd import Vector
from surefit.compute.tile import HEIGHT, padded_dot_tile, squared_tile
from surefit.kmeans.bounds import (
    LANES,
    Drift,
    Rows,
    Screen,
    bracket,
    less,
    list_lanes,
    loosen,
    more,
    set_exactly,
)
from surefit.kmeans.coarse import coarse_tile, round_panel
from surefit.kmeans.groups import measure_failing, prefetch_row, renew_from_tiles
from surefit.kmeans.sums import move_row

#: Rows are screened this many at a time, so that they are still in cache when their sums are moved.
_CHUNK = 1024


class Scratch(NamedTuple):
    """One thread's working space."""

    panel: FloatArray
    exact_panel: FloatArray
    found: Rows  # for the rows of a panel
    lists: IntArray  # of a chunk: the labels before, the suspects, and the rows in doubt

    @staticmethod
    def for_columns(count: int) -> Scratch:
        lists = np.zeros((3, _CHUNK + 2 * LANES), np.int32)
        found = Rows(np.empty(LANES, np.int32), np.empty(LANES, np.float32), np.empty(LANES, np.float32))
        return Scratch(empty_panel(count, np.float32), empty_panel(count, np.float64), found, lists)


@kernel
def reassign_dense(
    X: FloatArray,
    rows: Rows,
    drift: Drift,
    centres: FloatArray,
    screen: Screen,
    frame: Frame,
    scratch: Scratch,
    elkan: Any,
    narrow: Any,
    ledger: Any,
) -> int:
    """Bring `rows` up to date, and return how many changed cluster.

    `elkan` may be None. `ledger` holds the arguments of `move_row`; if its sums are empty, none are kept.
    `narrow` is None, or a tuple with an entry for each column, whose length the compiler then knows.
    """
    before, suspects, doubts = scratch.lists[0], scratch.lists[1], scratch.lists[2]
    changed = 0
    chunk = _CHUNK if elkan is None else _CHUNK // 4
    for start in range(0, len(X), chunk):
        stop = min(start + chunk, len(X))
        count = loosen(rows, start, stop, drift, before, suspects)
        if elkan is not None:
            count = measure_failing(X, suspects[:count], rows, screen, frame, elkan)
        n_doubts = 0
        for first in range(0, count, LANES):
            n_doubts = _screen_panel(
                X, suspects[:count], first, rows, screen, frame, scratch, elkan, narrow, doubts, n_doubts
            )
        if elkan is not None:
            n_doubts = measure_failing(X, doubts[:n_doubts], rows, screen, frame, elkan)
        for first in range(0, n_doubts, simd.lanes(scratch.exact_panel)):
            _settle_panel(X, doubts[first:n_doubts], rows, centres, frame.scale, scratch.exact_panel)
        count = _list_changed(rows.labels, start, stop, before, suspects)
        changed += count
        for s in range(count if len(ledger[3]) else 0):
            i = suspects[s]
            move_row(X, i, before[i - start], rows.labels[i], ledger[0][i * ledger[1]], ledger[2], ledger[3])
    return changed


@kernel
def reassign_sparse(
    X: SparseRows,
    rows: Rows,
    drift: Drift,
    targets: Targets,
    scale: float,
    lists: IntArray,
    squares: FloatArray,
) -> int:
    """As `reassign_dense`. Sparse distances need no screen, since memory sets their pace."""
    changed = 0
    for start in range(0, len(rows.labels), _CHUNK):
        for s in range(loosen(rows, start, min(start + _CHUNK, len(rows.labels)), drift, lists[0], lists[1])):
            i = lists[1, s]
            sparse_row_to_all(X, i, targets, squares)
            best, second, label = np.inf, np.inf, 0
            for c in range(len(targets.norms)):
                label = c if squares[c] < best else label
                best, second = less(squares[c], best), less(more(best, squares[c]), second)
            changed += label != rows.labels[i]
            set_exactly(rows, i, label, best, second, scale)
    return changed


@inline
def _list_changed(labels: IntArray, start: int, stop: int, before: IntArray, listed: IntArray) -> int:
    count, like = 0, simd.fill(labels, 0)
    for i in range(start, stop, LANES):
        now, then = (
            simd.load_first(labels, i, stop - i, like),
            simd.load_first(before, i - start, stop - i, like),
        )
        count = list_lanes(simd.bits(now != then), i, listed, count)
    return count


@inline
def _keep_least_two(least: Any, keys: Vector, index: int) -> Any:
    best, second, where = least
    return (
        simd.minimum(keys, best),
        simd.minimum(simd.maximum(best, keys), second),
        simd.where(keys < best, index, where),
    )


@inline
def _none_yet(panel: FloatArray) -> Any:
    """Squares are compared by their bits, as integers, which leaves the floating-point units to the tile.

    Two that rounding made negative compare the wrong way round, but leave their row in doubt in any case.
    """
    far = simd.reinterpret(simd.fill(panel, np.inf))
    return far, far, simd.fill(far, 0)


@inline
def _nearest_two(
    panel: FloatArray, norms: Vector, screen: Screen, n_columns: int, elkan: Any, X: FloatArray, upcoming: Any
) -> Any:
    """The least two squared distances, and the nearest centre.

    The runner-up is in another tile than the winner, or at another place in its tile. So it is enough to
    compare the tiles' minima and the places' minima, which takes three instructions a distance, not five.
    """
    tiles = places = _none_yet(panel)
    w = x = y = z = tiles[0]
    group, members, least = 0, 0, simd.fill(panel, np.inf)
    fetched, per_tile = 0, -(-LANES * HEIGHT // len(screen.norms))
    if elkan is not None:
        units = round_panel(panel, norms, elkan.scratch.pairs)
    for first in range(0, len(screen.norms), HEIGHT):
        if upcoming is not None:  # a few rows at a time: memory drops a burst of requests
            for s in range(fetched, min(fetched + per_tile, len(upcoming))):
                prefetch_row(X, upcoming[s])
            fetched += per_tile
        if elkan is None:
            tile = padded_dot_tile(panel, screen.doubled, screen.norms, first, n_columns)
        else:
            tile = coarse_tile(elkan.scratch.pairs, units, elkan.coarse, first)
        a, b = simd.reinterpret(tile[0] + norms), simd.reinterpret(tile[1] + norms)
        c, d = simd.reinterpret(tile[2] + norms), simd.reinterpret(tile[3] + norms)
        w, x, y, z = simd.minimum(a, w), simd.minimum(b, x), simd.minimum(c, y), simd.minimum(d, z)
        tiles = _keep_least_two(tiles, simd.minimum(simd.minimum(a, b), simd.minimum(c, d)), first)
        if elkan is not None:
            for place in range(HEIGHT):
                least = simd.minimum(tile[place] + norms, least)
                simd.store(elkan.scratch.by_lane, group * LANES, least)
                members += 1
                if members == elkan.groups.size:
                    group, members, least = group + 1, 0, simd.fill(panel, np.inf)
    for place in range(HEIGHT):
        places = _keep_least_two(places, (w, x, y, z)[place], place)
    # In a tie the tile and the place may be those of different centres, and so point at padding.
    label = simd.where(tiles[0] < simd.minimum(tiles[1], places[1]), tiles[2] + places[2], 0)
    return simd.reinterpret(tiles[0]), simd.reinterpret(simd.minimum(tiles[1], places[1])), label


@inline
def _screen_panel(
    X: FloatArray,
    picks: IntArray,
    first: int,
    rows: Rows,
    screen: Screen,
    frame: Frame,
    scratch: Scratch,
    elkan: Any,
    narrow: Any,
    doubts: IntArray,
    n_doubts: int,
) -> int:
    d, panel = X.shape[1], scratch.panel
    upcoming = picks[first + LANES : first + 2 * LANES]
    norms = pack(X, picks, first, frame, panel)
    if narrow is None:
        best, second, label = _nearest_two(panel, norms, screen, d, elkan, X, upcoming)
    else:
        best, second, label = _nearest_two(panel, norms, screen, len(narrow), None, X, None)
    if elkan is not None:
        renew_from_tiles(elkan, picks, first, norms)
        screen = elkan.coarse.screen
    upper, lower = bracket(best, second, norms, screen)

    count = min(LANES, len(picks) - first)
    if count == LANES and picks[first + count - 1] - picks[first] == LANES - 1:
        _store(rows, picks[first], label, upper, lower)
    else:
        found = scratch.found
        _store(found, 0, label, upper, lower)
        for lane in range(count):
            i = np.uint32(picks[np.uint64(first + lane)])
            rows.labels[i], rows.upper[i], rows.lower[i] = (
                found.labels[lane],
                found.upper[lane],
                found.lower[lane],
            )
    in_doubt = simd.bits(~(upper < lower)) & ((1 << count) - 1)
    while in_doubt:
        doubts[n_doubts] = picks[first + simd.lowest_bit(in_doubt)]
        n_doubts, in_doubt = n_doubts + 1, in_doubt & (in_doubt - 1)
    return n_doubts


@inline
def _store(rows: Rows, first: int, labels: Vector, upper: Vector, lower: Vector) -> None:
    simd.store(rows.labels, first, labels)
    simd.store(rows.upper, first, upper)
    simd.store(rows.lower, first, lower)


@inline
def _settle_panel(
    X: FloatArray, picks: IntArray, rows: Rows, centres: FloatArray, scale: float, panel: FloatArray
) -> None:
    count = min(simd.lanes(panel), len(picks))
    for lane in range(count):
        for f in range(X.shape[1]):
            panel[f, lane] = X[picks[lane], f]
    nearest = _none_yet(panel)
    for c in range(0, len(centres), HEIGHT):
        tile = squared_tile(panel, centres, c)
        for r in range(min(HEIGHT, len(centres) - c)):
            nearest = _keep_least_two(nearest, simd.reinterpret(tile[r]), c + r)
    best, second = simd.reinterpret(nearest[0]), simd.reinterpret(nearest[1])
    for lane in range(count):
        set_exactly(rows, picks[lane], nearest[2][lane], best[lane], second[lane], scale)
