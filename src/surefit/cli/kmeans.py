"""`surefit kmeans`."""

from typing import Annotated, Any

import typer

from surefit.cli import options
from surefit.cli.fitting import fit_and_tell


@options.taking(options.fitting, options.columns, options.reading)
def kmeans(
    file: options.File,
    k: Annotated[
        int | None, typer.Option("-k", metavar="N", help="The number of clusters. Default: chosen.")
    ] = None,
    max_k: Annotated[int, typer.Option(metavar="N", help="The most clusters to try when choosing.")] = 10,
    labels: options.Labels = None,
    scale: options.Scale = True,
    **shared: Any,
) -> None:
    """Divide the rows into groups, and describe each group."""
    fit_and_tell("kmeans", file, k=k, max_k=max_k, labels=labels, scale=scale, **shared)
