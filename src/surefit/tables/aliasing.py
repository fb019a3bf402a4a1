"""Finding indicators that say nothing new, such as "no internet service" repeated in six columns."""

from collections.abc import Iterable

import numpy as np

from surefit.compute.arrays import FloatArray

_TOLERANCE = 1e-9


def redundant_indicators(blocks: Iterable[FloatArray], first_indicator: int) -> list[int]:
    """The columns, from `first_indicator` on, that are a constant plus a combination of earlier ones.

    Measured columns are never named: nearly collinear ones can be real, which is for the learner to judge.
    """
    rows, sums, gram = 0, np.zeros(1), np.zeros((1, 1))
    with np.errstate(over="ignore", invalid="ignore"):
        for block in blocks:
            rows, sums, gram = rows + len(block), sums + block.sum(axis=0), gram + block.T @ block
    if not np.isfinite(gram).all():
        return []
    sizes = np.diag(gram).copy()
    gram -= np.outer(sums, sums) / rows

    # Cholesky's factorisation, passing over each column that has no variance left.
    factor, redundant = np.zeros_like(gram), []
    for j in range(len(gram)):
        left = gram[j:, j] - factor[j:, :j] @ factor[j, :j]
        if left[0] > _TOLERANCE * sizes[j]:
            factor[j:, j] = left / np.sqrt(left[0])
        elif j >= first_indicator:
            redundant.append(j)
    return redundant
