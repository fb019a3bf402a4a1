"""The names of states and actions, and tables printed with them."""

import difflib
import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray


def plain(name: Any) -> Any:
    """A name in Python's own types, so that it can be a key and be saved. Sequences become tuples."""
    if type(name) in (int, str):
        return name
    if isinstance(name, np.ndarray | np.generic):
        name = name.tolist()
    return tuple(map(plain, name)) if isinstance(name, tuple | list) else name


@dataclass(frozen=True)
class Names:
    """What the states, or the actions, are called, in the order of their indices."""

    kind: str
    labels: tuple[Any, ...]

    @staticmethod
    def given(kind: str, labels: Iterable[Any] | None, count: int) -> Names:
        """`count` distinct names; by default, the indices themselves."""
        if labels is None:
            return Names(kind, tuple(range(count)))
        names = Names(kind, tuple(map(plain, labels)))
        if len(names) != count:
            raise ValueError(f"{kind}s holds {len(names)} names, but there are {count} {kind}s")
        if len(names.indices) < count:
            raise ValueError(f"two {kind}s are named {Counter(names.labels).most_common(1)[0][0]!r}")
        return names

    @functools.cached_property
    def indices(self) -> dict[Any, int]:
        return dict(zip(self.labels, range(len(self.labels)), strict=True))

    def __len__(self) -> int:
        return len(self.labels)

    def __contains__(self, name: Any) -> bool:
        try:
            return plain(name) in self.indices
        except TypeError:
            return False

    def index(self, name: Any, where: str = "") -> int:
        try:
            return self.indices[name]
        except KeyError, TypeError:
            if name in self:
                return self.indices[plain(name)]
        known = {str(label).casefold(): label for label in self.labels[:10_000]}
        if isinstance(name, str) and (close := difflib.get_close_matches(name.casefold(), known, 1)):
            hint = f"did you mean {known[close[0]]!r}?"
        else:
            hint = f"the {self.kind}s are {', '.join(map(repr, self.labels[:6]))}{', ...' * (len(self) > 6)}"
        raise ValueError(f"unknown {self.kind} {plain(name)!r}{where}; {hint}")

    def index_all(self, names: Any, where: str = "") -> IntArray:
        names = names.tolist() if isinstance(names, np.ndarray) else list(names)
        try:
            return np.fromiter(map(self.indices.__getitem__, names), np.int64, len(names))
        except KeyError, TypeError:
            return np.array([self.index(name, where) for name in names], np.int64)


def predict_actions(states: Names, actions: Names, policy: IntArray, asked: Any) -> Any:
    """The name of the action for one state, or an array of them for a list, array or column of states."""
    if _is_one_state(states, asked):
        action = policy[states.index(asked)]
        return None if action < 0 else actions.labels[action]
    if hasattr(asked, "to_numpy"):
        asked = asked.to_numpy()
    if isinstance(asked, np.ndarray) and asked.shape[1:] == (1,) and not isinstance(states.labels[0], tuple):
        asked = asked[:, 0]
    chosen = policy[states.index_all(asked)]
    if (chosen >= 0).all() and set(map(type, actions.labels)) in ({int}, {float}, {str}):
        return np.array(actions.labels)[chosen]
    return np.fromiter((*actions.labels, None), object)[chosen]


def _is_one_state(states: Names, asked: Any) -> bool:
    if isinstance(asked, np.ndarray):  # Gymnasium gives some single states as arrays
        return asked.ndim == 0 or (asked.ndim == 1 and asked.size <= 64 and asked in states)
    return isinstance(asked, str | tuple) or not isinstance(asked, Iterable)


def format_q_table(
    states: Names, actions: Names, q: FloatArray, policy: IntArray, max_rows: int | None
) -> str:
    """A row for each state and a column for each action, with a star on the chosen one."""

    def text(name: Any) -> str:
        return str(name) if str(name).isprintable() else repr(name)

    shown = len(states) if max_rows is None else min(max_rows, len(states))
    rows = [["state", *(f"{text(action)} " for action in actions.labels)]]
    for s in range(shown):
        cells = ("-" if value == -np.inf else f"{value:.6g}" for value in q[s])
        rows.append([text(states.labels[s]), *(c + " *"[int(a == policy[s])] for a, c in enumerate(cells))])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths, strict=True)]).rstrip()
        for row in rows
    ]
    if shown < len(states):
        lines.append(f"... and {len(states) - shown:,} more states")
    return "\n".join(lines)
