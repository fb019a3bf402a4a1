"""Where k-means starts from: the meaning of the `init` parameter."""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.inputs import check_rows
from surefit.compute.parameters import check_choice
from surefit.kmeans.assignment import Assignment
from surefit.kmeans.coreset import coreset
from surefit.kmeans.narrowing import Narrowing
from surefit.kmeans.repair import repair
from surefit.kmeans.seeding import plus_plus, random_rows

#: Seeding and repair see a sample of this many rows for each centre, and no fewer than the second figure.
SAMPLE_PER_CENTRE, LEAST_SAMPLE = 64, 4096


def start(
    X: Matrix, weights: FloatArray | None, k: int, rng: np.random.Generator, *, init: Any, repaired: bool
) -> Assignment:
    """All the rows, assigned to the starting centres."""
    if not (repaired and isinstance(init, str) and init == "k-means++"):
        return Assignment(X, weights, starting_centres(X, weights, k, rng, init=init, repaired=False))
    sample, centres = _repaired_sample(X, weights, k, rng, None)
    return sample if sample.X is X else Assignment(X, weights, centres)


def starting_centres(
    X: Matrix,
    weights: FloatArray | None,
    k: int,
    rng: np.random.Generator,
    *,
    init: Any,
    repaired: bool,
    sample_size: int | None = None,
) -> FloatArray:
    if not isinstance(init, str):
        if callable(init):
            init = init(X, k, random_state=np.random.RandomState(rng.integers(2**32)))
        return _given_centres(init, k, X.shape[1])
    check_choice("init", init, ("k-means++", "random"))
    if init == "random":
        return random_rows(X, weights, k, rng)
    if repaired:
        return _repaired_sample(X, weights, k, rng, sample_size)[1]
    return plus_plus(*_sample(X, weights, k, rng, sample_size), k, rng)


def default_sample_size(k: int) -> int:
    return max(SAMPLE_PER_CENTRE * k, LEAST_SAMPLE)


def _sample(
    X: Matrix, weights: FloatArray | None, k: int, rng: np.random.Generator, size: int | None
) -> tuple[Matrix, FloatArray | None]:
    return coreset(X, weights, k, size or default_sample_size(k), rng)


def _repaired_sample(
    X: Matrix, weights: FloatArray | None, k: int, rng: np.random.Generator, size: int | None
) -> tuple[Assignment, FloatArray]:
    """The sample as the repair leaves it, and its centres in the columns of `X`."""
    rows, weights = _sample(X, weights, k, rng, size)
    narrowing = Narrowing(rows)
    sample = repair(Assignment(narrowing.rows, weights, plus_plus(narrowing.rows, weights, k, rng)))
    return sample, narrowing.widen(sample.centres)


def _given_centres(init: Any, k: int, n_columns: int) -> FloatArray:
    try:
        centres = check_rows(init, dtypes=(np.float64,), accept_sparse=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"init must be 'k-means++', 'random', a function or an array of centres: {error}"
        ) from None
    if centres.shape != (k, n_columns):
        raise ValueError(f"init has shape {centres.shape}, but n_clusters and X call for {(k, n_columns)}")
    return np.array(centres)
