"""`surefit quantize`."""

from typing import Annotated

import typer

from surefit.cli import options
from surefit.cli.fitting import fit_and_tell, report_writer
from surefit.cli.loading import from_studies


def quantize(
    context: typer.Context,
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="A PNG, JPEG, GIF, BMP, TIFF or WebP file.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="OUT", help="The .png file to write.")],
    k: Annotated[int, typer.Option("-k", metavar="N", help="The number of colours, from 2 to 256.")] = 16,
    report: Annotated[str | None, typer.Option(metavar="PAGE", help="Also write a report, as HTML.")] = None,
    as_json: options.Json = False,
    full: options.Full = False,
    seed: options.Seed = 0,
) -> None:
    """Reduce an image to a few colours."""
    if not output.lower().endswith(".png"):
        raise ValueError(f"the result is a PNG with a palette, so end the name {output} in .png")
    files = {"image": (output, from_studies("write_png")), "report": (report, report_writer(context))}
    fit_and_tell("quantize", image, k, context=context, further=files, as_json=as_json, full=full, seed=seed)
