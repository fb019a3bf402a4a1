"""What every solver of a two-class problem returns.

With signs y = ±1 and a cost c for each row, the problem and its dual are

    minimise  |w|²/2 + Σ c max(0, 1 - y (w·φ(x) + b))
    maximise  Σ α - |w|²/2,  where w = Σ α y φ(x),  0 ≤ α ≤ c  and  Σ α y = 0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.convergence import Convergence
from surefit.compute.progress import Update


@dataclass(frozen=True)
class Solution:
    #: α y for each row.
    multipliers: FloatArray
    intercept: float
    #: |w|².
    squared_norm: float
    convergence: Convergence
    #: w itself, for the linear kernel.
    coef: FloatArray = field(default_factory=lambda: np.empty(0))

    @property
    def dual_objective(self) -> float:
        return float(np.abs(self.multipliers).sum()) - self.squared_norm / 2

    @property
    def margin(self) -> float:
        return 2 / math.sqrt(self.squared_norm) if self.squared_norm > 0 else math.inf


class Goal(NamedTuple):
    """Stop once no row's optimality condition is missed by `violation`, and the gap is within `gap`."""

    violation: float
    gap: float
    max_iter: int


class Problem(Protocol):
    """A two-class problem on some rows of a table. Each solve starts from the last."""

    def solve(self, C: float, tol: float, max_iter: int | None, update: Update | None = None) -> Solution:
        """With `C` times the rows' weights as their costs."""

    def decide(self, solution: Solution, rows: IntArray) -> FloatArray:
        """`w·φ(x) + b` for any rows of the table."""


class InseparableError(ValueError):
    """There is no hard margin. The message is the evidence."""

    @staticmethod
    def after(steps: int) -> InseparableError:
        return InseparableError(f"{steps:,} steps found no boundary with every row on its own side")

    def between(self, first: object, second: object) -> ValueError:
        return ValueError(
            f"classes {first!r} and {second!r} cannot be separated with a hard margin (C=inf): {self}; "
            "use a finite C"
        )


def worst(records: Sequence[Convergence]) -> Convergence:
    """The record of the problem that fared worst, with the iterations of them all."""
    record = max(records, key=lambda record: (not record.converged, record.gap))
    return replace(record, n_iter=sum(record.n_iter for record in records))
