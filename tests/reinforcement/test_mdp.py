import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from surefit import MDP, solve_mdp
from tests.reinforcement import naive

MACHINE = {
    "working": {"run": [(0.9, "working", 10), (0.1, "broken", 0)], "service": ("working", 6)},
    "broken": {"repair": ("working", -50), "scrap": ("gone", 5)},
    "gone": {},
}
ROWS = [
    ("working", "run", "working", 10, 0.9, False),
    ("working", "run", "broken", 0, 0.1, False),
    ("working", "service", "working", 6, 1.0, False),
    ("broken", "repair", "working", -50, 1.0, False),
    ("broken", "scrap", "gone", 5, 1.0, True),
]


def table(**changes):
    return naive.columns(ROWS, "state action next_state reward probability done") | changes


def q_table(mdp):
    return solve_mdp(mdp, 0.9).q_table


def test_a_dictionary_names_states_and_the_actions_that_each_has():
    mdp = MDP(MACHINE)
    assert mdp.states == ("working", "broken", "gone")
    assert mdp.actions == ("run", "service", "repair", "scrap")
    assert mdp.available.tolist() == [[True, True, False, False], [False, False, True, True], [False] * 4]
    assert mdp.start.tolist() == [0.5, 0.5, 0]
    solution = solve_mdp(mdp, 0.9)
    assert solution.values == pytest.approx([60, 5, 0])
    assert solution.predict(["working", "broken", "gone"]).tolist() == ["service", "scrap", None]


def test_rewards_can_be_a_dictionary_of_their_own():
    moves = {"a": {"stay": "a", "try": {"a": 0.5, "b": 0.5}}, "b": {}}
    assert q_table(MDP(moves, {"a": {"stay": 1, "try": 2}}))[0] == pytest.approx([10, 6.5])


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_a_table_gives_the_same_process_as_a_dictionary(frame):
    assert np.array_equal(q_table(MDP.from_table(frame(table()))), q_table(MDP(MACHINE)))


def test_a_table_may_be_as_people_save_it():
    untidy = table(
        done=["no", "No", "FALSE", "0", " Yes"], next_state=["working ", "broken", "working", "working", ""]
    )
    frame = pd.DataFrame(untidy).set_axis(
        ["State", " ACTION", "Next State", "gain", "Prob", "terminated"], axis=1
    )
    found = q_table(MDP.from_table(frame, columns={"reward": "gain"}))
    assert np.array_equal(found, q_table(MDP(MACHINE))[:2])


@pytest.mark.parametrize("last", ["end", np.nan])
def test_a_word_or_a_gap_among_numbered_states_does_not_split_them(last):
    following = pd.Series([2, last]).astype(str if last == "end" else float)
    frame = pd.DataFrame({"state": [1, 2], "action": 0, "next_state": following, "reward": 1, "done": [0, 1]})
    assert solve_mdp(MDP.from_table(frame), 0.5).values[0] == pytest.approx(1.5)


