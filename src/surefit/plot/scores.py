"""How well a classifier did: its confusions, its ranking, and whether its probabilities can be believed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from surefit.compute.arrays import BoolArray, FloatArray, IntArray
from surefit.compute.parameters import check_integer
from surefit.plot.cells import Shading, named_cells
from surefit.plot.look import BLUE, GREY, PALETTE, RED, SEQUENTIAL, canvas, colour_of, finish, key
from surefit.plot.rows import Groups, Sample, numbers, same_length
from surefit.plot.text import told_apart

_MOST_CLASSES = 30
_MOST_SCORES = 1_000_000
_MOST_CORNERS = 400  # of a curve, for each side
_DASHES = ("-", "--", "-.", ":")


@dataclass(frozen=True)
class Ranking:
    """The sorted scores of the positive rows and of the negative ones."""

    positives: FloatArray
    negatives: FloatArray

    @classmethod
    def of(cls, is_positive: BoolArray, scores: FloatArray) -> Ranking:
        return cls(np.sort(scores.compress(is_positive)), np.sort(scores.compress(~is_positive)))

    def flagged(self, thresholds: Any) -> tuple[IntArray, IntArray]:
        """How many positives, and how many negatives, score at least each threshold."""
        true, false = (len(side) - side.searchsorted(thresholds) for side in (self.positives, self.negatives))
        return true, false

    def corners(self) -> FloatArray:
        """Falling thresholds that trace a curve: every score or, of many, some from each side."""
        sides = (self.positives, self.negatives)
        picks = [
            side[np.linspace(0, len(side) - 1, min(len(side), _MOST_CORNERS)).round().astype(int)]
            for side in sides
        ]
        # The score just above a corner's is one too, or a run of ties would be cut across.
        corners = np.concatenate(picks)
        above = [side[np.minimum(side.searchsorted(corners, "right"), len(side) - 1)] for side in sides]
        return np.unique(np.concatenate([corners, *above]))[::-1]

    def auc(self) -> float:
        beaten = self.negatives.searchsorted(self.positives).sum()
        beaten_or_tied = self.negatives.searchsorted(self.positives, "right").sum()
        return float((beaten + beaten_or_tied) / 2 / len(self.positives) / len(self.negatives))

    def average_precision(self) -> float:
        true, false = self.flagged(self.positives)
        return float(np.mean(true / (true + false)))


def confusion_matrix(
    actual: Any, predicted: Any, *, classes: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Rows by actual and predicted class, shaded by their share of the actual class.

    `classes` names the labels, here and in the other figures. Of more than 30, it shows the most confused.
    """
    actual, predicted = np.asarray(actual), np.asarray(predicted)
    same_length(actual=len(actual), predicted=len(predicted))
    groups = Groups.of(np.concatenate([actual, predicted]), classes)
    truth, guess = groups.codes.reshape(2, -1)
    k, note = len(groups.names), ""
    totals, shown = np.bincount(truth, minlength=k), np.arange(k)
    if k > _MOST_CLASSES:
        errors = np.bincount(groups.codes[np.tile(truth != guess, 2)], minlength=k)
        shown = np.sort(np.argsort(-errors, kind="stable")[:_MOST_CLASSES])
        places = np.full(k, len(shown))
        places[shown] = range(len(shown))
        truth, guess, note = places[truth], places[guess], f"The {len(shown)} most confused of {k:,} classes."
    side = len(shown) + 1
    counts = np.bincount(truth.astype(np.intp) * side + guess, minlength=side**2).reshape(side, side)[
        :-1, :-1
    ]
    names = [groups.names[group] for group in shown]
    ax = named_cells(
        ax,
        counts / np.maximum(totals[shown, None], 1),
        Shading(SEQUENTIAL, 0, 1, "share of the actual class", root=len(shown) > 4),
        lambda row, column: f"{counts[row, column]:,}",
        (names, names),
        ("actual", "predicted"),
    )
    return finish(ax, notes=[note])


