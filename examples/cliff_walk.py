"""Q-learning finds the shortest way along a cliff. Sarsa allows for its own slips, and falls off less."""

import math

from surefit import MDP, QLearning, Sarsa

CLIFF = """
    . . . . . . . . . . . .
    . . . . . . . . . . . .
    . . . . . . . . . . . .
    S C C C C C C C C C C G
"""
cliff = MDP.grid_world(CLIFF, step_reward=-1, goal_reward=-1, cliff_reward=-100)

for learner in (QLearning, Sarsa):
    # Sarsa's detour is the point here, so no regret is too large.
    agent = learner(discount=1, exploration=0.1, n_steps=1_000_000, tol=math.inf, random_state=0).fit(cliff)
    print(
        f"{learner.__name__}: {agent.learning_curve_.mean_return[-1]:.0f} an episode while exploring,",
        end=" ",
    )
    print(f"{agent.policy_value_:g} without (regret {agent.regret_:g})")
    print(cliff.grid.draw(agent.policy_), end="\n\n")
