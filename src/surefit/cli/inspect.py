"""`surefit inspect`."""

from typing import Annotated, Any

import typer

from surefit import studies
from surefit.cli import options
from surefit.cli.progress import showing_progress
from surefit.cli.terminal import tell


@options.taking(options.reading)
def inspect(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A table, or a .surefit file.")],
    as_json: options.Json = False,
    full: options.Full = False,
    **shared: Any,
) -> None:
    """Show a table's columns, gaps and correlations, or what a model holds."""
    with showing_progress():
        study = studies.inspect(file, **shared)
    tell(study, as_json=as_json, full=full)
