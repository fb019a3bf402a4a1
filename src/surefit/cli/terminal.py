"""A study as text. Users' text is never read as markup, and its control characters are spelled out."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping

import typer
from rich.cells import cell_len, set_cell_size

from surefit.compute.text import printable
lazy from surefit.studies import Exhibit, Study

#: Exit statuses.
BAD_INPUT, CHECK_FAILED = 2, 3

_WIDEST_PROSE = 110
_WIDEST_NAME = 60
_MOST_NOTES = 12


def complain(kind: str, text: str) -> None:
    """An error, warning or note, as one line on standard error."""
    colour = {"error": "red", "warning": "yellow"}.get(kind)
    typer.echo(typer.style(f"{kind}: ", fg=colour, bold=True) + printable(text), err=True)


def tell(study: Study, files: Mapping[str, str] | None = None, *, as_json: bool, full: bool) -> None:
    files = files or {}
    if as_json:
        typer.echo(json.dumps(study.to_dict() | {"files": dict(files)}, allow_nan=False))
    else:
        typer.echo("\n\n".join("\n".join(block) for block in _blocks(study, files, full) if block))


def _blocks(study: Study, files: Mapping[str, str], full: bool) -> Iterator[list[str]]:
    yield [typer.style(printable(study.title), bold=True)]
    yield [_prose(sentence) for sentence in study.verdict]
    yield [_prose(text, "Warning: ", fg="yellow") for text in study.warnings]
    for table in study.exhibits:
        # One row more costs no more room than the line that would stand for it.
        whole = full or 1 < len(table.rows) == table.on_screen + 1
        if count := len(table.rows) if whole else min(table.on_screen, len(table.rows)):
            yield list(_exhibit(table, count))
    if full:
        yield [_prose(f"{name}: {use}", "- ") for name, use in study.columns.items()]
    notes = list(study.notes[: None if full else _MOST_NOTES])
    if hidden := len(study.notes) - len(notes):
        notes.append(f"And {hidden:,} more notes (--full).")
    if study.convergence:
        notes.append(f"The fit {study.convergence}.")
    yield [_prose(text, "- ", dim=True) for text in notes]
    yield [f"Wrote the {kind}: {printable(path)}" for kind, path in files.items()]


def _width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def _prose(text: str, lead: str = "", fg: str | None = None, dim: bool | None = None) -> str:
    """Wrapped for a terminal. A pipe gets whole sentences, for searching."""
    text = lead + printable(text)
    if sys.stdout.isatty():
        width = min(_width(), _WIDEST_PROSE)
        text = textwrap.fill(text, width, subsequent_indent="  " * bool(lead), break_on_hyphens=False)
    return typer.style(text, fg=fg, dim=dim)


def _exhibit(table: Exhibit, count: int) -> Iterator[str]:
    """A table too wide for the screen continues below, with its first column repeated."""
    rows = [list(map(printable, table.headings)), *table.cells(count)]
    right, last = table.numeric, len(table.headings) - 1
    widths = [min(max(map(cell_len, column)), _WIDEST_NAME) for column in zip(*rows, strict=True)]
    if not right[last]:  # text at the end of a line can run on
        widths[last] = 0

    yield typer.style(printable(table.title), bold=True)
    for number, part in enumerate(_parts(widths)):
        yield from [""] * bool(number)
        for position, row in enumerate(rows):
            line = "  ".join(["", *(_fitted(row[j], widths[j], right[j]) for j in part)]).rstrip()
            if not widths[last] and last in part and sys.stdout.isatty():
                indent = " " * min(2 + sum(widths[j] + 2 for j in part[:-1]), _width() // 2)
                line = textwrap.fill(line, _width(), subsequent_indent=indent)
            yield line if position else typer.style(line, dim=True)
    if len(table.rows) > count:
        yield typer.style(f"  ... and {len(table.rows) - count:,} more (--full)", dim=True)


def _parts(widths: list[int]) -> list[list[int]]:
    parts = [[0]]
    for column in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[j] + 2 for j in (*parts[-1], column)) > _width():
            parts.append([0])
        parts[-1].append(column)
    return parts


def _fitted(text: str, width: int, right: bool) -> str:
    if width and cell_len(text) > width:
        text = set_cell_size(text, width - 1) + "…"
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding
