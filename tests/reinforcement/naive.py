"""The textbook versions, on dense arrays, and processes and logs to try them on."""

import itertools

import numpy as np


def random_process(seed, n_states, n_actions):
    """Probabilities `[s, a, t]` and rewards `[s, a, t]`. Some states lack some actions."""
    rng = np.random.default_rng(seed)
    chances = rng.random((n_states, n_actions, n_states)) ** 3
    chances *= chances >= np.quantile(chances, rng.random((1,))[0], axis=2, keepdims=True)
    chances /= chances.sum(axis=2, keepdims=True)
    chances[:, 1:] *= rng.random((n_states, n_actions - 1, 1)) < 0.8
    return chances, rng.normal(size=chances.shape)


def policy_values(chances, rewards, policy, discount):
    """`policy` holds a probability for each state and action."""
    going_on = np.einsum("sa,sat->st", policy, chances)
    earned = np.einsum("sa,sat,sat->s", policy, chances, rewards)
    return np.linalg.solve(np.eye(len(policy)) - discount * going_on, earned)


def best_of_all_policies(chances, rewards, discount):
    choices = [np.flatnonzero(row) for row in chances.sum(axis=2)]
    one_hot = np.eye(chances.shape[1])
    values = [
        policy_values(chances, rewards, one_hot[list(p)], discount) for p in itertools.product(*choices)
    ]
    return np.max(values, axis=0)


def replay(steps, q, discount, rate, on_policy):
    """Apply `(state, action, reward, next_state, terminated)` in order, at `rate(step, visits)`."""
    q, visits = q.copy(), np.zeros(q.shape, int)
    for i, (state, action, reward, next_state, terminated) in enumerate(steps):
        ahead = 0 if terminated else q[next_state, steps[i + 1][1]] if on_policy else q[next_state].max()
        visits[state, action] += 1
        q[state, action] += rate(i, visits[state, action]) * (reward + discount * ahead - q[state, action])
    return q, visits


def random_log(env, n_rows, seed):
    """What happens when every action is equally likely."""
    rng, rows = np.random.default_rng(seed), []
    state, _ = env.reset(seed=seed)
    for action in rng.integers(env.action_space.n, size=n_rows):
        next_state, reward, terminated, truncated, _ = env.step(action)
        rows.append((state, action, next_state, reward, terminated))
        state = env.reset()[0] if terminated or truncated else next_state
    return columns(rows, "state action next_state reward done")


def columns(rows, headers):
    return dict(zip(headers.split(), map(list, zip(*rows, strict=True)), strict=True))
