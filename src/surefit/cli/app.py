"""The commands gathered into one program, and what its exit status means."""

import atexit
import gc
import io
import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

import surefit
from surefit.cli import (
    dbscan,
    demo,
    evaluate,
    inspect,
    kmeans,
    linear,
    logistic,
    predict,
    qlearn,
    quantize,
    svm,
)
from surefit.cli.terminal import BAD_INPUT, complain

app = typer.Typer(
    help="The classic learners, from a table to a model file and a report. Start with: surefit demo",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (linear.linear, logistic.logistic, svm.svm, kmeans.kmeans, dbscan.dbscan, qlearn.qlearn):
    app.command(rich_help_panel="Fit a model")(command)
for command in (predict.predict, evaluate.evaluate):
    app.command(rich_help_panel="Use a model")(command)
for command in (inspect.inspect, quantize.quantize, demo.demo):
    app.command(rich_help_panel="More")(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"surefit {surefit.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if arguments is None:
        # The libraries make a million lasting objects. Searching them for garbage costs a second a run.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _tidy_termination():
            app(list(_spelled_out(arguments)), "surefit", obj=arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    except ValueError as error:
        complain("error", str(error))
    except MemoryError:
        complain("error", "there is not enough memory; use fewer rows, or fewer columns with --features")
    return BAD_INPUT


def _spelled_out(arguments: list[str]) -> Iterator[str]:
    """Two forms that Typer cannot express: `--ridge` with no number, and `FILE --features a b c`."""
    file_given = len(arguments) > 1 and not re.match(r"-.", arguments[1])
    listing, count = None, 0
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if re.match(r"-\D", word):
            listing, count = word if word in ("--features", "--drop", "--categorical") else None, 0
        elif listing and file_given and (count := count + 1) > 1:
            yield listing
        alone = word == "--ridge" and not re.fullmatch(r"auto|-?[\d.]+(e[-+]?\d+)?", following)
        yield "--ridge=auto" if alone else word


@contextmanager
def _tidy_termination() -> Iterator[None]:
    """Let `kill` unwind the program as Ctrl-C does, so that a half-written file is removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
