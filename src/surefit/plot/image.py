"""An image beside its version in a few colours."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from PIL import Image

from surefit.plot.look import INK, SMALL, WIDTH, canvas
from surefit.plot.rows import attribute
lazy from surefit.kmeans.quantize import as_bytes

_LONGEST_SIDE = 720


def before_and_after(image: Any, quantized: Any, *, ax: Axes | None = None) -> Axes:
    """The `image` given to `quantize_image`, its result, and the palette, each colour as wide as its use."""
    palette, segments = attribute(quantized, "palette", "the result of quantize_image"), quantized.segments
    if (pixels := as_bytes(image)).shape[:2] != segments.shape:
        raise ValueError(f"the image is {pixels.shape[:2]} pixels, but the quantized one is {segments.shape}")
    # Every so-many-th pixel, as averaging would bring back the colours that were removed.
    step = -(-max(segments.shape) // _LONGEST_SIDE)
    pixels, segments = pixels[::step, ::step], segments[::step, ::step]
    pictures = {"before": _rgba(pixels), f"after: {len(palette):,} colours": _rgba(palette[segments])}

    tall = float(np.clip(segments.shape[0] / segments.shape[1], 0.05, 2))
    wide = tall * segments.shape[1] / segments.shape[0] if tall == 2 else 1
    stacked = tall < 0.9
    corners = [(0, 0), (0, tall + 0.08) if stacked else (1.04, 0)]
    right, bottom = corners[1][0] + 1, corners[1][1] + tall
    ax = canvas(ax, height=WIDTH * (bottom / right + 0.17))
    for (title, picture), (x, y) in zip(pictures.items(), corners, strict=True):
        ax.imshow(picture, extent=(x, x + wide, y + tall, y), interpolation="nearest")
        ax.text(x, y - 0.015 * right, title, fontsize=SMALL + 1, color=INK)
    use = np.bincount(segments.ravel(), minlength=len(palette)).cumsum()
    strip = _rgba(palette[None, use.searchsorted(np.linspace(0, use[-1], 1000, endpoint=False), "right")])
    ax.imshow(strip, extent=(0, right, bottom + 0.09 * right, bottom + 0.03 * right), interpolation="nearest")
    ax.set(xlim=(0, right), ylim=(bottom + 0.09 * right, -0.06 * right), xticks=[], yticks=[])
    ax.set_axis_off()
    return ax


def _rgba(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGBA"))
