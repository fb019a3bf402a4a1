import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from surefit import MDP, discounted_return, evaluate_policy, solve_mdp
from tests.reinforcement import naive

METHODS = ["policy_iteration", "value_iteration"]
THERMOSTAT_Q = np.array([[90 / 19, 62 / 19], [139 / 95, 100 / 19], [139 / 95, 52 / 19]])


@pytest.mark.parametrize("method", METHODS)
def test_the_thermostat_has_its_exact_q_table(method):
    solution = solve_mdp(MDP.thermostat(), discount=0.9, method=method)
    assert abs(solution.q_table - THERMOSTAT_Q).max() <= solution.error_bound <= 1e-8
    assert solution.policy.tolist() == [0, 1, 1]
    assert solution.convergence.converged


@pytest.mark.kernels
@given(
    st.integers(0, 999),
    st.integers(1, 4),
    st.integers(1, 3),
    st.sampled_from([0, 0.5, 0.95]),
    st.sampled_from(METHODS),
)
def test_the_values_are_the_best_of_all_policies(seed, n_states, n_actions, discount, method):
    chances, rewards = naive.random_process(seed, n_states, n_actions)
    solution = solve_mdp(MDP.from_arrays(chances, rewards), discount, method=method)
    best = naive.best_of_all_policies(chances, rewards, discount)
    assert abs(solution.values - best).max() <= solution.error_bound + 1e-14 <= 1e-8


@given(st.integers(0, 999), st.integers(2, 5), st.integers(1, 3))
def test_undiscounted_values_are_the_best_of_all_policies_where_episodes_end(seed, n_states, n_actions):
    chances, rewards = naive.random_process(seed, n_states, n_actions)
    chances = 0.9 * chances + 0.1 * chances.sum(axis=2, keepdims=True) * np.eye(n_states)[-1]
    solution = solve_mdp(MDP.from_arrays(chances, rewards, terminal=n_states - 1), 1)
    rewards[-1], chances[-1] = 0, 0.5 * np.eye(n_states)[-1]
    assert solution.values == pytest.approx(naive.best_of_all_policies(chances, rewards, 1), abs=1e-10)


@pytest.mark.kernels
@pytest.mark.parametrize("discount", [0.5, 0.99, 0.9999])
def test_iterating_on_a_large_chain_agrees_with_a_dense_solve(discount):
    chances, rewards = naive.random_process(1, 151, 3)
    mdp = MDP.from_arrays(chances, rewards)
    policy = mdp.available / mdp.available.sum(axis=1, keepdims=True)
    expected = naive.policy_values(chances, rewards, policy, discount)
    assert evaluate_policy(mdp, policy, discount) == pytest.approx(expected, rel=1e-9, abs=1e-9)
    solution = solve_mdp(mdp, discount)
    expected = naive.policy_values(chances, rewards, np.eye(3)[solution.policy], discount)
    assert abs(solution.values - expected).max() <= solution.error_bound


@pytest.mark.parametrize("method", METHODS)
def test_the_tolerance_is_met_even_where_the_bound_on_rounding_exceeds_it(method):
    n = 60
    solution = solve_mdp(
        MDP.from_arrays(np.full((n, 1, n), 1 / n), np.full(n, 8.0)), 1 - 2**-9, method=method
    )
    assert abs(solution.values - 4096).max() <= 1e-8 < solution.error_bound


def test_a_long_random_walk_lasts_as_long_as_theory_says():
    n = 4001
    steps = sparse.diags_array([np.full(n - 1, 0.5)] * 2, offsets=[-1, 1])
    values = solve_mdp(MDP.from_arrays(steps, np.ones(n), terminal=[0, n - 1]), 1, tol=1e-7).values
    assert values == pytest.approx(np.arange(n) * np.arange(n)[::-1], rel=1e-9)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_answer_follows_the_scale_of_the_rewards(scale):
    chances, rewards = naive.random_process(2, 30, 3)
    plain, scaled = (solve_mdp(MDP.from_arrays(chances, rewards * s), 0.99) for s in (1, scale))
    assert np.array_equal(plain.policy, scaled.policy)
    assert scaled.values / scale == pytest.approx(plain.values, rel=1e-7)


