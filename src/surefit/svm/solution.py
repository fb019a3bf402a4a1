"""What every solver of a two-class problem returns, and how its duality gap is measured.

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

MEASURE = "relative duality gap"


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


def relative_gap(squared_norm: float, margins: FloatArray, costs: FloatArray, dual: float) -> float:
    """`(primal - dual) / primal`, given each row's `y (w·φ(x) + b)`.

    With huge costs, the slightest shortfall from a margin of 1 swamps the primal objective. Then w and
    b stretched until no row falls short give the better bound.
    """
    short = margins < 1
    primal = squared_norm / 2 + float((costs[short] * (1 - margins[short])).sum())
    if (least := float(margins.min())) > 0:
        primal = min(primal, squared_norm / 2 / least**2)
    return max(0.0, 1 - dual / primal) if primal > 0 else 1.0


class InseparableError(ValueError):
    """There is no hard margin. The message is the evidence."""

    @staticmethod
    def after(steps: int) -> "InseparableError":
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
