"""Exact answers for a known process: the optimal policy, and the value of any other."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.convergence import Convergence
from surefit.compute.parameters import check_choice, check_integer, check_number, random_generator
from surefit.compute.threads import single_threaded_blas
from surefit.reinforcement.dynamics import numbers
from surefit.reinforcement.log_report import LogReport, report_on_log
from surefit.reinforcement.mdp import MDP
from surefit.reinforcement.names import Names, format_q_table, predict_actions
from surefit.reinforcement.planning import MOST_ITERATIONS, Model, from_start, plan


@dataclass(frozen=True)
class Solution:
    """An optimal policy and its values. Printing it shows the Q-table with names."""

    values: FloatArray
    #: By state and action; -inf for an action that the state lacks.
    q_table: FloatArray
    #: An action's index for each state; -1 for a state with none.
    policy: IntArray
    #: No entry of `values` or `q_table` is further than this from the truth.
    error_bound: float
    #: The optimal value, averaged over start states.
    start_value: float
    convergence: Convergence
    state_names: Names = field(repr=False)
    action_names: Names = field(repr=False)
    #: How far to trust the policy, if the process was estimated from a log.
    log_report: LogReport | None = None

    def predict(self, states: Any) -> Any:
        """The best action's name, for a state's name or for each of a list of them."""
        return predict_actions(self.state_names, self.action_names, self.policy, states)

    def format_q_table(self, max_rows: int | None = 30) -> str:
        return format_q_table(self.state_names, self.action_names, self.q_table, self.policy, max_rows)

    def __str__(self) -> str:
        return self.format_q_table() + (f"\n{self.log_report}" if self.log_report else "")


def check_discount(discount: Any) -> float:
    return check_number("discount", discount, least=0, most=1)


def model_of(mdp: MDP, discount: Any) -> Model:
    if not isinstance(mdp, MDP):
        raise ValueError(
            f"mdp must be an MDP, not {type(mdp).__name__}; see MDP.from_gymnasium and from_table"
        )
    discount = check_discount(discount)
    return Model.of(mdp.cautious_transitions(discount), mdp.state_names, discount)


def optimum(
    mdp: MDP, model: Model, tol: float = 1e-8, max_iter: int = MOST_ITERATIONS, *, evaluate: bool = True
) -> Solution:
    found = plan(model, tol, max_iter, evaluate=evaluate)
    q = model.q_table(found.values)
    values = np.where(found.policy >= 0, q[np.arange(len(q)), found.policy], 0)
    # Where rounding is all that is left, very large values are held to `tol` as a share of themselves.
    allowed = tol * (abs(values).max(initial=1) if len(found.residuals) < max_iter else 1)
    history = found.residuals
    record = Convergence(
        bool(found.error_bound <= allowed), len(history), history[-1], "Bellman residual", history
    )
    start_value = from_start(values, mdp.start)
    return Solution(
        values, q, found.policy, found.error_bound, start_value, record, mdp.state_names, mdp.action_names
    )


def solve_mdp(
    mdp: MDP,
    discount: float = 0.99,
    *,
    method: str = "policy_iteration",
    tol: float = 1e-8,
    max_iter: int = MOST_ITERATIONS,
    random_state: Any = 0,
) -> Solution:
    """The policy with the highest expected discounted return from every state, with no time limit.

    Parameters
    ----------
    discount : float from 0 to 1
        1 is allowed where returns are bounded, and is always solved by policy iteration.
    method : "policy_iteration" or "value_iteration"
    tol : float
        The largest error allowed in any value. If all values are below 1, it shrinks with them.
    max_iter : int
    random_state
        Seeds the bootstrap, for a process estimated from a log.

    Examples
    --------
    >>> print(solve_mdp(MDP.thermostat(), discount=0.9))
    state       ON       OFF
    Cold   4.73684*  3.26316
    Okay   1.46316   5.26316*
    Hot    1.46316   2.73684*
    """
    check_choice("method", method, ("policy_iteration", "value_iteration"))
    tol, max_iter = check_number("tol", tol, above=0), check_integer("max_iter", max_iter)
    model = model_of(mdp, discount)
    with single_threaded_blas():
        solution = optimum(mdp, model, tol, max_iter, evaluate=method == "policy_iteration")
        if mdp.counts is not None:
            report = report_on_log(mdp, solution.policy, model.discount, random_generator(random_state))
            solution = replace(solution, log_report=report)
    if not solution.convergence.converged:
        remedy = "Raise max_iter" if solution.convergence.n_iter == max_iter else "Rounding allows no better"
        message = (
            f"solve_mdp {solution.convergence}: values may be off by {solution.error_bound:.2g}. {remedy}."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return solution


def evaluate_policy(mdp: MDP, policy: Any, discount: float = 0.99) -> FloatArray:
    """The exact expected discounted return of `policy` from each state, with no time limit.

    `policy` is `{state: action}`, an action's index or name for each state, or an array of
    probabilities with a row for each state and a column for each action.

    >>> evaluate_policy(MDP.thermostat(), {"Cold": "ON", "Okay": "ON", "Hot": "ON"}, discount=0.9).round(6)
    array([ -9., -10., -10.])
    """
    model = model_of(mdp, discount)
    with single_threaded_blas():
        values = model.mix(_chances(mdp, policy)).values()
    model.require_bounded(values)
    return values


def assess_policy(
    mdp: MDP,
    policy: Any,
    discount: float = 0.99,
    *,
    confidence: float = 0.95,
    n_resamples: int | None = None,
    random_state: Any = 0,
) -> LogReport:
    """Coverage and a bootstrap interval for a policy chosen from the log that `mdp` was estimated from.

    By default there are 200 resamples, or as few as 40 for a large log.
    """
    evaluate_policy(mdp, policy, discount)
    if mdp.counts is None:
        raise ValueError("this MDP does not come from a log; evaluate_policy gives its values exactly")
    chances = _chances(mdp, policy)
    if not np.isin(chances, (0, 1)).all():
        raise ValueError("policy must choose one action in each state")
    confidence = check_number("confidence", confidence, above=0, below=1)
    if n_resamples is not None:
        n_resamples = check_integer("n_resamples", n_resamples, least=2)
    chosen = np.where(chances.any(axis=1), chances.argmax(axis=1), -1)
    with single_threaded_blas():
        return report_on_log(
            mdp, chosen, float(discount), random_generator(random_state), n_resamples, confidence
        )


def _chances(mdp: MDP, policy: Any) -> FloatArray:
    """Any form of policy as probabilities. Whatever it says of a state with no actions is ignored."""
    can_act = np.asarray(mdp.available.any(axis=1))
    if isinstance(policy, Mapping):
        chosen = np.full(len(mdp.states), -1)
        for state, action in policy.items():
            if can_act[s := mdp.state_names.index(state, " in policy")]:
                chosen[s] = mdp.action_names.index(action, f" for state {state!r}")
        policy = chosen
    policy = np.asarray(policy)
    if policy.shape == mdp.available.shape:
        chances = np.where(can_act[:, None], numbers(policy, "policy"), 0)
    elif policy.shape == can_act.shape:
        given = policy[can_act]
        indices = given if policy.dtype.kind in "iu" else mdp.action_names.index_all(given, " in policy")
        chances = np.zeros(mdp.available.shape)
        chances[can_act] = indices[:, None] == np.arange(len(mdp.actions))
    else:
        raise ValueError(
            f"policy has shape {policy.shape}; it must be {can_act.shape} or {mdp.available.shape}"
        )
    totals = chances.sum(axis=1)
    if (wrong := can_act & ~((abs(totals - 1) <= 1e-6) & (chances >= 0).all(axis=1))).any():
        fault = "has no action" if policy.ndim == 1 else "needs probabilities that sum to 1"
        raise ValueError(f"policy {fault} for state {mdp.states[wrong.argmax()]!r}")
    for s, a in np.argwhere((chances > 0) & ~mdp.available)[:1]:
        raise ValueError(f"policy takes action {mdp.actions[a]!r} in state {mdp.states[s]!r}, which lacks it")
    return np.asarray(chances / np.where(can_act, totals, 1)[:, None])


def discounted_return(rewards: Any, discount: float = 0.99) -> float:
    """`rewards[0] + discount * rewards[1] + discount**2 * rewards[2] + ...`

    >>> discounted_return([1, 2, 4], discount=0.5)
    3.0
    """
    discount, earned = check_discount(discount), numbers(rewards, "rewards")
    if earned.ndim != 1:
        raise ValueError(f"rewards must be one sequence of numbers, not of shape {earned.shape}")
    if not (finite := np.isfinite(earned)).all():
        raise ValueError(f"rewards contains NaN or infinity (step {finite.argmin()})")
    return float((earned * discount ** np.arange(len(earned))).sum())
