"""A learner's parameters, checked, with each "auto" resolved."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surefit.compute.inputs import LARGEST_VALUE
from surefit.compute.parameters import check_choice, check_integer, check_number
from surefit.reinforcement.solve import check_discount
from surefit.reinforcement.temporal_difference import RULES


@dataclass(frozen=True)
class Settings:
    discount: float
    #: The first and last values. Rates of 0 stand for the rate that follows each pair's visits.
    rates: tuple[float, float]
    exploration: tuple[float, float]
    #: None for an optimistic start.
    initial_q: float | None
    n_steps: int | None
    tol: float
    on_policy: bool

    @staticmethod
    def of(learner: Any, usual_exploration: Any, *, on_policy: bool) -> Settings:
        by_visits = _is_auto("learning_rate", learner.learning_rate)
        exploration = (
            usual_exploration if _is_auto("exploration", learner.exploration) else learner.exploration
        )
        return Settings(
            discount=check_discount(learner.discount),
            rates=(0, 0) if by_visits else _schedule("learning_rate", learner.learning_rate, above=0),
            exploration=_schedule("exploration", exploration, least=0),
            initial_q=_initial_q(learner.initial_q, by_visits),
            n_steps=None if learner.n_steps is None else check_integer("n_steps", learner.n_steps),
            tol=check_number("tol", learner.tol, least=0, finite=False),
            on_policy=on_policy,
        )

    def rules(self, decay_steps: int) -> Any:
        """As the kernels take them."""
        return np.array([(self.discount, *self.rates, *self.exploration, decay_steps, self.on_policy)], RULES)


def _is_auto(name: str, value: Any) -> bool:
    if isinstance(value, str) and value != "auto":
        raise ValueError(f"{name} must be 'auto', a number or a pair (first, last), not {value!r}")
    return isinstance(value, str)


def _schedule(name: str, value: Any, **floor: Any) -> tuple[float, float]:
    """A number, or the pair (first, last), as that pair. Whatever it starts from, it may decay to 0."""
    first, last = value if isinstance(value, tuple | list) and len(value) == 2 else (value, value)
    return check_number(name, first, most=1, **floor), check_number(name, last, least=0, most=1)


def _initial_q(value: Any, by_visits: bool) -> float | None:
    if not isinstance(value, str):
        return check_number("initial_q", value, least=-LARGEST_VALUE, most=LARGEST_VALUE)
    check_choice("initial_q", value, ("auto", "optimistic"))
    return None if value == "optimistic" or by_visits else 0.0
