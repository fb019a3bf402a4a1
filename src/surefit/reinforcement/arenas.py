"""Where an agent practises: inside a known process, or in an environment that can only be stepped."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray, read_only
from surefit.compute.inputs import LARGEST_VALUE
from surefit.reinforcement import gym_bridge, temporal_difference
from surefit.reinforcement.dynamics import Outcomes
from surefit.reinforcement.mdp import BUILT_IN, MDP
from surefit.reinforcement.names import Names
from surefit.reinforcement.planning import from_start, greedy
from surefit.reinforcement.solve import model_of, optimum


@dataclass(frozen=True)
class Agent:
    """All that the kernels read and change. `rules` and `record` hold one `RULES` and one `AGENT`."""

    q: FloatArray
    visits: IntArray
    rules: Any
    record: Any

    @functools.cached_property
    def leads(self) -> Any:
        leads = np.empty(len(self.q), temporal_difference.LEAD)
        temporal_difference.rank_all(self.q, leads)
        return leads


class Judge:
    """Measures greedy policies against the exact optimum of a process."""

    def __init__(self, mdp: MDP, discount: float) -> None:
        self.mdp, self.model = mdp, model_of(mdp, discount)
        self.optimum = optimum(mdp, self.model)
        largest_reward = float(abs(mdp.transitions.reward).max())
        size = from_start(abs(self.optimum.values), mdp.start)
        #: What regret is a share of: the optimal value, unless that is as good as zero.
        self.scale = size if size > 1e3 * self.optimum.error_bound else largest_reward or 1.0
        self._last: tuple[Any, float] = None, 0.0

    def value(self, q: FloatArray) -> float:
        policy = greedy(np.where(self.mdp.available, q, -np.inf))
        if not np.array_equal(policy, self._last[0]):
            value = from_start(self.model.follow(policy).values(), self.mdp.start)
            self._last = policy, -np.inf if np.isnan(value) else value
        return self._last[1]

    def regret(self, q: FloatArray) -> float:
        shortfall = self.optimum.start_value - self.value(q)
        return shortfall if shortfall > 2 * self.optimum.error_bound else 0.0


class Simulation:
    """A known process. The whole loop is one kernel."""

    def __init__(self, mdp: MDP, discount: float) -> None:
        self.mdp, self.states, self.actions = mdp, mdp.state_names, mdp.action_names
        self.available: BoolArray = mdp.available
        self._judge = Judge(mdp, discount)
        first, next_state, probability, reward, done = map(read_only, mdp.cautious_transitions(discount))
        cumulative = np.empty(len(probability))
        temporal_difference.running_totals(first, probability, cumulative)
        starts = np.flatnonzero(mdp.start)
        # Without restarts, the agent could spend all its steps in a corner that it cannot leave.
        limit = mdp.max_episode_steps or max(1000, len(self.states), int(5 / max(1 - discount, 1e-4)))
        self._world = (
            first,
            next_state,
            cumulative,
            reward,
            done,
            starts,
            mdp.start[starts].cumsum(),
            min(limit, 2**62),
        )
        self.default_steps = int(np.clip(2000 * mdp.available.sum(), 10_000_000, 200_000_000))
        self.steps_per_call = max(1, 5_000_000 // (len(self.actions) + 10))
        #: Steps that take about as long as judging a policy.
        self.steps_per_check = 30 * len(probability) + 2000

    def ceiling(self) -> Any:
        """A value that none can exceed: the best pair's reward, repeated for as long as episodes last."""
        model = self._judge.model
        if model.discount == 1:  # optimism never wears off in a loop that is not discounted
            return 0.0
        going_on = model.weights.sum(axis=1).reshape(model.rewards.shape)
        is_final = ~((model.rewards != 0) | (going_on > 0)).any(axis=1, keepdims=True)  # so never visited
        return np.where(is_final, 0, (model.rewards / (1 - going_on)).max())

    def run(self, agent: Agent, n_steps: int) -> None:
        temporal_difference.simulate(
            agent.q, agent.leads, agent.visits, agent.rules, agent.record, self._world, n_steps
        )

    def judge(self) -> Judge:
        return self._judge


