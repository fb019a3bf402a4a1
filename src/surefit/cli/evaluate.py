"""`surefit evaluate`."""

from typing import Annotated, Any

import typer

from surefit.cli import options
from surefit.cli.loading import from_studies
from surefit.cli.progress import showing_progress
from surefit.cli.terminal import CHECK_FAILED, complain, tell


@options.taking(options.process, options.reading)
def evaluate(
    model: options.Model,
    file: options.File,
    target: Annotated[
        str | None,
        typer.Option("--target", "-t", metavar="COLUMN", help="The true answers. Default: as when fitted."),
    ] = None,
    strict: options.Strict = False,
    as_json: options.Json = False,
    full: options.Full = False,
    **shared: Any,
) -> None:
    """Score a model on a table that has the true answers, or a policy in a process."""
    with showing_progress():
        study = from_studies("evaluate")(model, file, target=target, **shared)
    tell(study, as_json=as_json, full=full)
    if strict and not study.passed:
        for text in study.warnings:
            complain("warning", text)
        complain("error", "the table differs from the fitted one (--strict)")
        raise typer.Exit(CHECK_FAILED)
