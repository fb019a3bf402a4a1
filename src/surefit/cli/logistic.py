"""`surefit logistic`."""

from typing import Annotated, Any

import typer

from surefit.cli import options
from surefit.cli.fitting import fit_and_tell


@options.taking(options.fitting, options.descent, options.columns, options.reading)
def logistic(
    file: options.File,
    target: options.Target,
    positive: options.Positive = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="P", help="The probability at which to predict it. Default: 0.5.")
    ] = None,
    cost_fp: Annotated[float | None, typer.Option(metavar="COST", help="Of a false positive.")] = None,
    cost_fn: Annotated[
        float | None,
        typer.Option(metavar="COST", help="Of a false negative. The two costs set the threshold."),
    ] = None,
    ridge: options.Ridge = None,
    folds: options.Folds = 5,
    **shared: Any,
) -> None:
    """Predict a class and its probability: odds ratios, with held-out scores."""
    decision: dict[str, Any] = {
        "positive": positive,
        "threshold": threshold,
        "cost_fp": cost_fp,
        "cost_fn": cost_fn,
    }
    fit_and_tell("logistic", file, target, ridge=ridge, folds=folds, **decision, **shared)
