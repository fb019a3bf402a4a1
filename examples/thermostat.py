"""Learn when to switch a heater on, and compare what was learned with the exact answer."""

from surefit import MDP, QLearning, solve_mdp

room = MDP(
    {
        "Cold": {"ON": ("Okay", 0), "OFF": ("Cold", -1)},
        "Okay": {"ON": ("Hot", -1), "OFF": ("Cold", 1)},
        "Hot": {"ON": ("Hot", -1), "OFF": ("Okay", -2)},
    },
    max_episode_steps=1,
)
print(f"The exact Q-table:\n{solve_mdp(room, discount=0.9)}")

agent = QLearning(discount=0.9, learning_rate=0.1, exploration=0.2, random_state=0)
for n_steps in (1_000, 99_000):
    agent.partial_fit(room, n_steps)
    error = abs(agent.q_table_ - agent.optimum_.q_table).max()
    print(f"\nAfter {agent.n_steps_:,} steps the regret is {agent.regret_:g} and Q is within {error:.2g}:")
    print(agent.format_q_table())
