"""From users' Dask arrays and frames to checked `Partitions`, with each row beside its target and weight."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
lazy import pandas

from surefit.compute.arrays import Matrix
from surefit.compute.inputs import check_rows, check_weights, require_finite
from surefit.compute.partitions import Partitions, as_task, gathered, held, tasks
from surefit.compute.remote import is_dask


def check_partitions(X: Any, estimator: Any, y: Any = None, sample_weight: Any = None) -> Partitions:
    """What `check_rows` and `check_weights` do, on the workers. The companions are y and the weights."""
    check_rows(stand_in(X), estimator)
    return side_by_side(X, _checked_rows, y, sample_weight)


def side_by_side(first: Any, prepare: Callable[[Any], Matrix], y: Any, sample_weight: Any) -> Partitions:
    """The prepared partitions of `first`, and the other two cut to match. Those may be Dask's, or not."""
    parts = pieces(first)
    rows = tasks("rows", as_task, [(number, prepare, part) for number, part in enumerate(parts)])
    groups = [rows] + [
        tasks("column", np.asarray, [(part,) for part in pieces(column)]) if is_dask(column) else []
        for column in (y, sample_weight)
    ]
    # All in one graph, so that what they have in common, such as a file, is read once.
    everything = held([*itertools.chain(*groups)])
    surveys = gathered(tasks("survey", _survey, [(part,) for part in everything]))
    edges = np.cumsum([0, *map(len, groups)]).tolist()
    spans = [slice(*ends) for ends in itertools.pairwise(edges)]

    rows, found = everything[spans[0]], surveys[spans[0]]
    numbers = [number for number, survey in enumerate(found) if survey.length]
    if not numbers:
        raise ValueError("X has no rows in any of its partitions")
    lengths = [found[number].length for number in numbers]
    if len({(type(found[number].like), found[number].like.shape) for number in numbers}) > 1:
        raise ValueError("the partitions of X must all have the same columns, and be all dense or all sparse")
    targets, weights = (
        _cut(name, column, everything[span], [survey.length for survey in surveys[span]], lengths)
        for name, column, span in zip(("y", "sample_weight"), (y, sample_weight), spans[1:], strict=True)
    )
    rows = [rows[number] for number in numbers]
    like = min((found[number].like for number in numbers), key=lambda like: like.dtype.itemsize)
    values_per_row = sum(survey.n_values for survey in found) / sum(lengths)
    table = Partitions(rows, [*zip(targets, weights, strict=True)], numbers, lengths, like, values_per_row)
    return table if y is None and sample_weight is None else table.with_companions(_checked_companions)


def stand_in(X: Any) -> Any:
    """One row with the columns of a collection, on which its names and width can be checked here."""
    X = whole_rows(X)
    if hasattr(X, "columns"):
        return pandas.DataFrame(np.ones((1, len(X.columns))), columns=X.columns)
    if X.ndim != 2:
        raise ValueError(f"X must be a table of rows and columns, but has {X.ndim} dimension(s); reshape it")
    if np.isnan(X.shape[1]):
        raise ValueError("the number of columns of X is unknown; call X.compute_chunk_sizes() first")
    return np.ones((1, X.shape[1]), np.float32 if X.dtype == np.float32 else np.float64)


def whole_rows(collection: Any) -> Any:
    """The collection, cut between rows only."""
    if not hasattr(type(collection), "ndim"):
        raise ValueError(
            f"a Dask {type(collection).__name__} is not a table; pass a Dask array or data frame"
        )
    if hasattr(type(collection), "rechunk") and any(count > 1 for count in collection.numblocks[1:]):
        return collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return collection


def pieces(collection: Any) -> list[Any]:
    """Each partition as a `Delayed`.

    Optimising X and y apart could merge their partitions differently, or shuffle their rows twice.
    """
    parts = whole_rows(collection).to_delayed(optimize_graph=False)
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)


def _checked_rows(part: Any) -> Matrix:
    if not part.shape[0]:
        return np.empty(part.shape)
    X = check_rows(part, check_values=False)
    require_finite(X, list(part.columns) if hasattr(part, "columns") else None)
    return X


class _Survey(NamedTuple):
    length: int
    n_values: int
    like: Matrix


def _survey(part: Matrix) -> _Survey:
    return _Survey(part.shape[0], part.nnz if sparse.issparse(part) else part.size, part[:0].copy())


def _cut(name: str, column: Any, parts: list[Any], sizes: list[int], lengths: list[int]) -> list[Any]:
    """For each partition of X, the matching entries of a column that is in memory, or in `parts`."""
    if column is None:
        return [None] * len(lengths)
    if not parts:
        column = np.asarray(column)
        if column.ndim == 0 and name == "sample_weight":
            return tasks("column", np.full, [(length, column) for length in lengths])
        sizes = [len(np.atleast_1d(column))]
    if sum(sizes) != sum(lengths):
        raise ValueError(f"X has {sum(lengths)} rows but {name} has {sum(sizes)}; give one for each")
    wanted = np.cumsum([0, *lengths]).tolist()
    if not parts:
        return np.split(column, wanted[1:-1])
    edges, joins = np.cumsum([0, *sizes]), []
    for start, stop in itertools.pairwise(wanted):
        first, last = np.searchsorted(edges, [start, stop - 1], "right") - 1
        overlapping = (parts[place] for place in range(first, last + 1) if sizes[place])
        joins.append((int(start - edges[first]), stop - start, *overlapping))
    if all(len(join) == 3 for join in joins) and len(joins) == np.count_nonzero(sizes):
        return [join[2] for join in joins]
    return tasks("column", _joined, joins)


def _joined(skipped: int, length: int, *parts: Any) -> Any:
    return (parts[0] if len(parts) == 1 else np.concatenate(parts))[skipped : skipped + length].copy()


def _checked_companions(X: Matrix, y: Any, weights: Any) -> tuple[Any, Any]:
    return y, check_weights(weights, X.shape[0], part=True)
