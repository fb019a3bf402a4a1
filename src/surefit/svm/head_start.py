"""A small problem's first rounds, in one compiled call.

Such a round takes little longer than the Python that would direct it, and threads that solve many
problems side by side would spend their time waiting for the interpreter.
"""

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.jit import kernel
from surefit.svm.kernel_tiles import Formula, Points, Workspace, evaluate
from surefit.svm.smo_steps import Buffers, Rows, Stop, choose, optimise

_ROUNDS = 10  # after which it pays to shrink


@kernel
def head_start(
    formula: Formula,
    points: Points,
    work: Workspace,
    ids: IntArray,
    rows: Rows,
    buffers: Buffers,
    size: int,
    stop: Stop,
    sums: FloatArray,
) -> tuple[int, int, float]:
    """As `WorkingSet.improve` and `choose` in turn. Return the set's size, the steps and the gain."""
    block, indices, moves, names = buffers.block, buffers.indices, buffers.moves, buffers.names
    steps, gain = 0, 0.0
    zero = len(ids[:0])  # a literal 0 would have `evaluate` compiled afresh
    for _ in range(_ROUNDS):
        for k in range(size):
            names[k], indices[k] = ids[buffers.places[k]], k
        evaluate(
            formula, points, names[:size], points, names[:size], moves[:0], sums, indices, block, zero, work
        )
        count, more_steps, more_gain = optimise(rows, buffers, size, stop)
        steps, gain = steps + more_steps, gain + more_gain
        for k in range(count):
            names[k] = ids[buffers.places[indices[k]]]
        evaluate(formula, points, names[:count], points, ids, moves[:count], sums, indices, block, zero, work)
        for i in range(len(ids)):
            rows.residuals[i] -= sums[i]
            sums[i] = 0
        size, high, low = choose(rows, buffers, size)
        if high - low <= stop.tolerance or not 0 < more_steps < stop.most_steps:
            break
    return size, steps, gain
