"""What happens around every study: its table is read, its warnings are gathered, its call is recorded."""

import functools
import inspect
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from surefit.compute import progress
from surefit.compute.parameters import check_integer
from surefit.storage import TableModel
from surefit.studies.study import Study
from surefit.tables import (
    Design,
    Dialect,
    LargeDesign,
    LargeTable,
    Note,
    ReadOptions,
    Table,
    open_large,
    open_table,
    prepare,
    spool_design,
)


def study_function[**Arguments, Result: Study](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Make the estimators' warnings the study's own, record its call, and leave its verdict in its model."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def run(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        given = signature.bind(*arguments, **named).arguments
        check_integer("--seed", given.get("seed", 0), least=0)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            study = function(*arguments, **named)
        raised = [str(item.message) for item in caught if issubclass(item.category, UserWarning)]
        changes: dict[str, Any] = {
            "warnings": tuple(dict.fromkeys(map(sentence, [*study.warnings, *raised]))),
            "notes": tuple(dict.fromkeys(map(sentence, study.notes))),
            "call": _call(function.__name__, signature, given, study.source),
        }
        if isinstance(model := getattr(study, "model", None), TableModel):
            changes["model"] = replace(model, verdict=study.verdict)
        for item in caught:
            if not issubclass(item.category, UserWarning):
                warnings.warn_explicit(item.message, item.category, item.filename, item.lineno)
        return replace(study, **changes)

    return run


@contextmanager
def unwarned(category: type[Warning] = UserWarning) -> Iterator[None]:
    """For fits whose warnings the study looks into by itself, and puts in its own words."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", category)
        yield


def sentence(text: str) -> str:
    """
    >>> sentence("left out 2 rows"), sentence("sales.csv, line 3: odd.")
    ('Left out 2 rows.', 'sales.csv, line 3: odd.')
    """
    opens_with_word = re.match(r"[a-z]+ ", text) and not text.startswith("eps")
    text = text[0].upper() + text[1:] if opens_with_word else text
    return text if text.endswith((".", "?")) else f"{text}."


def _call(name: str, signature: inspect.Signature, given: dict[str, Any], source: str) -> str:
    def spelled(key: str, value: Any) -> str:
        if isinstance(value, str | os.PathLike | Table):  # the study's name for a URL has no token in it
            return repr(source if key == "source" else str(value))
        return repr(value) if isinstance(value, int | float | list | tuple | dict) else key

    parts = []
    for key, value in given.items():
        parameter = signature.parameters[key]
        if parameter.kind is parameter.VAR_KEYWORD:
            parts += [f"{option}={v!r}" for option, v in value.items() if v is not None]
        elif parameter.default is parameter.empty:
            parts.append(spelled(key, value))
        elif value is not None and value != parameter.default:
            parts.append(f"{key}={spelled(key, value)}")
    return f"surefit.studies.{name}({', '.join(parts)})"


def read(source: Any, like: Dialect | None = None, **options: Any) -> Table:
    with progress.task("Reading the table"):
        return open_table(source, _read_options(options), like=like)


def read_or_stream(source: Any, like: Dialect | None = None, **options: Any) -> Table | LargeTable:
    large = open_large(source, _read_options(options), like)
    return read(source, like, **options) if large is None else large


def _read_options(options: dict[str, Any]) -> ReadOptions:
    if unknown := options.keys() - {option.name for option in fields(ReadOptions)}:
        raise TypeError(f"there is no option {min(unknown)!r}")
    return ReadOptions(**options)


def read_design(
    source: Any,
    target: str | int | None = None,
    *,
    classes: bool = False,
    streams: bool = False,
    features: Any = None,
    drop: Any = None,
    categorical: Any = None,
    **options: Any,
) -> Design:
    """If the study `streams`, a large table gives a `LargeDesign`."""
    whole = (read_or_stream if streams else read)(source, **options)

    def judged(table: Table) -> Design:
        chosen = {"features": features, "drop": drop, "categorical": categorical}
        with progress.task("Judging the columns"):
            columns = {option: column_list(table, names) for option, names in chosen.items()}
            return prepare(table, target, classes=classes, **columns)

    if isinstance(whole, Table):
        return judged(whole)
    # A mistyped name should not cost a pass over the file.
    opening = whole.opening()
    for names in (None if target is None else [target], features, drop, categorical):
        column_list(opening, names)
    return spool_design(whole, judged(whole.survey()))


def column_list(table: Table, given: Any) -> list[str]:
    """Names or positions, in a list or joined by commas. A name that has a comma in it is kept whole."""
    found = []
    for item in [given] if isinstance(given, str | int) else () if given is None else given:
        whole = not isinstance(item, str) or table.names.match(item) is not None
        found += [table.find(part) for part in ([item] if whole else filter(str.strip, str(item).split(",")))]
    return found


def whole_table(design: Design) -> Table | LargeTable:
    return design.whole if isinstance(design, LargeDesign) else design.table


def told(notes: Sequence[Note], *, warning: bool) -> tuple[str, ...]:
    return tuple(note.text for note in notes if note.warning == warning)


def design_story(design: Design, *, warning: bool) -> tuple[str, ...]:
    """What was guessed or left out on the way from the file to the design."""
    return told([*design.table.notes, *design.notes], warning=warning)
