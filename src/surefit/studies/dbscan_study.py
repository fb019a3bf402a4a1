"""Dense regions and the noise between them, among places or among scaled columns."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.parameters import check_integer, check_number
from surefit.dbscan import DBSCAN, EpsChoice, choose_eps
from surefit.storage.table_model import TableModel, for_every_row
from surefit.studies import places
from surefit.studies.cluster_profiles import ClusterProfiles, by_size, dominance_warning
from surefit.studies.exhibit import Degrees, Exhibit, Share, exhibit, shown
from surefit.studies.results import DbscanStudy
from surefit.studies.running import read, read_design, study_function, told
from surefit.tables import Design, Encoding, Note, Role, Table
from surefit.tables.notes import counted, listed, quoted

_LATITUDES, _LONGITUDES = ("latitude", "lat"), ("longitude", "lon", "lng", "long")


@dataclass(frozen=True, eq=False)
class _Points:
    table: Table
    rows: IntArray
    X: FloatArray
    encoding: Encoding
    notes: list[Note]
    #: None for places.
    design: Design | None


@study_function
def dbscan(
    source: Any,
    eps: float | str | None = None,
    *,
    min_samples: int | None = None,
    lat: str | int | None = None,
    lon: str | int | None = None,
    scale: bool = True,
    seed: int = 0,
    **choices: Any,
) -> DbscanStudy:
    """Find clusters of any shape, where `min_samples` rows lie within `eps`. Both are chosen if not given.

    With `lat` and `lon`, distance is along the globe and `eps` has a unit, as in "500m". Otherwise numbers
    are standardised, unless `scale` is false. `choices` are `features`, `drop`, `categorical` and the
    options of `read_table`.

    >>> stops = pl.DataFrame({"lat": [51.5, 51.501, 51.502, 52.0], "lon": [-0.1, -0.1, -0.1, 0.3]})
    >>> dbscan(stops, "200m", min_samples=2, lat="lat", lon="lon").labels.tolist()
    [0, 0, 0, -1]
    """
    if (lat is None) != (lon is None):
        raise ValueError("--lat and --lon go together; give both")
    geographic = lat is not None
    radius = None if eps is None else places.metres(eps) if geographic else _plain_radius(eps)
    if min_samples is not None:
        check_integer("--min-samples", min_samples)
    points = (
        _places(source, str(lat), str(lon), **choices) if geographic else _columns(source, scale, **choices)
    )
    X, table, metric = points.X, points.table, "great_circle" if geographic else "euclidean"
    # The usual rule is twice the dimensions; a small table cannot afford that many.
    least = min_samples or max(5, min(2 * X.shape[1], len(X) // 20, 40))
    if len(X) < least:
        raise ValueError(f"{table.source} has {counted(len(X), 'row')}, fewer than --min-samples {least}")
    choice = None if radius else choose_eps(X, least, metric=metric, random_state=seed)
    radius = choice.eps if choice else radius or 0.0

    # The copy has no search built on the old numbers.
    estimator = copy.copy(DBSCAN(radius, min_samples=least, metric=metric).fit(X))
    count = estimator.n_clusters_
    labels = estimator.labels_ = by_size(estimator.labels_, count)[1]
    sizes = np.bincount(labels[labels >= 0], minlength=count)
    clusters: dict[str, Any] = {
        "cluster": range(count),
        "rows": sizes,
        "share": list(map(Share, sizes / len(X))),
    }
    exhibits: list[Exhibit] = []
    if points.design is None:
        centres, radii = places.centres_and_radii(X, labels, count)
        clusters |= {
            "latitude": list(map(Degrees, centres[:, 0])),
            "longitude": list(map(Degrees, centres[:, 1])),
        }
        clusters["radius (km)"] = radii / 1000
    else:
        profiles = ClusterProfiles(points.design, points.encoding, X, labels, count)
        centres = profiles.means[:-1]
        clusters["what sets it apart"] = list(map(profiles.describe, range(count)))
        exhibits += [profiles.table(most_clusters=8)] * bool(count)

    words = places.distance_words if geographic else shown
    noise = len(X) - int(sizes.sum())
    added = [pl.Series("cluster", labels), pl.Series("point_type", estimator.point_types_)]
    unit = " standard deviations" * (scale and not geographic)
    return DbscanStudy(
        method="dbscan",
        title=f"DBSCAN on {table.source}",
        source=table.source,
        verdict=(
            f"The {len(X):,} rows form {counted(count, 'cluster')}, leaving {noise:,} "
            f"({noise / len(X):.1%}) as noise.",
            f"A cluster grows wherever {least:,} rows lie within {words(radius)}{unit} of one.",
            *([_why(choice, words)] if choice else []),
        ),
        warnings=(*told(points.notes, warning=True), *_warnings(sizes, len(X), chosen=choice is not None)),
        exhibits=(exhibit("Clusters", clusters, "Largest first.", on_screen=10), *exhibits),
        numbers={"rows": len(X), "clusters": count, "noise": noise, "eps": radius, "min_samples": least},
        notes=told(points.notes, warning=False),
        columns=points.encoding.describe(),
        seed=seed,
        model=TableModel(estimator, points.encoding),
        table=table,
        rows=points.rows,
        X=X,
        labels=labels,
        added=pl.DataFrame([for_every_row(column, points.rows, len(table)) for column in added]),
        geographic=geographic,
        choice=choice,
        centres=centres,
    )


def _plain_radius(eps: float | str) -> float:
    try:
        number = float(eps)
    except ValueError:
        raise ValueError(
            f"--eps takes a number, not {quoted(eps)}; a unit such as m needs --lat and --lon"
        ) from None
    return check_number("--eps", number, above=0)


def _places(source: Any, lat: str, lon: str, **choices: Any) -> _Points:
    for option in ("features", "drop", "categorical"):
        if choices.pop(option, None):
            raise ValueError(f"with --lat and --lon only the place counts, so leave out --{option}")
    table = read(source, **choices)
    names = [table.find(lat), table.find(lon)]
    if names[0] == names[1]:
        raise ValueError(f"--lat and --lon both name {quoted(names[0])}")
    X, notes = places.read_places(table, *names), list(table.notes)
    gaps = np.isnan(X).any(axis=1)
    rows, X = np.flatnonzero(~gaps), X[~gaps]
    if not len(rows):
        raise ValueError(f"{table.source}: no row has both {quoted(names[0])} and {quoted(names[1])}")
    if gaps.any():
        left_out = (
            f"left out {counted(int(gaps.sum()), 'row')} with no place, the first at "
            f"{table.where(int(gaps.argmax()))}"
        )
        notes.append(Note(f"{left_out}; fill in both columns to cluster them", warning=True))
    if (at_zero := int((X == 0).all(axis=1).sum())) > 1:
        notes.append(
            Note(f"{at_zero:,} rows lie at exactly 0, 0, which often means unknown; if so, pass --na 0", True)
        )
    return _Points(table, rows, X, Encoding.plain(names, table.dialect, seen=X), notes, None)


def _columns(source: Any, scale: bool, **choices: Any) -> _Points:
    design = read_design(source, **choices)
    if not (choices.get("features") or choices.get("categorical")):
        design = _without_categories(design)
    table, encoding = design.table, design.fit(scale=scale)
    X, notes = design.matrix(encoding), [*table.notes, *design.notes]
    notes += [Note(text, warning=True) for text in ([] if scale else dominance_warning(encoding, X))]
    used = {feature.column for feature in encoding.features}
    lat, lon = (
        next((n for n in map(table.names.match, names) if n in used), None)
        for names in (_LATITUDES, _LONGITUDES)
    )
    if lat and lon:
        remedy = f"for distances on the globe, pass --lat {quoted(lat)} --lon {quoted(lon)}"
        notes.append(Note(f"latitude and longitude were used as plain numbers; {remedy}", warning=True))
    return _Points(table, design.rows, X, encoding, notes, design)


def _without_categories(design: Design) -> Design:
    """Two levels lie further apart than most values of eps, so the clusters would merely be the levels."""
    names = [role.column for role in design.roles if role.role == "category"]
    if not names or len(names) == sum(role.used for role in design.roles):
        return design
    reason = "a category would cut every cluster along its levels"
    roles = tuple(
        Role(role.column, "dropped", reason) if role.column in names else role for role in design.roles
    )
    note = Note(f"set aside {listed(names, 10)}: {reason} (--features uses it)")
    return replace(design, roles=roles, notes=(*design.notes, note))


def _why(choice: EpsChoice, words: Callable[[float], str]) -> str:
    if choice.stable_range is None:
        return (
            "There are no clear clusters: no range of eps gives a steady result, so this one makes most "
            "rows core."
        )
    low, high = map(words, choice.stable_range)
    return f"That eps was chosen because the clusters hardly change from {low} to {high}."


def _warnings(sizes: IntArray, rows: int, *, chosen: bool) -> Iterator[str]:
    hint = "" if chosen else ", or leave it out to have one chosen"
    if sizes.sum() < 0.5 * rows:
        yield (
            f"{'most rows are' if len(sizes) else 'every row is'} noise; lower --min-samples or raise "
            f"--eps{hint}"
        )
    elif sizes[0] > 0.95 * sizes.sum():
        yield f"one cluster holds nearly all the clustered rows; to look inside it, lower --eps{hint}"
