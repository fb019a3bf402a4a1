"""Checks on parameters. Each failure is a `ValueError` that names the parameter and what it may be."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_integer(name: str, value: Any, *, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def check_number(
    name: str,
    value: Any,
    *,
    least: float | None = None,
    above: float | None = None,
    most: float | None = None,
    below: float | None = None,
    finite: bool = True,
) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if (
        (math.isfinite(number) if finite else not math.isnan(number))
        and (least is None or number >= least)
        and (above is None or number > above)
        and (most is None or number <= most)
        and (below is None or number < below)
    ):
        return number
    limits = {"of at least": least, "above": above, "of at most": most, "below": below}
    span = " and".join(f" {words} {limit:g}" for words, limit in limits.items() if limit is not None)
    raise ValueError(f"{name} must be a {'finite ' * finite}number{span}, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def random_generator(random_state: Any) -> np.random.Generator:
    """A generator from a seed, a `Generator` or a `RandomState`. None follows `np.random.seed`."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng((random_state or np.random).randint(2**31 - 1, size=4))
    return np.random.default_rng(check_integer("random_state", random_state, least=0))
