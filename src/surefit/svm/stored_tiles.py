"""Reading kernel values from a matrix that already holds them."""

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import kernel


@kernel
def gather(matrix: FloatArray, rows: IntArray, columns: IntArray, places: IntArray, out: FloatArray) -> None:
    """`out[places, : len(columns)] = matrix[np.ix_(rows, columns)]`."""
    for s in range(len(rows)):
        source, destination = matrix[rows[s]], out[places[s]]
        for t in range(len(columns)):
            destination[t] = source[np.uint64(columns[t])]


@kernel
def add_rows(
    matrix: FloatArray, rows: IntArray, weights: FloatArray, columns: IntArray, sums: FloatArray
) -> None:
    """`sums += weights @ matrix[np.ix_(rows, columns)]`, in float64."""
    whole = len(rows) - len(rows) % 4
    for s in range(0, whole, 4):  # four streams from memory share each look-up of a column
        a, b, c, d = matrix[rows[s]], matrix[rows[s + 1]], matrix[rows[s + 2]], matrix[rows[s + 3]]
        wa, wb, wc, wd = weights[s], weights[s + 1], weights[s + 2], weights[s + 3]
        for t in range(len(columns)):
            at = np.uint64(columns[t])
            sums[t] += (wa * a[at] + wb * b[at]) + (wc * c[at] + wd * d[at])
    for s in range(whole, len(rows)):
        a, wa = matrix[rows[s]], weights[s]
        for t in range(len(columns)):
            sums[t] += wa * a[np.uint64(columns[t])]
