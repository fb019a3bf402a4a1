"""A decision process from whatever names one: a built-in, a Gymnasium id, a transition table or a log."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from surefit.reinforcement import BUILT_IN, MDP, gym_bridge
from surefit.reinforcement.columns import HEADERS, REQUIRED
from surefit.studies.policies import find_states
from surefit.studies.running import read
from surefit.tables import Note, Table
from surefit.tables.frames import is_frame
from surefit.tables.notes import listed, quoted
from surefit.tables.spellings import find_labels

_OPTIONS = {"terminal=[...]": "--terminal STATE", "use MDP.from_log": "pass --log"}


@dataclass(frozen=True, eq=False)
class Process:
    name: str
    #: An `MDP`, or an environment that can only be stepped.
    world: Any
    notes: tuple[Note, ...] = ()


def open_process(
    source: Any,
    *,
    log: bool | None = None,
    column: Mapping[str, str] | Sequence[str] | None = None,
    start: Sequence[Any] | None = None,
    terminal: Sequence[Any] | None = None,
    **options: Any,
) -> Process:
    if _is_table(source):
        return _from_table(read(source, **options), log, column or {}, start, terminal)
    given = {"log": log, "column": column, "start": start, "terminal": terminal, **options}
    if stray := [name for name, value in given.items() if value is not None]:
        raise ValueError(f"--{stray[0].replace('_', '-')} is for a table or a log, and {source} is neither")
    if not isinstance(source, str):
        name, world = "the process", source
    elif source.lower() in BUILT_IN:
        return Process(source.lower(), BUILT_IN[source.lower()]())
    else:
        try:
            name, world = source, gym_bridge.make(source)
        except (ValueError, ImportError) as error:
            raise ValueError(f"{quoted(source)} is no file, nor one of {listed(BUILT_IN)}. {error}") from None
    has_table = not isinstance(world, MDP) and hasattr(world, "unwrapped") and gym_bridge.is_its_table(world)
    return Process(name, MDP.from_gymnasium(world) if has_table else world)


def _is_table(source: Any) -> bool:
    if isinstance(source, str):
        named_like_one = re.search(r"(?i)^-$|^https?://|\.[a-z]{2,7}$", source)
        return source.lower() not in BUILT_IN and (bool(named_like_one) or os.path.exists(source))
    return isinstance(source, os.PathLike | Table) or hasattr(source, "read") or is_frame(source)


def _from_table(table: Table, log: bool | None, renamed: Any, start: Any, terminal: Any) -> Process:
    headers = _headers(table, renamed)
    named = [headers[role] for role in ("state", "next_state", "action")]
    notes = [note for note in table.notes if note.column not in named]
    columns = {
        role: (table.numbers if role in ("reward", "probability") else table.column)(name)
        for role, name in headers.items()
        if name not in named
    }
    # Names are taken as typed: "(2, 3)" is no number, and an action may well be called "none".
    states = _one_spelling(pl.concat([table.cells.get_column(name).cast(pl.String) for name in named[:2]]))
    columns |= {"state": states[: len(table)], "next_state": states[len(table) :]}
    columns["action"] = _one_spelling(table.cells.get_column(named[2]).cast(pl.String))
    if log is None:
        repeats = pl.DataFrame({role: columns[role] for role in ("state", "action")}).is_duplicated().any()
        log = "episode" in columns or (repeats and "probability" not in columns)
        kind = "a log of steps taken (--table)" if log else "a table of every transition (--log)"
        notes.append(Note(f"read as {kind}"))
    states = states.drop_nulls().unique()
    settings: dict[str, Any] = {
        "start": _states_named(states, start, "--start"),
        "terminal": _states_named(states, terminal, "--terminal"),
    }
    try:
        return Process(
            table.source, (MDP.from_log if log else MDP.from_table)(columns, **settings), tuple(notes)
        )
    except ValueError as error:
        text = re.sub(
            r"in row (\d+)", lambda row: f"in {table.grid.unit} {table.lines[int(row[1])]}", str(error)
        )
        for parameter, option in _OPTIONS.items():
            text = text.replace(parameter, option)
        raise ValueError(f"{table.source}: {text}") from None


def _headers(table: Table, renamed: Any) -> dict[str, str]:
    if not isinstance(renamed, Mapping):
        renamed = {role: name for role, _, name in (item.partition("=") for item in renamed)}
    if any(role not in HEADERS or name == "" for role, name in renamed.items()):
        raise ValueError(f"--column takes ROLE=NAME, where the roles are {listed(HEADERS, 7)}")
    found = {role: table.find(name) for role, name in renamed.items()}
    for role, spellings in HEADERS.items():
        if name := next(filter(None, map(table.names.match, spellings)), None):
            found.setdefault(role, name)
        elif role not in found and role in REQUIRED:
            raise ValueError(f"{table.names.absent(role)}; name it with --column {role}=NAME")
    return found


def _one_spelling(cells: pl.Series) -> pl.Series:
    """`Cold` and `cold ` become one name. Names that are all whole numbers become numbers."""
    labels = find_labels(cells)
    keys = pl.Series([key or None for key in labels.keys], dtype=pl.String)
    numbers = keys.cast(pl.Int64, strict=False)
    names = (
        numbers
        if numbers.count() == keys.count()
        else pl.Series(labels.names).zip_with(keys.is_not_null(), keys)
    )
    return names.gather(labels.codes)


def _states_named(states: pl.Series, wanted: Any, option: str) -> list[Any] | None:
    if wanted is None:
        return None
    wanted = [wanted] if isinstance(wanted, str | int) else list(wanted)
    places = find_states(states.to_list(), pl.Series(list(map(str, wanted))))
    if places.has_nulls():
        missed = wanted[places.is_null().arg_true()[0]]
        raise ValueError(f"{option} names {quoted(missed)}, but the states are {listed(states.sort(), 8)}")
    return states.gather(places).to_list()
