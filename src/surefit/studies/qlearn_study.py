"""A policy, learned by trial."""

from typing import Any

import numpy as np

from surefit.compute.parameters import check_integer, check_number
from surefit.reinforcement import QLearning, Sarsa
from surefit.studies.exhibit import shown
from surefit.studies.policies import policy_exhibits, value_verdict
from surefit.studies.processes import open_process
from surefit.studies.results import QLearningStudy
from surefit.studies.running import study_function, told, unwarned
from surefit.tables.notes import counted


@study_function
def qlearn(
    source: Any,
    *,
    discount: float = 0.99,
    steps: int | None = None,
    learning_rate: float | None = None,
    exploration: float | None = None,
    sarsa: bool = False,
    seed: int = 0,
    **choices: Any,
) -> QLearningStudy:
    """Learn what to do in each state, and say how far that is from the best that can be done.

    `source` is "thermostat", "gridworld", a Gymnasium id or environment, an `MDP`, or a table with the
    columns state, action, next_state and reward. For a table, `choices` are `log` (whether its rows are
    steps that were taken), `column` (other headers, by role), `start`, `terminal` and the options of
    `read_table`.

    >>> qlearn("thermostat", discount=0.9, steps=10_000).model.predict("Cold")
    'ON'
    """
    agent = (Sarsa if sarsa else QLearning)(
        check_number("--discount", discount, least=0, most=1),
        learning_rate="auto"
        if learning_rate is None
        else check_number("--learning-rate", learning_rate, above=0, most=1),
        exploration="auto"
        if exploration is None
        else check_number("--exploration", exploration, least=0, most=1),
        n_steps=None if steps is None else check_integer("--steps", steps),
        random_state=seed,
    )
    process = open_process(source, **choices)
    with unwarned():
        agent.fit(process.world)

    warnings, report = list(told(process.notes, warning=True)), agent.log_report_
    if not agent.convergence_.converged:
        warnings.append(
            f"the policy may fall {agent.convergence_.gap:.1%} short of the best; raise --steps or "
            "--exploration"
        )
    if report and report.thin_states:
        warnings.append(
            f"in {counted(report.thin_states, 'state')} the chosen action has under 10 rows; log more steps "
            "there"
        )
    if report and report.dead_ends:
        warnings.append(
            f"the log enters {counted(report.dead_ends, 'state')} that it never leaves; if episodes end "
            "there, pass --terminal"
        )
    size = f"{counted(len(agent.states_), 'state')} and {counted(len(agent.actions_), 'action')}"
    return QLearningStudy(
        method="qlearn",
        title=f"{'Sarsa' if sarsa else 'Q-learning'} on {process.name}",
        source=process.name,
        verdict=tuple(_verdict(agent)),
        warnings=tuple(warnings),
        exhibits=policy_exhibits(agent),
        numbers={
            "states": len(agent.states_),
            "actions": len(agent.actions_),
            "steps": agent.n_steps_,
            "episodes": agent.n_episodes_,
            "policy_value": agent.policy_value_,
            "optimal_value": agent.optimum_.start_value if agent.optimum_ else None,
            "regret": None if report else agent.regret_,
            **({"corrected_value": report.corrected_value, "interval": report.interval} if report else {}),
        },
        notes=(
            *told(process.notes, warning=False),
            f"{size}; a value is the sum of future rewards, discounted by {discount:g} a step (--discount)",
        ),
        convergence=agent.convergence_,
        seed=seed,
        model=agent,
    )


def _verdict(agent: Any) -> list[str]:
    if report := agent.log_report_:
        low, high = map(shown, report.interval)
        return [
            f"The policy is worth about {shown(report.corrected_value)} (95% interval {low} to {high}), "
            f"allowing for luck in the log; taken at face value, the log says {shown(report.claimed_value)}.",
            f"The log's {report.n_rows:,} rows cover {report.coverage:.0%} of the pairs of a state and an "
            "action. The true regret is unknown, since a log cannot show what it never tried.",
        ]
    if agent.optimum_ is not None:
        return [value_verdict(agent.policy_value_, agent.optimum_.start_value, agent.regret_)]
    returns = agent.learning_curve_.mean_return
    returns = returns[np.isfinite(returns)]
    earned = (
        f"; the last episodes earned {shown(float(returns[-1]))} each, exploring included"
        if len(returns)
        else ""
    )
    return [
        f"The agent took {agent.n_steps_:,} steps in {counted(agent.n_episodes_, 'episode')}{earned}.",
        "The environment does not publish its transitions, so the true regret is unknown.",
    ]
