"""How many clusters are there, and are there any?

k-means divides anything, and even uniform noise earns a silhouette of 0.4. So each k's silhouette is
held against what k-means achieves on structureless data of the same shape.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surefit.compute import progress
from surefit.compute.arrays import FloatArray, IntArray, Matrix, dense_rows
from surefit.compute.inputs import check_rows
from surefit.compute.parameters import check_integer, random_generator
from surefit.compute.threads import single_threaded_blas
from surefit.kmeans.assignment import Assignment
from surefit.kmeans.lloyd import lloyd
from surefit.kmeans.search import nearest_centres
from surefit.kmeans.start import start
from surefit.kmeans.structureless import structureless
from surefit.metrics.silhouette import silhouette_score

#: Silhouettes and stability come from a random sample of at most this many rows.
SAMPLE_ROWS = 2000
MOST_COLUMNS = 20_000
_HALVES = 4
_STABLE = 0.7


@dataclass(frozen=True)
class KChoice:
    """The suggestion `k` and its `reason`, then the evidence, with an entry for each of `ks`."""

    k: int
    #: False means "no clear clusters": `k` then only cuts a continuum into convenient parts.
    clear: bool
    reason: str
    #: Where the curve of inertia bends most.
    elbow: int
    ks: IntArray
    inertia: FloatArray
    silhouette: FloatArray
    #: The best silhouette that structureless data of the same shape reached.
    baseline: FloatArray
    #: How well fits to random halves of the rows agree with the whole: the mean adjusted Rand index.
    stability: FloatArray
    #: How many rows the silhouettes and stability were measured on.
    sample_size: int

    def __str__(self) -> str:
        columns = zip(self.ks, self.inertia, self.silhouette, self.baseline, self.stability, strict=True)
        lines = [f"{k:3d} {i:12.6g} {s:10.3f} {b:13.3f} {a:9.2f}" for k, i, s, b, a in columns]
        return "\n".join([self.reason, "  k      inertia silhouette structureless stability", *lines])


def choose_k(X: Any, ks: Any = range(2, 11), *, random_state: Any = 0) -> KChoice:
    """Fit k-means for each of `ks`, and suggest one. Scale the columns first, if their units differ.

    The suggestion comes from the k that clearly beat structureless data, stable ones first. It has the best
    silhouette plus half its lead over such data.
    Values of k that the distinct rows cannot support are left out.

    >>> rng = np.random.default_rng(0)
    >>> choose_k(rng.normal(size=(300, 2)) + 10 * np.eye(3, 2).repeat(100, axis=0)).k
    3
    >>> choose_k(rng.uniform(size=(300, 2))).clear
    False
    """
    rng = random_generator(random_state)
    X = check_rows(X)
    n, d = X.shape
    if d > MOST_COLUMNS:
        raise ValueError(
            f"X has {d:,} columns, but choose_k takes at most {MOST_COLUMNS:,}; reduce them first"
        )
    sample = dense_rows(X, np.sort(rng.choice(n, min(n, SAMPLE_ROWS), replace=False)))
    ks = _usable(ks, sample)
    with single_threaded_blas():
        imitations = structureless(sample, rng)

    evidence = np.empty((4, len(ks)))
    with progress.task("choosing k", len(ks)) as report:
        for position, k in enumerate(ks.tolist()):
            report(position, f"k = {k}")
            fit = _fit(X, k, rng)
            labels = nearest_centres(sample, fit.centres)
            baseline = max(_silhouette(rows, _fit(rows, k, rng).labels) for rows in imitations)
            evidence[:, position] = (
                fit.inertia(),
                _silhouette(sample, labels),
                baseline,
                _stability(sample, labels, k, rng),
            )
    inertia, silhouette, baselines, stability = evidence
    best, clear, reason = _suggest(ks, silhouette, baselines, stability, len(sample))
    elbow = _elbow(np.r_[1, ks], np.r_[_fit(X, 1, rng).inertia(), inertia])
    return KChoice(
        int(ks[best]), clear, reason, elbow, ks, inertia, silhouette, baselines, stability, len(sample)
    )


def _usable(ks: Any, sample: FloatArray) -> IntArray:
    if not np.iterable(ks):
        raise ValueError(f"ks must list the numbers of clusters to try, such as range(2, 11), not {ks!r}")
    ks = np.unique([check_integer("each of ks", k) for k in ks])
    distinct = len({row.tobytes() for row in sample})
    most = min(distinct, len(sample) - 1)
    if not (ks := ks[(ks > 1) & (ks <= most)]).size:
        scope = f"ks must be from 2 to {most}" if most > 1 else "choosing k takes 3 rows, 2 of them distinct"
        raise ValueError(f"X has {len(sample):,} rows, {distinct:,} of them distinct, and {scope}")
    return ks  # type: ignore[no-any-return]


def _fit(X: Matrix, k: int, rng: np.random.Generator) -> Assignment:
    assignment = start(X, None, k, rng, init="k-means++", repaired=True)
    lloyd(assignment, 100, 1e-3)
    return assignment


def _silhouette(rows: FloatArray, labels: IntArray) -> float:
    return silhouette_score(rows, labels) if labels.min() < labels.max() else 0.0


def _stability(sample: FloatArray, labels: IntArray, k: int, rng: np.random.Generator) -> float:
    halves = (rng.permutation(sample)[: max(k, len(sample) // 2)] for _ in range(_HALVES))
    others = (nearest_centres(sample, _fit(half, k, rng).centres) for half in halves)
    return float(np.mean([adjusted_rand(labels, other, k) for other in others]))


def adjusted_rand(first: IntArray, second: IntArray, k: int) -> float:
    """scikit-learn's takes longer to check its input than the fits take."""
    table = np.bincount(first * k + second, minlength=k * k).reshape(k, k)
    both, rows, columns, every = (
        float(np.sum(counts * (counts - 1))) for counts in (table, table.sum(0), table.sum(1), table.sum())
    )
    chance, most = rows * columns / every, (rows + columns) / 2
    return (both - chance) / (most - chance) if most > chance else 1.0


