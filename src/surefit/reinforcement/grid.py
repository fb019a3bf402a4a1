"""Grid worlds drawn as text."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from surefit.compute.arrays import IntArray
from surefit.compute.parameters import check_number
from surefit.reinforcement.dynamics import Outcomes
from surefit.reinforcement.names import Names

LAYOUT = """
    . . . . . G
    . # # . # H
    . . . . . .
    S . H . # .
"""
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}

_ARROWS = dict(zip(MOVES.values(), "↑→↓←", strict=True))
_MARKS = "S.F#GHC"


@dataclass(frozen=True)
class Grid:
    """Where a process's states lie on a map, for drawing.

    `rows` has a character for each cell: `S` start, `.` floor, `#` wall, `G` goal, `H` hole, `C` cliff.
    `cells[state]` is a row and a column, and `moves[action]` a step down and a step to the right.
    """

    rows: tuple[str, ...]
    cells: IntArray
    moves: tuple[tuple[int, int], ...]

    def draw(self, policy: IntArray) -> str:
        """The map, with the policy's arrow on each cell where there is a choice to make."""
        marks = [list(row) for row in self.rows]
        for (row, column), action in zip(self.cells, policy, strict=True):
            if marks[row][column] in "S." and action >= 0:
                marks[row][column] = _ARROWS[self.moves[action]]
        return "\n".join(map(" ".join, marks))

    def fits(self, n_states: int, n_actions: int) -> bool:
        return (
            isinstance(self.cells, np.ndarray)
            and self.cells.shape == (n_states, 2)
            and self.cells.dtype.kind == "i"
            and len(set(map(len, self.rows))) == 1
            and bool(((self.cells >= 0) & (self.cells < (len(self.rows), len(self.rows[0])))).all())
            and len(self.moves) == n_actions
            and all(move in _ARROWS for move in self.moves)
        )


def _read(layout: str) -> tuple[str, ...]:
    if not isinstance(layout, str):
        layout = "\n".join(layout)
    rows = tuple(filter(None, ("".join(line.split()).upper() for line in layout.splitlines())))
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(f"row {number} of the layout has {len(row)} cells, but row 1 has {len(rows[0])}")
        if strange := set(row) - set(_MARKS):
            raise ValueError(
                f"row {number} of the layout holds {min(strange)!r}; use S (start), . or F (floor), # (wall),"
                " G (goal), H (hole) and C (cliff)"
            )
    if not any("S" in row for row in rows):
        raise ValueError("the layout has no start; mark one or more cells with S")
    return tuple(row.replace("F", ".") for row in rows)


def grid_world(layout: str, slip: float, rewards: Mapping[str, float]) -> tuple[Outcomes, Grid, IntArray]:
    """The outcomes, the map and the start states. `rewards` has what entering each kind of cell earns."""
    slip = check_number("slip", slip, least=0, most=1)
    rows = _read(layout)
    marks = np.pad(np.array([list(row) for row in rows]), 1, constant_values="#")
    cells = np.argwhere(marks != "#")
    mark = marks[tuple(cells.T)]
    index = np.full(marks.shape, -1)
    index[tuple(cells.T)] = np.arange(len(cells))
    starts, floor = np.flatnonzero(mark == "S"), np.flatnonzero((mark == "S") | (mark == "."))

    turns = np.array([0, 1, 3])  # straight on, or to either side
    state, action, turn = (axis.ravel() for axis in np.meshgrid(floor, range(4), range(3), indexing="ij"))
    entered = index[tuple((cells[state] + np.array(list(MOVES.values()))[(action + turns[turn]) % 4]).T)]
    entered = np.where(entered < 0, state, entered)
    reward = np.select([mark == kind for kind in "GHC"], [rewards[kind] for kind in "GHC"], rewards["."])
    outcomes = Outcomes(
        Names("state", tuple(map(tuple, (cells - 1).tolist()))),
        Names("action", tuple(MOVES)),
        state,
        action,
        np.where(mark[entered] == "C", starts[0], entered),
        reward[entered],
        np.zeros(len(state), bool),
        np.array([1 - slip, slip / 2, slip / 2])[turn],
    )
    return outcomes, Grid(rows, cells - 1, tuple(MOVES.values())), starts
