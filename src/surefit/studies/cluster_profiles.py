"""What each cluster is like, in the table's own columns and units."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from surefit.compute.arrays import FloatArray, IntArray
from surefit.studies.exhibit import Exhibit, Share, shown
from surefit.tables import Design, Encoding, Feature

#: How many standard deviations from the table's mean make a trait worth telling.
_NOTABLE, _STRIKING = 0.4, 1.5
_MOST_TRAITS = 3


def by_size(labels: IntArray, count: int) -> tuple[IntArray, IntArray]:
    """The clusters from largest to smallest, and the labels renumbered in that order. Noise stays -1."""
    order = np.argsort(-np.bincount(labels[labels >= 0], minlength=count), kind="stable")
    return order, np.append(np.argsort(order), -1).astype(labels.dtype)[labels]


def group_means(values: FloatArray, labels: IntArray, count: int) -> FloatArray:
    """A row for each cluster. Gaps and noise are passed over, and a mean of nothing is NaN."""
    rows = np.flatnonzero(labels >= 0)
    members = sparse.csr_array((np.ones(len(rows)), (labels[rows], rows)), (count, len(labels)))
    gaps = np.isnan(values)
    with np.errstate(invalid="ignore"):
        if not gaps.any():
            return np.asarray(members @ values / members.sum(axis=1)[:, None])
        return np.asarray(members @ np.where(gaps, 0, values) / (members @ ~gaps))


class ClusterProfiles:
    """`standardised` has, for each cluster and feature, its mean's distance from the table's, in SDs."""

    def __init__(
        self, design: Design, encoding: Encoding, X: FloatArray, labels: IntArray, count: int
    ) -> None:
        self._features = encoding.features
        means, overall = group_means(X, labels, count), X.mean(axis=0)
        self.standardised = np.nan_to_num((means - overall) / np.maximum(X.std(axis=0), 1e-300))
        self.means = encoding.original_points(np.vstack([means, overall]))
        for j, feature in enumerate(self._features):
            if feature.kind == "value" and feature.column in design.values.gaps:  # a fill is no evidence
                known = design.values.numbers[:, [design.values.places[feature.column, feature.part]]]
                self.means[:, j] = np.append(group_means(known, labels, count), np.nanmean(known))
        self._others = {profile.column: profile.reference for profile in encoding.profiles}

    def describe(self, cluster: int) -> str:
        """The traits that set a cluster apart, strongest first."""
        scores, traits = self.standardised[cluster], dict[str, str]()
        for j in np.argsort(-np.abs(scores), kind="stable").tolist():
            if abs(scores[j]) < _NOTABLE or len(traits) == _MOST_TRAITS:
                break
            if trait := self._trait(self._features[j], float(scores[j]), float(self.means[cluster, j])):
                traits.setdefault(self._features[j].column, trait)
        return ", ".join(traits.values()) or "near the average in every column"

    def _trait(self, feature: Feature, score: float, mean: float) -> str | None:
        if feature.kind == "value":
            if np.isnan(mean) or feature.part not in ("", "days", "weekend"):
                return None
            words = ("early", "late") if feature.part == "days" else ("low", "high")
            name = feature.column if feature.part == "days" else feature.name
            return (
                f"{'very ' * (abs(score) > _STRIKING)}{words[score > 0]} {name} "
                f"({shown(_cell(feature, mean), 3)})"
            )
        if score > 0:
            return f"{feature.name} ({mean:.0%})"
        other = self._others[feature.column]  # of two levels, the one that has no feature
        return f"{feature.column} = {other} ({1 - mean:.0%})" if other and feature.kind == "level" else None

    def table(self, most_clusters: int = 50) -> Exhibit:
        kept = [*range(min(len(self.means) - 1, most_clusters)), len(self.means) - 1]
        return Exhibit(
            "Means by cluster",
            ("column", *map(str, kept[:-1]), "all rows"),
            tuple(self._rows(self.means[kept])),
            "In the columns' own units, leaving out gaps. For a category, the share of rows at that level.",
            on_screen=16 if len(kept) <= 21 else 0,
        )

    def _rows(self, means: FloatArray) -> Iterator[tuple[Any, ...]]:
        for feature, column in zip(self._features, means.T, strict=True):
            if feature.part in ("", "days", "weekend") or feature.kind != "value":
                name = feature.column if feature.kind == "value" and feature.part == "days" else feature.name
                yield name, *(_cell(feature, mean) for mean in column.tolist())


def _cell(feature: Feature, mean: float) -> Any:
    if feature.kind != "value" or feature.part == "weekend":
        return Share(mean)
    if feature.part == "days" and not np.isnan(mean):
        return str(pl.Series([round(mean)]).cast(pl.Date).cast(pl.String)[0])
    return mean


def dominance_warning(encoding: Encoding, X: FloatArray) -> list[str]:
    """Unscaled, the column in the smallest unit decides every distance."""
    variances = X.var(axis=0)
    if len(variances) < 2 or (share := variances.max() / variances.sum()) < max(0.8, 1.8 / len(variances)):
        return []
    name = encoding.features[int(variances.argmax())].name
    return [
        f'"{name}" holds {share:.0%} of the variance, so it alone decides the clusters; leave out --no-scale'
    ]
