"""The counts behind a two-class report's threshold slider."""

from dataclasses import dataclass

import numpy as np

from surefit.plot.scores import Ranking
from surefit.studies.results import LogisticStudy
from surefit.studies.study import Study

_STEPS = 1000


@dataclass(frozen=True)
class Slider:
    """At each threshold, how many held-out positives (`true`) and negatives (`false`) reach it.

    The page gets these counts, which are exact for any number of rows, and no row's own prediction.
    """

    thresholds: list[float]
    true: list[int]
    false: list[int]
    #: Where the model's own threshold is among them.
    saved: int
    #: Of a false positive and a false negative.
    costs: tuple[float, float]

    @classmethod
    def of(cls, study: Study) -> Slider | None:
        if not isinstance(study, LogisticStudy) or len(study.classes) != 2:
            return None
        thresholds = np.union1d(np.arange(_STEPS + 1) / _STEPS, study.model.threshold)
        true, false = Ranking.of(study.y[study.scored] == 1, study.probabilities[:, 1]).flagged(thresholds)
        saved = int(thresholds.searchsorted(study.model.threshold))
        return cls(thresholds.tolist(), true.tolist(), false.tolist(), saved, study.costs or (1, 1))
