"""The record of how learning went."""

from dataclasses import dataclass, field, fields

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class LearningCurve:
    """Up to 100 points for each call of `fit` or `partial_fit`, closest together at the start.

    Rewards and returns are those earned since the point before, exploring included, and not discounted.
    """

    steps: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))
    #: Episodes finished so far.
    episodes: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))
    #: For each episode that finished; NaN if none did.
    mean_return: FloatArray = field(default_factory=lambda: np.zeros(0))
    #: For each step.
    mean_reward: FloatArray = field(default_factory=lambda: np.zeros(0))
    #: The greedy policy's exact regret after each of `regret_steps`. Empty unless the model is known.
    regret_steps: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))
    regret: FloatArray = field(default_factory=lambda: np.zeros(0))

    def __add__(self, later: LearningCurve) -> LearningCurve:
        return LearningCurve(*(np.r_[getattr(self, f.name), getattr(later, f.name)] for f in fields(self)))

    def is_consistent(self) -> bool:
        columns = [getattr(self, f.name) for f in fields(self)]
        return (
            all(isinstance(c, np.ndarray) and c.ndim == 1 and c.dtype.kind in "if" for c in columns)
            and len(set(map(len, columns[:4]))) == 1
            and len(self.regret_steps) == len(self.regret)
        )
