"""Reading Gymnasium's environments: their spaces, their time limits and their transition tables."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from surefit.reinforcement.descriptions import from_dictionaries
from surefit.reinforcement.dynamics import Outcomes, require_room
from surefit.reinforcement.environment import require_gymnasium
from surefit.reinforcement.grid import MOVES, Grid
from surefit.reinforcement.names import Names

#: Each element of a space is given a name, which takes memory.
MOST_ELEMENTS = 5_000_000

_ADDED_BY_MAKE = ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker")
_ONLY_WATCHING = ("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering")


class DiscreteSpace:
    """A finite space, with a name for each element: a whole number, or a tuple of its parts' names."""

    def __init__(self, space: Any, role: str) -> None:
        spaces = require_gymnasium().spaces
        self._space, self._keys = space, None
        self._is_array = isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary)
        if isinstance(space, spaces.Discrete):
            parts = []
        elif isinstance(space, spaces.MultiDiscrete):
            parts = [
                spaces.Discrete(n, start=s) for n, s in zip(space.nvec.flat, space.start.flat, strict=True)
            ]
        elif isinstance(space, spaces.MultiBinary):
            parts = [spaces.Discrete(2)] * math.prod(space.shape)
        elif isinstance(space, spaces.Tuple):
            parts = list(space)
        elif isinstance(space, spaces.Dict):
            self._keys, parts = list(space.keys()), list(space.values())
        else:
            raise ValueError(
                f"the environment's {role} holds a {type(space).__name__}, which is continuous or has no"
                " fixed set of elements; bin it into Discrete spaces, or tuples of them, with a wrapper"
            )
        self._parts = [DiscreteSpace(part, role) for part in parts]
        self.size: int = math.prod(part.size for part in self._parts) if parts else int(space.n)
        if self.size > MOST_ELEMENTS:
            raise ValueError(
                f"the environment's {role} has over {MOST_ELEMENTS:,} elements; use coarser bins"
            )

    def labels(self) -> tuple[Any, ...]:
        if self._parts:
            return tuple(itertools.product(*(part.labels() for part in self._parts)))
        return tuple(range(int(self._space.start), int(self._space.start) + self.size))

    def name(self, element: Any) -> Any:
        if not self._parts:
            return element
        if self._is_array:
            return tuple(np.ravel(element).tolist())
        values = [element[key] for key in self._keys] if self._keys else element
        return tuple(map(DiscreteSpace.name, self._parts, values, strict=True))

    def element(self, name: Any) -> Any:
        if not self._parts:
            return name
        if self._is_array:
            return np.array(name, self._space.dtype).reshape(self._space.shape)
        values = tuple(map(DiscreteSpace.element, self._parts, name, strict=True))
        return dict(zip(self._keys, values, strict=True)) if self._keys else values


def discrete_spaces(env: Any) -> tuple[DiscreteSpace, DiscreteSpace]:
    if not isinstance(env, require_gymnasium().Env):
        raise ValueError(f"expected one Gymnasium environment, not {type(env).__name__}")
    observations = DiscreteSpace(env.observation_space, "observation_space")
    actions = DiscreteSpace(env.action_space, "action_space")
    require_room(observations.size, actions.size)
    return observations, actions


def make(name: str) -> Any:
    gymnasium = require_gymnasium()
    try:
        return gymnasium.make(name)
    except gymnasium.error.Error as error:
        raise ValueError(f"Gymnasium cannot make {name!r}: {error}") from None


def _wrappers(env: Any) -> Iterator[Any]:
    while env is not env.unwrapped:
        yield env
        env = env.env


def _obstacle(env: Any, harmless: tuple[str, ...]) -> str | None:
    """Why the environment's table may not describe what its `step` does."""
    if not (hasattr(env.unwrapped, "P") and hasattr(env.unwrapped, "initial_state_distrib")):
        return "it does not publish its transitions as P and initial_state_distrib"
    if getattr(env.unwrapped, "fickle_passenger", False):
        return "its table leaves out the fickle passenger"
    for wrapper in map(type, _wrappers(env)):
        if wrapper.__name__ not in harmless or not wrapper.__module__.startswith("gymnasium."):
            return f"its table knows nothing of the {wrapper.__name__} wrapper"
    return None


def is_its_table(env: Any) -> bool:
    """Whether drawing from the table is sure to be the same as calling `step`."""
    own = type(getattr(env, "unwrapped", None)).__module__.startswith("gymnasium.envs.toy_text.")
    return own and _obstacle(env, _ADDED_BY_MAKE) is None


def read_table(env: Any) -> tuple[Outcomes, dict[int, float], int | None, Grid | None]:
    """The outcomes, the start distribution, the time limit and, for a grid world, the map."""
    observations, actions = discrete_spaces(env)
    if reason := _obstacle(env, _ADDED_BY_MAKE + _ONLY_WATCHING):
        raise ValueError(f"this environment has no known model: {reason}; pass it to QLearning.fit as it is")
    core, states = env.unwrapped, observations.labels()
    try:
        table = {s: c if isinstance(c := core.P[s], dict) else dict(enumerate(c)) for s in states}
    except LookupError as error:
        raise ValueError(f"the environment's P lacks a state: {error}") from None
    outcomes = from_dictionaries(table, actions=Names("action", actions.labels()))
    start = dict(zip(states, core.initial_state_distrib, strict=True))
    limits = [w._max_episode_steps for w in _wrappers(env) if type(w).__name__ == "TimeLimit"]
    return outcomes, start, min(limits, default=None), _grid(core)


def _grid(core: Any) -> Grid | None:
    if type(core).__name__ == "FrozenLakeEnv":
        rows = tuple(b"".join(row).decode().replace("F", ".") for row in core.desc)
        order = ("left", "down", "right", "up")
    elif type(core).__name__ == "CliffWalkingEnv":
        height, width = core.shape
        rows = ("." * width,) * (height - 1) + ("S" + "C" * (width - 2) + "G",)
        order = ("up", "right", "down", "left")
    else:
        return None
    cells = np.argwhere(np.ones((len(rows), len(rows[0]))))
    return Grid(rows, cells, tuple(MOVES[move] for move in order))
