"""An image in a few colours, chosen by k-means."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from PIL import ImageOps

from surefit.compute.arrays import IntArray
from surefit.compute.convergence import Convergence
from surefit.compute.parameters import check_integer
from surefit.kmeans.kmeans import KMeans

type Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Quantized:
    #: A row for each colour, most used first, with the image's channels.
    palette: Bytes
    #: For each pixel, its row of the palette.
    segments: IntArray
    #: The root-mean-square change of a channel in the pixels that show, out of 255.
    error: float
    #: None if the image had few enough colours already.
    convergence: Convergence | None

    @property
    def image(self) -> Bytes:
        image = self.palette[self.segments]
        return image[..., 0] if image.shape[-1] == 1 else image


def quantize_image(image: Any, n_colors: int = 16, *, random_state: Any = 0) -> Quantized:
    """Reduce an image to at most `n_colors`.

    `image` is a Pillow image, or an array of height x width (x 2, 3 or 4 channels) that holds whole numbers
    from 0 to 255 or floats from 0 to 1. The last of 2 or 4 channels is opacity: fully transparent pixels
    stay so, and take one of the colours.

    >>> quantize_image(np.array([[0, 2, 4, 200]], np.uint8), 2).image
    array([[  2,   2,   2, 200]], dtype=uint8)
    """
    check_integer("n_colors", n_colors)
    pixels = as_bytes(image)
    height, width, channels = pixels.shape
    has_alpha = channels in (2, 4)
    packed = np.zeros((height * width, 4), np.uint8)
    packed[:, :channels] = pixels.reshape(-1, channels)
    if has_alpha:
        packed[packed[:, channels - 1] == 0] = 0
    keys = packed.view(np.uint32).ravel()
    distinct, counts = np.unique(keys, return_counts=True)
    colours = distinct.view(np.uint8).reshape(-1, 4)[:, :channels]

    hidden = int(has_alpha and distinct[0] == 0)  # it sorts first
    palette, entries, convergence = colours, np.arange(len(colours)), None
    if len(colours) > n_colors:
        if n_colors == hidden:
            raise ValueError("n_colors must be at least 2 for an image with transparent pixels")
        model = KMeans(n_colors - hidden, random_state=random_state)
        labels = model.fit_predict(colours[hidden:].astype(np.float32), sample_weight=counts[hidden:])
        centres = np.rint(model.cluster_centers_).astype(np.uint8)
        if has_alpha:  # a few soft edges must not make solid areas translucent
            solid = np.where(colours[hidden:, -1] == 255, counts[hidden:], -counts[hidden:])
            centres[np.bincount(labels, solid, len(centres)) > 0, -1] = 255
        palette, entries = np.r_[colours[:hidden], centres], np.r_[entries[:hidden], labels + hidden]
        convergence = model.convergence_

    changes = np.square(palette[entries].astype(np.float64) - colours).mean(axis=1)
    error = float(np.sqrt(changes @ counts / max(int(counts[hidden:].sum()), 1)))
    by_use = np.argsort(-np.bincount(entries, counts, len(palette)), kind="stable")
    entries = np.argsort(by_use)[entries].astype(np.uint8 if len(palette) <= 256 else np.int32)
    return Quantized(
        palette[by_use], entries[distinct.searchsorted(keys)].reshape(height, width), error, convergence
    )


def as_bytes(image: Any) -> Bytes:
    """The upright pixels of an image, as height x width x channels."""
    if hasattr(image, "getbands"):
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I;16"):
            image = np.asarray(image) / 65535
        elif image.mode not in ("I", "F"):
            image = image.convert(
                ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
            )
    pixels = np.asarray(image)
    if (
        pixels.ndim not in (2, 3)
        or not pixels.size
        or pixels.shape[2:] > (4,)
        or pixels.dtype.kind not in "buif"
    ):
        raise ValueError(
            f"image must be numbers, height x width x up to 4 channels, not {pixels.dtype} {pixels.shape}"
        )
    most = 255 if pixels.dtype.kind in "ui" else 1
    if not 0 <= pixels.min() <= pixels.max() <= most:
        raise ValueError(
            f"an image of {pixels.dtype} must lie from 0 to {most}, not {pixels.min()} to {pixels.max()}"
        )
    return np.atleast_3d(pixels if most == 255 else np.rint(pixels * 255.0)).astype(np.uint8, copy=False)