class Trial:
    """A Gymnasium environment. What happens is tallied, so as to estimate a model to judge by."""

    mdp = None
    default_steps = 200_000
    steps_per_call = 1000
    steps_per_check = 50_000

    def __init__(self, env: Any, discount: float, *, optimistic: bool) -> None:
        self._env, self._discount = env, discount
        self._observations, actions = gym_bridge.discrete_spaces(env)
        self.states, self.actions = (
            Names("state", self._observations.labels()),
            Names("action", actions.labels()),
        )
        self._element = functools.cache(lambda action: actions.element(self.actions.labels[action]))
        self.available: BoolArray = np.ones((len(self.states), len(self.actions)), bool)
        self._ceiling = 0.0 if optimistic and discount < 1 else np.inf
        self._horizon = 1 / (1 - discount) if discount < 1 else 1.0
        self._can_act: dict[int, bool] = {}
        self._starts = np.zeros(len(self.states))
        self._tally: dict[tuple[int, int, int, bool], list[float]] = {}
        self._state = self._action = -1

    def ceiling(self) -> float:
        """Nothing is known of the rewards yet; `run` raises untried actions as it sees larger ones."""
        return 0.0

    def run(self, agent: Agent, n_steps: int) -> None:
        q, leads, visits, rules, record = agent.q, agent.leads, agent.visits, agent.rules, agent.record
        state, action = self._state, self._action
        for _ in range(n_steps):
            if state < 0:
                state = self._reset(agent)
                action = temporal_difference.begin(q, leads, rules, record, state)
            observation, reward, terminated, truncated, info = self._env.step(self._element(action))
            reward, terminated, truncated = float(reward), bool(terminated), bool(truncated)
            if not abs(reward) <= LARGEST_VALUE:
                raise ValueError(
                    f"the environment gave a reward of {reward} in state {self.states.labels[state]!r}"
                )
            # The last observation of an episode is never used, and some environments let it out of bounds.
            next_state = state if terminated else self._enter(observation, info, q)
            terminated = terminated or not self._can_act[next_state]
            if (hope := reward * (1 if terminated else self._horizon)) > self._ceiling:
                self._ceiling = 1.1 * hope  # with room to spare, so that this happens seldom
                q[(visits == 0) & (q > -np.inf) & (q < self._ceiling)] = self._ceiling
            tally = self._tally.setdefault((state, action, next_state, terminated), [0, 0.0])
            tally[0] += 1
            tally[1] += reward
            action = temporal_difference.observe(
                q, leads, visits, rules, record, reward, next_state, terminated, truncated
            )
            state = -1 if terminated or truncated else next_state
        self._state, self._action = state, action

    def _reset(self, agent: Agent) -> int:
        seed = None if self._can_act else int(agent.record["seed"][0] >> np.uint64(33))
        observation, info = self._env.reset(seed=seed)
        state = self._enter(observation, info, agent.q)
        if not self._can_act[state]:
            raise ValueError(
                f"the environment starts in state {self.states.labels[state]!r}, with every action masked"
            )
        self._starts[state] += 1
        return state

    def _enter(self, observation: Any, info: Any, q: FloatArray) -> int:
        state = self.states.index(self._observations.name(observation), " from the environment")
        if state not in self._can_act:
            if np.shape(mask := info.get("action_mask")) == q[state].shape:
                q[state, np.equal(mask, 0)] = -np.inf
            self._can_act[state] = bool(q[state].max() > -np.inf)
        return state

    def judge(self) -> Judge | None:
        """None if the steps so far show no reward at all, or no way to end an undiscounted episode."""
        keys = sorted(self._tally)
        state, action, next_state, done = np.array(keys).T
        count, earned = np.array([self._tally[key] for key in keys]).T
        if not earned.any():
            return None
        outcomes = Outcomes(
            self.states, self.actions, state, action, next_state, earned / count, done > 0, count
        )
        try:
            return Judge(MDP._from_counts(outcomes, self._starts), self._discount)
        except ValueError:
            return None


def new_agent(
    arena: Simulation | Trial, initial_q: float | None, rules: Any, rng: np.random.Generator
) -> Agent:
    q = np.where(arena.available, arena.ceiling() if initial_q is None else initial_q, -np.inf)
    record = np.zeros(1, temporal_difference.AGENT)
    record["seed"], record["state"] = rng.integers(2**63), -1
    return Agent(q, np.zeros(q.shape, np.int64), rules, record)


def arena_for(source: Any, discount: float, *, optimistic: bool) -> Simulation | Trial:
    if isinstance(source, str):
        source = BUILT_IN[source]() if source in BUILT_IN else gym_bridge.make(source)
    if isinstance(source, MDP):
        return Simulation(source, discount)
    if not hasattr(source, "observation_space"):
        raise ValueError(
            f"fit takes an MDP or a Gymnasium environment, not {type(source).__name__};"
            " for a table, use MDP.from_table or MDP.from_log"
        )
    if gym_bridge.is_its_table(source):
        return Simulation(MDP.from_gymnasium(source), discount)
    return Trial(source, discount, optimistic=optimistic)
