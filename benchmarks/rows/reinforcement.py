"""Q-learning beside the loop that people write, and exact solutions beside mdpsolver."""

import numpy as np
from scipy import sparse

from benchmarks.row import OURS, Row, Standard

DISCOUNT = 0.99
TAXI_STEPS = 300_000
NO_MORE_REGRET = Standard(
    "regret no higher", lambda ours, peers: all(ours <= r for r in peers.values()), "regret {:.3g}".format
)


def taxi():
    import gymnasium

    return gymnasium.make("Taxi-v4")


def our_q_learning(env):
    from surefit import QLearning

    return lambda: QLearning(DISCOUNT, n_steps=TAXI_STEPS, random_state=0).fit(env).policy_


def numpy_loop(env, n_steps=TAXI_STEPS):
    def learn():
        rng = np.random.default_rng(0)
        q = np.zeros((env.observation_space.n, env.action_space.n))
        state, _ = env.reset(seed=0)
        for _ in range(n_steps):
            action = int(rng.integers(q.shape[1]) if rng.random() < 0.1 else q[state].argmax())
            next_state, reward, terminated, truncated, _ = env.step(action)
            ahead = 0 if terminated else q[next_state].max()
            q[state, action] += 0.5 * (reward + DISCOUNT * ahead - q[state, action])
            state = env.reset()[0] if terminated or truncated else next_state
        return q.argmax(axis=1)

    return learn


def regret(env, policy) -> float:
    from surefit import MDP, evaluate_policy, solve_mdp

    mdp = MDP.from_gymnasium(env)
    shortfall = solve_mdp(mdp, DISCOUNT).values - evaluate_policy(mdp, policy, DISCOUNT)
    return round(float(mdp.start @ shortfall), 7) + 0.0


def ring(n: int, reach: int, n_actions: int = 4, n_outcomes: int = 3, seed: int = 0):
    """Each action leads to a few distinct states within `reach`: those, their chances, and the rewards."""
    rng = np.random.default_rng(seed)
    offsets = np.sort(rng.integers(2 * reach + 2 - n_outcomes, size=(n, n_actions, n_outcomes)))
    targets = np.sort((np.arange(n)[:, None, None] + offsets + np.arange(n_outcomes) - reach) % n)
    return targets, rng.dirichlet(np.ones(n_outcomes), (n, n_actions)), rng.random((n, n_actions))


def our_solver(process):
    from surefit import MDP, solve_mdp

    targets, chances, rewards = process
    first = np.arange(rewards.size + 1) * targets.shape[2]
    matrix = sparse.csr_array((chances.ravel(), targets.ravel(), first), (rewards.size, len(rewards)))
    return lambda: solve_mdp(MDP.from_arrays(matrix, rewards), DISCOUNT, tol=1e-6).values


def their_solver(process):
    import mdpsolver

    targets, chances, rewards = (array.tolist() for array in process)

    def solve():
        model = mdpsolver.model()
        model.mdp(discount=DISCOUNT, rewards=rewards, tranMatProbs=chances, tranMatColumns=targets)
        model.solve(tolerance=1e-6)
        return model.getValueVector()

    return solve


def error_bound(process, values) -> float:
    """How far any value can be from the optimum, by the Bellman residual."""
    targets, chances, rewards = process
    values = np.asarray(values)
    backed_up = (rewards + DISCOUNT * (chances * values[targets]).sum(axis=2)).max(axis=1)
    return float(abs(backed_up - values).max() / (1 - DISCOUNT))


def solving(name: str, job: str, target: float | None, n: int, reach: int) -> Row:
    standard = Standard("values within 1e-6", lambda ours, peers: ours <= 1e-6, "error below {:.1e}".format)
    contenders = {OURS: our_solver, "mdpsolver": their_solver}
    return Row(name, job, target, lambda: ring(n, reach), contenders, error_bound, standard)


ROWS = [
    Row(
        "Q1",
        f"{TAXI_STEPS:,} steps of Q-learning on Taxi-v4",
        300,
        taxi,
        {OURS: our_q_learning, "NumPy loop": numpy_loop},
        regret,
        NO_MORE_REGRET,
    ),
    solving("Q2", "exact solve, 100k states on a ring, discount 0.99", 5, 100_000, 50),
    solving("Q3", "exact solve, 100k states linked at random", None, 100_000, 49_999),
    solving("Q4", "exact solve, 500 states on a ring", None, 500, 5),
]
