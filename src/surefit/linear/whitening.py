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
from scipy import linalg
from scipy.linalg import lapack

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import ColumnFrame, is_dense
from surefit.compute.gram import Scatter, gram, scatter
from surefit.linear.model import Model
from surefit.linear.scores import scores_of

_EPSILON = float(np.finfo(np.float64).eps)
_LEAST_PIVOT = 1e-6  # of a column's variance, left unexplained by the others
_MOST_ROUNDS = 10
_MOST_DRIFT = 0.01  # refinement removes this much error in a solve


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
        alone = np.count_nonzero(self.null, axis=0) == 1
        found = np.nonzero(self.null[:, alone])[0].tolist()
        if not alone.all():
            # From the last column back, take each that plays a part in a dependence not yet accounted for.
            null = np.linalg.qr(self.null[:, ~alone] * self.lengths[:, None])[0]
            for _ in range(null.shape[1]):
                sizes = np.sqrt(np.einsum("ij,ij->i", null, null))
                if not len(involved := np.flatnonzero(sizes > 1e-9)):
                    break
                found.append(last := involved[-1])
                null, direction = null[:last], null[last] / sizes[last]
                null -= np.outer(null @ direction, direction)
        return np.sort(np.array(found, np.intp))

    def redundant(self, coef: FloatArray) -> FloatArray:
        """The part of these coefficients (one set in each column) that changes no fitted value."""
        return _along(self.null, coef)


def _along(null: FloatArray, coef: FloatArray) -> FloatArray:
    shared = null[:, np.count_nonzero(null, axis=0) > 1]
    if not shared.size:
        return np.zeros_like(coef)
    shared = shared / np.linalg.norm(shared, axis=0)
    return np.asarray(shared @ linalg.lstsq(shared, coef, lapack_driver="gelsy")[0])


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
    matrix = matrix + np.diag(penalty**2) if alpha else matrix
    good: IntArray = np.arange(0)
    doubtful: IntArray = np.arange(size)
    inverse: FloatArray = np.empty((0, 0))
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        lengths = np.sqrt(np.maximum(matrix.diagonal(), 0))
        live &= lengths > floors
        lengths = np.maximum(lengths, floors / _LEAST_PIVOT**0.5)  # so that no pivot is below its floor
        good, doubtful, inverse, coupling = _extended(
            matrix, lengths, good, inverse, doubtful[live[doubtful]]
        )
        if not len(doubtful):
            break
        basis[:, doubtful] -= basis[:, good] @ (inverse @ coupling)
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
    condition = float(np.einsum("ij,ij->i", root, root) @ lengths**2)
    error = _EPSILON * float(
        np.einsum("ij,ij->i", inverse, inverse) @ matrix.diagonal()[good] + condition**0.5
    )
    # What a dependence seems to take from an unrelated column is rounding, which a small unit would magnify.
    null = basis[:, ~live]
    parts = np.abs(null) * spreads[:, None]
    stray = (parts <= 4 * floors[~live]) & (np.arange(size)[:, None] != np.flatnonzero(~live))
    null[stray] = 0
    root *= scale[:, None]
    null *= scale[:, None]
    if null.size and root.size:  # of all the solutions, take the shortest
        null /= np.abs(null).max(axis=0)
        excess = _along(null, root)
        # A dependence that holds only to rounding moves the fitted values too, if followed far enough.
        slack = np.sqrt(np.maximum(matrix.diagonal()[~live], 0)) + np.linalg.norm(parts * stray, axis=0)
        drift = slack / scale[~live] @ np.abs(excess[~live])
        harmless = drift < _MOST_DRIFT
        root -= excess * harmless
        error += float(drift.max(initial=0, where=harmless))
    return Whitening(root, null, offsets / scale, lengths / scale, condition, error)


def _precision(blocks: RowBlocks) -> float:
    return float(np.finfo((blocks.rows if is_dense(blocks) else blocks.rows.data).dtype).eps)


def _extended(
    matrix: FloatArray, lengths: FloatArray, good: IntArray, inverse: FloatArray, candidates: IntArray
) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
    """`_pivoted_cholesky` of the good columns and then the candidates, given R⁻¹ of the first.

    Were all to compete afresh, a remainder that is mere rounding could take the place of a real column.
    """
    part = matrix if len(candidates) == len(matrix) else matrix[np.ix_(candidates, candidates)]
    if not len(good):
        new, rest, inverse, coupling = _pivoted_cholesky(part, lengths[candidates])
        return candidates[new], candidates[rest], inverse, coupling
    above = inverse.T @ matrix[np.ix_(good, candidates)]
    new, rest, corner, coupling = _pivoted_cholesky(part - above.T @ above, lengths[candidates])
    if len(new):
        beside = -inverse @ (above[:, new] @ corner)
        inverse = np.block([[inverse, beside], [np.zeros(beside.T.shape), corner]])
    return np.append(good, candidates[new]), candidates[rest], inverse, np.vstack([above[:, rest], coupling])


def _pivoted_cholesky(
    matrix: FloatArray, lengths: FloatArray
) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
    """The columns that can be trusted and the rest, and for the factor [R S] of the first, R⁻¹ and S."""
    unit = matrix / lengths
    unit /= lengths[:, None]
    if unit.diagonal().max(initial=0) <= _LEAST_PIVOT:  # LAPACK would take a first pivot however small
        return np.arange(0), np.arange(len(unit)), np.empty((0, 0)), np.empty((0, len(unit)))
    # LAPACK's lower triangle, in its column order, is the upper one here.
    factor, order, rank, _ = lapack.dpstrf(unit.T, tol=_LEAST_PIVOT, lower=True, overwrite_a=True)
    good, doubtful = order[:rank] - 1, order[rank:] - 1
    coupling = factor[rank:, :rank].T * lengths[doubtful]
    inverse = np.triu(lapack.dtrtri(factor[:rank, :rank], lower=True, overwrite_c=True)[0].T)
    inverse /= lengths[good, None]
    return good, doubtful, inverse, coupling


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
