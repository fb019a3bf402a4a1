"""A policy in words and tables, and finding its states in a table's cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from surefit.studies.exhibit import Exhibit, shown
from surefit.tables.spellings import label_key

_MOST_STATES_LISTED = 10_000


def is_policy(model: Any) -> bool:
    return hasattr(model, "q_table_")


def value_verdict(value: float, best: float, regret: float) -> str:
    if regret == 0:
        return f"The policy is optimal: it is worth {shown(value)} from the start, and none can do better."
    return (
        f"The policy is worth {shown(value)} from the start, which is {shown(regret)} short of the best, "
        f"{shown(best)}."
    )


def policy_exhibits(agent: Any) -> tuple[Exhibit, ...]:
    """The map, if there is one, and the Q-table of the states in which the agent has acted."""
    exact, states = agent.optimum_, np.flatnonzero(agent.visits_.any(axis=1))[:_MOST_STATES_LISTED].tolist()
    rows = tuple(
        (
            str(agent.states_[state]),
            str(agent.actions_[agent.policy_[state]]),
            *np.where(agent.visits_[state] > 0, agent.q_table_[state], np.nan)[:50].tolist(),
            *([float(exact.values[state])] if exact else []),
        )
        for state in states
    )
    headings = (
        "state",
        "action",
        *(f"Q({name})" for name in agent.actions_[:50]),
        *["exact value"] * bool(exact),
    )
    caption = "Q is the learned value of taking that action in that state, and then following the policy."
    table = Exhibit("Policy", headings, rows, caption, on_screen=5 if agent.grid_ else 12)
    if not agent.grid_:
        return (table,)
    lines = tuple((line,) for line in agent.grid_.draw(agent.policy_).splitlines())
    return Exhibit(
        "Map", ("G goal, H hole, C cliff, # wall",), lines, "Each arrow is the chosen move.", 30
    ), table


def find_states(states: Sequence[Any], cells: pl.Series) -> pl.Series:
    """The index among `states` of each cell, or a gap. A compound state may be typed `(2, 3)` or `2,3`."""

    def keys(texts: pl.Series) -> pl.Series:
        tidied = pl.col("text").str.replace_all(r"\s*,\s*", ",").str.replace(r"^\s*[(\[](.*)[)\]]\s*$", "$1")
        return texts.cast(pl.String).to_frame("text").select(label_key(tidied)).to_series()

    names = pl.Series(list(map(str, states)), dtype=pl.String)

    def look_up(known: pl.Series, asked: pl.Series) -> pl.Series:
        first = known.arg_unique()
        return asked.replace_strict(known.gather(first), first, default=None, return_dtype=pl.Int64)

    return look_up(names, cells.cast(pl.String)).fill_null(look_up(keys(names), keys(cells)))