def test_every_form_of_array_gives_the_same_process():
    chances, rewards = naive.random_process(0, 7, 3)
    expected = q_table(MDP.from_arrays(chances, rewards))
    by_pair = (chances * rewards).sum(axis=2)
    for form in (
        chances,
        sparse.csr_array(chances.reshape(21, 7)),
        [sparse.csr_matrix(chances[:, a]) for a in range(3)],
    ):
        assert q_table(MDP.from_arrays(form, by_pair)) == pytest.approx(expected, abs=1e-8)
    assert q_table(MDP.from_arrays(chances.astype("f4"), rewards)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("terminal", [1, [1], [False, True], np.array([False, True])])
def test_a_terminal_state_earns_nothing_more(terminal):
    mdp = MDP.from_arrays([[[0, 1]], [[1, 0]]], [1, 5], terminal=terminal)
    assert solve_mdp(mdp, 0.9).values.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("start", "expected"),
    [(1, [0, 1]), ([1], [0, 1]), ({0: 0.2, 1: 0.8}, [0.2, 0.8]), ([1.0, 0.0], [1, 0]), (None, [0.5, 0.5])],
)
def test_the_ways_to_give_a_start(start, expected):
    assert MDP.from_arrays([[[0, 1]], [[1, 0]]], [1, 5], start=start).start.tolist() == expected


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: MDP({"a": {"go": [(0.5, "a", 0), (0.4, "a", 1)]}}), "state 'a', action 'go' sum to 0.9"),
        (lambda: MDP({"a": {"go": [(1.5, "a", 0), (-0.5, "a", 1)]}}), "state 'a', action 'go' is -0.5"),
        (lambda: MDP({"a": {"go": ("a", np.nan)}}), "reward of state 'a', action 'go'"),
        (lambda: MDP({"Cold": {"go": ("cold", 0)}}), "unknown state 'cold' after state 'Cold'.*mean 'Cold'"),
        (lambda: MDP({"a": {"go": "a"}}), "state 'a', action 'go' leads to 'a'"),
        (lambda: MDP({"a": {"go": ("a", 1, "no")}}), "state 'a', action 'go' leads to"),
        (lambda: MDP({"a": {"go": "a"}}, {"a": {}}), "no entry for state 'a', action 'go'"),
        (lambda: MDP({"a": {"go": "a"}}, {"a": {"go": 1, "og": 2}}), "unknown action 'og'"),
        (lambda: MDP({"a": {}}), "no transitions"),
        (lambda: MDP(np.eye(2)), "from_arrays"),
        (lambda: MDP(MACHINE, start="new"), "unknown state 'new' in start"),
        (lambda: MDP(MACHINE, start="gone"), "'gone', which has no actions"),
        (lambda: MDP(MACHINE, start={"working": 0.5}), "start sum to 0.5"),
        (lambda: MDP(MACHINE, max_episode_steps=0), "max_episode_steps"),
        (lambda: MDP.from_arrays(np.ones((2, 3, 3)) / 3, np.zeros(3)), r"shape \(2, 3, 3\)"),
        (lambda: MDP.from_arrays(np.ones((2, 1, 2)) / 2, np.zeros(3)), "rewards has shape"),
        (lambda: MDP.from_arrays(np.ones((2, 1, 2)) / 2, [0, 0], states="aa"), "two states are named 'a'"),
        (lambda: MDP.from_table({"state": [1]}), "no 'action' column"),
        (lambda: MDP.from_table(table(reward=[1, 2, None, 4, 5])), "reward is missing in row 2"),
        (lambda: MDP.from_table(table(reward=[1, 2, "n/a", 4, 5])), "reward column.*'n/a'"),
        (lambda: MDP.from_table(table(reward=[1])), "differ in length"),
        (lambda: MDP.from_table(table(done=["maybe"] * 5)), "'maybe' in row 0"),
        (lambda: MDP.from_table(table(done=[0] * 5)), "unknown state 'gone' after state 'broken'"),
        (lambda: MDP.from_table(table(terminated=[0] * 5)), "could both be done"),
        (
            lambda: MDP.from_table(pd.DataFrame(table()).drop(columns="probability")),
            "'run' has 2 rows.*from_log",
        ),
        (lambda: MDP.grid_world("S.\n..."), "row 2 of the layout has 3 cells"),
        (lambda: MDP.grid_world("S?G"), r"holds '\?'"),
        (lambda: MDP.grid_world("..G"), "no start"),
    ],
)
def test_a_faulty_description_is_refused_by_name(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_table_too_large_to_hold_is_refused():
    ids = np.arange(20_000)
    with pytest.raises(ValueError, match="20,000 states and 20,000 actions"):
        MDP.from_log({"state": ids, "action": ids, "next_state": ids, "reward": ids})


def test_a_grid_world_is_drawn_as_text_and_so_is_its_policy():
    mdp = MDP.grid_world("S # G \n . . .", step_reward=-1, goal_reward=10)
    solution = solve_mdp(mdp, 1)
    assert solution.start_value == pytest.approx(7)
    assert solution.predict((0, 0)) == "down"
    assert mdp.grid.draw(solution.policy) == "↓ # G\n→ → ↑"


def test_all_but_the_bridge_works_without_gymnasium():
    script = """
import sys
sys.modules["gymnasium"] = None
from surefit import MDP, QLearning
print(QLearning(0.9, n_steps=10_000, random_state=0).fit(MDP.thermostat()).regret_)
try:
    MDP.from_gymnasium("Taxi-v4")
except ImportError as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == ["0.0", "this needs Gymnasium: pip install gymnasium"]
