"""How far to trust a policy that was chosen from a log.

The policy picks whichever actions looked best, and so it picks the lucky ones: its value on the log's
own model is too high. The bootstrap measures by how much. It draws new logs, chooses a policy from each,
and compares what that policy claims with what it delivers in the world that the log was drawn from.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy import optimize, special

from surefit.compute import progress
from surefit.compute.arrays import FloatArray, IntArray
from surefit.reinforcement.dynamics import Transitions
from surefit.reinforcement.mdp import MDP
from surefit.reinforcement.planning import Model, from_start, plan

_FEW_ROWS = 10
_MOST_BORROWED = 32


@dataclass(frozen=True)
class LogReport:
    """What a log can and cannot say about a policy. Values are averages over start states."""

    n_rows: int
    #: The share of all pairs of a state and an action that the log holds, final states aside.
    coverage: float
    #: How many states have their chosen action logged fewer than 10 times.
    thin_states: int
    #: How many states the log enters, with the episode still going, but never leaves.
    dead_ends: int
    #: The policy's value if the log's frequencies were the true probabilities.
    claimed_value: float
    #: The same, less the optimism that the bootstrap found.
    corrected_value: float
    interval: tuple[float, float]
    confidence: float

    def __str__(self) -> str:
        lines = [
            f"The log's {self.n_rows:,} rows cover {self.coverage:.0%} of state-action pairs.",
            f"The policy is worth {self.claimed_value:.3g} on the log's own model, and"
            f" {self.corrected_value:.3g} allowing for luck ({self.confidence:.0%} bootstrap interval"
            f" {self.interval[0]:.3g} to {self.interval[1]:.3g}).",
        ]
        if self.thin_states:
            lines.append(f"States whose chosen action has under {_FEW_ROWS} rows: {self.thin_states:,}.")
        if self.dead_ends:
            lines.append(f"States that the log enters but never leaves: {self.dead_ends:,}.")
        lines.append("The true regret is unknown: the log cannot show what it never tried.")
        return "\n".join(lines)


def report_on_log(
    mdp: MDP,
    policy: IntArray,
    discount: float,
    rng: np.random.Generator,
    n_resamples: int | None = None,
    confidence: float = 0.95,
) -> LogReport:
    assert mdp.counts is not None
    logged = mdp.cautious_transitions(discount)
    model = Model.of(logged, mdp.state_names, discount)
    values = model.follow(policy).values()
    claimed = float(np.nan_to_num(from_start(values, mdp.start), nan=-np.inf))  # NaN: an endless loop
    world, own_rows = _plausible_world(logged, mdp.counts, rng)
    truth = Model.of(world, mdp.state_names, discount)
    expected_rows = world.probability * mdp.counts.ravel()[world.pairs()]
    if n_resamples is None:
        n_resamples = int(np.clip(4e6 // len(own_rows), 40, 200))

    optimism = np.empty(n_resamples)
    with progress.task("Resampling the log", n_resamples) as update:
        for i in range(n_resamples):
            rows = rng.poisson(expected_rows).astype(np.float64)
            rows += own_rows * np.repeat(world.total(rows) == 0, np.diff(world.first))  # keep every action
            try:
                chosen = plan(Model.of(world.weighted(rows), mdp.state_names, discount), 1e-6, guess=values)
                optimism[i] = from_start(chosen.values - truth.follow(chosen.policy).values(), mdp.start)
            except ValueError:  # undiscounted, and this log happens to show no way out of a loop
                optimism[i] = np.nan
            update(i + 1, "")
    tail = (1 - confidence) / 2
    optimism[np.isnan(optimism)] = np.inf
    corrected = claimed - np.quantile(optimism, [1 - tail, 0.5, tail], method="closest_observation")
    low, middle, high = corrected.clip(*_possible_values(logged, discount))

    acts = policy >= 0
    dead_ends = len(np.unique(logged.next_state[mdp.trail_ends]))
    return LogReport(
        n_rows=int(mdp.counts.sum()),
        coverage=float(mdp.available.sum() / ((acts.sum() + dead_ends) * len(mdp.actions))),
        thin_states=int((mdp.counts[acts, policy[acts]] < _FEW_ROWS).sum()),
        dead_ends=dead_ends,
        claimed_value=claimed,
        corrected_value=float(middle),
        interval=(float(low), float(high)),
        confidence=confidence,
    )


def _possible_values(logged: Transitions, discount: float) -> tuple[float, float]:
    """The worst and best that the logged rewards allow: one of them for ever, or one that ends it all."""
    with np.errstate(divide="ignore", invalid="ignore"):
        extremes = np.where(logged.done | (logged.reward == 0), logged.reward, logged.reward / (1 - discount))
    return float(extremes.min()), float(extremes.max())


def _plausible_world(
    logged: Transitions, counts: IntArray, rng: np.random.Generator
) -> tuple[Transitions, FloatArray]:
    """The log's model, allowing for outcomes that it missed; and the log's own count of each outcome.

    A pair logged once looks certain, however the log is resampled. So each pair borrows a few rows'
    worth of what followed any action in the same state.
    """
    pair, rows = logged.pairs(), counts.ravel()
    own_rows = logged.probability * rows[pair]
    borrowed = _concentration(logged, rows)
    if borrowed == 0:
        return logged, own_rows
    n_actions = counts.shape[1]
    takers = np.flatnonzero(rows)
    state = takers // n_actions
    # Evenly spaced rows of the state's pool stand for all of it.
    pool, before = counts.sum(axis=1)[state, None], (rows.cumsum() - rows)[state * n_actions, None]
    places = before + pool * (np.arange(_MOST_BORROWED) + rng.random((len(takers), 1))) / _MOST_BORROWED
    lent = np.minimum(np.rint(own_rows).cumsum().searchsorted(places, "right"), len(pair) - 1)
    own_keys = pair * len(pair) + np.arange(len(pair))
    keys, where = np.unique(
        np.r_[own_keys, (takers[:, None] * len(pair) + lent).ravel()], return_inverse=True
    )
    own = np.zeros(len(keys))
    own[where[: len(pair)]] = own_rows
    weights = own + np.bincount(where[len(pair) :], minlength=len(keys)) * borrowed / _MOST_BORROWED
    taker, source = np.divmod(keys, len(pair))
    first = taker.searchsorted(np.arange(len(rows) + 1))
    world = Transitions(first, logged.next_state[source], weights, logged.reward[source], logged.done[source])
    return world.weighted(weights), own


def _concentration(logged: Transitions, rows: IntArray) -> float:
    """How many rows' worth of surprise to allow: 0 if repeating an action always gave the same next state.

    This is the concentration of the Dirichlet process that would show as many distinct next states.
    """
    distinct = len(np.unique(logged.pairs() * len(rows) + logged.next_state))
    n = rows[rows > 0]

    def excess(concentration: float) -> float:
        expected = concentration * (special.digamma(concentration + n) - special.digamma(concentration))
        return float(expected.sum() - distinct)

    least, most = 1e-6, 10.0
    return (
        0.0 if excess(least) >= -1e-9 else most if excess(most) <= 0 else optimize.brentq(excess, least, most)
    )
