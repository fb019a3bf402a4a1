"""`surefit linear`."""

from typing import Annotated, Any

import typer

from surefit.cli import options
from surefit.cli.fitting import fit_and_tell


@options.taking(options.fitting, options.descent, options.columns, options.reading)
def linear(
    file: options.File,
    target: options.Target,
    ridge: options.Ridge = None,
    robust: Annotated[
        bool, typer.Option("--robust", help="Intervals that allow for errors of uneven spread.")
    ] = False,
    folds: options.Folds = 5,
    **shared: Any,
) -> None:
    """Predict a number: an equation, with intervals and held-out scores."""
    fit_and_tell("linear", file, target, ridge=ridge, robust=robust, folds=folds, **shared)
