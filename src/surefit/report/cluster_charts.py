"""The figures of a clustering, and how to read each."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from surefit import plot
from surefit.report.drawing import Chart
from surefit.studies.results import DbscanStudy, KMeansStudy, TableStudy

_PROJECTED = (
    " The axes mix all the columns to show the most spread, so clusters that overlap here may still be apart."
)


def own_units(study: TableStudy, **others: Any) -> dict[str, Any]:
    """What a figure of `study.X` needs to show the table's own names and units."""
    encoding = study.model.encoding
    return {"names": encoding.feature_names, "units": (encoding.centres, encoding.scales)} | others


def kmeans(study: KMeansStudy) -> Iterator[Chart]:
    model, labels = study.model.estimator, own_units(study)
    yield Chart(
        "Clusters",
        "Each point is a row, and each number marks a centre." + _PROJECTED * (study.X.shape[1] > 2),
        partial(plot.clusters, model, study.X, **labels),
    )
    yield Chart(
        "What sets them apart",
        "Each cluster's mean, in the column's own units. Orange is above the whole table's mean and blue"
        " is below.",
        partial(plot.cluster_profiles, model, study.X, **labels),
    )
    if study.choice is not None:
        yield Chart(
            "Silhouette by k",
            "Higher is better, but only the lead over data with no structure is evidence of real clusters.",
            partial(plot.silhouette_by_k, study.choice),
        )
        yield Chart(
            "Elbow",
            "More clusters always fit closer. A sharp bend is where more stop helping; a smooth curve"
            " favours no k.",
            partial(plot.elbow, study.choice),
        )
    if len(study.sample):
        sampled = f" These are {len(study.sample):,} of the {len(study.X):,} rows." * (
            len(study.sample) < len(study.X)
        )
        yield Chart(
            "Silhouette by row",
            "A bar for each row: near 1 it is well inside its cluster, near 0 on a border, and below 0"
            " closer to another." + sampled,
            partial(plot.silhouettes, study.labels[study.sample], values=study.silhouettes),
        )


def dbscan(study: DbscanStudy) -> Iterator[Chart]:
    model = study.model.estimator
    kinds = "Core points have enough neighbours within eps, border points are near one, the rest are noise."
    if study.geographic:
        yield Chart("Map", kinds + " Cluster 0 is the largest.", partial(plot.cluster_map, model, study.X))
    else:
        yield Chart(
            "Core, border and noise",
            kinds + _PROJECTED * (study.X.shape[1] > 2),
            partial(plot.point_types, model, study.X, **own_units(study)),
        )
    if study.choice is not None:
        yield Chart(
            "k-distance curve",
            "The eps that each row needs to be core. Where the curve turns sharply up, clusters end and"
            " noise begins.",
            partial(plot.k_distances, study.choice, metres=study.geographic),
        )
        yield Chart(
            "Sweep of eps",
            "A wide, flat stretch in the number of clusters is a result that does not hang on the exact eps.",
            partial(plot.eps_sweep, study.choice, metres=study.geographic),
        )
