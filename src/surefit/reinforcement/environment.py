"""A decision process played one step at a time, by Gymnasium's protocol."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray
from surefit.reinforcement.dynamics import Transitions

if TYPE_CHECKING:
    Env = Any
else:
    try:
        from gymnasium import Env
    except ImportError:
        Env = object


def require_gymnasium() -> Any:
    try:
        import gymnasium
    except ImportError:
        raise ImportError("this needs Gymnasium: pip install gymnasium") from None
    return gymnasium


class Environment(Env):  # type: ignore[misc]
    """Observations and actions are indices. `info["action_mask"]` shows which actions the state has."""

    transitions: Transitions
    available: BoolArray
    start: FloatArray
    max_episode_steps: int | None

    _state: int | None = None
    _elapsed = 0

    @functools.cached_property
    def observation_space(self) -> Any:
        return require_gymnasium().spaces.Discrete(self.available.shape[0])

    @functools.cached_property
    def action_space(self) -> Any:
        return require_gymnasium().spaces.Discrete(self.available.shape[1])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        require_gymnasium()
        super().reset(seed=seed)
        self._state, self._elapsed = self._draw(self._cumulative_start), 0
        return self._state, self._info(self._state)

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """An action that the state lacks changes nothing and earns the lowest reward, so it never pays."""
        if self._state is None:
            raise ValueError("call reset before step")
        n_actions = self.available.shape[1]
        if not (np.ndim(action) == 0 and np.asarray(action).dtype.kind in "iu" and 0 <= action < n_actions):
            raise ValueError(f"action must be an index from 0 to {n_actions - 1}, not {action!r}")
        first, next_state, probability, reward, done = self.transitions
        pair = self._state * n_actions + int(action)
        if first[pair] == first[pair + 1]:
            earned, terminated = self._lowest_reward, not self.available[self._state].any()
        else:
            k = first[pair] + self._draw(probability[first[pair] : first[pair + 1]].cumsum())
            self._state, earned, terminated = int(next_state[k]), float(reward[k]), bool(done[k])
        self._elapsed += 1
        truncated = self.max_episode_steps is not None and self._elapsed >= self.max_episode_steps
        return self._state, earned, terminated, truncated, self._info(self._state)

    @functools.cached_property
    def _cumulative_start(self) -> FloatArray:
        return self.start.cumsum()

    @functools.cached_property
    def _lowest_reward(self) -> float:
        return float(self.transitions.reward.min(initial=0))

    def _draw(self, cumulative: FloatArray) -> int:
        return int(cumulative.searchsorted(self.np_random.random() * cumulative[-1], "right"))

    def _info(self, state: int) -> dict[str, Any]:
        return {"action_mask": self.available[state].astype(np.int8)}
