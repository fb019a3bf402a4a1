"""Kernels that pass once over a sparse transition matrix."""

from typing import Any

import numpy as np

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.compute.jit import kernel


def parts(matrix: Any) -> tuple[Any, Any, FloatArray]:
    """A compressed matrix as the kernels take it. Unsigned indices spare a test for wrapping around."""
    indptr, indices = (
        a.astype(np.int32, copy=False).view(np.uint32) for a in (matrix.indptr, matrix.indices)
    )
    return indptr, indices, matrix.data


@kernel
def back_up(
    indptr: IntArray,
    indices: IntArray,
    weights: FloatArray,
    rewards: FloatArray,
    values: FloatArray,
    out: FloatArray,
    policy: IntArray,
    backwards: bool,
) -> float:
    """`out = (rewards + weights @ values).max(axis=1)`, with the arg-max in `policy`.

    If `out` is `values`, each state sees the new values of those before it. Returns the largest change.
    """
    n_states, n_actions = rewards.shape
    change = 0.0
    for i in range(n_states):
        state = n_states - 1 - i if backwards else i
        best, chosen = -np.inf, -1
        for action in range(n_actions):
            pair = state * n_actions + action
            q = rewards[state, action]
            for k in range(indptr[pair], indptr[pair + 1]):
                q += weights[k] * values[indices[k]]
            chosen = action if q > best else chosen
            best = max(best, q)
        best = best if chosen >= 0 else 0.0
        change = max(change, abs(best - values[state]))
        out[state], policy[state] = best, chosen
    return change


@kernel
def relax(indptr: IntArray, indices: IntArray, weights: FloatArray, gains: FloatArray, x: FloatArray) -> None:
    """A Gauss-Seidel sweep for `x = gains + weights @ x`, forwards and then backwards."""
    n = len(x)
    for i in range(2 * n):
        state = i if i < n else 2 * n - 1 - i
        total, own = gains[state], 0.0
        for k in range(indptr[state], indptr[state + 1]):
            if indices[k] == state:
                own += weights[k]
            else:
                total += weights[k] * x[indices[k]]
        x[state] = total if own == 0 else total / (1 - own)


@kernel
def prune(indptr: IntArray, pairs: IntArray, kept: BoolArray, remaining: IntArray, queue: IntArray) -> None:
    """Clear from `kept` each pair that can lead to a state with no kept pair, until none does.

    `pairs[indptr[s] : indptr[s + 1]]` can lead to state `s`, which has `remaining[s]` kept pairs.
    """
    n_actions = len(kept) // len(remaining)
    waiting = 0
    for state in range(len(remaining)):
        if remaining[state] == 0:
            queue[waiting] = state
            waiting += 1
    while waiting:
        waiting -= 1
        state = queue[waiting]
        for k in range(indptr[state], indptr[state + 1]):
            if kept[pairs[k]]:
                kept[pairs[k]] = False
                source = pairs[k] // n_actions
                remaining[source] -= 1
                if remaining[source] == 0:
                    queue[waiting] = source
                    waiting += 1
