"""`surefit svm`."""

from typing import Annotated, Any

import typer

from surefit.cli import options
from surefit.cli.fitting import fit_and_tell


@options.taking(options.fitting, options.columns, options.reading)
def svm(
    file: options.File,
    target: options.Target,
    kernel: Annotated[
        str, typer.Option(metavar="rbf|linear|poly", help="The shape of the boundary.")
    ] = "rbf",
    cost: Annotated[
        float | None, typer.Option("-C", "--C", metavar="C", help="The cost of a mistake. Default: tuned.")
    ] = None,
    gamma: Annotated[
        float | None, typer.Option(metavar="G", help="How sharply it may bend. Default: tuned.")
    ] = None,
    positive: options.Positive = None,
    max_rows: Annotated[
        int, typer.Option(metavar="N", help="The most rows to fit a curved boundary to.")
    ] = 50_000,
    folds: options.Folds = 5,
    **shared: Any,
) -> None:
    """Predict a class with a curved boundary: a tuned support vector machine."""
    machine: dict[str, Any] = {"kernel": kernel, "C": cost, "gamma": gamma, "max_rows": max_rows}
    fit_and_tell("svm", file, target, positive=positive, folds=folds, **machine, **shared)
