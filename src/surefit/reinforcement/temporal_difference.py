"""The kernels of learning by trial: choose an action, see what follows, move its value towards that.

    Q(s, a) += rate * (reward + discount * ahead - Q(s, a))

Q-learning looks `ahead` to the best action of the next state, and Sarsa to the one that it will take.
A Q-table holds -inf for an action that the state lacks.
"""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import inline, kernel

#: The settings. Each rate moves in a straight line from its first value to its last over `decay_steps`.
RULES = np.dtype(
    [
        ("discount", "f8"),
        ("first_rate", "f8"),  # 0 for the rate that follows each pair's visits
        ("last_rate", "f8"),
        ("first_exploration", "f8"),
        ("last_exploration", "f8"),
        ("decay_steps", "f8"),
        ("on_policy", "i8"),
    ]
)

#: Where the agent stands, and running totals.
AGENT = np.dtype(
    [
        ("seed", "u8"),
        ("state", "i8"),  # -1 between episodes
        ("action", "i8"),
        ("steps", "i8"),
        ("episode_steps", "i8"),
        ("episodes", "i8"),
        ("terminations", "i8"),
        ("horizon", "f8"),
        ("episode_return", "f8"),
        ("sum_of_returns", "f8"),
        ("sum_of_rewards", "f8"),
    ]
)

_LOWEST = float(np.finfo(np.float64).min)
_MOST_DRAWS = 64  # for each action; the chance that so many all miss is below 1e-27
_EPISODES_PER_HORIZON = 8.0  # exploring ends episodes sooner than a good policy would


@inline
def _uniform(agent: Any) -> float:
    """The next number in [0, 1) from SplitMix64."""
    agent.seed += np.uint64(0x9E3779B97F4A7C15)
    bits = agent.seed
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inline
def _scheduled(first: float, last: float, rules: Any, agent: Any) -> float:
    if first == last:
        return first
    return first + (last - first) * min(agent.steps / rules.decay_steps, 1.0)


@inline
def _best(q: FloatArray, state: int) -> tuple[float, int, bool]:
    """The state's highest value, an action that has it, and whether another does too."""
    row = np.uint64(state)  # unsigned indices spare a test for wrapping around
    best, second, leader = q[row, 0], -np.inf, 0
    for action in range(1, q.shape[1]):
        value = q[row, np.uint64(action)]
        leader = action if value > best else leader
        second = max(second, min(best, value))
        best = max(best, value)
    return best, leader, second == best


@inline
def _choose(q: FloatArray, state: int, best: tuple[float, int, bool], rules: Any, agent: Any) -> int:
    """Epsilon-greedy: at random among all the state's actions, or else among the best."""
    bar, action, tied = best
    explores = _uniform(agent) < _scheduled(rules.first_exploration, rules.last_exploration, rules, agent)
    if not (explores or tied):
        return action
    bar = _LOWEST if explores else bar
    for _ in range(_MOST_DRAWS * q.shape[1]):
        drawn = int(_uniform(agent) * q.shape[1])
        if q[np.uint64(state), np.uint64(drawn)] >= bar:
            return drawn
    return action


@inline
def _begin(q: FloatArray, state: int, rules: Any, agent: Any) -> None:
    agent.state, agent.action = state, _choose(q, state, _best(q, state), rules, agent)
    agent.episode_steps, agent.episode_return = 0, 0.0
    # How many steps ahead a value looks: as far as the discount lets it, unless episodes end sooner.
    length = (agent.steps + 100) / (agent.terminations + 1)
    agent.horizon = min(1 / (1 - rules.discount), _EPISODES_PER_HORIZON * length)


@inline
def _learn(
    q: FloatArray,
    visits: IntArray,
    rules: Any,
    agent: Any,
    reward: float,
    next_state: int,
    terminated: bool,
    truncated: bool,
) -> None:
    state, pair = agent.state, (np.uint64(agent.state), np.uint64(agent.action))
    best = _best(q, next_state)
    # A time limit says nothing about the next state's worth, so only termination stops the look ahead.
    if terminated:
        ahead = 0.0
    elif rules.on_policy:
        agent.action = _choose(q, next_state, best, rules, agent)
        ahead = q[next_state, agent.action]
    else:
        ahead = best[0]
    visits[pair] += 1
    if rules.first_rate:
        rate = _scheduled(rules.first_rate, rules.last_rate, rules, agent)
    else:
        rate = (agent.horizon + 1) / (agent.horizon + visits[pair])
    q[pair] += rate * (reward + rules.discount * ahead - q[pair])

    agent.steps += 1
    agent.episode_steps += 1
    agent.episode_return += reward
    agent.sum_of_rewards += reward
    agent.state = next_state
    if terminated or truncated:
        agent.state = -1
        agent.episodes += 1
        agent.terminations += terminated
        agent.sum_of_returns += agent.episode_return
    elif not rules.on_policy:
        best = _best(q, next_state) if next_state == state else best  # the update may have changed it
        agent.action = _choose(q, next_state, best, rules, agent)


@inline
def _draw(cumulative: FloatArray, low: int, high: int, agent: Any) -> int:
    """An index in `range(low, high)`, given running totals of probability."""
    count = high - low
    if count > 1:
        chance = _uniform(agent)
        while count > 1:
            half = count >> 1
            low += half if cumulative[np.uint64(low + half - 1)] <= chance else 0
            count -= half
    return low


@kernel
def running_totals(first: IntArray, probability: FloatArray, out: FloatArray) -> None:
    """The cumulative sum of each pair's probabilities."""
    for pair in range(len(first) - 1):
        total = 0.0
        for k in range(first[pair], first[pair + 1]):
            total += probability[k]
            out[k] = total


@kernel
def simulate(q: FloatArray, visits: IntArray, settings: Any, agents: Any, world: Any, n_steps: int) -> None:
    """Learn for `n_steps` in a known process. `settings` and `agents` hold one record each."""
    first, next_state, cumulative, reward, done, starts, start_totals, limit = world
    rules, agent = settings[0], agents[0]
    for _ in range(n_steps):
        if agent.state < 0:
            _begin(q, starts[_draw(start_totals, 0, len(starts), agent)], rules, agent)
        pair = agent.state * q.shape[1] + agent.action
        k = np.uint64(_draw(cumulative, first[np.uint64(pair)], first[np.uint64(pair + 1)], agent))
        _learn(q, visits, rules, agent, reward[k], next_state[k], done[k], agent.episode_steps + 1 >= limit)


@kernel
def begin(q: FloatArray, settings: Any, agents: Any, state: int) -> int:
    """Start an episode in an outside environment, and return the first action."""
    _begin(q, state, settings[0], agents[0])
    return agents[0].action  # type: ignore[no-any-return]


@kernel
def observe(
    q: FloatArray,
    visits: IntArray,
    settings: Any,
    agents: Any,
    reward: float,
    next_state: int,
    terminated: bool,
    truncated: bool,
) -> int:
    """Learn from one step of an outside environment, and return the next action."""
    _learn(q, visits, settings[0], agents[0], reward, next_state, terminated, truncated)
    return agents[0].action  # type: ignore[no-any-return]
