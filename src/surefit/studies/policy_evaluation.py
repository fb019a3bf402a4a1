"""What a saved policy is worth in a process."""

from typing import Any

import numpy as np

from surefit.reinforcement import MDP, evaluate_policy, solve_mdp
from surefit.studies.policies import value_verdict
from surefit.studies.processes import open_process
from surefit.studies.results import Evaluation
from surefit.studies.running import told
from surefit.tables.notes import counted, listed


def of_policy(agent: Any, source: Any, options: dict[str, Any]) -> Evaluation:
    process = open_process(source, **options)
    if not isinstance(mdp := process.world, MDP):
        raise ValueError(
            f"{process.name} does not publish its transitions, so a policy's value cannot be found"
        )
    chosen = dict(zip(agent.states_, agent.policy_.tolist(), strict=True))
    actions, policy, lost = {name: j for j, name in enumerate(mdp.actions)}, np.zeros(mdp.available.shape), []
    for s in np.flatnonzero(mdp.available.any(axis=1)):
        own = chosen.get(mdp.states[s], -1)
        action = actions.get(agent.actions_[own], -1) if own >= 0 else -1
        if action >= 0 and mdp.available[s, action]:
            policy[s, action] = 1
        else:
            policy[s] = mdp.available[s] / mdp.available[s].sum()
            lost.append(mdp.states[s])
    if len(lost) == mdp.available.any(axis=1).sum():
        raise ValueError(f"the policy knows none of the states of {process.name}, such as {listed(lost, 3)}")
    best = solve_mdp(mdp, discount=agent.discount)
    starts = mdp.start > 0
    value = float(evaluate_policy(mdp, policy, agent.discount)[starts] @ mdp.start[starts])
    regret = best.start_value - value if best.start_value - value > 2 * best.error_bound else 0.0
    unknown = (
        f"the policy has no usable action in {counted(len(lost), 'state')} ({listed(lost)}), so it acts at "
        "random there; learn again on this process"
    )
    estimated = "these values take the log's frequencies as the true probabilities"
    return Evaluation(
        method="evaluate",
        title=f"{type(agent).__name__} on {process.name}",
        source=process.name,
        verdict=(value_verdict(value, best.start_value, regret),),
        warnings=(*told(process.notes, warning=True), *[unknown] * bool(lost)),
        numbers={"policy_value": value, "optimal_value": best.start_value, "regret": regret},
        notes=(*told(process.notes, warning=False), *[estimated] * (mdp.counts is not None)),
        passed=not lost,
    )
