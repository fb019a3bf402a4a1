import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefit.compute import simd, tile
from surefit.compute.jit import kernel
from surefit.compute.panels import Frame, pack_all

pytestmark = pytest.mark.kernels

shapes = given(n=st.integers(1, 70), m=st.integers(1, 11), d=st.integers(1, 19), seed=st.integers(0, 99))


@kernel
def all_tiles(panels, others, offsets, out):
    for p in range(len(panels)):
        for j in range(0, len(others), tile.HEIGHT):
            tiles = (
                tile.dot_tile(panels[p], others, offsets, j),
                tile.squared_tile(panels[p], others, j),
                tile.manhattan_tile(panels[p], others, j),
                tile.chebyshev_tile(panels[p], others, j),
            )
            for kind in range(4):
                for r in range(min(tile.HEIGHT, len(others) - j)):
                    simd.store(out[kind, j + r], p * simd.lanes(panels), tiles[kind][r])


def tiles(panels, others, offsets, n):
    out = np.empty((4, len(others), len(panels.norms)))
    all_tiles(panels.values, others, offsets, out)
    return out[:, :, :n]


@pytest.mark.parametrize(("source", "dtype"), [("f4", "f4"), ("f8", "f4"), ("f4", "f8"), ("f8", "f8")])
@shapes
def test_every_tile_equals_numpy_on_ragged_shapes(source, dtype, n, m, d, seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(n, d)).astype(source), rng.normal(size=(m, d)).astype(dtype)
    picks, offsets = rng.permutation(n), rng.normal(size=m).astype(dtype)
    panels = pack_all(X, picks, Frame.plain(d), dtype)
    points = X[picks].astype(float)
    gaps = np.abs(Y[:, None] - points)
    expected = offsets[:, None] + Y @ points.T, (gaps**2).sum(2), gaps.sum(2), gaps.max(2)
    tolerance = 1000 * np.finfo(dtype).eps
    np.testing.assert_allclose(tiles(panels, Y, offsets, n), expected, atol=tolerance)
    np.testing.assert_allclose(panels.norms[:n], (points**2).sum(1), atol=tolerance)


@pytest.mark.parametrize(("offset", "size"), [(0, 1), (1.7e9, 1), (0, 1e-60), (1e100, 1e90)])
@shapes
def test_a_float32_screen_of_float64_rows_stays_within_its_bound(offset, size, n, m, d, seed):
    rng = np.random.default_rng(seed)
    X, Y = offset + size * rng.normal(size=(n, d)), offset + size * rng.normal(size=(m, d))
    frame = Frame.around(np.r_[X, Y], X.dtype)
    panels = pack_all(X, np.arange(n), frame, np.float32)
    y = (Y - frame.origin) * frame.scale
    screened = panels.norms[:n] + tiles(panels, (-2 * y).astype("f4"), (y**2).sum(1).astype("f4"), n)[0]
    exact = (((Y[:, None] - X) * frame.scale) ** 2).sum(2)
    reach = np.linalg.norm(y, axis=1)[:, None] + np.sqrt(panels.norms[:n])
    assert np.all(np.abs(screened - exact) <= tile.rounding_error(d) * reach**2)


def test_an_outlier_does_not_skew_the_frame():
    frame = Frame.around(np.r_[np.arange(1000.0, 1009), 1e30][:, None], np.float64)
    assert (frame.origin[0], frame.scale) == (1005, 0.25)
