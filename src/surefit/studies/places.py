"""Places on the globe: reading them, distances with units, the centres of clusters, and GeoJSON."""

import json
import os
import re

import numpy as np
import polars as pl

from surefit.compute.arrays import FloatArray, IntArray
from surefit.dbscan import EARTH_RADIUS
from surefit.studies.cluster_profiles import group_means
from surefit.studies.exhibit import shown
from surefit.studies.results import DbscanStudy
from surefit.tables import Table, atomic_write
from surefit.tables.notes import quoted

_METRES = {"m": 1.0, "km": 1000.0, "mi": 1609.344, "ft": 0.3048}


def metres(distance: object) -> float:
    """
    >>> metres("500m"), metres("2.5 km")
    (500.0, 2500.0)
    """
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([a-z]+)", str(distance).strip().lower())
    if not match or match[2] not in _METRES or not float(match[1]):
        raise ValueError(
            "with --lat and --lon, --eps is a distance in m, km, mi or ft, such as 500m, not "
            f"{quoted(distance)}"
        )
    return float(match[1]) * _METRES[match[2]]


def distance_words(length: float) -> str:
    return f"{shown(length / 1000)} km" if length >= 1000 else f"{shown(length)} m"


def read_places(table: Table, lat: str, lon: str) -> FloatArray:
    """Latitude and longitude for every row, with NaN for a gap."""
    places = np.column_stack([table.numbers(name).to_numpy() for name in (lat, lon)])
    for degrees, name, kind, limit in zip(
        places.T, (lat, lon), ("latitude", "longitude"), (90, 360), strict=True
    ):
        if (beyond := np.abs(degrees) > limit).any():
            row = int(beyond.argmax())
            raise ValueError(
                f"{table.where(row)}: {quoted(table.find(name))} holds {degrees[row]:g}, and a {kind} lies "
                f"within ±{limit} degrees; check that latitude and longitude are not swapped, or pass --na "
                f"{degrees[row]:g}"
            )
    return places


def _unit_vectors(places: FloatArray) -> FloatArray:
    lat, lon = np.radians(places).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def centres_and_radii(places: FloatArray, labels: IntArray, count: int) -> tuple[FloatArray, FloatArray]:
    """Each cluster's centre, and the metres to its farthest place. Directions are averaged, not degrees.

    >>> centres_and_radii(np.array([[0, 178.0], [0, -176.0]]), np.array([0, 0]), 1)[0].round(6)
    array([[   0., -179.]])
    """
    points, members = _unit_vectors(places), labels >= 0
    x, y, z = group_means(points, labels, count).T
    centres = np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))
    chords = np.zeros(count)
    np.maximum.at(
        chords,
        labels[members],
        np.linalg.norm(points[members] - _unit_vectors(centres)[labels[members]], axis=1),
    )
    return centres, 2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1))


def write_geojson(study: DbscanStudy, path: str | os.PathLike[str]) -> None:
    """A point for each cluster's centre, and then one for each row that has a place."""
    if not study.geographic:
        raise ValueError("GeoJSON needs places; give --lat and --lon")
    count = len(study.centres)
    radii = centres_and_radii(study.X, study.labels, count)[1]
    sizes = np.bincount(study.labels[study.labels >= 0], minlength=count)
    centres = pl.DataFrame({"cluster": np.arange(count), "rows": sizes, "radius_m": radii.round(1)})
    assert isinstance(study.table, Table)
    rows = study.added[study.rows].with_columns(line=study.table.lines[study.rows])
    parts = (study.centres, centres.with_columns(point_type=pl.lit("centre"))), (study.X, rows)
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        separator = "\n"
        for places, facts in parts:
            for (lat, lon), properties in zip(places.tolist(), facts.iter_rows(named=True), strict=True):
                point = {
                    "type": "Point",
                    "coordinates": [lon if abs(lon) <= 180 else (lon + 180) % 360 - 180, lat],
                }
                file.write(
                    separator + json.dumps({"type": "Feature", "geometry": point, "properties": properties})
                )
                separator = ",\n"
        file.write("\n]}\n")
