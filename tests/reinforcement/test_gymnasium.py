import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from surefit import MDP, QLearning, Sarsa, evaluate_policy, solve_mdp
from tests.reinforcement import naive

gym = pytest.importorskip("gymnasium")
spaces = gym.spaces

OPTIMAL = {
    "FrozenLake-v1": (0.068891, 0.542026),
    "FrozenLake8x8-v1": (0.006411, 0.414640),
    "CliffWalking-v1": (-7.458134, -12.247898),
    "Taxi-v4": (-1.263323, 6.327464),
}


class Recorder(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.steps = []

    def reset(self, **options):
        self.state, info = self.env.reset(**options)
        return self.state, info

    def step(self, action):
        outcome = self.env.step(action)
        self.steps.append((self.state, action, outcome[1], outcome[0], outcome[2]))
        self.state = outcome[0]
        return outcome


class Echo(gym.Env):
    """Pays for an action that repeats the observation."""

    def __init__(self, space):
        self.observation_space = self.action_space = space

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert action in self.action_space
        same = np.array_equal(*(spaces.flatten(self.action_space, x) for x in (action, self.shown)))
        return self.shown, float(same), True, False, {}


@pytest.mark.parametrize("method", ["policy_iteration", "value_iteration"])
@pytest.mark.parametrize("name", OPTIMAL)
def test_optimal_values_are_the_known_ones(name, method):
    env = gym.make(name)
    mdp = MDP.from_gymnasium(env)
    assert mdp.max_episode_steps == env.spec.max_episode_steps
    for discount, expected in zip((0.9, 0.99), OPTIMAL[name], strict=True):
        solution = solve_mdp(mdp, discount, method=method)
        assert solution.values.shape == (env.observation_space.n,)
        assert solution.values @ mdp.start == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "value"), [("FrozenLake-v1", 14 / 17), ("FrozenLake8x8-v1", 1), ("CliffWalking-v1", -13)]
)
def test_the_undiscounted_policy_really_reaches_the_goal(name, value):
    mdp = MDP.from_gymnasium(name)
    assert evaluate_policy(mdp, solve_mdp(mdp, 1).policy, 1) @ mdp.start == pytest.approx(value, abs=1e-10)


@pytest.mark.parametrize("name", OPTIMAL)
def test_the_defaults_learn(name):
    regrets = [QLearning(discount=0.99, random_state=seed).partial_fit(name).regret_ for seed in range(10)]
    assert sum(regret < 0.02 * abs(OPTIMAL[name][1]) for regret in regrets) >= 9


def test_a_grid_world_drawn_as_text_is_the_same_as_gymnasiums():
    theirs = MDP.from_gymnasium("FrozenLake-v1")
    ours = MDP.grid_world(theirs.grid.rows, slip=2 / 3, step_reward=0, hole_reward=0)
    assert solve_mdp(ours).values == pytest.approx(solve_mdp(theirs).values, abs=1e-8)
    assert theirs.grid.draw(solve_mdp(theirs).policy).splitlines()[0] == "← ↑ ↑ ↑"
    cliff = MDP.from_gymnasium("CliffWalking-v1")
    assert cliff.grid.draw(solve_mdp(cliff).policy).splitlines()[2:] == [
        "→ " * 11 + "↓",
        "↑ " + "C " * 10 + "G",
    ]


@pytest.mark.filterwarnings("error", "ignore:.*not having a spec")
@pytest.mark.parametrize(
    "build",
    [
        MDP.thermostat,
        lambda: MDP.grid_world(slip=0.2, max_episode_steps=20),
        lambda: MDP({"a": {"x": ("b", 1)}, "b": {"y": ("a", -1), "z": ("b", 0, True)}}),
    ],
)
def test_an_mdp_passes_check_env(build):
    from gymnasium.utils.env_checker import check_env

    check_env(build())


def test_an_mdp_steps_as_it_was_described():
    mdp = MDP(
        {"a": {"x": [(0.25, "b", 4), (0.75, "a", -1)]}, "b": {"y": ("a", 2)}}, start="a", max_episode_steps=1
    )
    assert mdp.reset(seed=0)[1]["action_mask"].tolist() == [1, 0]
    assert mdp.step(1)[:4] == (0, -1, False, True)
    arrivals = [(mdp.reset(), mdp.step(0)[0])[1] for _ in range(4000)]
    assert np.mean(arrivals) == pytest.approx(0.25, abs=0.02)
    with pytest.raises(ValueError, match="action must be an index from 0 to 1"):
        mdp.step(-1)


