"""Each metric as a norm on suitable points, so that one set of searches serves them all.

Cosine distance is half the squared chord between unit vectors, and an angle on the globe grows with the
chord between two places. Chords know nothing of poles or of the date line.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from surefit.compute.arrays import BoolArray, FloatArray, Matrix, read_only, values_per_row
from surefit.compute.blocks import spans
from surefit.compute.jit import kernel
from surefit.compute.parameters import check_choice, check_number
from surefit.compute.threads import spread
from surefit.dbscan.ball import CHEBYSHEV, EUCLIDEAN, MANHATTAN, Ball

#: The Earth's mean radius, in metres.
EARTH_RADIUS = 6_371_008.8

PRECOMPUTED = "precomputed"

#: Unit vectors carry rounding errors. A chord this much over eps counts as a tie, and so as within it.
_CHORD_ERROR = 1e-15


@dataclass(frozen=True)
class Metric:
    """A norm of the difference between rows."""

    norm: int = EUCLIDEAN

    def points(self, X: Matrix, dense: bool) -> Matrix:
        """The rows of X as points to search, in an array if `dense` and otherwise in a CSR matrix."""
        if dense:
            return X if isinstance(X, np.ndarray) else X.toarray(order="C")
        return sparse.csr_array(X, dtype=np.float64)

    def ball(self, eps: float) -> Ball:
        return Ball.of(self.norm, eps)

    def distances(self, between_points: FloatArray) -> FloatArray:
        """Distances between points, as distances between the rows that they came from."""
        return between_points

    def outcasts(self, points: Matrix, eps: float) -> BoolArray | None:
        """Rows that have no neighbours, however close their points are."""
        return None


class Cosine(Metric):
    """A row of zeros has no direction, and is at distance 1 from every row. It gets an axis of its own."""

    def points(self, X: Matrix, dense: bool) -> Matrix:
        X = super().points(X, dense)
        n_rows, n_columns = X.shape
        values = read_only(X.reshape(-1) if dense else X.data)
        starts = np.arange(n_rows + 1) * n_columns if dense else X.indptr.astype(np.int64)
        # In an array, the last axis is a spare column, so each row starts one place later than the last.
        units, empty = np.zeros(len(values) + n_rows * dense), np.empty(n_rows, np.bool_)
        blocks = spans(n_rows, 4 * values_per_row(X))
        spread(lambda s: _normalise(values, starts, s.start, s.stop, int(dense), units, empty), blocks)
        if dense:
            units[n_columns :: n_columns + 1] = empty
            return units.reshape(n_rows, -1)
        parts = [sparse.csr_array((units, X.indices, X.indptr), X.shape), sparse.csr_array(empty[:, None])]
        return sparse.hstack(parts, "csr", np.float64)

    def ball(self, eps: float) -> Ball:
        return Ball.of(EUCLIDEAN, math.sqrt(2 * min(eps, 3)) + _CHORD_ERROR)

    def distances(self, between_points: FloatArray) -> FloatArray:
        return between_points**2 / 2

    def outcasts(self, points: Matrix, eps: float) -> BoolArray | None:
        last = points[:, [-1]]
        empty: BoolArray = (last if isinstance(last, np.ndarray) else last.toarray()).ravel() > 0
        return empty if eps < 1 and empty.any() else None


@dataclass(frozen=True)
class Sphere(Metric):
    """Latitude and longitude, with distance measured along the surface."""

    name: str = "haversine"
    half_turn: float = math.pi
    radius: float = 1.0
    advice: str = 'for degrees, use metric="great_circle", with eps in metres'

    def points(self, X: Matrix, dense: bool) -> Matrix:
        if X.shape[1] != 2:
            raise ValueError(
                f'metric="{self.name}" needs 2 columns, latitude and longitude, not {X.shape[1]}'
            )
        X = read_only(super().points(X, True))
        for column, name, turns in (0, "latitude", 0.5), (1, "longitude", 2):
            beyond = np.abs(X[:, column]) > X.dtype.type(turns * self.half_turn)
            if beyond[row := beyond.argmax()]:
                limit = turns * self.half_turn
                raise ValueError(
                    f"{name} {X[row, column]:.9g} (row {row}, column {column}) is beyond ±{limit:.5g}, "
                    f'the range for metric="{self.name}"; {self.advice}'
                )
        points = np.empty((len(X), 3))
        spread(lambda s: _unit_vectors(X[s], math.pi / self.half_turn, points[s]), spans(len(X), 50))
        return points

    def ball(self, eps: float) -> Ball:
        return Ball.of(EUCLIDEAN, 2 * math.sin(min(eps / self.radius, math.pi) / 2) + _CHORD_ERROR)

    def distances(self, between_points: FloatArray) -> FloatArray:
        return 2 * self.radius * np.arcsin(np.minimum(between_points / 2, 1))


_METRICS = {
    **dict.fromkeys(("euclidean", "l2"), Metric(EUCLIDEAN)),
    **dict.fromkeys(("manhattan", "cityblock", "l1"), Metric(MANHATTAN)),
    **dict.fromkeys(("chebyshev", "infinity"), Metric(CHEBYSHEV)),
    "cosine": Cosine(),
    "haversine": Sphere(),
    "great_circle": Sphere(EUCLIDEAN, "great_circle", 180, EARTH_RADIUS, "give degrees, with latitude first"),
}


def metric_named(name: Any, p: Any = None) -> Metric | None:
    """None stands for precomputed distances. `p` is the power of "minkowski"."""
    check_choice("metric", name, [*_METRICS, "minkowski", PRECOMPUTED])
    if name != "minkowski":
        return _METRICS.get(name)
    norms = {2: EUCLIDEAN, 1: MANHATTAN, math.inf: CHEBYSHEV}
    if (power := 2 if p is None else check_number("p", p, finite=False)) not in norms:
        raise ValueError(f'p must be 1, 2 or infinity for metric="minkowski", not {p!r}')
    return Metric(norms[power])


def searched_densely(X: Matrix) -> bool:
    """Sparse rows that are narrow or well filled are searched faster as an array."""
    return isinstance(X, np.ndarray) or X.shape[1] <= max(96, 8 * values_per_row(X))


@kernel
def _normalise(
    values: FloatArray, starts: Any, first: int, stop: int, spare: int, out: FloatArray, empty: BoolArray
) -> None:
    for i in range(first, stop):
        row, largest, square = values[starts[i] : starts[i + 1]], 0.0, 0.0
        for value in row:
            largest = max(largest, abs(value))
        empty[i] = largest == 0
        if largest:
            unit = out[starts[i] + i * spare :]
            for f in range(len(row)):
                unit[f] = row[f] / largest  # so that no square underflows
                square += unit[f] * unit[f]
            for f in range(len(row)):
                unit[f] /= math.sqrt(square)


@kernel
def _unit_vectors(X: FloatArray, radians: float, out: FloatArray) -> None:
    for i in range(len(X)):
        latitude, longitude = X[i, 0] * radians, X[i, 1] * radians
        out[i, 0] = math.cos(latitude) * math.cos(longitude)
        out[i, 1] = math.cos(latitude) * math.sin(longitude)
        out[i, 2] = math.sin(latitude)
