"""Coordinates in which the centred columns are orthonormal, found from Gram matrices alone.

A Gram matrix squares the condition number, so it cannot tell a column that nearly repeats others from
one that does so exactly. A pivoted Cholesky factorisation shows which columns those are. Each is then
replaced by what the others leave unexplained, worked out from the rows, and the Gram matrix is taken
again. That is as accurate as a QR factorisation, takes one pass on ordinary data, and leaves sparse
rows sparse. A remainder no larger than the rounding of the values themselves marks an exact dependence.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import ColumnFrame, is_dense
from surefit.compute.gram import Scatter, gram, scatter
from surefit.linear.passes import Model, scores_of

_EPSILON = float(np.finfo(np.float64).eps)
_LEAST_PIVOT = 1e-6  # of a column's variance, left unexplained by the others
_MOST_ROUNDS = 10


@dataclass(frozen=True)
class Whitening:
    """With C the centred Gram matrix plus the penalty, `root @ root.T` is the pseudo-inverse of C.

    The columns of `null` are the combinations of columns that are constant (or, with no intercept, zero).
    `offsets` lead from the frame's centre to the means, and `lengths` are the roots of C's diagonal.
    `condition` is about that of C without them, scaled to a unit diagonal. A solve with `root` has a
    relative error of about `error`.
    """

    root: FloatArray
    null: FloatArray
    offsets: FloatArray
    lengths: FloatArray
    condition: float
    error: float

    @property
    def rank(self) -> int:
        return int(self.root.shape[1])

    def aliased(self) -> IntArray:
        """The columns that are combinations of those before them, and of the intercept."""
        null = self.null * np.where(self.lengths > 0, self.lengths, 1)[:, None]
        found = []
        while null.shape[1]:
            null = null / np.abs(null).max(axis=0)
            sizes = np.abs(null).max(axis=1)
            found.append(last := np.flatnonzero(sizes > 1e-9)[-1])
            pivot = np.abs(null[last]).argmax()
            null = np.delete(null - np.outer(null[:, pivot], null[last] / null[last, pivot]), pivot, axis=1)
            null[last] = 0
        return np.sort(np.array(found, np.intp))


def whiten(blocks: RowBlocks, frame: ColumnFrame, first: Scatter, alpha: float, centred: bool) -> Whitening:
    """From `first`, the scatter of the columns. The second companion of `blocks` is the weights."""
    size, scale = blocks.n_columns, frame.scale
    matrix, offsets = first.matrix[:size, :size], first.means[:size]
    spreads = np.sqrt(np.maximum(matrix.diagonal(), 0))
    magnitudes = np.hypot(spreads, np.sqrt(first.mass) * (frame.centre * scale + offsets))
    penalty = np.sqrt(alpha) * scale
    noise = 2 * _EPSILON * magnitudes + 8 * _EPSILON * spreads
    stored_noise = np.maximum(noise, _precision(blocks) * magnitudes)

    # Each vector of the basis combines the framed columns. Most remain a single column.
    basis, derived = np.eye(size), np.zeros(size, bool)
    live, floors = np.ones(size, bool), noise.copy()
    matrix = matrix + np.diag(penalty**2)
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        lengths = np.sqrt(np.maximum(matrix.diagonal(), 0))
        live &= lengths > floors
        order, factor = _pivoted_cholesky(matrix, lengths, np.flatnonzero(live))
        good, doubtful = order[: len(factor)], order[len(factor) :]
        inverse = (lapack.dtrtri(factor[:, : len(good)])[0] if len(good) else factor[:, :0]) / lengths[
            good, None
        ]
        if not len(doubtful):
            break
        basis[:, doubtful] -= basis[:, good] @ (inverse @ factor[:, len(good) :] * lengths[doubtful])
        derived[doubtful] = True
        if not rounds_left:
            live[doubtful] = False
            break
        floors[doubtful] = np.linalg.norm(basis[:, doubtful] * stored_noise[:, None], axis=0)
        matrix = _scatter_in_basis(blocks, frame, basis, derived, offsets, centred)
        matrix += (basis.T * penalty**2) @ basis if alpha else 0

    if derived.any():
        root = basis[:, good] @ inverse
    else:
        root = np.zeros((size, len(good)))
        root[good] = inverse
    lengths = np.hypot(spreads, penalty)
    condition = float(np.square(root * lengths[:, None]).sum()) if len(good) else 1.0
    error = _EPSILON * (
        float(np.square(inverse * np.sqrt(matrix.diagonal()[good, None])).sum()) + condition**0.5
    )
    # What a dependence seems to take from an unrelated column is rounding, which a small unit would magnify.
    null = basis[:, ~live]
    null[(np.abs(null) * spreads[:, None] <= 4 * floors[~live]) & ~np.eye(size, dtype=bool)[:, ~live]] = 0
    root, null = root * scale[:, None], null * scale[:, None]
    if null.size and root.size:  # of all the solutions, take the shortest
        null /= np.abs(null).max(axis=0)
        root -= null @ np.linalg.lstsq(null, root)[0]
    return Whitening(root, null, offsets / scale, lengths / scale, condition, error)


def _precision(blocks: RowBlocks) -> float:
    rows = blocks.rows
    return float(np.finfo((rows if isinstance(rows, np.ndarray) else rows.data).dtype).eps)


def _pivoted_cholesky(matrix: FloatArray, lengths: FloatArray, live: IntArray) -> tuple[IntArray, FloatArray]:
    """The live columns in the order chosen, and a row of the upper factor for each that can be trusted."""
    if not len(live):
        return live, np.empty((0, 0))
    unit = matrix if len(live) == len(matrix) else matrix[np.ix_(live, live)]
    unit = unit / lengths[live] / lengths[live, None]
    factor, order, rank, _ = lapack.dpstrf(unit.T, tol=_LEAST_PIVOT, overwrite_a=True)
    return live[order - 1], np.triu(factor[:rank])


def _scatter_in_basis(
    blocks: RowBlocks, frame: ColumnFrame, basis: FloatArray, derived: Any, offsets: FloatArray, centred: bool
) -> FloatArray:
    size, count = len(basis), int(derived.sum())
    parameters = np.vstack([basis[:, derived] * frame.scale[:, None], -offsets @ basis[:, derived]])
    model = Model.of(parameters, frame.centre, is_dense(blocks))
    wider = frame.beside(ColumnFrame(np.zeros(count), np.ones(count)))
    matrix = scatter(blocks, _block_gram, wider, centred, model).matrix
    places = np.arange(size)
    places[derived] = size + np.arange(count)
    return matrix[np.ix_(places, places)]


def _block_gram(rows: Any, _: Any, weights: FloatArray | None, *others: Any) -> FloatArray:
    frame, model = others[-2:]
    return gram(rows, scores_of(rows, model), weights, frame)