@pytest.mark.kernels
@pytest.mark.parametrize("Learner", [QLearning, Sarsa])
@pytest.mark.parametrize(
    ("setting", "rate"),
    [
        (0.3, lambda step, visits: 0.3),
        ((0.8, 0.1), lambda step, visits: 0.8 - 0.7 * step / 2000),
        ("auto", lambda step, visits: 6 / (5 + visits)),
    ],
)
def test_the_update_is_the_textbooks(Learner, setting, rate):
    mdp = MDP.from_arrays(*naive.random_process(5, 6, 3), terminal=5)
    env, initial = Recorder(mdp), np.where(mdp.available, 0.5, -np.inf)
    agent = Learner(0.8, learning_rate=setting, exploration=0.3, initial_q=0.5, n_steps=2000, random_state=0)
    agent.partial_fit(env)
    last = env.steps[-1]
    env.steps[-1] = (*last[:4], True)  # the action after the last was never taken
    q, visits = naive.replay(env.steps, initial, 0.8, rate, Learner is Sarsa)
    q[last[:2]] = agent.q_table_[last[:2]]
    assert agent.q_table_[:5] == pytest.approx(q[:5], abs=1e-12)
    assert np.array_equal(agent.visits_, visits)


@pytest.mark.parametrize("Learner", [QLearning, Sarsa])
def test_the_kernel_and_stepping_learn_the_same_bits(Learner):
    mdp = MDP.grid_world(max_episode_steps=9)
    inside, outside = (
        Learner(initial_q=0, n_steps=3000, random_state=0).partial_fit(source)
        for source in (mdp, gym.Wrapper(mdp))
    )
    assert np.array_equal(inside.q_table_[mdp.available], outside.q_table_[mdp.available])
    assert outside.regret_ is None
    assert "estimated model" in outside.convergence_.measure


def test_a_wrapper_that_changes_rewards_is_obeyed():
    upside_down = gym.wrappers.TransformReward(gym.make("FrozenLake-v1", is_slippery=False), lambda r: -r)
    assert QLearning(random_state=0).partial_fit(upside_down, 3000).q_table_.max() == 0
    with pytest.raises(ValueError, match="TransformReward"):
        MDP.from_gymnasium(upside_down)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_stepped_environment_is_learned_at_any_scale(scale):
    env = gym.wrappers.TransformReward(MDP.grid_world(step_reward=0), lambda r: scale * r)
    agent = QLearning(0.9, n_steps=10_000, random_state=0).fit(env)
    assert agent.values_[np.argmax(env.unwrapped.start)] == pytest.approx(scale * 0.9**7, rel=0.01)


def test_never_having_seen_a_reward_is_not_convergence():
    far = MDP.grid_world("S" + "." * 50 + "G", step_reward=0, max_episode_steps=60)
    with pytest.warns(ConvergenceWarning, match="estimated model"):
        QLearning(n_steps=500, random_state=0).fit(gym.Wrapper(far))


def test_blackjack_is_learned_by_the_names_of_its_states():
    agent = QLearning(1, random_state=0).partial_fit(gym.make("Blackjack-v1"), 20_000)
    assert agent.q_table_.shape == (32 * 11 * 2, 2)
    assert agent.predict([(20, 10, 0), (19, 10, 0), (11, 10, 0)]).tolist() == [0, 0, 1]
    again = QLearning(1, random_state=0).partial_fit(gym.make("Blackjack-v1"), 500)
    assert np.array_equal(
        again.q_table_, QLearning(1, random_state=0).partial_fit("Blackjack-v1", 500).q_table_
    )


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([2, 3], start=[5, 0]),
        spaces.MultiBinary(2),
        spaces.Tuple([spaces.Discrete(2), spaces.Tuple([spaces.Discrete(2, start=1)])]),
        spaces.Dict(b=spaces.Discrete(2), a=spaces.MultiBinary(1)),
    ],
)
def test_any_finite_space_will_do(space):
    agent = QLearning(n_steps=1500, random_state=0).fit(Echo(space))
    assert tuple(agent.predict(list(agent.states_))) == agent.states_


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: QLearning().fit(gym.make("CartPole-v1")),
            "observation_space holds a Box, which is continuous",
        ),
        (lambda: MDP.from_gymnasium("CartPole-v1"), "observation_space holds a Box"),
        (lambda: QLearning().fit(Echo(spaces.MultiBinary(70))), "over 5,000,000 elements"),
        (lambda: QLearning().fit("Nowhere-v0"), "cannot make 'Nowhere-v0'"),
        (lambda: MDP.from_gymnasium("Blackjack-v1"), "does not publish"),
        (lambda: MDP.from_gymnasium(gym.make("Taxi-v4", fickle_passenger=True)), "fickle"),
        (
            lambda: QLearning().fit(gym.wrappers.TransformReward(MDP.thermostat(), lambda r: np.nan)),
            "reward of nan",
        ),
    ],
)
def test_an_unsuitable_environment_is_refused_with_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
