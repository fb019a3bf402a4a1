"""The record that every iterative estimator keeps as `convergence_`."""

import warnings
from dataclasses import dataclass, field

from sklearn.exceptions import ConvergenceWarning


@dataclass(frozen=True)
class Convergence:
    """How close a fit came to its optimum.

    `gap` is what remained at the end, in the terms that `measure` names, and `history` is its value
    at each check along the way.

    >>> print(Convergence(True, 3, 0.0, "rows that changed cluster", (40.0, 2.0, 0.0)))
    converged after 3 iterations (rows that changed cluster: 0)
    """

    converged: bool
    n_iter: int
    gap: float
    measure: str
    history: tuple[float, ...] = field(repr=False)

    def __str__(self) -> str:
        verdict = "converged after" if self.converged else "did not converge in"
        gap = f"{self.gap:,.0f}" if self.gap < 1e9 and float(self.gap).is_integer() else f"{self.gap:.3g}"
        return f"{verdict} {self.n_iter:,} iteration{'s' * (self.n_iter != 1)} ({self.measure}: {gap})"

    def warn_if_short(self, estimator: object, remedy: str) -> None:
        """Unless the fit converged, warn the caller of `fit`, and say what to do."""
        if not self.converged:
            warnings.warn(f"{type(estimator).__name__} {self}. {remedy}", ConvergenceWarning, stacklevel=3)