def test_stopping_short_warns_and_the_bound_still_holds():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        solution = solve_mdp(MDP.thermostat(), 0.9, method="value_iteration", max_iter=3)
    assert not solution.convergence.converged
    assert 0.1 < abs(solution.q_table - THERMOSTAT_Q).max() <= solution.error_bound


@pytest.mark.parametrize(
    "transitions",
    [
        {"end": {}, "loop": {"spin": ("loop", 1), "quit": ("end", 5)}},
        {"fine": {"quit": ("fine", 0, True)}, "loop": {"spin": ("loop", -1)}},
        {"loop": {"spin": ("back", 2), "quit": ("loop", 0, True)}, "back": {"spin": ("loop", -1)}},
    ],
)
def test_an_unbounded_undiscounted_return_is_refused_by_state(transitions):
    with pytest.raises(ValueError, match="discount=1 the return from state 'loop' is unbounded"):
        solve_mdp(MDP(transitions), 1)


@pytest.mark.kernels
@pytest.mark.parametrize(("prize", "value", "action"), [(1, 1, "leave"), (-1, 0, "wait")])
def test_waiting_for_ever_is_worth_nothing_undiscounted(prize, value, action):
    mdp = MDP(
        {
            "a": {"wait": ("b", 0), "leave": ("c", 0)},
            "b": {"wait": ("a", 0)},
            "c": {"leave": ("c", prize, True)},
        }
    )
    solution = solve_mdp(mdp, 1)
    assert (solution.values[0], solution.predict("a")) == (value, action)
    assert evaluate_policy(mdp, solution.policy, 1) == pytest.approx(solution.values)


@pytest.mark.parametrize("discount", [-0.1, 1.01, np.nan, "0.9", None])
def test_a_discount_outside_the_unit_interval_is_refused(discount):
    mdp = MDP.thermostat()
    for call in (
        solve_mdp,
        lambda m, d: evaluate_policy(m, [0, 0, 0], d),
        lambda m, d: discounted_return([1], d),
    ):
        with pytest.raises(ValueError, match="discount must be"):
            call(mdp, discount)


@pytest.mark.parametrize(
    "policy",
    [[0, 1, 1], ["ON", "OFF", "OFF"], {"Hot": "OFF", "Okay": "OFF", "Cold": "ON"}, np.eye(2)[[0, 1, 1]]],
)
def test_the_ways_to_give_a_policy(policy):
    assert evaluate_policy(MDP.thermostat(), policy, 0.9) == pytest.approx(
        THERMOSTAT_Q.max(axis=1), abs=1e-13
    )


@pytest.mark.parametrize(
    ("policy", "discount", "message"),
    [
        ({"a": "go"}, 0.9, "no action for state 'b'"),
        ({"a": "og", "b": "go"}, 0.9, "unknown action 'og' for state 'a'"),
        ([0, 1], 0.9, "action 'stop' in state 'b', which lacks it"),
        ([0, 7], 0.9, "no action for state 'b'"),
        ([0], 0.9, "policy has shape"),
        ([[0.5, 0.4], [1, 0]], 0.9, "sum to 1 for state 'a'"),
        ([0, 0], 1, "state 'a' is unbounded"),
    ],
)
def test_a_faulty_policy_is_refused_by_name(policy, discount, message):
    mdp = MDP({"a": {"go": ("b", 1), "stop": ("a", 0, True)}, "b": {"go": ("a", 1)}})
    with pytest.raises(ValueError, match=message):
        evaluate_policy(mdp, policy, discount)


@given(st.lists(st.floats(-9, 9), max_size=20), st.floats(0, 1))
def test_a_return_is_the_first_reward_plus_the_discounted_rest(rewards, discount):
    expected = 0
    for reward in reversed(rewards):
        expected = reward + discount * expected
    assert discounted_return(rewards, discount) == pytest.approx(expected, abs=1e-12)
