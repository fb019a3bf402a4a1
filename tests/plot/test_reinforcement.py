import numpy as np
import pytest
from matplotlib.quiver import Quiver

from surefit import MDP, QLearning, plot, solve_mdp
from tests.plot.reading import cells, labelled, note, points, ticks


@pytest.fixture(scope="module")
def thermostat():
    return QLearning(0.9, n_steps=10_000, random_state=0).fit(MDP.thermostat())


def test_learned_values_stand_beside_the_exact_ones(thermostat, ax):
    plot.q_against_exact(thermostat, ax=ax)
    exact = dict(zip(ticks(ax.yaxis), labelled(ax, "exact").get_xdata(), strict=True))
    assert (exact["Cold, ON"], exact["Hot, OFF"]) == pytest.approx((90 / 19, 52 / 19))
    assert (labelled(ax, "learned").get_xdata() == thermostat.q_table_.ravel()).all()


def test_untried_pairs_are_left_out_and_counted(ax):
    agent = QLearning(0.9, random_state=0).partial_fit("gridworld", 60)
    tried, possible = (agent.visits_ > 0).sum(), np.isfinite(agent.q_table_).sum()
    assert len(points(plot.q_against_exact(agent, ax=ax))) == tried < possible
    assert note(ax) == f"{possible - tried} untried pairs are left out."


def test_the_table_stars_the_policy(thermostat, ax):
    starred = [pair for pair, text in cells(plot.q_table(thermostat, ax=ax)).items() if text.endswith("*")]
    assert starred == [("Cold", "ON"), ("Okay", "OFF"), ("Hot", "OFF")]


def test_an_endless_task_shows_its_reward_for_each_step(thermostat, ax):
    plot.learning_curve(thermostat, "reward", ax=ax)
    assert (ax.lines[0].get_ydata() == thermostat.learning_curve_.mean_reward).all()
    with pytest.raises(ValueError, match="metric must be one of"):
        plot.learning_curve(thermostat, "loss")


def test_arrows_lead_round_the_wall_to_the_goal(thermostat, ax):
    world = MDP.grid_world("S#G\n...", slip=0)
    solution = solve_mdp(world, 0.9)
    plot.policy(solution, world.grid, ax=ax)
    (arrows,) = (child for child in ax.collections if isinstance(child, Quiver))
    moves = dict(
        zip(map(tuple, arrows.XY.tolist()), np.sign(np.c_[arrows.U, arrows.V]).tolist(), strict=True)
    )
    assert moves == {(0, 0): [0, 1], (0, 1): [1, 0], (1, 1): [1, 0], (2, 1): [0, -1]}
    assert ax.yaxis_inverted()
    assert ax.images[0].get_array()[0, 0] == solution.start_value
    with pytest.raises(ValueError, match="needs a grid world"):
        plot.policy(thermostat)
