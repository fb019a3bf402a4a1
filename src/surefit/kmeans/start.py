"""Where k-means starts from: the meaning of the `init` parameter."""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.inputs import check_rows
from surefit.compute.parameters import check_choice
from surefit.kmeans.assignment import Assignment
from surefit.kmeans.coreset import coreset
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
    repaired_sample = _repaired_sample(X, weights, k, rng, None)
    return repaired_sample if repaired_sample.X is X else Assignment(X, weights, repaired_sample.centres)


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
        return _repaired_sample(X, weights, k, rng, sample_size).centres
    return plus_plus(*_sample(X, weights, k, rng, sample_size), k, rng)


def default_sample_size(k: int) -> int:
    return max(SAMPLE_PER_CENTRE * k, LEAST_SAMPLE)


def _sample(
    X: Matrix, weights: FloatArray | None, k: int, rng: np.random.Generator, size: int | None
) -> tuple[Matrix, FloatArray | None]:
    return coreset(X, weights, k, size or default_sample_size(k), rng)


def _repaired_sample(
    X: Matrix, weights: FloatArray | None, k: int, rng: np.random.Generator, size: int | None
) -> Assignment:
    sample = _sample(X, weights, k, rng, size)
    return repair(Assignment(*sample, plus_plus(*sample, k, rng)))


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