def roc(
    actual: Any,
    scores: Any,
    *,
    positive: Any = None,
    threshold: float | None = None,
    classes: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of positives found against the share of negatives flagged, as the threshold falls.

    `scores` are those of the `positive` label (by default the second), or have a column for each class.
    More than two classes get a curve each, against the rest. `threshold` marks one point.
    """

    def point(ranking: Ranking, thresholds: FloatArray) -> tuple[FloatArray, FloatArray]:
        true, false = ranking.flagged(thresholds)
        return false / len(ranking.negatives), true / len(ranking.positives)

    rankings, note = _rankings(actual, scores, positive, classes)
    ax = canvas(ax, "false positive rate", "true positive rate (recall)", height=4.2)
    keys = _curves(ax, rankings, point, ("AUC", Ranking.auc), threshold, steps=False)
    keys += ax.plot([0, 1], [0, 1], ":", color=GREY, label="chance")
    return finish(ax, keys, ["The figure beside each class is its AUC." * (len(rankings) > 1), note])


def precision_recall(
    actual: Any,
    scores: Any,
    *,
    positive: Any = None,
    threshold: float | None = None,
    classes: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """How many flagged rows are right, against how many positives are found. Arguments as for `roc`."""

    def point(ranking: Ranking, thresholds: FloatArray) -> tuple[FloatArray, FloatArray]:
        true, false = ranking.flagged(thresholds)
        return true / len(ranking.positives), np.where(true + false, true / np.maximum(true + false, 1), 1)

    rankings, note = _rankings(actual, scores, positive, classes)
    ax = canvas(ax, "recall", "precision", height=4.2)
    keys = _curves(
        ax, rankings, point, ("average precision", Ranking.average_precision), threshold, steps=True
    )
    if len(rankings) == 1:
        ((_, only),) = rankings.values()
        share = len(only.positives) / (len(only.positives) + len(only.negatives))
        keys.append(ax.axhline(share, linestyle=":", color=GREY, label="chance"))
    return finish(
        ax, keys, ["The figure beside each class is its average precision." * (len(rankings) > 1), note]
    )


def calibration(
    actual: Any, probabilities: Any, *, positive: Any = None, bins: int = 10, ax: Axes | None = None
) -> Axes:
    """How often the positive class came true against its probability, in bins of equal counts.

    With more than two classes, it is how often the likeliest class was right. Bars are 95% Wilson intervals.
    """
    groups, scores, sample = _scored(actual, probabilities, None)
    codes = groups.codes[sample.rows]
    if scores.min() < 0 or scores.max() > 1:
        raise ValueError("probabilities must lie from 0 to 1; use predict_proba, not decision_function")
    if len(groups.names) > 2:
        ranking = Ranking.of(scores.argmax(axis=1) == codes, scores.max(axis=1))
        ax = canvas(ax, "probability of the likeliest class", "share that were right", height=4.2)
    else:
        ranking = _two_classes(groups, codes, scores, positive)[1]
        ax = canvas(ax, "predicted probability", "share that were positive", height=4.2)
    every = np.sort(np.concatenate([ranking.positives, ranking.negatives]))
    count = min(check_integer("bins", bins), max(len(every) // 10, 1))
    edges = np.append(np.unique(every[np.arange(count) * len(every) // count]), np.inf)
    true, false = (-np.diff(side) for side in ranking.flagged(edges))
    n = true + false
    claimed, found, z = np.add.reduceat(every, every.searchsorted(edges[:-1])) / n, true / n, 1.96
    middle = (true + z**2 / 2) / (n + z**2)
    reach = z * np.sqrt(true * false / n + z**2 / 4) / (n + z**2)
    ax.vlines(claimed, middle - reach, middle + reach, color=BLUE, linewidth=1, alpha=0.6)
    keys = ax.plot(claimed, found, "o-", color=BLUE, markersize=4.5, label="the model, with 95% intervals")
    keys += ax.plot([0, 1], [0, 1], ":", color=GREY, label="perfect")
    return finish(ax, keys, [sample.note])


def _scored(actual: Any, scores: Any, classes: Sequence[Any] | None) -> tuple[Groups, FloatArray, Sample]:
    scores = np.asarray(scores)
    k = scores.shape[1] if scores.ndim == 2 else 2
    groups = Groups.of(actual, classes)
    if len(groups.names) < k and groups.values.dtype.kind in "iu" and set(groups.values) < set(range(k)):
        groups = Groups.of(actual, range(k))  # some class has no rows here
    if scores.ndim not in (1, 2) or len(groups.names) != k or np.count_nonzero(groups.sizes) < 2:
        raise ValueError(
            f"there are {np.count_nonzero(groups.sizes)} classes, and scores of shape {scores.shape};"
            " give at least two classes, and a column of scores for each (or with two, one column)"
        )
    same_length(actual=len(groups.codes), scores=len(scores))
    sample = Sample.of(len(scores), _MOST_SCORES // (k if k > 2 else 1))
    return groups, numbers(scores[sample.rows] if sample.note else scores, "scores"), sample


def _two_classes(groups: Groups, codes: IntArray, scores: FloatArray, positive: Any) -> tuple[int, Ranking]:
    index = groups.index(positive)
    return index, Ranking.of(codes == index, scores if scores.ndim == 1 else scores[:, index])


def _rankings(
    actual: Any, scores: Any, positive: Any, classes: Any
) -> tuple[dict[int, tuple[str, Ranking]], str]:
    groups, scores, sample = _scored(actual, scores, classes)
    codes = groups.codes[sample.rows]
    if len(groups.names) == 2 or positive is not None:
        pairs = [_two_classes(groups, codes, scores, positive)]
    else:
        pairs = [(index, Ranking.of(codes == index, column)) for index, column in enumerate(scores.T)]
    usable = {i: (groups.names[i], r) for i, r in pairs if len(r.positives) and len(r.negatives)}
    return usable, sample.note


def _curves(
    ax: Axes,
    rankings: dict[int, tuple[str, Ranking]],
    point: Callable[[Ranking, FloatArray], tuple[FloatArray, FloatArray]],
    measure: tuple[str, Callable[[Ranking], float]],
    threshold: float | None,
    *,
    steps: bool,
) -> list[Line2D]:
    """With more classes than colours, the three hardest are named and the rest are grey."""
    areas = {index: measure[1](ranking) for index, (_, ranking) in rankings.items()}
    few = len(rankings) <= len(PALETTE)
    named = list(rankings) if few else sorted(areas, key=areas.__getitem__)[:3]
    keys = []
    names = dict(zip(named, told_apart([rankings[index][0] for index in named], 24), strict=True))
    for index, (_, ranking) in rankings.items():
        curve = point(ranking, np.append(np.inf, ranking.corners()))
        (line,) = ax.plot(
            *curve, color="#B8C0C8", linewidth=0.7, drawstyle="steps-pre" if steps else "default"
        )
        if index in named:
            look = index if few and len(named) > 1 else named.index(index)
            line.set(color=colour_of(look), linestyle=_DASHES[look % len(_DASHES)], linewidth=1.8, zorder=3)
            area = f"{areas[index]:.3f}"
            line.set_label(f"{measure[0]} {area}" if len(named) == 1 else f"{names[index]}: {area}")
            keys.append(line)
        if threshold is not None and len(rankings) == 1:
            ax.plot(
                *point(ranking, np.array([threshold])),
                "o",
                color=RED,
                markeredgecolor="white",
                markersize=8,
                zorder=4,
            )
            keys.append(key(f"threshold {threshold:.3g}", RED))
    if not few:
        keys.append(Line2D([], [], color="#B8C0C8", label=f"{len(rankings) - 3:,} easier classes"))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return keys
