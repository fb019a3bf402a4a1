"""A finite Markov decision process, and the ways to describe one."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.parameters import check_integer, check_number
from surefit.reinforcement import descriptions, gym_bridge
from surefit.reinforcement.columns import find_columns, never_left, read_log, read_model
from surefit.reinforcement.dynamics import Outcomes, Transitions, assemble, start_distribution
from surefit.reinforcement.environment import Environment
from surefit.reinforcement.grid import LAYOUT, Grid, grid_world


class MDP(Environment):
    """States, actions, and the chances of what each action leads to and earns.

    Parameters
    ----------
    transitions : dict
        `{state: {action: outcomes}}`. Outcomes are `(next_state, reward)`, or a list of
        `(probability, next_state, reward)`; add `True` to either to end the episode. A state may lack
        some actions. Entering one that has none ends the episode.
    rewards : dict, optional
        `{state: {action: reward}}`. If given, outcomes are a next state or `{next_state: probability}`.
    start : optional
        A state, a list of equally likely states, `{state: probability}`, or a probability for each
        state. By default, any state that has an action.
    max_episode_steps : int, optional
        Episodes are cut short after this many steps. That affects learning, never the values.

    Attributes
    ----------
    states, actions : tuple
        The names, in the order of the indices.
    available : bool array of shape (states, actions)
    start : array of shape (states,)
    counts : array of shape (states, actions), or None
        How often a log holds each pair, if the process was estimated from one.
    grid : Grid or None
        The map, for a grid world.

    Examples
    --------
    >>> MDP({
    ...     "working": {"run": [(0.9, "working", 10), (0.1, "broken", 0)], "service": ("working", 6)},
    ...     "broken": {"repair": ("working", -50), "scrap": ("broken", 5, True)},
    ... }, start="working")
    <MDP: 2 states, 4 actions, 5 transitions>
    """

    counts: IntArray | None = None
    grid: Grid | None = None
    #: The outcomes at which a log's trail goes cold.
    trail_ends: IntArray = np.zeros(0, np.int64)

    def __init__(
        self,
        transitions: Any,
        rewards: Any = None,
        *,
        start: Any = None,
        max_episode_steps: int | None = None,
    ) -> None:
        self._build(descriptions.from_dictionaries(transitions, rewards), start, max_episode_steps)

    def _build(
        self, outcomes: Outcomes, start: Any, limit: int | None, seen: FloatArray | None = None
    ) -> Self:
        """`seen`, for a log, is how many of its episodes began in each state."""
        self.max_episode_steps = None if limit is None else check_integer("max_episode_steps", limit)
        self.state_names, self.action_names = outcomes.states, outcomes.actions
        self.transitions, totals = assemble(outcomes, counted=seen is not None)
        totals = totals.reshape(len(outcomes.states), -1)
        self.available = totals > 0
        can_act = np.asarray(self.available.any(axis=1))
        usual = can_act if seen is None or not seen[can_act].any() else seen * can_act
        self.start = start_distribution(start, outcomes.states, can_act, usual)
        if seen is not None:
            self.counts = totals.astype(np.int64)
            self.trail_ends = np.flatnonzero(never_left(outcomes))
        for array in (*self.transitions, self.available, self.start):
            array.setflags(write=False)  # kernels trust them
        return self

    @property
    def states(self) -> tuple[Any, ...]:
        return self.state_names.labels

    @property
    def actions(self) -> tuple[Any, ...]:
        return self.action_names.labels

    def __repr__(self) -> str:
        sizes = f"{len(self.states):,} states, {len(self.actions):,} actions"
        origin = "" if self.counts is None else f", estimated from {self.counts.sum():,} rows"
        return f"<MDP: {sizes}, {len(self.transitions.reward):,} transitions{origin}>"

    __str__ = __repr__

    def cautious_transitions(self, discount: float) -> Transitions:
        """The transitions, with a price on each step into a state that a log never shows leaving.

        Were that free, it would be the best move wherever steps cost something. So it is charged the
        log's average reward for ever after, if that is a loss.
        """
        if self.counts is None or len(self.trail_ends) == 0:
            return self.transitions
        expected = self.transitions.total(self.transitions.probability * self.transitions.reward)
        loss = min(0.0, float(np.average(expected, weights=self.counts.ravel())))
        reward = self.transitions.reward.copy()
        reward[self.trail_ends] += loss * (discount / (1 - discount) if discount < 1 else self.counts.sum())
        return self.transitions._replace(reward=reward)

    @classmethod
    def from_arrays(
        cls,
        transitions: Any,
        rewards: Any,
        *,
        states: Iterable[Any] | None = None,
        actions: Iterable[Any] | None = None,
        terminal: Any = None,
        start: Any = None,
        max_episode_steps: int | None = None,
    ) -> Self:
        """From probabilities `transitions[state, action, next_state]`; all zeros for a lacking action.

        `transitions` may also be a sparse matrix with a row for each `state * n_actions + action`, or a
        list with a square sparse matrix for each action. `rewards` is indexed by `[state]`,
        `[state, action]` or `[state, action, next_state]`. Entering a `terminal` state ends the episode.
        """
        outcomes = descriptions.from_arrays(transitions, rewards, states, actions)
        return cls.__new__(cls)._build(descriptions.ending_at(outcomes, terminal), start, max_episode_steps)

    @classmethod
    def from_table(
        cls,
        table: Any,
        *,
        columns: Mapping[str, Any] | None = None,
        terminal: Any = None,
        start: Any = None,
        max_episode_steps: int | None = None,
    ) -> Self:
        """From a pandas or Polars frame, or a dictionary of columns, with a row for each outcome.

        The columns are `state`, `action`, `next_state`, `reward` and, optionally, `probability` and
        `done`. Give other headers as `columns={"state": "stock"}`.
        """
        outcomes = read_model(find_columns(table, columns), terminal)
        return cls.__new__(cls)._build(outcomes, start, max_episode_steps)

    @classmethod
    def from_log(
        cls,
        table: Any,
        *,
        columns: Mapping[str, Any] | None = None,
        terminal: Any = None,
        start: Any = None,
        max_episode_steps: int | None = None,
    ) -> Self:
        """Estimated from a table with a row for each step taken. A state has only its logged actions.

        The columns are `state`, `action`, `next_state`, `reward` and, optionally, `done` (the episode
        ended by itself, not by a time limit) and `episode`. By default episodes start as the log's did.
        """
        outcomes, starts = read_log(find_columns(table, columns), terminal)
        return cls._from_counts(outcomes, starts, start, max_episode_steps)

    @classmethod
    def _from_counts(
        cls, outcomes: Outcomes, starts: FloatArray, start: Any = None, limit: int | None = None
    ) -> Self:
        """The outcomes must be sorted by state and action, so that `trail_ends` can index them."""
        return cls.__new__(cls)._build(outcomes, start, limit, starts)

    @classmethod
    def from_gymnasium(cls, env: Any) -> Self:
        """From an environment, or its id, that publishes its table as FrozenLake and Taxi do."""
        outcomes, start, limit, grid = gym_bridge.read_table(
            gym_bridge.make(env) if isinstance(env, str) else env
        )
        mdp = cls.__new__(cls)._build(outcomes, start, limit)
        mdp.grid = grid
        return mdp

    @classmethod
    def thermostat(cls, *, max_episode_steps: int | None = None) -> Self:
        """A room that is Cold, Okay or Hot. ON makes it one state warmer, and OFF one colder."""
        transitions = {
            "Cold": {"ON": ("Okay", 0), "OFF": ("Cold", -1)},
            "Okay": {"ON": ("Hot", -1), "OFF": ("Cold", 1)},
            "Hot": {"ON": ("Hot", -1), "OFF": ("Okay", -2)},
        }
        return cls(transitions, max_episode_steps=max_episode_steps)

    @classmethod
    def grid_world(
        cls,
        layout: str = LAYOUT,
        *,
        slip: float = 0.0,
        step_reward: float = -0.04,
        goal_reward: float = 1.0,
        hole_reward: float = -1.0,
        cliff_reward: float = -1.0,
        max_episode_steps: int | None = None,
    ) -> Self:
        """A walk on a map: `S` start, `.` or `F` floor, `#` wall, `G` goal, `H` hole, `C` cliff.

        States are `(row, column)`. A goal or a hole ends the episode, and a cliff leads back to the first
        start. With probability `slip`, a move goes to one side or the other.
        """
        rewards = {
            ".": check_number("step_reward", step_reward),
            "G": check_number("goal_reward", goal_reward),
            "H": check_number("hole_reward", hole_reward),
            "C": check_number("cliff_reward", cliff_reward),
        }
        outcomes, grid, starts = grid_world(layout, slip, rewards)
        start = {outcomes.states.labels[s]: 1 / len(starts) for s in starts}
        mdp = cls.__new__(cls)._build(outcomes, start, max_episode_steps)
        mdp.grid = grid
        return mdp


#: The processes that can be asked for by name.
BUILT_IN: dict[str, Callable[[], MDP]] = {"thermostat": MDP.thermostat, "gridworld": MDP.grid_world}
