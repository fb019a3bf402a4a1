"""How far a solution of the problem in `solution.py` may be from the optimum."""

from surefit.compute.arrays import FloatArray
from surefit.compute.jit import kernel

MEASURE = "relative duality gap"


@kernel
def relative_gap(
    squared_norm: float, margins: FloatArray, costs: FloatArray, dual: float, squared: bool
) -> float:
    """`(primal - dual) / primal`, given each row's `y (w·φ(x) + b)`. The hinge may be `squared`.

    With huge costs, the slightest shortfall from a margin of 1 swamps the primal objective. Then w and
    b stretched until no row falls short give the better bound.
    """
    primal, least = squared_norm / 2, margins[0]
    for i in range(len(costs)):
        shortfall, least = 1 - margins[i], min(least, margins[i])
        primal += 0.0 if shortfall <= 0 else costs[i] * shortfall * (shortfall if squared else 1.0)
    if least > 0:
        primal = min(primal, squared_norm / 2 / (least * least))
    gap = 1 - dual / primal
    return 0.0 if gap < 0 else gap if gap >= 0 and primal > 0 else 1.0


@kernel
def audit(alphas: FloatArray, margins: FloatArray, costs: FloatArray, squared: bool) -> tuple[float, float]:
    """The most by which a row misses its optimality condition, and the dual objective plus `|w|²/2`."""
    violation = reward = 0.0
    for i in range(len(costs)):
        alpha = alphas[i]
        ridge = alpha / (2 * costs[i]) if squared else 0.0
        wish = 1 - margins[i] - ridge
        violation = max(violation, wish * (squared or alpha < costs[i]), -wish * (alpha > 0))
        reward += alpha * (1 - ridge / 2)
    return violation, reward
