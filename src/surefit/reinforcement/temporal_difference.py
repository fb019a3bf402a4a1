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

#: A state's highest value, an action that has it, and a value that no other action exceeds. Most updates
#: leave the leader as it is, and so need no pass over the state's actions.
LEAD = np.dtype([("value", "f8"), ("action", "i8"), ("rival", "f8")])

_HUGE = 1e300  # beyond any value, yet short of the -inf of a lacking action
_EPISODES_PER_HORIZON = 8.0  # exploring ends episodes sooner than a good policy would


@inline
def _random_bits(agent: Any) -> Any:
    """The next 64 bits of SplitMix64."""
    agent.seed += np.uint64(0x9E3779B97F4A7C15)
    bits = agent.seed
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def _fraction(bits: Any) -> Any:
    """A number in [0, 1), from the high bits."""
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@inline
def _below(count: int, bits: Any) -> Any:
    """A whole number in `range(count)`, from the low bits."""
    return np.int64((bits & np.uint64(0xFFFFFFFF)) * np.uint64(count) >> np.uint64(32))


@inline
def _scheduled(first: float, last: float, rules: Any, agent: Any) -> float:
    if first == last:
        return first
    return first + (last - first) * min(agent.steps / rules.decay_steps, 1.0)


@inline
def _rank(q: FloatArray, leads: Any, state: int) -> None:
    """Bring the state's entry in `leads` up to date."""
    row = np.uint64(state)  # unsigned indices spare a test for wrapping around
    best, leader, rival = q[row, 0], 0, -np.inf
    for action in range(1, q.shape[1]):
        value = q[row, np.uint64(action)]
        leader = action if value > best else leader
        best, rival = max(best, value), max(rival, min(best, value))
    leads[row].value, leads[row].action, leads[row].rival = best, leader, rival


@inline
def _move(q: FloatArray, leads: Any, state: int, action: int, target: float, rate: float) -> None:
    """The update that Q-learning and Sarsa share."""
    row = np.uint64(state)
    before = q[row, np.uint64(action)]
    q[row, np.uint64(action)] = after = before + rate * (target - before)
    lead = leads[row]
    lead.value = q[row, np.uint64(lead.action)]
    lead.rival = max(lead.rival, after - _HUGE * (action == lead.action))
    if (lead.rival >= lead.value) & (after != before):
        _rank(q, leads, state)


@inline
def _choose(q: FloatArray, leads: Any, state: int, rules: Any, agent: Any) -> int:
    """Epsilon-greedy: at random among all the state's actions, or else among the best.

    Arithmetic stands in for `if`, since a branch on a coin toss is mispredicted.
    """
    row, bits = np.uint64(state), _random_bits(agent)
    lead = leads[row]
    explores = _fraction(bits) < _scheduled(rules.first_exploration, rules.last_exploration, rules, agent)
    at_random = explores | (lead.rival >= lead.value)
    action: int = lead.action + at_random * (_below(q.shape[1], bits) - lead.action)
    bar = lead.value - _HUGE * explores
    while q[row, np.uint64(action)] < bar:
        action = _below(q.shape[1], _random_bits(agent))
    return action


@inline
def _begin(q: FloatArray, leads: Any, state: int, rules: Any, agent: Any) -> None:
    agent.state, agent.action = state, _choose(q, leads, state, rules, agent)
    agent.episode_steps, agent.episode_return = 0, 0.0
    # How many steps ahead a value looks: as far as the discount lets it, unless episodes end sooner.
    length = (agent.steps + 100) / (agent.terminations + 1)
    agent.horizon = min(1 / (1 - rules.discount), _EPISODES_PER_HORIZON * length)


@inline
def _learn(
    q: FloatArray,
    leads: Any,
    visits: IntArray,
    rules: Any,
    agent: Any,
    reward: float,
    next_state: int,
    terminated: bool,
    truncated: bool,
) -> None:
    state, action = agent.state, agent.action
    pair = np.uint64(state), np.uint64(action)
    # A time limit says nothing about the next state's worth, so only termination stops the look ahead.
    if terminated:
        ahead = 0.0
    elif rules.on_policy:
        agent.action = _choose(q, leads, next_state, rules, agent)
        ahead = q[next_state, agent.action]
    else:
        ahead = leads[np.uint64(next_state)].value
    visits[pair] += 1
    if rules.first_rate:
        rate = _scheduled(rules.first_rate, rules.last_rate, rules, agent)
    else:
        rate = (agent.horizon + 1) / (agent.horizon + visits[pair])
    _move(q, leads, state, action, reward + rules.discount * ahead, rate)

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
        agent.action = _choose(q, leads, next_state, rules, agent)


@inline
def _draw(cumulative: FloatArray, low: int, high: int, agent: Any) -> int:
    """An index in `range(low, high)`, given running totals of probability."""
    if high - low == 1:
        return low
    chance = _fraction(_random_bits(agent))
    while high - low > 6:
        middle = (low + high) >> 1
        low, high = (middle, high) if cumulative[middle - 1] <= chance else (low, middle)
    drawn = low
    for k in range(low, high - 1):
        drawn += cumulative[np.uint64(k)] <= chance
    return drawn


@kernel
def running_totals(first: IntArray, probability: FloatArray, out: FloatArray) -> None:
    """The cumulative sum of each pair's probabilities."""
    for pair in range(len(first) - 1):
        total = 0.0
        for k in range(first[pair], first[pair + 1]):
            total += probability[k]
            out[k] = total


@kernel
def rank_all(q: FloatArray, leads: Any) -> None:
    for state in range(len(q)):
        _rank(q, leads, state)


@kernel
def simulate(
    q: FloatArray, leads: Any, visits: IntArray, settings: Any, agents: Any, world: Any, n_steps: int
) -> None:
    """Learn for `n_steps` in a known process. `settings` and `agents` hold one record each."""
    first, next_state, cumulative, reward, done, starts, start_totals, limit = world
    rules, agent = settings[0], agents[0]
    for _ in range(n_steps):
        if agent.state < 0:
            _begin(q, leads, starts[_draw(start_totals, 0, len(starts), agent)], rules, agent)
        pair = agent.state * q.shape[1] + agent.action
        k = np.uint64(_draw(cumulative, first[np.uint64(pair)], first[np.uint64(pair + 1)], agent))
        _learn(
            q,
            leads,
            visits,
            rules,
            agent,
            reward[k],
            next_state[k],
            done[k],
            agent.episode_steps + 1 >= limit,
        )


@kernel
def begin(q: FloatArray, leads: Any, settings: Any, agents: Any, state: int) -> int:
    """Start an episode in an outside environment, and return the first action."""
    _rank(q, leads, state)
    _begin(q, leads, state, settings[0], agents[0])
    return agents[0].action  # type: ignore[no-any-return]


@kernel
def observe(
    q: FloatArray,
    leads: Any,
    visits: IntArray,
    settings: Any,
    agents: Any,
    reward: float,
    next_state: int,
    terminated: bool,
    truncated: bool,
) -> int:
    """Learn from one step of an outside environment, and return the next action."""
    _rank(q, leads, next_state)  # the caller may have masked or raised some of its values
    _learn(q, leads, visits, settings[0], agents[0], reward, next_state, terminated, truncated)
    return agents[0].action  # type: ignore[no-any-return]
