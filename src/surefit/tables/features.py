"""The columns of a matrix, and the filling of one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from surefit.compute.arrays import FloatArray, IntArray
from surefit.tables import limits
from surefit.tables.spellings import Labels
from surefit.tables.values import Values
lazy from surefit.compute.threads import spread

_BLOCK_CELLS = 2**17


@dataclass(frozen=True)
class Feature:
    """One column of the matrix.

    Of `kind` "value" it is `(x - centre) / scale`, where x is a `part` of `column` or, in a gap, `fill`.
    Of kind "missing" it is 1 in those gaps. Of kind "level" it is 1 where the label is one of `keys`.
    """

    name: str
    column: str
    kind: str
    part: str = ""
    fill: float = 0.0
    centre: float = 0.0
    scale: float = 1.0
    keys: tuple[str, ...] = ()
    #: The label that a level stands for.
    level: str = ""
    #: Whether this level also takes the labels that the fitted rows did not have.
    takes_new: bool = False


def fill_matrix(
    values: Values,
    features: Sequence[Feature],
    seen: dict[str, Sequence[str]],
    rows: IntArray | None,
    dtype: DTypeLike,
) -> FloatArray:
    """The features of `rows`, block by block so that each row crosses memory once.

    The features of kind "value" come first. `seen` has the keys of each category's known labels.
    """
    rows = np.arange(len(values)) if rows is None else rows
    limits.check_cells("the encoded table", len(rows), len(features))
    numeric = [feature for feature in features if feature.kind == "value"]
    width = len(numeric)
    places = [values.places[feature.column, feature.part] for feature in numeric]
    every_place = places == list(range(values.numbers.shape[1]))
    fill, centre, scale = (
        np.array([getattr(f, name) for f in numeric]) for name in ("fill", "centre", "scale")
    )
    has_gaps = any(feature.column in values.gaps for feature in numeric)
    scaled = centre.any() or (scale != 1).any()
    flags = [(j, values.places[f.column, f.part]) for j, f in enumerate(features) if f.kind == "missing"]
    levels: dict[str, list[int]] = defaultdict(list)
    for j, feature in enumerate(features):
        if feature.kind == "level":
            levels[feature.column].append(j)
    slots = {name: _slots(values.labels[name], features, own, seen[name]) for name, own in levels.items()}

    matrix: NDArray[Any] = np.zeros((len(rows), len(features)), dtype)
    direct = every_place and width == len(features) and matrix.dtype == np.float64
    step = max(_BLOCK_CELLS // max(len(features), values.numbers.shape[1], 1), 1)

    def fill_block(start: int) -> None:
        taken, out = rows[start : start + step], matrix[start : start + step]
        block = np.take(values.numbers, taken, axis=0, out=out if direct else None, mode="clip")
        for j, place in flags:
            out[:, j] = np.isnan(block[:, place])
        block = block if every_place else block[:, places]
        if has_gaps:
            np.copyto(block, fill, where=np.isnan(block))
        if scaled:
            block -= centre
            block /= scale
        if not direct:
            out[:, :width] = block
        starts = np.arange(len(taken)) * len(features)
        for name, slot_of_code in slots.items():
            slot = slot_of_code[values.labels[name].codes[taken]]
            out.reshape(-1)[(starts + slot)[slot >= 0]] = 1

    spread(fill_block, range(0, len(rows), step))
    return matrix


def _slots(labels: Labels, features: Sequence[Feature], own: list[int], seen: Sequence[str]) -> IntArray:
    """For each label of a column, the feature that it sets, or -1."""
    slots = dict.fromkeys(seen, -1) | {key: j for j in own for key in features[j].keys}
    new = next((j for j in own if features[j].takes_new), -1)
    return np.array([slots.get(key, new) for key in labels.keys])
