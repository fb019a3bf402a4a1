"""An image in a few colours, as a palette PNG."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from surefit.compute.parameters import check_integer
from surefit.kmeans import Quantized, quantize_image
from surefit.kmeans.quantize import as_bytes
from surefit.studies.exhibit import Share, exhibit
from surefit.studies.results import QuantizeStudy
from surefit.studies.running import study_function, unwarned
from surefit.tables import atomic_write
from surefit.tables.notes import counted

MAX_PIXELS = 80_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "PPM")


@study_function
def quantize(source: Any, k: int = 16, *, seed: int = 0) -> QuantizeStudy:
    """Reduce an image (a path, a Pillow image or an array) to `k` colours, upright and with its transparency.

    The study's `image` is a Pillow image with a palette.
    """
    if check_integer("-k", k, least=2) > 256:
        raise ValueError(f"-k can be at most 256, the size of a PNG's palette, not {k}")
    name, picture = (
        (str(source), _open(source)) if isinstance(source, str | os.PathLike) else ("the image", source)
    )
    pixels = as_bytes(picture)
    found = quantize_image(pixels, k, random_state=seed)
    colours, (height, width) = _in_colour(found.palette), found.segments.shape
    shares = np.bincount(found.segments.ravel(), minlength=len(colours)) / found.segments.size
    palette = {
        "colour": [f"#{bytes(colour).hex()}" for colour in colours],
        "pixels": list(map(Share, shares)),
    }
    frames = getattr(picture, "frames", 1)
    return QuantizeStudy(
        method="quantize",
        title=f"{name} in {counted(len(colours), 'colour')}",
        source=name,
        verdict=(
            f"The {width:,} x {height:,} pixels now have {counted(len(colours), 'colour')}, and a channel "
            f"has typically changed by {found.error:.1f} out of 255.",
        ),
        warnings=(f"only the first of {frames:,} frames was kept; save the others as images of their own",)
        * (frames > 1),
        exhibits=(exhibit("Palette", palette, "Most used first. A fourth pair of digits is opacity.", 16),),
        numbers={"width": width, "height": height, "colours": len(colours), "error": found.error},
        convergence=found.convergence,
        seed=seed,
        original=_in_colour(pixels),
        quantized=found,
        image=_with_palette(found, picture),
    )


def _open(path: str | os.PathLike[str]) -> Image.Image:
    too_large = ValueError(f"{path} has more than the limit of {MAX_PIXELS:,} pixels; shrink it first")
    try:
        with (
            unwarned(Image.DecompressionBombWarning),
            Image.open(Path(path).expanduser(), formats=_FORMATS) as image,
        ):
            if image.width * image.height <= MAX_PIXELS:
                vars(image)["frames"] = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
                image.load()
                return image
    except Image.DecompressionBombError:
        pass
    except UnidentifiedImageError:
        raise ValueError(f"{path} is not an image in one of the formats {', '.join(_FORMATS)}") from None
    except (OSError, SyntaxError, EOFError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    raise too_large


def _in_colour(values: Any) -> Any:
    """Grey, with or without opacity, as red, green and blue."""
    return values if values.shape[-1] > 2 else values[..., [0, 0, 0, 1][: values.shape[-1] + 2]]


def _with_palette(found: Quantized, original: Any) -> Image.Image:
    image, colours = Image.fromarray(found.segments.astype(np.uint8, copy=False)), _in_colour(found.palette)
    image.putpalette(colours[:, :3].tobytes())
    if colours.shape[1] == 4:
        image.info["transparency"] = colours[:, 3].tobytes()
    if getattr(original, "mode", None) in ("RGB", "RGBA", "P") and (
        profile := original.info.get("icc_profile")
    ):
        image.info["icc_profile"] = profile  # without it, a photograph's colours would shift
    return image


def write_png(study: QuantizeStudy, path: str | os.PathLike[str]) -> None:
    with atomic_write(path) as partial:
        study.image.save(partial, "PNG")
