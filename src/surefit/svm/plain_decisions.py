"""Decisions one kernel value at a time, for too few rows to repay laying them out in tiles."""

import math
from typing import Any

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.columns import entries, entry
from surefit.compute.jit import inline, kernel
from surefit.svm.kernel_tiles import POLYNOMIAL, SIGMOID, Formula


@inline(reorder=True)
def _value(formula: Formula, vectors: Any, s: int, row: FloatArray, squared_norm: float) -> float:
    begin, end = entries(vectors, s)
    product = distance = seen = 0.0
    for place in range(begin, end):
        column, value = entry(vectors, s, place)
        x = row[column]
        product, distance, seen = product + value * x, distance + (value - x) * (value - x), seen + x * x
    base = formula.gamma * product + formula.coef0
    if formula.kind == POLYNOMIAL:
        return base**formula.degree
    if formula.kind == SIGMOID:
        return math.tanh(base)
    if end - begin < len(row):  # the columns that a sparse vector lacks
        distance += max(squared_norm - seen, 0.0)
    return math.exp(-formula.gamma * distance)


@kernel
def add_decisions(
    formula: Formula,
    vectors: Any,
    dual_coef: FloatArray,
    n_support: IntArray,
    rows: FloatArray,
    squared_norms: FloatArray,
    out: FloatArray,
) -> None:
    """Add to `out[c, r, i]` what the vectors of class c bring to its contest with its r-th rival."""
    for i in range(len(rows)):
        stop = 0
        for own in range(len(n_support)):
            start, stop = stop, stop + n_support[own]
            for s in range(start, stop):
                value = _value(formula, vectors, s, rows[i], squared_norms[i])
                for rival in range(len(dual_coef)):
                    out[own, rival, i] += dual_coef[rival, s] * value
