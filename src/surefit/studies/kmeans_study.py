"""Groups of similar rows, by k-means."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.parameters import check_integer
from surefit.kmeans import KChoice, KMeans, choose_k
from surefit.metrics.silhouette import silhouette_samples
from surefit.storage import TableModel
from surefit.studies.cluster_profiles import ClusterProfiles, as_cell, by_size, dominance_warning, group_means
from surefit.studies.exhibit import Exhibit, Score, Share, exhibit, shown
from surefit.studies.results import KMeansStudy
from surefit.studies.running import design_story, read_design, study_function, unwarned, whole_table
from surefit.tables import Design, Encoding, Feature, LargeDesign
from surefit.tables.notes import counted
from surefit.tables.spool import gathered, spans, variances

#: A row is an outlier at this many times its cluster's radius from the centre.
OUTLYING = 3.0
_SILHOUETTE_ROWS = 5000
_MOST_OUTLIERS_LISTED = 100


@study_function
def kmeans(
    source: Any, k: int | None = None, *, max_k: int = 10, scale: bool = True, seed: int = 0, **choices: Any
) -> KMeansStudy:
    """Divide a table's rows into `k` clusters, or into the best number from 2 to `max_k`, and describe them.

    Numbers are standardised, unless `scale` is false. `choices` are `features`, `drop`, `categorical`
    and the options of `read_table`.

    >>> shops = pl.DataFrame({"area": [10, 12, 11, 90, 95], "staff": [1, 2, 1, 9, 8]})
    >>> kmeans(shops, 2).labelled["cluster"].to_list()
    [0, 0, 0, 1, 1]
    """
    k = None if k is None else check_integer("-k", k)
    candidates = range(2, check_integer("--max-k", max_k, least=2) + 1)
    design = read_design(source, streams=True, **choices)
    if len(design) < (k or 3):
        wanted = f"-k {k} clusters" if k else "choosing k; pass -k"
        raise ValueError(f"{design.table.source} has {counted(len(design), 'row')}, too few for {wanted}")
    encoding = design.fit(scale=scale)
    X = design.matrix(encoding)
    choice = None if k else choose_k(X, candidates, random_state=seed)
    estimator = _fit(X, choice.k if choice else k or 1, seed)

    labels, sizes = estimator.labels_, estimator.cluster_sizes_
    profiles = ClusterProfiles(design, encoding, X, labels, len(sizes))
    descriptions = tuple(
        profiles.describe(cluster) if size else "empty" for cluster, size in enumerate(sizes)
    )
    sample, silhouettes = sampled_silhouettes(X, labels, seed)
    scores = gathered((estimator.outlier_score(X[span]) for span in spans(X)), X)
    numbers = {
        "rows": len(X),
        "k": len(sizes),
        "inertia": estimator.inertia_,
        "variance_explained": Share(max(0, 1 - estimator.inertia_ / (variances(X).sum() * len(X)))),
        "silhouette": float(silhouettes.mean()) if len(sample) else np.nan,
        "outliers": int((scores > OUTLYING).sum()),
    }
    clusters = {
        "cluster": range(len(sizes)),
        "rows": sizes,
        "share": list(map(Share, sizes / len(X))),
        "silhouette": list(map(Score, group_means(silhouettes[:, None], labels[sample], len(sizes))[:, 0])),
        "what sets it apart": descriptions,
    }
    sampled = f"silhouettes are those of {len(sample):,} rows drawn at random"
    return KMeansStudy(
        method="kmeans",
        title=f"k-means on {design.table.source}",
        source=design.table.source,
        verdict=_verdict(numbers, choice),
        warnings=(
            *design_story(design, warning=True),
            *([] if scale else dominance_warning(encoding, X)),
            *_warnings(estimator),
        ),
        exhibits=(
            exhibit("Clusters", clusters, "A silhouette near 1 is a distinct cluster; near 0, it blends in."),
            profiles.table(),
            *_outliers(design, encoding, X, estimator, scores),
            *_evidence(choice),
        ),
        numbers=numbers,
        notes=(*design_story(design, warning=False), *[sampled] * (0 < len(sample) < len(X))),
        columns=encoding.describe(),
        convergence=estimator.convergence_,
        seed=seed,
        model=TableModel(estimator, encoding),
        table=whole_table(design),
        rows=design.rows,
        X=X,
        labels=labels,
        added=pl.DataFrame({"cluster": labels}),
        choice=choice,
        descriptions=descriptions,
        profiles=profiles.standardised,
        sample=sample,
        silhouettes=silhouettes,
        outlier_scores=scores,
    )


def _fit(X: FloatArray, k: int, seed: int) -> KMeans:
    """The best of as many starts as are cheap, with its clusters numbered by size."""
    starts = int(np.clip(2e7 // (X.size * k), 1, 10))
    with unwarned():
        model = KMeans(k, n_init=starts, random_state=seed).fit(X)
    order, model.labels_ = by_size(model.labels_, k)
    model.cluster_centers_ = model.cluster_centers_[order]
    model.cluster_sizes_, model.cluster_radii_ = model.cluster_sizes_[order], model.cluster_radii_[order]
    return model


def sampled_silhouettes(X: FloatArray, labels: IntArray, seed: int) -> tuple[IntArray, FloatArray]:
    """Some rows that are not noise, and their silhouettes; or none, where they are undefined."""
    count = int(np.count_nonzero(labels >= 0))
    rows = np.arange(min(count, _SILHOUETTE_ROWS))
    if count > _SILHOUETTE_ROWS:
        rows = np.sort(np.random.default_rng(seed).choice(count, _SILHOUETTE_ROWS, replace=False))
    if count < len(labels):
        rows = np.flatnonzero(labels >= 0)[rows]
    if not 1 < len(np.unique(labels[rows])) < len(rows):
        return rows[:0], np.empty(0)
    return rows, silhouette_samples(X[rows], labels[rows])


def _verdict(numbers: dict[str, Any], choice: KChoice | None) -> tuple[str, ...]:
    noun = "group" if choice and not choice.clear else "cluster"
    silhouette = "" if np.isnan(numbers["silhouette"]) else f" (silhouette {numbers['silhouette']:.2f})"
    split = (
        f"The {numbers['rows']:,} rows are divided into {counted(numbers['k'], noun)}, "
        f"accounting for {numbers['variance_explained']:.0%} of the variance{silhouette}."
    )
    reasons = [choice.reason.replace("so try more", "so raise --max-k")] if choice else []
    far = (
        f"Outliers, at over {OUTLYING:g} times the usual distance from their centre: "
        f"{counted(numbers['outliers'], 'row')}."
    )
    opening = [split, *reasons] if noun == "cluster" else [*reasons, split]
    return (*opening, *[far] * bool(numbers["outliers"]))


def _warnings(model: KMeans) -> Iterator[str]:
    sizes = model.cluster_sizes_
    if not sizes.all():
        found = counted(int(np.count_nonzero(sizes)), "distinct row")
        yield f"the table has only {found}, so some of the {len(sizes)} clusters are empty; lower -k"
    if len(tiny := np.flatnonzero((sizes > 0) & (sizes < min(10, sizes.mean() / 20)))):
        which = f"cluster {tiny[0]} holds" if len(tiny) == 1 else f"clusters {tiny[0]} to {tiny[-1]} hold"
        yield (
            f"{which} only {counted(int(sizes[tiny].sum()), 'row')}: extreme values more than a group; "
            "check those rows, and consider the logarithm of skewed columns"
        )
    if not model.convergence_.converged:
        yield f"the fit {model.convergence_}, a sign that the rows have no sharp groups; try another -k"


def _outliers(
    design: Design, encoding: Encoding, X: FloatArray, model: KMeans, scores: FloatArray
) -> list[Exhibit]:
    rows = np.flatnonzero(scores > OUTLYING)
    rows = rows[np.argsort(-scores[rows], kind="stable")[:_MOST_OUTLIERS_LISTED]]
    if not len(rows):
        return []
    # A far row may be a centre in itself, so its odd column is judged against the whole table.
    oddest = [encoding.features[j] for j in np.abs(X[rows] - X.mean(axis=0)).argmax(axis=1)]
    columns = {
        design.table.grid.unit: [design.line(row) for row in rows.tolist()],
        "cluster": model.labels_[rows],
        "outlier score": scores[rows],
        "most unusual": [
            f"{feature.column} = {shown(_held(design, feature, row))}"
            for feature, row in zip(oddest, rows.tolist(), strict=True)
        ],
    }
    return [exhibit("Outliers", columns, "The score is the distance to the centre, in cluster radii.", 3)]


def _held(design: Design, feature: Feature, row: int) -> Any:
    """What a row holds in a feature's column. Of a large table, only the values are at hand."""
    if not isinstance(design, LargeDesign):
        return design.table.frame[row, feature.column]
    if labels := design.values.labels.get(feature.column):
        return labels.names[labels.codes[row]]
    part = "days" if (feature.column, "days") in design.values.places else feature.part
    value = float(design.values.numbers[row, design.values.places[feature.column, part]])
    return as_cell(replace(feature, kind="value", part=part), value)


def _evidence(choice: KChoice | None) -> list[Exhibit]:
    if choice is None:
        return []
    columns = {
        "k": choice.ks,
        "inertia": choice.inertia,
        "silhouette": list(map(Score, choice.silhouette)),
        "without structure": list(map(Score, choice.baseline)),
        "stability": list(map(Score, choice.stability)),
    }
    caption = "A k is clear if its silhouette beats that of structureless data of the same shape."
    return [exhibit("Choosing k", columns, caption, on_screen=0)]
