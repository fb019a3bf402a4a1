"""An estimator together with the encoding that feeds it: a model of tables, not of matrices."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from surefit.compute.arrays import FloatArray, IntArray
from surefit.storage.calibration import Calibration
from surefit.storage.catalogue import ESTIMATORS, name_of
from surefit.tables import Checked, Encoding, ReadOptions, Table, check_table, open_table


@dataclass(frozen=True, eq=False)
class TableModel:
    """What a study saves. `predict` takes a path or a frame; `decide` takes rows that are already encoded.

    Attributes
    ----------
    threshold : with two classes, the least probability at which the second, positive one is predicted.
    costs : those of a false positive and a false negative, if they set the threshold.
    calibration : for a support vector machine.
    error_range : what to add to a predicted number for a 95% interval, from the errors on held-out rows.
    verdict : what the study found.
    """

    estimator: Any
    encoding: Encoding
    threshold: float = 0.5
    costs: tuple[float, float] | None = None
    calibration: Calibration | None = None
    error_range: tuple[float, float] | None = None
    verdict: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.encoding.target.classes if self.encoding.target else ()

    @property
    def positive(self) -> int | None:
        return 1 if len(self.classes) == 2 else None

    @property
    def gives_probabilities(self) -> bool:
        return self.calibration is not None or hasattr(self.estimator, "predict_proba")

    def predict(self, source: Any, **options: Any) -> pl.Series:
        """A value, class or cluster for each row of a table. What looks amiss in it is a `UserWarning`."""
        table, checked = self._checked(source, options)
        return for_every_row(self.labelled(self.decide(checked.matrix)), checked.rows, len(table))

    def predict_proba(self, source: Any, **options: Any) -> FloatArray:
        """For each row of a table, the probability of each of `classes`."""
        return self.probabilities(self._checked(source, options)[1].matrix)

    def open(self, source: Any, **options: Any) -> Table:
        """Read a table in the way that the fitted one was read."""
        return open_table(source, ReadOptions(**options), like=self.encoding.dialect)

    def probabilities(self, X: FloatArray) -> FloatArray:
        if not self.gives_probabilities:
            raise ValueError(f"a {type(self.estimator).__name__} gives no probabilities")
        if self.calibration:
            found = self.calibration.probabilities(self.estimator.decision_function(X))
        else:
            found = self.estimator.predict_proba(X)
        if found.shape[1] == len(self.classes):
            return found
        every = np.zeros((len(X), len(self.classes)))  # a fold may have lacked a rare class
        every[:, self.estimator.classes_] = found
        return every

    def decide(self, X: FloatArray) -> NDArray[Any]:
        """Values, indices into `classes`, or clusters."""
        if not self.classes:
            return np.asarray(self.estimator.predict(X))
        if self.gives_probabilities:
            return self.choose(self.probabilities(X))
        return np.asarray(np.searchsorted(self.estimator.classes_, self.estimator.predict(X)))

    def choose(self, probabilities: FloatArray) -> IntArray:
        if self.positive:
            return (probabilities[:, 1] >= self.threshold).astype(np.intp)
        return np.asarray(probabilities.argmax(axis=1))

    def labelled(self, decided: NDArray[Any]) -> pl.Series:
        """What `decide` gave, with classes spelled as the table had them."""
        target = self.encoding.target
        return (target.labels(decided) if target and target.classes else pl.Series(decided)).alias(
            "prediction"
        )

    def _checked(self, source: Any, options: dict[str, Any]) -> tuple[Table, Checked]:
        table = self.open(source, **options)
        checked = check_table(self.encoding, table)
        for note in (*table.notes, *checked.notes):
            if note.warning:
                warnings.warn(note.text, stacklevel=3)
        return table, checked

    def _check_fitted_state(self) -> None:
        if name_of(self.estimator) not in ESTIMATORS or type(self.encoding) is not Encoding:
            raise ValueError("a table model needs one of surefit's estimators and an encoding")
        self.estimator._check_fitted_state()
        self.encoding.validate()
        if self.estimator.n_features_in_ != len(self.encoding.features):
            raise ValueError("the estimator and the encoding disagree on the number of features")
        if len(getattr(self.estimator, "classes_", ())) != len(self.classes):
            raise ValueError("the estimator and the encoding disagree on the number of classes")
        if self.calibration and not (self.classes and self.estimator.decision_function_shape == "ovo"):
            raise ValueError("a calibration needs a decision for each pair of classes")
        false_positive, false_negative = self.costs or (1, 1)
        low, high = self.error_range or (0, 0)
        numbers = [
            false_positive,
            false_negative,
            low,
            high,
            *(vars(self.calibration).values() if self.calibration else ()),
        ]
        if not (0 <= self.threshold <= 1 and all(map(math.isfinite, numbers))):
            raise ValueError("the threshold, costs, error range or calibration are impossible")
        if not all(isinstance(sentence, str) for sentence in self.verdict):
            raise ValueError("the verdict is not text")


def for_every_row(values: pl.Series, rows: IntArray, height: int) -> pl.Series:
    """The `values` of some rows of a table as a column of it, with gaps in the others."""
    if len(rows) == height:
        return values
    return values.gather(
        pl.repeat(None, height, dtype=pl.Int64, eager=True).scatter(rows, np.arange(len(rows)))
    )
