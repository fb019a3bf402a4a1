import numpy as np
import pytest

from surefit import MDP, QLearning, Sarsa, evaluate_policy, solve_mdp
from surefit.reinforcement import assess_policy
from tests.reinforcement import naive

HEADERS = "state action next_state reward done"


def log(*rows, headers=HEADERS):
    return MDP.from_log(naive.columns(rows, headers))


def test_the_model_holds_the_logs_frequencies_and_counts():
    mdp = log(("a", "x", "a", 1, 0), ("a", "x", "a", 3, 0), ("a", "x", "b", 0, 0), ("b", "y", "b", 4, 1))
    assert mdp.counts.tolist() == [[3, 0], [0, 1]]
    assert mdp.start.tolist() == [1, 0]
    # V(a) = 4/3 + (2/3 V(a) + 1/3 · 4) / 2
    assert solve_mdp(mdp, 0.5).values == pytest.approx([3, 4])


def test_episodes_start_where_the_log_shows_them_to():
    rows = [("a", 0, "b", 0, 1), ("b", 0, "c", 0, 2), ("b", 0, "c", 0, 1), ("a", 0, "b", 0, 3)]
    assert log(*rows, headers="state action next_state reward episode").start == pytest.approx(
        [2 / 3, 1 / 3, 0]
    )
    shuffled = [("a", 0, "a", 1, 0), ("b", 0, "b", 1, 0), ("a", 0, "b", 1, 0), ("a", 0, "b", 1, 0)]
    assert log(*shuffled).start.tolist() == [0.75, 0.25]


@pytest.mark.parametrize("Learner", [QLearning, Sarsa])
def test_an_action_that_the_log_lacks_is_never_chosen(Learner):
    mdp = log(("a", "x", "b", -5, 0), ("b", "y", "a", -5, 0))
    agent = Learner(0.9, n_steps=1000, random_state=0).fit(mdp)
    assert agent.predict(["a", "b"]).tolist() == ["x", "y"]
    assert agent.regret_ is agent.optimum_ is None
    assert len(agent.learning_curve_.regret) == 0
    assert agent.log_report_.coverage == 0.5
    assert agent.log_report_.interval == pytest.approx((-50, -50))
    assert "true regret is unknown" in str(agent.log_report_)


def test_a_state_that_the_log_never_leaves_is_no_free_way_out():
    mdp = log(("a", "on", "b", -1, 0), ("b", "on", "goal", -1, 1), ("a", "off", "unknown", -1, 0))
    solution = solve_mdp(mdp, 0.9)
    assert solution.predict("a") == QLearning(0.9, n_steps=1000).fit(mdp).predict("a") == "on"
    assert solution.q_table[0] == pytest.approx([-1.9, -10])
    assert solution.log_report.dead_ends == 1


def test_with_no_done_column_episodes_end_in_the_states_never_left():
    mdp = log(("a", 0, "b", -1), ("b", 0, "goal", -1), headers="state action next_state reward")
    assert solve_mdp(mdp, 1).start_value == -2


def test_the_interval_covers_what_the_policy_delivers_though_the_log_claims_more():
    pytest.importorskip("gymnasium")
    lake = MDP.from_gymnasium("FrozenLake-v1")
    reports, delivered = [], []
    for seed in range(10):
        estimate = MDP.from_log(naive.random_log(lake, 2000, seed))
        solution = solve_mdp(estimate)
        reports.append(solution.log_report)
        policy = dict.fromkeys(lake.states, 0) | {s: solution.predict(s) or 0 for s in estimate.states}
        delivered.append(evaluate_policy(lake, policy) @ lake.start)
    claimed, corrected = np.mean([(r.claimed_value, r.corrected_value) for r in reports], axis=0)
    assert abs(corrected - np.mean(delivered)) < 0.5 * (claimed - np.mean(delivered))
    assert (
        sum(r.interval[0] <= value <= r.interval[1] for r, value in zip(reports, delivered, strict=True)) >= 9
    )


def test_the_best_of_many_equal_arms_is_not_believed():
    rng = np.random.default_rng(0)
    rows = [("s", arm, "s", rng.normal(), 1) for arm in range(40) for _ in range(10)]
    report = solve_mdp(log(*rows)).log_report
    assert report.interval[0] <= 0 < report.corrected_value < 0.7 * report.claimed_value


def test_for_one_action_the_interval_is_the_usual_one_for_a_mean():
    rewards = np.random.default_rng(0).normal(5, 2, 400)
    mdp = log(*(("s", "a", "s", reward, 1) for reward in rewards))
    report = assess_policy(mdp, [0], confidence=0.9, n_resamples=400)
    assert report.interval == pytest.approx(
        rewards.mean() + np.array([-1.645, 1.645]) * rewards.std() / 20, abs=0.03
    )
    with pytest.raises(ValueError, match="does not come from a log"):
        assess_policy(MDP.thermostat(), [0, 0, 0])
