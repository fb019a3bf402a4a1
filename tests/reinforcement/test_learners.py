import copy
import dataclasses
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from surefit import MDP, QLearning, Sarsa, evaluate_policy, solve_mdp
from surefit.compute.threads import limit_threads
from tests.reinforcement import naive

LAKE = "SFFF\nFHFH\nFFFH\nHFFG"
CLIFF = "............\n" * 3 + "SCCCCCCCCCCG"
both = pytest.mark.parametrize("Learner", [QLearning, Sarsa])


@pytest.fixture(scope="module")
def agent():
    return QLearning(0.9, n_steps=50_000, random_state=0).fit(MDP.grid_world())


@both
def test_a_time_limit_is_not_the_end_of_the_world(Learner):
    mdp = MDP({"only": {"stay": ("only", 1)}}, max_episode_steps=10)
    agent = Learner(0.9, learning_rate=0.01, initial_q=0, n_steps=100_000).fit(mdp)
    assert agent.q_table_[0, 0] == pytest.approx(10)
    assert agent.n_episodes_ == 10_000
    assert np.nanmax(abs(agent.learning_curve_.mean_return - 10)) == 0


@both
def test_nothing_is_expected_after_termination(Learner):
    agent = Learner(0.9, initial_q=50, n_steps=100).fit(MDP({"only": {"stop": ("only", 1, True)}}))
    assert agent.q_table_[0, 0] == pytest.approx(1)


def test_random_ties_find_the_goal_on_every_seed():
    lake = MDP.grid_world(LAKE, step_reward=0, hole_reward=0, max_episode_steps=100)
    for seed in range(20):
        agent = QLearning(0.95, learning_rate=0.5, exploration=0.1, n_steps=5000, random_state=seed).fit(lake)
        assert agent.values_[0] == pytest.approx(0.95**5, abs=1e-6)


def test_the_thermostat_policy_comes_early_and_its_values_late():
    mdp = MDP.thermostat(max_episode_steps=1)
    agent = QLearning(0.9, learning_rate=0.1, exploration=0.2, n_steps=1000, random_state=0).fit(mdp)
    assert agent.predict(["Cold", "Okay", "Hot"]).tolist() == ["ON", "OFF", "OFF"]
    assert abs(agent.q_table_ - agent.optimum_.q_table).max() > 0.3
    assert agent.partial_fit(mdp, 100_000).q_table_ == pytest.approx(solve_mdp(mdp, 0.9).q_table, abs=1e-7)


@pytest.mark.kernels
@pytest.mark.parametrize(("n_states", "n_actions"), [(1, 1), (3, 2), (23, 9)])
def test_the_values_approach_the_exact_ones(n_states, n_actions):
    mdp = MDP.from_arrays(*naive.random_process(3, n_states, n_actions), max_episode_steps=7)
    agent = QLearning(0.5, exploration=1, n_steps=1_000_000, random_state=0).fit(mdp)
    assert agent.q_table_ == pytest.approx(agent.optimum_.q_table, abs=0.08)
    assert not agent.visits_[~mdp.available].any()
    assert agent.visits_.sum() == agent.n_steps_ == 1_000_000


@pytest.mark.kernels
def test_actions_are_drawn_epsilon_greedily_with_fair_ties():
    arms = {"a": ("s", 1, True), "b": ("s", 0, True), "c": ("s", 1, True)}
    mdp = MDP({"s": arms, "other": {"d": ("s", 0)}}, start="s")
    agent = QLearning(learning_rate=1, initial_q=2, exploration=0.3, n_steps=200_000, random_state=0).fit(mdp)
    assert agent.visits_[0] / 200_000 == pytest.approx([0.45, 0.1, 0.45, 0], abs=0.005)


@pytest.mark.kernels
@pytest.mark.parametrize("n", [2, 6, 7, 40])
def test_starts_and_outcomes_are_drawn_with_their_probabilities(n):
    chances = np.arange(1, n + 1) / (n * (n + 1) / 2)
    arrays = np.tile(chances[::-1], (n, 1, 1)), np.ones(n)
    for limit, expected in ((1, chances), (None, chances[::-1])):
        mdp = MDP.from_arrays(*arrays, start=chances, max_episode_steps=limit)
        agent = QLearning(n_steps=300_000, random_state=0).fit(mdp)
        assert agent.visits_[:, 0] / 300_000 == pytest.approx(expected, abs=0.004)


def test_sarsa_keeps_away_from_the_cliff_that_q_learning_skirts():
    cliff = MDP.grid_world(CLIFF, step_reward=-1, goal_reward=-1, cliff_reward=-100)
    settings = {"discount": 1, "exploration": 0.1, "n_steps": 500_000, "random_state": 0}
    bold = QLearning(**settings).fit(cliff)
    with pytest.warns(ConvergenceWarning, match="Sarsa prefers safe actions"):
        careful = Sarsa(**settings).fit(cliff)
    assert (bold.policy_value_, bold.regret_) == (-13, 0)
    assert careful.policy_value_ in (-15, -17)
    assert careful.learning_curve_.mean_return[-1] > bold.learning_curve_.mean_return[-1] + 15


def test_regret_is_the_exact_shortfall_of_the_learned_policy():
    mdp = MDP.grid_world(slip=0.3)
    with pytest.warns(ConvergenceWarning, match="regret as a share of the optimal value"):
        agent = QLearning(0.95, n_steps=200, random_state=0).fit(mdp)
    expected = mdp.start @ (solve_mdp(mdp, 0.95).values - evaluate_policy(mdp, agent.policy_, 0.95))
    assert agent.regret_ == agent.learning_curve_.regret[-1] == pytest.approx(expected)
    assert agent.convergence_.gap == pytest.approx(expected / abs(agent.optimum_.start_value))


