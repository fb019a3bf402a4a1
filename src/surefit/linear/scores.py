"""A linear model applied to rows: their scores, the classes' probabilities, or the winning class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import inline, kernel
from surefit.compute.row_products import CHUNK, score_rows
from surefit.compute.simd import fill, lanes, load, maximum, store, total, where
from surefit.compute.simd_math import exp
from surefit.linear.model import Model

_NO_VALUES, _NO_WINNERS = np.empty((0, 0)), np.empty(0, np.intp)


def block_scores(rows: Any, out: FloatArray, model: Model) -> bool:
    """Fill `out`, of shape `(rows, outputs)`. Like the next two, say whether every score was finite."""
    return _apply(rows, np.arange(len(out)), model, _room(model), False, out, _NO_WINNERS)


def block_probabilities(rows: Any, out: FloatArray, model: Model) -> bool:
    """Fill `out`, of shape `(rows, classes)`."""
    return _apply(rows, np.arange(len(out)), model, _room(model), True, out, _NO_WINNERS)


def block_winners(rows: Any, out: NDArray[Any], model: Model, classes: NDArray[Any]) -> bool:
    """Fill `out` with the first of the `classes` that has the highest score."""
    winners = np.empty(len(out), np.intp)
    finite = _apply(rows, np.arange(len(out)), model, _room(model), False, _NO_VALUES, winners)
    classes.take(winners, out=out, mode="clip")  # the default mode goes through a buffer
    return finite


def scores_of(rows: Any, model: Model) -> FloatArray:
    out = np.empty((rows.shape[0], len(model.intercept)))
    block_scores(rows, out, model)
    return out


def _room(model: Model) -> FloatArray:
    """A chunk's scores, and a spare row. With one output, that is the other class's score: zero."""
    return np.zeros((len(model.intercept) + 1, CHUNK))


@inline
def _softmax(scores: FloatArray, at: int, classes: int, top: Any) -> None:
    mass = fill(top, 0)
    for k in range(classes):
        power = exp(load(scores, k * CHUNK + at) - top)
        store(scores, k * CHUNK + at, power)
        mass += power
    for k in range(classes):
        store(scores, k * CHUNK + at, load(scores, k * CHUNK + at) / mass)


@kernel
def _apply(
    rows: Any,
    picks: IntArray,
    model: Model,
    scores: FloatArray,
    as_probabilities: bool,
    out: FloatArray,
    winners: IntArray,
) -> bool:
    outputs, spoilt = len(model.intercept), fill(scores, 0)
    for first in range(0, len(picks), CHUNK):
        count = min(CHUNK, len(picks) - first)
        score_rows(rows, picks, first, first + count, model.centre, model.coef, scores, True)
        for at in range(0, count, lanes(scores)):
            top, winner = fill(scores, 0.0 if outputs == 1 else -np.inf), fill(scores, 0)
            for k in range(outputs):
                score = load(scores, k * CHUNK + at) + model.intercept[k]
                store(scores, k * CHUNK + at, score)
                winner = where(score > top, k + (outputs == 1), winner)
                top = maximum(score, top)
                spoilt += 0 * score
            store(scores, outputs * CHUNK + at, fill(scores, 0) if as_probabilities else winner)
            if as_probabilities:
                _softmax(scores, at, out.shape[1], top)
        for i in range(count if len(winners) else 0):
            winners[np.uint64(first + i)] = np.intp(scores[outputs, i])
        for k in range(out.shape[1]):
            column = np.uint64(out.shape[1] - 1 - k if outputs == 1 else k)
            for i in range(count):
                out[np.uint64(first + i), column] = scores[k, i]
    return total(spoilt) == 0  # type: ignore[no-any-return]
