"""`surefit predict`."""

import json
import sys
from contextlib import nullcontext
from typing import Annotated, Any

import typer

from surefit.cli import options
from surefit.cli.loading import from_studies
from surefit.cli.progress import showing_progress
from surefit.cli.terminal import CHECK_FAILED, complain
from surefit.compute.text import printable
lazy from surefit.tables import check_outputs, check_room, table_format, write_beside


@options.taking(options.reading)
def predict(
    model: options.Model,
    file: options.File,
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="OUT", help="A .csv, .tsv, .xlsx or .parquet file, or - for stdout."
        ),
    ] = "-",
    strict: options.Strict = False,
    state: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="For a policy, the states. Default: state.")
    ] = None,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Add a prediction to each row of a table, after checking it against the fitted one."""
    table_format(output)
    if output != "-":
        check_outputs([output], [model, file])
        check_room(file, output)
    elif as_json:
        raise ValueError("--json prints a summary, so the table needs a file; give -o OUT")
    with showing_progress():
        found = from_studies("predict")(model, file, state=state, **shared)
    for note in found.notes:
        complain("warning" if note.warning else "note", note.text)
    refused = strict and not found.passed
    if not refused:
        # Bars would break into rows that go to the same terminal.
        with nullcontext() if output == "-" and sys.stdout.isatty() else showing_progress():
            write_beside(found.table, found.added, output)
    if as_json:
        summary = {"rows": len(found.table), "added": found.added.columns, "passed": found.passed}
        warnings = [note.text for note in found.notes if note.warning]
        typer.echo(
            json.dumps(summary | {"warnings": warnings, "files": {} if refused else {"predictions": output}})
        )
    elif output != "-" and not refused:
        added = ", ".join(found.added.columns[:4]) + ", ..." * (len(found.added.columns) > 4)
        typer.echo(printable(f"Wrote the table, with {added}: {output}"))
    if refused:
        complain("error", "the table differs from the fitted one, so under --strict nothing was written")
        raise typer.Exit(CHECK_FAILED)
