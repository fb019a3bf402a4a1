"""Outcomes from dictionaries and from arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from surefit.compute.arrays import FloatArray
from surefit.reinforcement.dynamics import Outcomes, numbers
from surefit.reinforcement.names import Names, plain


def from_dictionaries(transitions: Any, rewards: Any = None, actions: Names | None = None) -> Outcomes:
    if not isinstance(transitions, Mapping) or not all(isinstance(v, Mapping) for v in transitions.values()):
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
    rows = []
    for s, (state, choices) in enumerate(transitions.items()):
        for action, outcomes in choices.items():
            a = actions.index(action)
            try:
                for probability, target, reward, *done in _listed(outcomes):
                    (ends,) = done or (False,)
                    t = states.indices.get(target, -1)
                    rows.append((s, a, t, float(reward), (False, True).index(ends), float(probability)))
                    if t < 0:
                        break
            except (TypeError, ValueError):
                raise ValueError(
                    f"state {state!r}, action {action!r} leads to {outcomes!r}; write (next_state, reward) or"
                    " [(probability, next_state, reward), ...], with True added where the episode ends"
                ) from None
            if t < 0:
                states.index(
                    target, f" after state {state!r}, action {action!r} (a final state maps to {{}})"
                )
    columns = np.array(rows, np.float64).reshape(-1, 6).T
    state, action, next_state = columns[:3].astype(np.int64)
    return Outcomes(states, actions, state, action, next_state, columns[3], columns[4] > 0, columns[5])


def _listed(outcomes: Any) -> list[Any]:
    if isinstance(outcomes, tuple):
        return [(1.0, *outcomes)]
    if not (isinstance(outcomes, list) and outcomes):
        raise TypeError
    return outcomes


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
    """Without the actions of the `terminal` states, so that entering one ends the episode."""
    if terminal is None:
        return outcomes
    names = [terminal] if isinstance(terminal, str) or terminal in outcomes.states else terminal
    if not isinstance(names, Iterable) or getattr(names, "dtype", None) == np.bool_:
        raise ValueError(f"terminal must list the names of states, not {terminal!r}")
    final = np.zeros(len(outcomes.states), bool)
    final[outcomes.states.index_all(names, " in terminal")] = True
    keep = ~final[outcomes.state]
    done = outcomes.done | final[outcomes.next_state]
    columns = outcomes.state, outcomes.action, outcomes.next_state, outcomes.reward, done, outcomes.weight
    return Outcomes(outcomes.states, outcomes.actions, *(column[keep] for column in columns))  # type: ignore[arg-type]
