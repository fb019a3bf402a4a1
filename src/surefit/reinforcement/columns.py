"""Outcomes from the columns of a table: a model written out row by row, or a log of what happened."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.reinforcement.descriptions import ending_at
from surefit.reinforcement.dynamics import Outcomes, numbers
from surefit.reinforcement.names import Names, plain

REQUIRED = ("state", "action", "next_state", "reward")
#: The headers that each role goes by.
HEADERS = {role: (role,) for role in REQUIRED} | {
    "probability": ("probability", "prob"),
    "done": ("done", "terminated", "terminal"),
    "episode": ("episode",),
}
_FLAGS = {"true": 1, "yes": 1, "y": 1, "t": 1, "1": 1, "false": 0, "no": 0, "n": 0, "f": 0, "0": 0}

type Columns = dict[str, NDArray[Any]]


def find_columns(table: Any, renamed: Mapping[str, Any] | None = None) -> Columns:
    """The columns that have a role, by that role. Case, spaces and underscores in headers do not matter."""
    if not (isinstance(table, Mapping) or hasattr(table, "columns")):
        raise ValueError(
            f"table must be a pandas or Polars frame or a dictionary of columns, not {type(table).__name__}"
        )
    headers = list(table if isinstance(table, Mapping) else table.columns)
    chosen = dict(renamed or {})
    for role, header in chosen.items():
        Names("role", tuple(HEADERS)).index(role, " in columns")
        Names("column", tuple(headers)).index(header)
    roles = {header.replace("_", ""): role for role, spellings in HEADERS.items() for header in spellings}
    for header in headers:
        found = roles.get(re.sub(r"[\s_.-]", "", str(header)).casefold())
        if found is None or found in (renamed or ()) or header in (renamed or {}).values():
            continue
        if found in chosen:
            raise ValueError(
                f"columns {chosen[found]!r} and {header!r} could both be {found};"
                f" choose with columns={{{found!r}: ...}}"
            )
        chosen[found] = header
    for role in REQUIRED:
        if role not in chosen:
            raise ValueError(
                f"the table has no {role!r} column among {headers}; name it with columns={{{role!r}: ...}}"
            )
    columns = {role: _cells(table[header]) for role, header in chosen.items()}
    if len(lengths := {len(cells) for cells in columns.values()}) > 1:
        raise ValueError(f"the columns differ in length: { {role: len(c) for role, c in columns.items()} }")
    if lengths == {0}:
        raise ValueError("the table has no rows")
    return columns


def _cells(column: Any) -> NDArray[Any]:
    if hasattr(column, "isna") and column.isna().any():  # pandas has several marks for a gap
        return np.asarray(column.to_numpy(object, na_value=None))
    cells = np.asarray(column) if hasattr(column, "dtype") else np.fromiter(column, object)
    return cells if cells.ndim == 1 else np.fromiter(map(plain, cells), object)


def _factorise(cells: NDArray[Any]) -> tuple[list[Any], IntArray]:
    """The distinct values, with None for a gap, and each cell's place among them."""
    if cells.dtype.kind in "iu" and 0 <= cells.min() <= cells.max() <= 4 * len(cells):
        present = np.bincount(cells.astype(np.int64, copy=False)) > 0
        return np.flatnonzero(present).tolist(), (np.cumsum(present) - 1)[cells]
    values = cells.tolist()
    try:
        distinct = Names("value", tuple(dict.fromkeys(values)))
    except TypeError:  # a list in each cell
        return _factorise(np.fromiter(map(plain, values), object))
    return list(map(_tidy, distinct.labels)), distinct.index_all(values)


def _tidy(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, float):  # a gap turns a column of whole numbers into floats
        return None if value != value else int(value) if value.is_integer() else value
    return value


def _encode(kind: str, *columns: NDArray[Any]) -> tuple[Names, list[IntArray]]:
    """One set of names for the columns, and each cell's index in it, or -1 for a gap."""
    parts = [_factorise(cells) for cells in columns]
    if any(isinstance(value, str) for values, _ in parts for value in values):
        # One word among numbers makes a whole column text, and 3 must still be the same state as "3".
        parts = [([str(v) if isinstance(v, int | float) else v for v in values], at) for values, at in parts]
    labels = list(dict.fromkeys(value for values, _ in parts for value in values if value is not None))
    if all(isinstance(label, int | float) for label in labels):
        labels.sort()
    names = Names(kind, tuple(labels))
    return names, [np.array([names.indices.get(value, -1) for value in values])[at] for values, at in parts]


