"""Outcomes from dictionaries and from arrays."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.reinforcement.dynamics import Outcomes, numbers
from surefit.reinforcement.names import Names, plain


def from_dictionaries(transitions: Any, rewards: Any = None, actions: Names | None = None) -> Outcomes:
    if not isinstance(transitions, Mapping) or not all(
        issubclass(kind, Mapping) for kind in set(map(type, transitions.values()))
    ):
        raise ValueError(
            "transitions must be a dictionary {state: {action: outcomes}}; for other forms, see"
            " MDP.from_arrays, from_table, from_log and from_gymnasium"
        )
    states = Names.given("state", transitions, len(transitions))
    if actions is None:
        labels = dict.fromkeys(action for choices in transitions.values() for action in choices)
        actions = Names.given("action", labels, len(labels))
    if rewards is not None:
        transitions = _with_rewards(transitions, rewards, states)
    entries = [outcomes for choices in transitions.values() for outcomes in choices.values()]
    try:
        counts, targets, reward, done, probability = _unpack(entries)
        next_state = states.index_all(targets)
    except TypeError, ValueError:
        _name_the_fault(transitions, states)
        raise
    state = np.repeat(np.arange(len(states)), list(map(len, transitions.values())))
    action = actions.index_all(itertools.chain.from_iterable(transitions.values()))
    return Outcomes(
        states, actions, state.repeat(counts), action.repeat(counts), next_state, reward, done, probability
    )


def _unpack(entries: list[Any]) -> tuple[IntArray, Any, FloatArray, BoolArray, FloatArray]:
    """How many outcomes each entry lists; then all their next states, rewards, endings and chances."""
    lists = [[(1.0, *entry)] if isinstance(entry, tuple) else entry for entry in entries]
    rows = [row if len(row) == 4 else (*row, False) for listed in lists for row in listed]
    probability, targets, reward, done = zip(*rows, strict=True) if rows else ((),) * 4
    if set(map(type, lists)) - {list} or not all(lists) or set(done) - {False, True}:
        raise ValueError
    counts = np.fromiter(map(len, lists), np.int64)
    return (
        counts,
        targets,
        np.fromiter(reward, float),
        np.fromiter(done, bool),
        np.fromiter(probability, float),
    )


def _name_the_fault(transitions: Any, states: Names) -> None:
    for state, choices in transitions.items():
        for action, outcomes in choices.items():
            place = f"state {state!r}, action {action!r}"
            try:
                targets = _unpack([outcomes])[1]
            except TypeError, ValueError:
                raise ValueError(
                    f"{place} leads to {outcomes!r}; write (next_state, reward) or"
                    " [(probability, next_state, reward), ...], with True added where the episode ends"
                ) from None
            states.index_all(targets, f" after {place} (list a final state with no actions, as {{}})")


def _with_rewards(transitions: Any, rewards: Any, states: Names) -> dict[Any, Any]:
    """Join `{state: {action: next state or {next state: probability}}}` and `{state: {action: reward}}`."""
    if not isinstance(rewards, Mapping) or not all(isinstance(v, Mapping) for v in rewards.values()):
        raise ValueError("rewards must be a dictionary {state: {action: reward}}")
    for state, earned in rewards.items():
        states.index(state, " in rewards")
        for action in earned:
            if action not in transitions[state]:
                raise ValueError(f"unknown action {action!r} in the rewards of state {state!r}")
    joined: dict[Any, Any] = {state: {} for state in transitions}
    for state, choices in transitions.items():
        for action, targets in choices.items():
            if action not in rewards.get(state, ()):
                raise ValueError(f"rewards has no entry for state {state!r}, action {action!r}")
            chances = targets.items() if isinstance(targets, Mapping) else [(plain(targets), 1.0)]
            joined[state][action] = [(p, target, rewards[state][action]) for target, p in chances]
    return joined


def from_arrays(transitions: Any, rewards: Any, states: Any, actions: Any) -> Outcomes:
    matrix = _by_pair(transitions)
    n_states, n_actions = matrix.shape[1], matrix.shape[0] // matrix.shape[1]
    present = matrix.data != 0
    state, action = np.divmod(matrix.row[present], n_actions)
    next_state = matrix.col[present]
    earned = numbers(rewards.toarray() if sparse.issparse(rewards) else rewards, "rewards")
    shapes = [(n_states,), (n_states, n_actions), (n_states, n_actions, n_states)]
    if earned.shape not in shapes:
        raise ValueError(f"rewards has shape {earned.shape}; it must be one of {', '.join(map(str, shapes))}")
    reward: FloatArray = earned[(state, action, next_state)[: earned.ndim]]
    names = Names.given("state", states, n_states), Names.given("action", actions, n_actions)
    weight = numbers(matrix.data[present], "transitions")
    return Outcomes(*names, state, action, next_state, reward, np.zeros(len(state), bool), weight)


def _by_pair(transitions: Any) -> Any:
    """A COO matrix with a row for each pair and a column for each next state."""
    if isinstance(transitions, list | tuple) and transitions and all(map(sparse.issparse, transitions)):
        n = transitions[0].shape[0]
        if any(matrix.shape != (n, n) for matrix in transitions):
            raise ValueError(f"each action's matrix in transitions must have shape {n, n}")
        matrix = sparse.coo_array(sparse.vstack(transitions))
        action, state = np.divmod(matrix.row, n)
        return sparse.coo_array((matrix.data, (state * len(transitions) + action, matrix.col)), matrix.shape)
    if not sparse.issparse(transitions):
        transitions = numbers(transitions, "transitions")
    shape = transitions.shape
    if 0 in shape or not (
        (len(shape) == 3 and shape[0] == shape[2]) or (len(shape) == 2 and shape[0] % shape[1] == 0)
    ):
        raise ValueError(
            f"transitions has shape {shape}, not (states, actions, states) or (states × actions, states)"
        )
    return sparse.coo_array(transitions.reshape(-1, shape[-1]))


def ending_at(outcomes: Outcomes, terminal: Any) -> Outcomes:
    """Without the actions of the `terminal` states (names or a mask), so that entering one is the end."""
    if terminal is None:
        return outcomes
    is_one = isinstance(terminal, str) or not isinstance(terminal, Iterable) or terminal in outcomes.states
    names = [terminal] if is_one else list(terminal)
    final = np.zeros(len(outcomes.states), bool)
    if len(names) == len(final) and all(isinstance(name, bool | np.bool_) for name in names):
        final[:] = names
    else:
        final[outcomes.states.index_all(names, " in terminal")] = True
    keep = ~final[outcomes.state]
    done = outcomes.done | final[outcomes.next_state]
    columns = outcomes.state, outcomes.action, outcomes.next_state, outcomes.reward, done, outcomes.weight
    return Outcomes(outcomes.states, outcomes.actions, *(column[keep] for column in columns))  # type: ignore[arg-type]
