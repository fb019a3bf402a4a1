"""The value of a fixed policy: the solution of `values = rewards + weights @ values`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from surefit.compute.arrays import BoolArray, FloatArray, Matrix
from surefit.reinforcement.sweeps import parts, relax

_FEW_STATES = 128  # up to here, a dense solve costs less than setting up a sparse one
_FEW_WEIGHTS = 3000  # up to here, factorising is quicker than iterating whatever the pattern
_EPSILON = float(np.finfo(np.float64).eps)


def rounding(weights: Matrix) -> float:
    """How far rounding can move one backup, as a share of the largest value."""
    return (int(np.diff(weights.indptr).max()) + 4) * _EPSILON


def steps_to(targets: BoolArray, weights: Matrix) -> FloatArray:
    """The fewest steps from each state to a target; infinite where there is no way."""
    return np.asarray(
        csgraph.dijkstra(weights.T, indices=np.flatnonzero(targets), unweighted=True, min_only=True)
    )


@dataclass(frozen=True)
class Chain:
    """What a policy makes of a process."""

    #: The discount times the chance of going on from each state to each other.
    weights: Matrix
    rewards: FloatArray
    #: The states in which an episode can end. Discounting counts as a chance of ending.
    ends: BoolArray

    def values(self) -> FloatArray:
        """Exact but for rounding. NaN marks a state from which rewards can go on for ever undiscounted."""
        if self.ends.all():
            return self._refined()
        endless = self._endless()
        unbounded = endless & (self.rewards != 0)
        if unbounded.any():
            unbounded = np.isfinite(steps_to(unbounded, self.weights))
        counted = ~(endless | unbounded)
        weights = sparse.csr_array(sparse.diags_array(counted.astype(np.float64)) @ self.weights)
        values = Chain(weights, self.rewards * counted, self.ends)._refined()
        return np.where(unbounded, np.nan, values)

    def duration(self) -> float:
        """The longest expected time until the episode ends or enters a loop that it never leaves."""
        return float(Chain(self.weights, 1.0 - self._endless(), self.ends).values().max(initial=1))

    def improved(self, values: FloatArray, share: float) -> FloatArray:
        """Values that leave at most about `share` of the residual of those given."""
        residual = self.rewards + self.weights @ values - values
        size = abs(residual).max()
        if size == 0:
            return values
        return np.asarray(values + size * self._solve(residual / size, share))

    def _solve(self, gains: FloatArray, share: float) -> FloatArray:
        if len(gains) <= _FEW_STATES:
            return np.asarray(np.linalg.solve(np.eye(len(gains)) - self.weights.toarray(), gains))
        if self.weights.nnz > _FEW_WEIGHTS and (found := self._iterate(gains, share)) is not None:
            return found
        # The transpose of a CSR matrix is in the column order that SuperLU wants.
        system = (sparse.eye_array(len(gains), format="csr") - self.weights).T
        return np.asarray(linalg.splu(system).solve(gains, "T"))

    def _refined(self) -> FloatArray:
        values: FloatArray = np.zeros(len(self.rewards))
        for _ in range(4):
            values = self.improved(values, 1e-8)
            residual = self.rewards + self.weights @ values - values
            if abs(residual).max() <= rounding(self.weights) * abs(values).max():
                break
        return values

    def _iterate(self, gains: FloatArray, share: float) -> FloatArray | None:
        """BiCGSTAB on the fixed point of a Gauss-Seidel sweep. None if it stalls.

        It stalls on long thin chains, which factorise with little fill; well-mixed ones, which would
        fill in completely, need only a few iterations.
        """
        matrix, nothing = parts(self.weights), np.zeros(len(gains))

        def swept(x: FloatArray, gains: FloatArray) -> Any:
            x = x.copy()
            relax(*matrix, gains, x)
            return x

        system = linalg.LinearOperator(self.weights.shape, lambda x: x - swept(x, nothing), dtype=np.float64)
        target = swept(nothing, gains)
        step = target
        for _ in range(4):  # a fresh start cures a breakdown
            with np.errstate(all="ignore"):
                step = linalg.bicgstab(system, target, step, rtol=share, maxiter=80)[0]
                left = np.linalg.norm(target - system @ step) / np.linalg.norm(target)
            if left <= 2 * share:
                return np.asarray(step)
            if not left < 1:
                step = swept(target, gains)
        return None

    def _endless(self) -> BoolArray:
        """The states of the loops from which there is no way out."""
        count, loop = csgraph.connected_components(self.weights, connection="strong")
        source, target = self.weights.nonzero()
        leaks = np.zeros(count, bool)
        leaks[loop[self.ends]] = True
        leaks[loop[source[loop[source] != loop[target]]]] = True
        return np.asarray(~leaks[loop])