def test_a_policy_that_pays_for_ever_has_infinite_undiscounted_regret():
    mdp = MDP({"a": {"go": ("b", -1)}, "b": {"spin": ("b", -1), "quit": ("b", -1, True)}}, start="a")
    assert QLearning(1).partial_fit(mdp, 1).regret_ == np.inf


@both
def test_learning_does_not_depend_on_the_scale_of_the_rewards(Learner):
    chances, rewards = naive.random_process(4, 12, 3)
    fits = [
        Learner(random_state=0).partial_fit(MDP.from_arrays(chances, rewards * scale), 50_000)
        for scale in (1, 2.0**-60, 2.0**60)
    ]
    for fit in fits[1:]:
        assert np.array_equal(fit.visits_, fits[0].visits_)
        assert fit.convergence_.gap == pytest.approx(fits[0].convergence_.gap)


@both
def test_learning_in_two_parts_gives_the_same_bits_as_in_one(Learner):
    mdp = MDP.grid_world(slip=0.2, max_episode_steps=30)
    whole = Learner(learning_rate=(0.5, 0), n_steps=20_000, tol=np.inf, random_state=1)
    with limit_threads(1):
        parts = pickle.loads(pickle.dumps(clone(whole).partial_fit(mdp, 7001))).partial_fit(mdp, 12_999)
    assert np.array_equal(parts.q_table_, whole.fit(mdp).q_table_)
    assert parts.learning_curve_.steps[-1] == 20_000
    assert (np.diff(parts.learning_curve_.steps) > 0).all()
    assert not np.array_equal(whole.set_params(random_state=2).fit(mdp).q_table_, parts.q_table_)
    with pytest.raises(ValueError, match="same states and actions"):
        parts.partial_fit(MDP.thermostat())


def test_a_trap_with_no_time_limit_does_not_swallow_the_budget():
    mdp = MDP({"a": {"bad": ("trap", 1), "good": ("a", 0.5)}, "trap": {"bad": ("trap", -1)}}, start="a")
    assert QLearning(0.9, n_steps=100_000, random_state=0).fit(mdp).visits_[0].sum() >= 100


def test_predict_takes_one_name_or_any_column_of_them():
    agent = QLearning(0.9, n_steps=10_000, random_state=0).fit("thermostat")
    assert agent.predict("Cold") == "ON"
    for form in (list, np.array, pd.Series, pl.Series, pd.DataFrame, pl.DataFrame):
        assert agent.predict(form(["Hot", "Cold"])).tolist() == ["OFF", "ON"]
    with pytest.raises(ValueError, match="unknown state 'hot'; did you mean 'Hot'"):
        agent.predict(["Cold", "hot"])
    with pytest.raises(NotFittedError):
        QLearning().predict("Cold")


def test_states_named_by_tuples_are_predicted_and_printed(agent):
    assert agent.predict((0, 4)) == agent.predict(np.array([0, 4])) == "right"
    assert agent.predict(np.array([[0, 4], [0, 5]])).tolist() == ["right", None]
    lines = agent.format_q_table(6).splitlines()
    assert lines[0].split() == ["state", "up", "right", "down", "left"]
    assert lines[5].split()[3] == "1*"
    assert lines[6].split() == ["(0,", "5)", "-", "-", "-", "-"]
    assert lines[7] == "... and 14 more states"


@pytest.mark.parametrize(
    "setting",
    [
        {"discount": 1.5},
        {"learning_rate": 0},
        {"learning_rate": "fast"},
        {"learning_rate": (0.5, 2)},
        {"exploration": -0.1},
        {"initial_q": "high"},
        {"n_steps": 0},
        {"tol": -1},
        {"random_state": "a"},
    ],
)
def test_a_bad_parameter_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} must"):
        QLearning(**setting).fit(MDP.thermostat())


def test_an_unbounded_return_or_a_bare_table_is_refused_before_learning():
    with pytest.raises(ValueError, match="'Cold' is unbounded"):
        QLearning(1).fit(MDP.thermostat())
    with pytest.raises(ValueError, match="from_log"):
        QLearning().fit(pd.DataFrame({"state": [1]}))


def test_fitted_state_is_plain_data(agent):
    def check(value):
        if dataclasses.is_dataclass(value):
            assert value.__dataclass_params__.frozen
            value = [getattr(value, field.name) for field in dataclasses.fields(value)]
        if isinstance(value, list | tuple):
            for part in value:
                check(part)
        elif isinstance(value, np.ndarray):
            assert value.dtype.kind in "if"
        else:
            assert value is None or isinstance(value, int | float | str)

    check(list(vars(agent).values()))
    agent._check_fitted_state()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("q_table_", lambda q: q[:-1]),
        ("q_table_", lambda q: q * np.nan),
        ("visits_", lambda visits: visits.astype("i4")),
        ("policy_", lambda policy: policy + 4),
        ("_record", lambda record: (record[0], 999, *record[2:])),
        ("_record", lambda record: record[1:]),
        ("grid_", lambda grid: dataclasses.replace(grid, cells=grid.cells + 9)),
        ("learning_curve_", lambda curve: dataclasses.replace(curve, steps=curve.steps[1:])),
    ],
)
def test_damaged_state_never_reaches_a_kernel(agent, name, damage):
    damaged = copy.copy(agent)
    setattr(damaged, name, damage(getattr(agent, name)))
    with pytest.raises(ValueError, match=name if name.endswith("_") else "learning stopped"):
        damaged.partial_fit(MDP.grid_world(), 10)
