"""What can follow each action in each state: checked, and laid out as sparse arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.compute.inputs import LARGEST_VALUE
from surefit.reinforcement.names import Names

#: The most cells, states times actions, that a Q-table may have.
MOST_PAIRS = 100_000_000
_SLACK = 1e-6  # probabilities may have been through float32


@dataclass(frozen=True)
class Outcomes:
    """Every way to describe a process comes down to these rows, in any order."""

    states: Names
    actions: Names
    state: IntArray
    action: IntArray
    next_state: IntArray
    reward: FloatArray
    done: BoolArray
    #: A probability or, for a log, a count.
    weight: FloatArray

    def place(self, row: int) -> str:
        state, action = self.states.labels[self.state[row]], self.actions.labels[self.action[row]]
        return f"state {state!r}, action {action!r}"


class Transitions(NamedTuple):
    """The outcomes of pair `p = state * n_actions + action` are entries `first[p]` to `first[p + 1]`.

    A pair with none is an action that the state lacks. Entering a state that lacks them all is `done`.
    """

    first: IntArray
    next_state: IntArray
    probability: FloatArray
    reward: FloatArray
    done: BoolArray

    def pairs(self) -> IntArray:
        """The pair that each outcome belongs to."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))

    def total(self, values: Any) -> FloatArray:
        """For each pair, the sum of `values` over its outcomes."""
        totals = np.zeros(len(self.first) - 1)
        filled = np.flatnonzero(np.diff(self.first))
        totals[filled] = np.add.reduceat(values, self.first[filled])
        return totals

    def weighted(self, weights: Any) -> Transitions:
        """The same outcomes, with probabilities in proportion to `weights`."""
        return self._replace(probability=weights / np.repeat(self.total(weights), np.diff(self.first)))


def require_room(n_states: int, n_actions: int) -> None:
    if n_states * n_actions > MOST_PAIRS:
        raise ValueError(
            f"{n_states:,} states and {n_actions:,} actions need a table of more than {MOST_PAIRS:,} cells;"
            " group similar states or actions together"
        )


def assemble(outcomes: Outcomes, *, counted: bool = False) -> tuple[Transitions, FloatArray]:
    """The checked transitions, and each pair's total weight."""
    n_states, n_actions = len(outcomes.states), len(outcomes.actions)
    require_room(n_states, n_actions)
    _check_numbers(outcomes)
    pair = outcomes.state.astype(np.int64) * n_actions + outcomes.action
    totals = np.bincount(pair, outcomes.weight, n_states * n_actions).astype(np.float64)
    if not counted and (wrong := abs(totals[pair] - 1) > _SLACK).any():
        row = int(wrong.argmax())
        raise ValueError(f"the probabilities of {outcomes.place(row)} sum to {totals[pair[row]]:.10g}, not 1")

    order = np.flatnonzero(outcomes.weight)
    order = order[np.argsort(pair[order], kind="stable")]
    pair, state, next_state = pair[order], outcomes.state[order], outcomes.next_state[order].astype(np.int32)
    reward, done = outcomes.reward[order], outcomes.done[order]
    # Where nothing can ever happen again, the episode is over. A log cannot show that of a state it has left.
    lively = np.zeros(n_states, bool)
    lively[state if counted else state[(next_state != state) | (reward != 0)]] = True
    first = np.zeros(len(totals) + 1, np.int64)
    np.cumsum(np.bincount(pair, minlength=len(totals)), out=first[1:])
    probability = outcomes.weight[order] / totals[pair]
    return Transitions(first, next_state, probability, reward, done | ~lively[next_state]), totals


def _check_numbers(outcomes: Outcomes) -> None:
    if len(outcomes.state) == 0:
        raise ValueError("there are no transitions; at least one state must have an action")
    if not (good := abs(outcomes.reward) <= LARGEST_VALUE).all():
        row = int(good.argmin())
        raise ValueError(
            f"the reward of {outcomes.place(row)} is {outcomes.reward[row]:g}; it must be a number within"
            f" ±{LARGEST_VALUE:g} (to forbid an action, leave it out)"
        )
    if not (good := outcomes.weight >= 0).all():
        row = int(good.argmin())
        raise ValueError(
            f"a probability of {outcomes.place(row)} is {outcomes.weight[row]:g}, outside [0, 1]"
        )


def start_distribution(start: Any, states: Names, can_act: BoolArray, default: Any) -> FloatArray:
    """From a state's name, a list of names, `{name: probability}` or an array of probabilities."""
    chances = np.zeros(len(states))
    if start is None:
        chances += default / default.sum()
    elif isinstance(start, Mapping):
        chances[states.index_all(start, " in start")] = numbers(list(start.values()), "start")
    elif isinstance(start, np.ndarray | list) and _holds_probabilities(start, states):
        chances[:] = start
    elif isinstance(start, np.ndarray | list | set | range) and len(start):
        np.add.at(chances, states.index_all(start, " in start"), 1 / len(start))
    else:
        chances[states.index(start, " in start")] = 1
    if not (good := chances >= 0).all():
        raise ValueError(f"start gives state {states.labels[good.argmin()]!r} a probability outside [0, 1]")
    if abs(chances.sum() - 1) > _SLACK:
        raise ValueError(f"the probabilities in start sum to {chances.sum():.10g}, not 1")
    if (stuck := (chances > 0) & ~can_act).any():
        raise ValueError(f"start includes state {states.labels[stuck.argmax()]!r}, which has no actions")
    return np.asarray(chances / chances.sum())


def _holds_probabilities(start: Any, states: Names) -> bool:
    if len(start) != len(states) or not all(isinstance(entry, int | float | np.number) for entry in start):
        return False
    return bool(sum(start) == 1 or set(start) != set(states.labels))


def numbers(values: Any, what: str) -> FloatArray:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must hold numbers: {error}") from None
