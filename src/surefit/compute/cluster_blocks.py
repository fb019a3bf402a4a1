"""Row blocks whose rows are on a cluster. A solver cannot tell them from those in memory."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surefit.compute.arrays import Matrix, kernel_rows
from surefit.compute.blocks import RowBlocks
from surefit.compute.partitions import Partitions

#: A block function, with its shared arguments.
type _Step = tuple[Callable[..., Any], tuple[Any, ...]]


class ClusterBlocks(RowBlocks):
    """`rows` shows only the layout and the dtype. `scratch` asks for a last companion of so many columns.

    Tasks must be pure, so no worker keeps the scratch. What is kept, here, is the steps that wrote it,
    and a task repeats them on each block just before it is needed.
    """

    def __init__(self, partitions: Partitions, scratch: int = 0) -> None:
        self.partitions, self._scratch = partitions, scratch
        self.rows = kernel_rows(partitions.like)
        self.n_rows, self.n_columns = partitions.shape
        self.values_per_row = partitions.values_per_row
        self._written: tuple[_Step, ...] = ()

    def map[Result](
        self, function: Callable[..., Result], *shared: Any, ns_per_row: float, least_rows: int = 64
    ) -> list[Result]:
        job = _Job(RowBlocks.map, (*self._written, (function, shared)), self._scratch, ns_per_row, least_rows)
        return list(itertools.chain.from_iterable(self.partitions.map(_on_blocks, job)))

    def sum[Result](
        self, function: Callable[..., Result], *shared: Any, ns_per_row: float, least_rows: int = 64
    ) -> Result:
        job = _Job(RowBlocks.sum, (*self._written, (function, shared)), self._scratch, ns_per_row, least_rows)
        return self.partitions.sum(_on_blocks, job)  # type: ignore[no-any-return]

    def fill[Result](
        self, function: Callable[..., Result], *shared: Any, ns_per_row: float, least_rows: int = 64
    ) -> Result:
        self._written = ()
        total = self.sum(function, *shared, ns_per_row=ns_per_row, least_rows=least_rows)
        self._written = ((function, shared),)
        return total

    def amend(self, function: Callable[..., None], *shared: Any, ns_per_row: float) -> None:
        self._written += ((function, shared),)


class _Job(NamedTuple):
    method: Callable[..., Any]
    steps: tuple[_Step, ...]
    scratch: int
    ns_per_row: float
    least_rows: int


def _on_blocks(X: Matrix, *arguments: Any) -> Any:
    *companions, job = arguments

    def on_block(*block: Any) -> Any:
        scratch = (np.zeros((block[0].shape[0], job.scratch)),) if job.scratch else ()
        for function, shared in job.steps:
            result = function(*block, *scratch, *shared)
        return result

    return job.method(
        RowBlocks(X, *companions), on_block, ns_per_row=job.ns_per_row, least_rows=job.least_rows
    )
