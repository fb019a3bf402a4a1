"""Linear algebra on small matrices whose rows are padded with zeros to whole vectors.

It runs inside kernels, at sizes where calling LAPACK from Python would take longer than the work.
"""

import math

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import inline
from surefit.compute.simd import fill, fma, lanes, load, store, total

_CHUNK = 32  # rows that stay in the fastest cache


@inline
def dot(rows: FloatArray, i: int, vector: FloatArray) -> float:
    sums = fill(rows, 0)
    for at in range(0, rows.shape[1], lanes(rows)):
        sums = fma(load(rows, i * rows.shape[1] + at), load(vector, at), sums)
    return np.float64(total(sums))


@inline
def add_rows(rows: FloatArray, picks: IntArray, factors: FloatArray, first: int, out: FloatArray) -> None:
    """`out += factors @ rows[picks]`, from the vector that holds column `first` on."""
    stride, count = rows.shape[1], len(picks)
    for at in range(first - first % lanes(rows), stride, lanes(rows)):
        even, odd = load(out, at), fill(out, 0)
        for k in range(1, count, 2):
            a, b = np.uint64(k - 1), np.uint64(k)
            even = fma(load(rows, picks[a] * stride + at), factors[a], even)
            odd = fma(load(rows, picks[b] * stride + at), factors[b], odd)
        if count % 2:
            even = fma(load(rows, picks[count - 1] * stride + at), factors[count - 1], even)
        store(out, at, even + odd)


@inline
def add_squares(
    rows: FloatArray, picks: IntArray, factors: FloatArray, spare: FloatArray, out: FloatArray
) -> None:
    """Add `factor × z zᵀ` for each picked row z to the upper triangle of `out`."""
    for first in range(0, len(picks), _CHUNK):
        chunk = picks[first : first + _CHUNK]
        for j in range(len(out)):
            for k in range(len(chunk)):
                spare[k] = factors[np.uint64(first + k)] * rows[np.uint64(chunk[k]), j]
            add_rows(rows, chunk, spare, j, out[j])


@inline
def solve(matrix: FloatArray, numbers: IntArray, spare: FloatArray, vector: FloatArray) -> None:
    """Divide `vector` by a positive definite matrix, whose upper triangle becomes its Cholesky factor.

    `numbers` holds 0, 1, 2, ... A pivot that is lost in rounding is raised.
    """
    for j in range(len(matrix)):
        row, floor = matrix[j], 1e-14 * matrix[j, j]
        for k in range(j):
            spare[k] = -matrix[k, j]
        add_rows(matrix, numbers[:j], spare, j, row)
        row[j] = max(row[j], floor)
        inverse, known = 1 / math.sqrt(row[j]), vector[j]
        for at in range(j - j % lanes(row), len(row), lanes(row)):
            store(row, at, load(row, at) * inverse)
        for k in range(j):
            known += spare[k] * vector[k]
        vector[j] = known * inverse
    for j in range(len(matrix) - 1, -1, -1):
        known = vector[j]
        for k in range(j + 1, len(matrix)):
            known -= matrix[j, np.uint64(k)] * vector[np.uint64(k)]
        vector[j] = known / matrix[j, j]
