"""Options that several commands share. A command takes whole groups of them through `**shared`."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

type Command = Callable[..., None]

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="CSV, TSV, Excel, Parquet or LIBSVM: a path, a 'glob*', a URL, or - for stdin."
    ),
]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="A .surefit file.")]
Target = Annotated[
    str,
    typer.Option("--target", "-t", metavar="COLUMN", help="What to predict: a name, a position, or last."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the results as one JSON object.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
Folds = Annotated[int, typer.Option(metavar="N", help="The folds of cross-validation.")]
Full = Annotated[bool, typer.Option("--full", help="Print every table, and every row of each.")]
Ridge = Annotated[
    str | None,
    typer.Option(metavar="[ALPHA]", help="Penalise large coefficients. With no number, one is chosen."),
]
Positive = Annotated[
    str | None, typer.Option(metavar="CLASS", help="Of two classes, the one of interest. Default: the later.")
]
Labels = Annotated[
    str | None,
    typer.Option(metavar="OUT", help="Write the table with a cluster column: .csv, .xlsx or .parquet."),
]
Scale = Annotated[bool, typer.Option(help="Standardise the numbers, so that their units do not matter.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit 3 if the table differs from the fitted one.")]


def _choice(words: str) -> Any:
    return typer.Option(metavar="A,B", help=words, rich_help_panel="Choosing columns")


def _reading(metavar: str, words: str) -> Any:
    return typer.Option(
        metavar=metavar, help=words, rich_help_panel="Reading the file (each overrides a guess)"
    )


def _descent(metavar: str, words: str) -> Any:
    return typer.Option(metavar=metavar, help=words, rich_help_panel="Gradient descent")


def _process(*names: str, metavar: str = "", help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="A transition table or a log")


def descent(
    solver: Annotated[str, _descent("exact|gd|adam", "Solve exactly, or by descent.")] = "exact",
    epochs: Annotated[int | None, _descent("N", "The most passes over the rows.")] = None,
    learning_rate: Annotated[
        float | None, _descent("RATE", "On standardised columns. Default: automatic.")
    ] = None,
    batch_size: Annotated[
        int | None, _descent("N", "Rows for each step. Default: all for gd, some for adam.")
    ] = None,
) -> None:
    """Passed on to the study."""


def process(
    log: Annotated[
        bool | None, _process("--log/--table", help="Whether rows are steps taken, or every transition.")
    ] = None,
    column: Annotated[
        list[str] | None,
        _process(
            metavar="ROLE=NAME",
            help=(
                "Another header for state, action, next_state, reward, probability, done or episode. "
                "Repeatable."
            ),
        ),
    ] = None,
    start: Annotated[
        list[str] | None, _process(metavar="STATE", help="Where episodes start. Repeatable.")
    ] = None,
    terminal: Annotated[
        list[str] | None, _process(metavar="STATE", help="Where episodes end. Repeatable.")
    ] = None,
) -> None:
    """Passed on to the study."""


def columns(
    features: Annotated[list[str] | None, _choice("The only columns to use.")] = None,
    drop: Annotated[list[str] | None, _choice("Columns not to use.")] = None,
    categorical: Annotated[list[str] | None, _choice("Columns of codes, to use as categories.")] = None,
) -> None:
    """Passed on to the study."""


def reading(
    sep: Annotated[str | None, _reading("CHAR", "The separator: one character, tab or space.")] = None,
    decimal: Annotated[str | None, _reading(".|,", "The decimal mark.")] = None,
    na: Annotated[
        list[str] | None, _reading("MARK", "A mark for missing, or COLUMN=MARK. Repeatable.")
    ] = None,
    header: Annotated[bool | None, _reading("", "Whether the first row holds the names.")] = None,
    names: Annotated[str | None, _reading("A,B", "Names for the columns.")] = None,
    skip: Annotated[int | None, _reading("N", "Lines to leave out above the table.")] = None,
    skip_footer: Annotated[int | None, _reading("N", "Rows to leave out at its end.")] = None,
    sheet: Annotated[str | None, _reading("NAME", "A workbook's sheet, by name or position.")] = None,
    date_format: Annotated[str | None, _reading("ORDER", "dmy, mdy, ymd, or a pattern like %Y%m%d.")] = None,
    text: Annotated[list[str] | None, _reading("COLUMN", "A column to keep as typed. Repeatable.")] = None,
    numeric: Annotated[list[str] | None, _reading("COLUMN", "A column of numbers. Repeatable.")] = None,
) -> None:
    """Passed on to the study."""


def fitting(
    context: typer.Context,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="NAME", help="Write NAME.surefit and NAME.html.")
    ] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Do not write NAME.html.")] = False,
    as_json: Json = False,
    full: Full = False,
    seed: Seed = 0,
) -> None:
    """Taken by `fit_and_tell`."""


def taking(*groups: Command) -> Callable[[Command], Command]:
    """Show Typer the parameters of each group in place of the command's `**shared`."""

    def extend(command: Command) -> Command:
        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for function in (command, *groups)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        vars(command)["__signature__"] = inspect.Signature(parameters)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return extend
