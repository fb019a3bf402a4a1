"""Every fitting command's course: check the outputs, run the study, write the files, tell the results."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from typing import Any

import typer

from surefit.cli.loading import from_studies
from surefit.cli.progress import showing_progress
from surefit.cli.terminal import tell
from surefit.compute import progress
lazy from surefit.report import write_report
lazy from surefit.storage import save
lazy from surefit.tables import (
    ReadOptions,
    check_outputs,
    check_room,
    open_large,
    open_table,
    table_format,
    write_beside,
)

type Writer = Callable[[Any, str], object]

_READ_AHEAD_BYTES = 20_000_000
_STREAMING = ("linear", "logistic", "kmeans")


def fit_and_tell(
    method: str,
    source: str,
    *arguments: Any,
    context: typer.Context,
    as_json: bool,
    full: bool,
    output: str | None = None,
    no_report: bool = False,
    labels: str | None = None,
    further: Mapping[str, tuple[str | None, Writer]] | None = None,
    **choices: Any,
) -> None:
    """`further` has the path, if one was given, and the writer of each other kind of output."""
    files = {"labels": (labels, _write_labels), **(further or {})}
    if labels == "-":
        raise ValueError("--labels needs a file's name, since the results are printed on standard output")
    if labels is not None:
        table_format(labels)
    if output is not None:
        name = _name(output)
        files["model"] = f"{name}.surefit", _write_model
        files["report"] = None if no_report else f"{name}.html", report_writer(context)
    wanted = {kind: (path, write) for kind, (path, write) in files.items() if path is not None}
    check_outputs([path for path, _ in wanted.values()], [source])
    if labels is not None and method in _STREAMING:
        check_room(source, labels)
    with showing_progress():
        table = _read_ahead(method, source, choices)
        study = from_studies(method)(table, *arguments, **choices)
        for kind, (path, write) in wanted.items():
            with progress.task(f"Writing the {kind}"):
                write(study, path)
    tell(study, {kind: path for kind, (path, _) in wanted.items()}, as_json=as_json, full=full)


def _read_ahead(method: str, source: str, choices: dict[str, Any]) -> Any:
    """A large table is parsed while the learner is being imported, since each takes a second or more."""
    if "sep" not in choices or not os.path.isfile(source) or os.path.getsize(source) < _READ_AHEAD_BYTES:
        return source
    options = ReadOptions(**{option.name: choices[option.name] for option in fields(ReadOptions)})
    if method in _STREAMING and open_large(source, options) is not None:
        return source
    with ThreadPoolExecutor(1) as importer, progress.task("Reading the table"):
        importer.submit(from_studies, method)
        return open_table(source, options)


def _name(output: str) -> str:
    if re.search(r"(?i)\.(csv|tsv|gz|xlsx|parquet)$", output):
        raise ValueError(
            f"-o takes a name for NAME.surefit and NAME.html, not a table such as {output}; "
            "tables are written by --labels and by surefit predict"
        )
    name = re.sub(r"\.(surefit|html)$", "", output)
    if re.search(r"(^|[/\\])(-|\.*)$", name):
        raise ValueError(f"-o takes a name for NAME.surefit and NAME.html, such as -o model, not {output!r}")
    return name


def _write_labels(study: Any, path: str) -> None:
    write_beside(study.table, study.added, path)


def _write_model(study: Any, path: str) -> None:
    save(study.model, path)


def report_writer(context: typer.Context) -> Writer:
    def write(study: Any, path: str) -> None:
        # A report is passed around, and a URL's query may hold a token.
        words = [study.source if re.match(r"(?i)https?://", word) else word for word in context.obj]
        write_report(study, path, command=shlex.join(["surefit", *words]))

    return write
