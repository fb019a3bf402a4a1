"""What each cluster is like, in the table's own columns and units."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from surefit.compute.arrays import FloatArray, IntArray
from surefit.studies.exhibit import Exhibit, Share, shown
from surefit.tables import Design, Encoding, Feature
from surefit.tables.spool import gathered, spans, variances

#: How many standard deviations from the table's mean make a trait worth telling.
_NOTABLE, _STRIKING = 0.4, 1.5
_MOST_TRAITS = 3


def by_size(labels: IntArray, count: int) -> tuple[IntArray, IntArray]:
    """The clusters from largest to smallest, and the labels renumbered in that order. Noise stays -1."""
    sizes = np.sum([np.bincount(labels[span] + 1, minlength=count + 1)[1:] for span in spans(labels)], axis=0)
    order = np.argsort(-sizes, kind="stable")
    return order, np.append(np.argsort(order), -1).astype(labels.dtype)[labels]


def group_means(values: FloatArray, labels: IntArray, count: int) -> FloatArray:
    """A row for each cluster. Gaps and noise are passed over, and a mean of nothing is NaN."""
    sums, counts = np.zeros((2, count, values.shape[1]))
    for span in spans(values):
        own, gaps = labels[span], np.isnan(values[span])
        rows = np.flatnonzero(own >= 0)
        members = sparse.csr_array((np.ones(len(rows)), (own[rows], rows)), (count, len(own)))
        sums += members @ (np.where(gaps, 0, values[span]) if gaps.any() else values[span])
        counts += members @ ~gaps if gaps.any() else members.sum(axis=1)[:, None]
    with np.errstate(invalid="ignore"):
        return np.asarray(sums / counts)


class ClusterProfiles:
    """`standardised` has, for each cluster and feature, its mean's distance from the table's, in SDs."""

    def __init__(
        self, design: Design, encoding: Encoding, X: FloatArray, labels: IntArray, count: int
    ) -> None:
        self._features = encoding.features
        means, overall = group_means(X, labels, count), X.mean(axis=0)
        self.standardised = np.nan_to_num((means - overall) / np.maximum(np.sqrt(variances(X)), 1e-300))
        self.means = encoding.original_points(np.vstack([means, overall]))
        for j, feature in enumerate(self._features):
            if feature.kind == "value" and feature.column in design.values.gaps:  # a fill is no evidence
                numbers, place = design.values.numbers, design.values.places[feature.column, feature.part]
                known = gathered((numbers[span, [place]] for span in spans(numbers)), numbers)
                whole = known.mean(where=~np.isnan(known)) if len(spans(known)) > 1 else np.nanmean(known)
                self.means[:, j] = np.append(group_means(known, labels, count), whole)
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
                f"({shown(as_cell(feature, mean), 3)})"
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
                yield name, *(as_cell(feature, mean) for mean in column.tolist())


def as_cell(feature: Feature, mean: float) -> Any:
    if feature.kind != "value" or feature.part == "weekend":
        return Share(mean)
    if feature.part == "days" and not np.isnan(mean):
        return str(pl.Series([round(mean)]).cast(pl.Date).cast(pl.String)[0])
    return mean


def dominance_warning(encoding: Encoding, X: FloatArray) -> list[str]:
    """Unscaled, the column in the smallest unit decides every distance."""
    spreads = variances(X)
    if len(spreads) < 2 or (share := spreads.max() / spreads.sum()) < max(0.8, 1.8 / len(spreads)):
        return []
    name = encoding.features[int(spreads.argmax())].name
    return [
        f'"{name}" holds {share:.0%} of the variance, so it alone decides the clusters; leave out --no-scale'
    ]
