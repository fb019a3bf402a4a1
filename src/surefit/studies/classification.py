"""What the studies of classes share: the positive class, the scores, and how they are told."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.studies.exhibit import Exhibit, Score, Share, exhibit, shown
from surefit.studies.running import read_design
from surefit.tables import Design, Target
from surefit.tables.notes import counted, listed, quoted
from surefit.tables.spool import gathered, spans

_LEAST_PROBABILITY = 1e-15
_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "log_loss": "log loss",
}
_RARE_ROWS = 10


def read_classes(
    source: Any, target: str | int, positive: Any, least: int, **choices: Any
) -> tuple[Design, Target]:
    """A design in which two classes have `least` rows. Of just two classes, the positive is second."""
    design = read_design(source, target, classes=True, **choices)
    goal = design.target
    assert goal is not None
    counts = np.bincount(design.y)
    if counts[second := int(np.argsort(counts)[-2])] < least:
        raise ValueError(
            f"{design.table.source}: {quoted(goal.name)} is {quoted(goal.classes[second])} in only "
            f"{counted(int(counts[second]), 'row')}; to score on held-out rows, two classes need {least} each"
        )
    if positive is not None:
        require_two(goal, "--positive")
        if goal.find(positive) == 0:
            goal = replace(goal, classes=goal.classes[::-1], keys=goal.keys[::-1])
            design = replace(
                design, target=goal, y=gathered((1 - design.y[span] for span in spans(design.y)), design.y)
            )
    return design, goal


def require_two(target: Target, option: str) -> None:
    if len(target.classes) != 2:
        raise ValueError(
            f"{option} is for two classes, and {quoted(target.name)} has {len(target.classes)}: "
            f"{listed(target.classes, 6)}"
        )


def area_under_roc(is_member: Any, scores: FloatArray) -> float:
    """The chance that a member outscores a non-member, with ties as half.

    >>> area_under_roc(np.array([False, False, True, True]), np.array([0.1, 0.4, 0.35, 0.8]))
    0.75
    """
    members, others = (
        gathered((scores[span][is_member[span] == side] for span in spans(scores)), scores)
        for side in (True, False)
    )
    members.sort()
    others.sort()
    beaten = sum(
        others.searchsorted(members[span], "left").sum() + others.searchsorted(members[span], "right").sum()
        for span in spans(members)
    )
    return float(beaten / 2 / len(members) / len(others))


@dataclass(frozen=True, eq=False)
class Marks:
    """Predictions held against the truth. `y` and `predicted` index `classes`."""

    classes: tuple[str, ...]
    y: IntArray
    predicted: IntArray
    probabilities: FloatArray | None

    @cached_property
    def confusion(self) -> IntArray:
        count = len(self.classes)
        cells = (self.y[span].astype(np.intp) * count + self.predicted[span] for span in spans(self.y))
        return np.reshape(sum(np.bincount(part, minlength=count**2) for part in cells), (count, count))

    @cached_property
    def counts(self) -> IntArray:
        return np.asarray(self.confusion.sum(axis=1))

    @cached_property
    def scores(self) -> dict[str, float]:
        """With several classes, AUC is the mean of each one's against the rest."""
        present, right = np.flatnonzero(self.counts), self.confusion.diagonal()
        auc = log_loss = np.nan
        if (chances := self.probabilities) is not None:
            given = (np.take_along_axis(chances[span], self.y[span, None], 1)[:, 0] for span in spans(self.y))
            log_loss = float(
                -sum(np.log(np.maximum(p, _LEAST_PROBABILITY)).sum() for p in given) / len(self.y)
            )
            if len(present) > 1:
                judged = present[len(self.classes) == 2 :]
                auc = float(np.mean([area_under_roc(self.y == c, chances[:, c]) for c in judged]))
        return {
            "accuracy": Share(right.sum() / len(self.y)),
            "balanced_accuracy": Share(np.mean(right[present] / self.counts[present])),
            "auc": auc,
            "log_loss": log_loss,
        }

    @cached_property
    def baseline(self) -> dict[str, float]:
        """The scores of knowing only how common each class is."""
        shares = self.counts[self.counts > 0] / len(self.y)
        return {
            "accuracy": Share(shares.max()),
            "balanced_accuracy": Share(1 / len(shares)),
            "auc": 0.5,
            "log_loss": float(-shares @ np.log(shares)),
        }

    def numbers(self) -> dict[str, Any]:
        return {
            **self.scores,
            "baseline": self.baseline,
            "classes": self.classes,
            "confusion": self.confusion,
        }

    def verdict(self, target: str, rows: str) -> list[str]:
        accuracy, n = self.scores["accuracy"], len(self.y)
        # Wilson's interval, which holds up near 100%.
        middle = (accuracy * n + 1.92) / (n + 3.84)
        reach = 1.96 * np.sqrt(n * accuracy * (1 - accuracy) + 0.96) / (n + 3.84)
        sentences = [
            f"On {rows}, the model gets {quoted(target)} right {shown(accuracy)} of the time (95% interval "
            f"{middle - reach:.1%} to {middle + reach:.1%}), against {shown(self.baseline['accuracy'])} for "
            f"always answering {quoted(self.classes[int(self.counts.argmax())])}."
        ]
        if len(self.classes) == 2 and self.counts[1] and (flagged := self.confusion[:, 1].sum()):
            found = self.confusion[1, 1]
            sentences.append(
                f"It finds {found / self.counts[1]:.0%} of the rows that are {quoted(self.classes[1])}, and "
                f"is right in {found / flagged:.0%} of those that it calls so."
            )
        return sentences

    def warnings(self, remedy_for_missed: str) -> Iterator[str]:
        names = np.array(self.classes, object)
        if (rare := (self.counts > 0) & (self.counts < _RARE_ROWS)).any():
            yield (
                f"fewer than {_RARE_ROWS} scored rows are {listed(names[rare])}, too few to learn or judge "
                "well; gather more, or merge rare classes"
            )
        if self.scores["log_loss"] > self.baseline["log_loss"] > 0 and self.scores["auc"] < 0.6:
            yield "the model does no better than knowing how common each class is; look for other columns"
        elif (missed := ~rare & (self.confusion.diagonal() < 0.1 * self.counts)).any():
            yield (
                f"the model finds under a tenth of the rows that are {listed(names[missed])}; "
                f"{remedy_for_missed}"
            )

    def exhibits(self, heading: str, others: dict[str, dict[str, float]]) -> list[Exhibit]:
        """The scores beside `others`, the confusion matrix, and each class's precision and recall."""
        columns = {
            name: [value if isinstance(value, Share) else Score(value) for value in scores.values()]
            for name, scores in {heading: self.scores, "commonest class": self.baseline, **others}.items()
        }
        caption = (
            "AUC is 0.5 for a guess and 1 for a perfect ranking. A lower log loss means truer probabilities."
        )
        with np.errstate(invalid="ignore"):
            right = self.confusion.diagonal()
            quality = {
                "rows": self.counts,
                "precision": list(map(Share, right / self.confusion.sum(axis=0))),
                "recall": list(map(Share, right / self.counts)),
            }
        by_class = (
            "Precision: the share right among rows given this class. Recall: the share of the class found."
        )
        matrix = Exhibit(
            "Confusion matrix",
            ("actual \\ predicted", *self.classes),
            tuple((name, *row) for name, row in zip(self.classes, self.confusion.tolist(), strict=True)),
            "A row for each true class, and a column for each predicted one.",
            on_screen=10 if len(self.classes) <= 10 else 0,
        )
        return [
            exhibit("Scores", {"score": list(_NAMES.values()), **columns}, caption),
            matrix,
            exhibit("By class", {"class": self.classes, **quality}, by_class),
        ]

    def cost_verdict(self, costs: tuple[float, float]) -> str:
        (_, false_positives), (false_negatives, _) = self.confusion.tolist()
        cost = (costs[0] * false_positives + costs[1] * false_negatives) / len(self.y)
        blind = float(min(costs[0] * self.counts[0], costs[1] * self.counts[1]) / len(self.y))
        return f"Its mistakes cost {shown(cost)} a row, against {shown(blind)} for the cheaper fixed answer."
