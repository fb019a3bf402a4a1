"""Dynamic programming: the values that satisfy `V(s) = max over a of r(s, a) + discount * E[V(s')]`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from surefit.compute import progress
from surefit.compute.arrays import BoolArray, FloatArray, IntArray, Matrix
from surefit.reinforcement.chain import Chain, rounding, steps_to
from surefit.reinforcement.dynamics import Transitions
from surefit.reinforcement.names import Names
from surefit.reinforcement.sweeps import back_up, parts, prune

MOST_ITERATIONS = 100_000


@dataclass(frozen=True)
class Model:
    """A process and a discount, reduced to what expected returns depend on."""

    states: Names
    discount: float
    #: For each pair, the discount times the chance of going on to each state.
    weights: Matrix
    #: Expected rewards by state and action; -inf for an action that the state lacks.
    rewards: FloatArray
    #: The pairs after which an episode can end.
    ends: BoolArray

    @staticmethod
    def of(transitions: Transitions, states: Names, discount: float) -> Model:
        first, next_state, probability, reward, done = transitions
        arrays = discount * probability * ~done, next_state.copy(), first.astype(np.int32)
        weights = sparse.csr_array(arrays, shape=(len(first) - 1, len(states)))
        weights.sum_duplicates()
        weights.eliminate_zeros()
        rewards = np.where(np.diff(first) > 0, transitions.total(probability * reward), -np.inf)
        ends = transitions.total(probability * done) > 0 if discount == 1 else np.ones(len(rewards), bool)
        return Model(states, discount, weights, rewards.reshape(len(states), -1), ends)

    def q_table(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.rewards + (self.weights @ values).reshape(self.rewards.shape))

    def follow(self, policy: IntArray) -> Chain:
        """The chain of a policy that gives an action's index for each state, or -1 where there is none."""
        acts = policy >= 0
        pairs = np.arange(len(policy)) * self.rewards.shape[1] + policy * acts
        return Chain(
            self.weights[pairs], np.where(acts, self.rewards.ravel()[pairs], 0), self.ends[pairs] | ~acts
        )

    def mix(self, chances: FloatArray) -> Chain:
        """The chain of a policy that gives a probability for each state and action."""
        state, action = np.nonzero(chances)
        places = state, state * chances.shape[1] + action
        mixture = sparse.csr_array((chances[state, action], places), shape=self.weights.shape[::-1])
        ends = (mixture @ self.ends > 0) | ~chances.any(axis=1)
        return Chain(mixture @ self.weights, mixture @ self.rewards.ravel(), ends)

    def require_bounded(self, values: FloatArray) -> None:
        if (unbounded := np.isnan(values)).any():
            raise ValueError(
                f"with discount=1 the return from state {self.states.labels[unbounded.argmax()]!r} is"
                " unbounded: rewards can go on for ever without the episode ending; use a discount below 1"
            )


@dataclass(frozen=True)
class Plan:
    values: FloatArray
    policy: IntArray
    error_bound: float
    #: The Bellman residual at each iteration.
    residuals: tuple[float, ...]


def greedy(q: FloatArray) -> IntArray:
    """The first best action of each state, or -1 if it has none."""
    best = q.argmax(axis=1)
    return np.where(q[np.arange(len(q)), best] > -np.inf, best, -1)


def plan(
    model: Model,
    tol: float = 1e-8,
    max_iter: int = MOST_ITERATIONS,
    *,
    evaluate: bool = True,
    guess: Any = 0.0,
) -> Plan:
    """Value iteration or, if each greedy policy is to be `evaluate`d, policy iteration."""
    if model.discount == 1:
        return _plan_undiscounted(model, max_iter)
    process = *parts(model.weights), model.rewards
    values: FloatArray = np.zeros(len(model.rewards)) + guess
    backed_up, policy = np.empty_like(values), np.empty(len(values), np.int64)
    residuals: list[float] = []
    precision = rounding(model.weights)
    with progress.task("Solving") as update:
        while True:
            residuals.append(back_up(*process, values, backed_up, policy, False))
            size = float(abs(backed_up).max())
            bound = (residuals[-1] + precision * size) / (1 - model.discount)
            update(len(residuals), f"within {bound:.2g}")
            allowed = tol * min(1, size)  # or else, with tiny rewards, any policy would pass
            # The allowance for rounding is a worst case, so go on for as long as the residual really falls.
            exhausted = residuals[-1] <= precision * size and (
                residuals[-1] <= allowed * (1 - model.discount) / 2 or _has_stalled(residuals)
            )
            if bound <= allowed or exhausted or len(residuals) == max_iter:
                return Plan(values, policy, bound, tuple(residuals))
            values[:] = backed_up
            if evaluate:
                # Early policies are not worth an exact answer; exact ones in the end rule out cycling.
                values = model.follow(policy).improved(values, max(0.1 * 0.8 ** len(residuals), 1e-8))
            for backwards in (True, False):  # in place, so that news crosses many states in one sweep
                back_up(*process, values, values, policy, backwards)


def _has_stalled(residuals: list[float]) -> bool:
    return len(residuals) > 1 and residuals[-1] >= residuals[-2 - len(residuals) // 10]


def _plan_undiscounted(model: Model, max_iter: int) -> Plan:
    """Policy iteration from a policy with finite values, changing an action only for a clear gain.

    Such a change can close an endless loop only if that loop pays, and then there is no optimum. It
    never swaps a way to the goal for an equally valued walk in circles.
    """
    policy = _finite_policy(model)
    residuals: list[float] = []
    while True:
        chain = model.follow(policy)
        values, duration = chain.values(), chain.duration()
        model.require_bounded(values)
        q = model.q_table(values)
        gain = np.where(policy >= 0, q.max(axis=1) - values, 0)
        residuals.append(float(abs(gain).max()))
        size = float(abs(values).max())
        precision = rounding(model.weights)
        better = gain > min(precision * duration, 1e-9) * size
        if not better.any() or len(residuals) == max_iter:
            bound = np.inf if better.any() else (residuals[-1] + precision * size) * duration
            return Plan(values, policy, bound, tuple(residuals))
        policy = np.where(better, q.argmax(axis=1), policy)


def _finite_policy(model: Model) -> IntArray:
    """Rest wherever nothing need ever be paid again; elsewhere, head for such a place or for the end."""
    shape = model.rewards.shape
    resting = model.rewards == 0
    indptr, pairs, _ = parts(model.weights.tocsc())
    prune(indptr, pairs, resting.ravel(), resting.sum(axis=1), np.empty(shape[0], np.int64))
    available = model.rewards > -np.inf
    rests = resting.any(axis=1)

    outcomes = model.weights.tocoo()
    state = outcomes.row // shape[1]
    links = sparse.csr_array((outcomes.data, (state, outcomes.col)), shape=(shape[0], shape[0]))
    arrived = rests | model.ends.reshape(shape).any(axis=1) | ~available.any(axis=1)
    distance = steps_to(arrived, links) if arrived.any() else np.full(shape[0], np.inf)
    model.require_bounded(np.where(np.isinf(distance), np.nan, 0))
    closer = np.bincount(
        outcomes.row, outcomes.data * (distance[outcomes.col] < distance[state]), resting.size
    )
    ending = np.where(model.ends, np.maximum(1 - model.weights.sum(axis=1), 1e-300), 0)
    merit = np.where(rests[:, None], resting, (closer + ending).reshape(shape))
    return greedy(np.where(available, merit, -np.inf))


def from_start(values: FloatArray, start: FloatArray) -> float:
    """The average over start states, whatever the values elsewhere."""
    return float(start[start > 0] @ values[start > 0])
