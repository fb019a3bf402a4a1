"""Figures of tabular reinforcement learning."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from surefit.compute.parameters import check_choice
from surefit.plot.cells import Shading, named_cells
from surefit.plot.look import (
    BLUE,
    CENTRED,
    FAINT,
    GREY,
    INK,
    ORANGE,
    RED,
    SEQUENTIAL,
    SMALL,
    WIDTH,
    canvas,
    colour_bar,
    dots,
    finish,
    ink_on,
    key,
    logarithmic,
)
from surefit.plot.rows import Sample, attribute
from surefit.plot.text import fitted, literal, number

_MOST_NAMED_PAIRS = 16
_MOST_STATES, _MOST_ACTIONS = 24, 12
_MOST_ARROWS = 40  # along a side
_ARROW: Any = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy", "pivot": "middle"}
_ARROW |= {"headlength": 4, "headaxislength": 3.6, "headwidth": 4}
_MARKS = {"#": ("wall", "#52606D"), "G": ("goal", "#009E73"), "H": ("hole", RED), "C": ("cliff", ORANGE)}


def learning_curve(agent: Any, metric: str = "auto", *, ax: Axes | None = None) -> Axes:
    """How learning went: the "return" of an episode, the "reward" of a step, or the greedy policy's "regret".

    "auto" is the return if episodes end, and otherwise the reward. Both include exploring.
    """
    curve = attribute(agent, "learning_curve_", "a fitted QLearning or Sarsa")
    check_choice("metric", metric, ("auto", "return", "reward", "regret"))
    if metric == "auto":
        metric = "return" if np.isfinite(curve.mean_return).sum() > 1 else "reward"
    steps, values, label = {
        "return": (curve.steps, curve.mean_return, "mean return of an episode"),
        "reward": (curve.steps, curve.mean_reward, "mean reward of a step"),
        "regret": (curve.regret_steps, curve.regret, "regret of the greedy policy"),
    }[metric]
    if not (known := np.isfinite(values)).any():
        raise ValueError(f"the {metric} is not known: it needs episodes that end, and regret a known model")
    ax = canvas(ax, "steps", label, height=3.4)
    ax.plot(steps[known], values[known], "o-", color=BLUE, markersize=2.5)
    if metric == "regret":
        ax.axhline(0, color=GREY, linewidth=1)
    logarithmic(ax, "x")
    return ax


def q_against_exact(agent: Any, *, ax: Axes | None = None) -> Axes:
    """The learned Q beside the exact Q, for the pairs of state and action that were tried."""
    exact = attribute(agent, "optimum_", "an agent that learned a known model").q_table
    states, actions = np.nonzero((agent.visits_ > 0) & np.isfinite(exact))
    untried = np.isfinite(exact).sum() - len(states)
    notes = [f"{untried:,} untried pair{'s are' if untried > 1 else ' is'} left out." * bool(untried)]
    if len(states) > _MOST_NAMED_PAIRS:
        sample = Sample.of(len(states))
        states, actions = states[sample.rows], actions[sample.rows]
        notes.append(sample.note.replace("rows", "pairs"))
    learned, truth = agent.q_table_[states, actions], exact[states, actions]

    keys: list[Artist]
    if len(states) > _MOST_NAMED_PAIRS:
        ax, chosen = canvas(ax, "exact Q", "learned Q", height=4.2), agent.policy_[states] == actions
        dots(ax, truth[~chosen], learned[~chosen], ORANGE, among=len(states), marker="s")
        dots(ax, truth[chosen], learned[chosen], BLUE, among=len(states))
        ends = [truth.min(), truth.max()]
        keys = [key("chosen action", BLUE), key("other actions", ORANGE, "s")]
        keys += ax.plot(ends, ends, color=GREY, linewidth=1, label="equal", zorder=1)
    else:
        ax, places = canvas(ax, "Q", height=1.6 + 0.25 * len(states)), np.arange(len(states))
        ax.hlines(places, learned, truth, color=GREY, linewidth=1)
        keys = [*ax.plot(learned, places, "o", color=BLUE, markersize=5, label="learned")]
        keys += ax.plot(truth, places, "o", color=RED, markersize=10, markerfacecolor="none", label="exact")
        pairs = zip(states, actions, strict=True)
        names = [
            f"{fitted(agent.states_[state], 16)}, {fitted(agent.actions_[action], 12)}"
            for state, action in pairs
        ]
        ax.set_yticks(places, list(map(literal, names)), color=INK, fontsize=SMALL)
        ax.set_ylim(len(places) - 0.4, -0.6)
    return finish(ax, keys, notes)


def q_table(agent: Any, *, ax: Axes | None = None) -> Axes:
    """The learned Q by state and action, for the most visited states. Untried pairs are blank."""
    q = attribute(agent, "q_table_", "a fitted QLearning or Sarsa")
    states, actions = (
        np.sort(np.argsort(-agent.visits_.sum(axis=other), kind="stable")[:most])
        for other, most in ((1, _MOST_STATES), (0, _MOST_ACTIONS))
    )
    shown = np.where(agent.visits_[np.ix_(states, actions)] > 0, q[np.ix_(states, actions)], np.nan)
    ax = named_cells(
        ax,
        shown,
        Shading(SEQUENTIAL, np.nanmin(shown), np.nanmax(shown), "Q"),
        lambda row, column: (
            number(shown[row, column]) + "*" * bool(agent.policy_[states[row]] == actions[column])
        ),
        (
            [str(agent.states_[state]) for state in states],
            [str(agent.actions_[action]) for action in actions],
        ),
        ("state", "action"),
    )
    cut = f"The most visited of {q.shape[0]:,} states and {q.shape[1]:,} actions."
    return finish(ax, notes=[cut * (shown.shape != q.shape)])


def policy(agent: Any, grid: Any = None, *, ax: Axes | None = None) -> Axes:
    """A grid world's policy as arrows over its values.

    `agent` is a fitted learner, or the result of `solve_mdp` with its process's `grid`.
    """
    if grid is None:
        grid = attribute(agent, "grid_", "a grid world (with a Solution, pass mdp.grid too)")
    if hasattr(agent, "error_bound"):
        values, actions, known = agent.values, agent.policy, agent.policy >= 0
    else:
        actions = attribute(agent, "policy_", "a fitted learner or a Solution")
        values, known = agent.values_, (actions >= 0) & agent.visits_.any(axis=1)
    if len(actions) != len(grid.cells):
        raise ValueError(f"the grid has {len(grid.cells):,} states, but the policy has {len(actions):,}")
    marks = np.array([list(row) for row in grid.rows])
    known = known & np.isin(marks[tuple(grid.cells.T)], ["S", "."])
    (rows, columns), (n_rows, n_columns) = grid.cells[known].T, marks.shape
    shades = np.full(marks.shape, np.nan)
    shades[rows, columns] = values[known]

    cell = min((WIDTH - 1.1) / n_columns, 4 / n_rows)
    ax = canvas(ax, height=max(cell * n_rows, 1.2) + 0.8, grid=False)
    image = ax.imshow(shades, cmap=SEQUENTIAL.with_extremes(bad=FAINT), interpolation="nearest")
    colour_bar(ax, image, "value", 0.15 / (cell * n_columns))
    overlay, keys = np.zeros((*marks.shape, 4)), []
    for mark, (meaning, colour) in _MARKS.items():
        if (marks == mark).any():
            overlay[marks == mark] = (*to_rgb(colour), 1)
            keys.append(key(meaning if mark == "#" else f"{mark}: {meaning}", colour, "s"))
    if np.isnan(shades[marks == "."]).any():
        keys.append(key("not visited", FAINT, "s"))
    ax.imshow(overlay, interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)

    inks, stride = ink_on(image, shades), -(-max(marks.shape) // _MOST_ARROWS)
    drawn = (rows % stride == 0) & (columns % stride == 0)
    down, right = np.array(grid.moves)[actions[known][drawn]].T * 0.5 * stride
    colours = inks[rows, columns][drawn].tolist()
    ax.quiver(columns[drawn], rows[drawn], right, down, color=colours, width=0.055 * stride, **_ARROW)
    if cell > 0.12:
        _letter_cells(ax, marks, inks, min(36 * cell, 13))
    return finish(ax, keys, [f"An arrow every {stride} cells." * (stride > 1)])


def _letter_cells(ax: Axes, marks: Any, inks: Any, size: float) -> None:
    n_rows, n_columns = marks.shape
    ax.hlines(np.arange(n_rows + 1) - 0.5, -0.5, n_columns - 0.5, color="white", linewidth=1)
    ax.vlines(np.arange(n_columns + 1) - 0.5, -0.5, n_rows - 0.5, color="white", linewidth=1)
    for row, column in np.argwhere(marks == "S"):  # in a corner, clear of the arrow
        ax.text(column - 0.33, row - 0.3, "S", color=inks[row, column], fontsize=0.7 * size, **CENTRED)
    for mark, ink in (("G", "white"), ("H", "white"), ("C", INK)):
        for row, column in np.argwhere(marks == mark):
            ax.text(column, row, mark, color=ink, fontsize=size, **CENTRED)