def _suggest(
    ks: IntArray, silhouette: FloatArray, baseline: FloatArray, stability: FloatArray, n: int
) -> tuple[int, bool, str]:
    # About the most by which uniform, Gaussian and skewed data of 40 to 1,500 rows beat their own baselines.
    chance = 0.015 + baseline * (1 - baseline) * (0.08 + 3.3 / np.sqrt(n))
    beats = silhouette > baseline + chance
    stable = stability >= _STABLE
    best = int(np.lexsort((silhouette + beats * (silhouette - baseline) / 2, stable, beats))[-1])
    figures = f"{silhouette[best]:.2f}, against {baseline[best]:.2f} for structureless data of the same shape"
    if not beats[best]:
        verdict = (
            f"No clear clusters for k from {ks[0]} to {ks[-1]}. k = {ks[best]} is a convenient split, no more"
        )
        return best, False, f"{verdict}: its silhouette is {figures}."
    among = "" if silhouette[best] == silhouette.max() else " once chance and stability are allowed for"
    steadiness = "Random halves of the rows " + (
        "agree" if stable[best] else "disagree, so treat it with care"
    )
    edge = " It is the largest k tried, so try more." if best == len(ks) - 1 > 0 else ""
    verdict = f"k = {ks[best]} has the best silhouette{among}: {figures}."
    return best, True, f"{verdict} {steadiness} (stability {stability[best]:.2f}).{edge}"


def _elbow(ks: IntArray, inertia: FloatArray) -> int:
    """The k that lies farthest below the straight line between the ends of the curve of log inertia."""
    height = np.log(inertia + 1e-12 * inertia[0] + 1e-300)
    line = np.interp(ks, ks[[0, -1]], height[[0, -1]])
    return int(ks[1:][np.argmax((line - height)[1:])])
