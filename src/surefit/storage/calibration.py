"""Probabilities from a support vector machine's decisions."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # its subpackages load on first use

from surefit.compute.arrays import FloatArray


@dataclass(frozen=True)
class Calibration:
    """The log odds of one class against another are `slope * decision + offset`.

    With more than two classes there is a decision for each pair, and no offset. A class's probability is
    then one over the sum of every class's odds against it, scaled so that the probabilities sum to 1.
    """

    slope: float
    offset: float = 0.0

    def probabilities(self, decisions: FloatArray) -> FloatArray:
        """
        >>> Calibration(1.0).probabilities(np.log([3.0])).round(2)
        array([[0.25, 0.75]])
        """
        if decisions.ndim == 1:
            log_odds = self.slope * decisions + self.offset
            return np.asarray(scipy.special.expit(np.stack([-log_odds, log_odds], axis=1)))
        count = (1 + math.isqrt(1 + 8 * decisions.shape[1])) // 2
        against = np.ones((count, len(decisions)))
        for decision, first, second in zip(decisions.T, *np.triu_indices(count, 1), strict=True):
            odds = np.exp(np.clip(self.slope * decision.astype(np.float64), -300, 300))  # of the first
            against[first] += 1 / odds
            against[second] += odds
        return np.asarray((1 / against / (1 / against).sum(axis=0)).T)
