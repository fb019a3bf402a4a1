"""Finding a range of eps over which the clustering hardly changes.

As eps grows, fragments first gather into clusters, which then stay much the same for a while, and
later merge. A range is *stable* if no step in it changes much, and its two ends still agree. Its score
is its length times the detail of its clusterings, since a long range with nearly all rows in one cluster
says little. Later ranges hold mergers of the earlier ones' clusters, so the first good one is chosen.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from surefit.compute.arrays import IntArray

# Adjusted Rand indices, with noise as a group of its own.
_FROM_STEP_TO_STEP = 0.96
_FROM_END_TO_END = 0.9

_FEWEST_STEPS = 2
_MOST_STEPS = 24  # beyond this, length counts for nothing more, so far-flung groups do not hide their parts
_GOOD = 0.65  # of the best score


@dataclass(frozen=True)
class Partition:
    """A clustering, with noise as group 0."""

    groups: IntArray
    sizes: IntArray

    @staticmethod
    def of(labels: IntArray) -> Partition:
        return Partition((labels + 1).astype(np.int32), np.bincount(labels + 1))

    @property
    def n_clusters(self) -> int:
        return len(self.sizes) - 1

    @property
    def noise_share(self) -> float:
        return float(self.sizes[0] / len(self.groups))

    @property
    def detail(self) -> float:
        """The logarithm of the effective number of clusters, times the share of rows that are in one.

        It is 0 for mostly noise, and for one cluster with mere specks in its noise.
        """
        noise, clusters = self.sizes[0], self.sizes[1:]
        if self.noise_share >= 0.5 or clusters.sum() - clusters.max() <= noise / 2:
            return 0.0
        return (1 - self.noise_share) * -float(np.log(np.square(clusters / clusters.sum()).sum()))

    def agreement(self, other: Partition) -> float:
        """The adjusted Rand index."""
        shared = np.unique(self.groups * np.int64(len(other.sizes)) + other.groups, return_counts=True)[1]
        ours, theirs, both = (float((n * (n - 1.0)).sum()) for n in (self.sizes, other.sizes, shared))
        if ours == theirs == both:
            return 1.0
        by_chance = ours * theirs / (len(self.groups) * (len(self.groups) - 1))
        return (both - by_chance) / ((ours + theirs) / 2 - by_chance)


class Steps(NamedTuple):
    """A range of a sweep, both ends included."""

    first: int
    last: int


def best_stable_range(sweep: list[Partition]) -> Steps | None:
    scores = _stable_ranges(sweep)
    if not scores:
        return None
    good = _GOOD * max(scores.values())
    earliest = next(steps for steps, score in scores.items() if score >= good)
    return max((steps for steps in scores if steps.first < earliest.last), key=scores.__getitem__)


def _stable_ranges(sweep: list[Partition]) -> dict[Steps, float]:
    """The longest stable range from each step, in order, with its score."""
    agreement = functools.cache(lambda i, j: sweep[i].agreement(sweep[j]))
    details = np.array([partition.detail for partition in sweep])
    scores, last = {}, 0
    for first in np.flatnonzero(details).tolist():
        last = max(first, last)
        while (
            last + 1 < min(len(sweep), first + _MOST_STEPS + 1)
            and details[last + 1]
            and agreement(last, last + 1) >= _FROM_STEP_TO_STEP
            and agreement(first, last + 1) >= _FROM_END_TO_END
        ):
            last += 1
        if last - first >= _FEWEST_STEPS:
            scores[Steps(first, last)] = (last - first) * float(details[first : last + 1].mean())
    return scores
