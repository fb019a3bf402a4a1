"""The outer loop of learning: practise for a stretch, note how it went, and now and then judge the policy."""

from dataclasses import dataclass

import numpy as np

from surefit.compute import progress
from surefit.reinforcement.arenas import Agent, Judge, Simulation, Trial
from surefit.reinforcement.curve import LearningCurve

_POINTS = 100


@dataclass(frozen=True)
class Training:
    curve: LearningCurve
    #: At each check, the regret as a share of the optimal value, on the best model there is.
    shortfalls: tuple[float, ...]
    judge: Judge | None


def train(arena: Simulation | Trial, agent: Agent, n_steps: int, verbose: object) -> Training:
    record = agent.record[0]
    before = int(record["steps"])
    marks = sorted({-(-n_steps * point**2 // _POINTS**2) for point in range(1, _POINTS + 1)})
    n_checks = min(max(n_steps // arena.steps_per_check, 1), len(marks))
    checks = {marks[len(marks) * check // n_checks - 1] for check in range(1, n_checks + 1)}
    model_is_known = arena.mdp is not None and arena.mdp.counts is None

    episodes, returns, rewards = [int(record["episodes"])], [], []
    regrets: dict[int, float] = {}
    shortfalls: list[float] = []
    done, judge = 0, None
    with progress.task("Learning", n_steps, verbose=verbose) as update:
        for mark in marks:
            record["sum_of_returns"] = record["sum_of_rewards"] = 0
            while done < mark:
                stretch = min(mark - done, arena.steps_per_call)
                arena.run(agent, stretch)
                done += stretch
                update(done, f"regret {shortfalls[-1]:.2%}" if shortfalls else "")
            episodes.append(int(record["episodes"]))
            returns.append(record["sum_of_returns"])
            rewards.append(record["sum_of_rewards"])
            if mark in checks:
                judge = arena.judge()
                shortfalls.append(judge.regret(agent.q) / judge.scale if judge else np.inf)
                if judge and model_is_known:
                    regrets[before + mark] = judge.regret(agent.q)

    finished = np.diff(episodes)
    curve = LearningCurve(
        steps=before + np.array(marks),
        episodes=np.array(episodes[1:]),
        mean_return=np.array(returns) / np.where(finished, finished, np.nan),
        mean_reward=np.array(rewards) / np.diff(marks, prepend=0),
        regret_steps=np.array(list(regrets), np.int64),
        regret=np.array(list(regrets.values())),
    )
    return Training(curve, tuple(shortfalls), judge)