def _flags(cells: NDArray[Any]) -> BoolArray:
    if cells.dtype == bool:
        return cells
    values, places = _factorise(cells)
    flags = np.array([_FLAGS.get(str(value).casefold(), -1) for value in values])[places]
    if flags.min() < 0:
        row = flags.argmin()
        raise ValueError(f"done holds {values[places[row]]!r} in row {row}; it must be true or false")
    return np.asarray(flags > 0)


def _outcomes(columns: Columns) -> Outcomes:
    states, (state, next_state) = _encode("state", columns["state"], columns["next_state"])
    actions, (action,) = _encode("action", columns["action"])
    done = _flags(columns["done"]) if "done" in columns else np.zeros(len(state), bool)
    next_state = np.where(done & (next_state < 0), state, next_state)  # where it ended does not matter
    reward = numbers(columns["reward"], "the reward column")
    weight = numbers(columns.get("probability", np.ones(len(state))), "the probability column")
    gaps = state < 0, action < 0, next_state < 0, np.isnan(reward), np.isnan(weight)
    for role, missing in zip(HEADERS, gaps, strict=False):
        if missing.any():
            raise ValueError(f"{role} is missing in row {missing.argmax()}; fill it in or drop the row")
    return Outcomes(states, actions, state, action, next_state, reward, done, weight)


def never_left(outcomes: Outcomes) -> BoolArray:
    """For each row, whether it goes on to a state that has no rows of its own."""
    has_rows = np.zeros(len(outcomes.states), bool)
    has_rows[outcomes.state] = True
    return np.asarray(~outcomes.done & ~has_rows[outcomes.next_state])


def read_model(columns: Columns, terminal: Any) -> Outcomes:
    outcomes = ending_at(_outcomes(columns), terminal)
    if "probability" not in columns:
        pair = outcomes.state * len(outcomes.actions) + outcomes.action
        _, rows, counts = np.unique(pair, return_index=True, return_counts=True)
        if counts.max(initial=0) > 1:
            raise ValueError(
                f"{outcomes.place(rows[counts.argmax()])} has {counts.max()} rows, so its probabilities do"
                " not sum to 1; add a probability column or, if the rows are a log, use MDP.from_log"
            )
    if (loose := never_left(outcomes)).any():  # most likely a misspelling
        row = int(loose.argmax())
        raise ValueError(
            f"unknown state {outcomes.states.labels[outcomes.next_state[row]]!r} after {outcomes.place(row)}:"
            " it has no rows of its own; if episodes end there, say so with a done column or terminal=[...]"
        )
    return outcomes


def read_log(columns: Columns, terminal: Any) -> tuple[Outcomes, FloatArray]:
    """The distinct rows with their counts, and how many episodes began in each state."""
    rows = _outcomes({role: cells for role, cells in columns.items() if role != "probability"})
    starts = np.bincount(rows.state[_opens_episode(rows, columns)], minlength=len(rows.states))
    if terminal is not None:
        rows = ending_at(rows, terminal)
    elif "done" not in columns:  # nothing else says where episodes end
        rows = replace(rows, done=never_left(rows))
    return _counted(rows), starts.astype(np.float64)


def _opens_episode(rows: Outcomes, columns: Columns) -> Any:
    if "episode" in columns:
        return np.unique(_factorise(columns["episode"])[1], return_index=True)[1]
    goes_on = ~(rows.done | never_left(rows))[:-1]
    follows = goes_on & (rows.next_state[:-1] == rows.state[1:])
    # Unless the rows are in order of time, any logged state is as good a start as another.
    return np.r_[True, ~follows] if follows.sum() >= 0.75 * goes_on.sum() else slice(None)


def _counted(rows: Outcomes) -> Outcomes:
    kind = np.zeros(len(rows.state), np.int64)
    size = 1
    rewards = np.unique(rows.reward)
    for key in (rows.state, rows.action, rows.next_state, rows.done, np.searchsorted(rewards, rows.reward)):
        if size * (width := int(key.max(initial=0)) + 1) >= 2**63:
            kind, size = np.unique(kind, return_inverse=True)[1], len(kind)
        kind, size = kind * width + key, size * width
    order = np.argsort(kind)
    edges = np.flatnonzero(np.diff(kind[order], prepend=-1))
    columns = rows.state, rows.action, rows.next_state, rows.reward, rows.done
    counts = np.diff(edges, append=len(kind)).astype(np.float64)
    return Outcomes(rows.states, rows.actions, *(column[order[edges]] for column in columns), counts)  # type: ignore[arg-type, call-arg]
