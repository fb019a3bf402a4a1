"""Groups of similar rows, by k-means."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.parameters import check_integer
from surefit.kmeans import KChoice, KMeans, choose_k
from surefit.metrics.silhouette import silhouette_samples
from surefit.storage import TableModel
from surefit.studies.cluster_profiles import ClusterProfiles, by_size, dominance_warning, group_means
from surefit.studies.exhibit import Exhibit, Score, Share, exhibit, shown
from surefit.studies.results import KMeansStudy
from surefit.studies.running import design_story, read_design, study_function, unwarned
from surefit.tables import Design, Encoding
from surefit.tables.notes import counted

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
    design = read_design(source, **choices)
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
    scores = estimator.outlier_score(X)
    numbers = {
        "rows": len(X),
        "k": len(sizes),
        "inertia": estimator.inertia_,
        "variance_explained": Share(max(0, 1 - estimator.inertia_ / (X.var(axis=0).sum() * len(X)))),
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
        table=design.table,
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
    rows = np.flatnonzero(labels >= 0)
    if len(rows) > _SILHOUETTE_ROWS:
        rows = np.sort(np.random.default_rng(seed).choice(rows, _SILHOUETTE_ROWS, replace=False))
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
    oddest = [encoding.features[j].column for j in np.abs(X[rows] - X.mean(axis=0)).argmax(axis=1)]
    frame = design.table.frame
    columns = {
        design.table.grid.unit: list(map(str, design.table.lines[rows])),
        "cluster": model.labels_[rows],
        "outlier score": scores[rows],
        "most unusual": [
            f"{name} = {shown(frame[int(row), name])}" for name, row in zip(oddest, rows, strict=True)
        ],
    }
    return [exhibit("Outliers", columns, "The score is the distance to the centre, in cluster radii.", 3)]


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
