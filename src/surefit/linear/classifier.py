"""Predictions of linear classifiers, and the probabilities of those fitted by the log loss."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy import special

from surefit.compute.arrays import FloatArray
from surefit.compute.lazy import ClassifierMixin, by_partition
from surefit.linear.prediction import (
    LinearModel,
    fitted_answers,
    fitted_scores,
    require_fitted,
    require_floats,
)
from surefit.linear.scores import block_probabilities, block_winners


class LinearClassifier(ClassifierMixin, LinearModel):
    classes_: NDArray[Any]

    @by_partition
    def decision_function(self, X: Any) -> FloatArray:
        """The score of the second class (its log odds, under the log loss) or, with more, of each."""
        scores = fitted_scores(self, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @by_partition
    def predict(self, X: Any) -> NDArray[Any]:
        require_fitted(self)
        winners = partial(block_winners, classes=self.classes_)
        return np.asarray(fitted_answers(self, X, winners, (), self.classes_.dtype))

    def _check_fitted_state(self) -> None:
        if np.ndim(self.classes_) != 1 or len(self.classes_) < 2:
            raise ValueError("classes_ should list at least two classes")
        outputs = 1 if len(self.classes_) == 2 else len(self.classes_)
        require_floats("coef_", self.coef_, (outputs, self.n_features_in_))
        require_floats("intercept_", self.intercept_, (outputs,))


class LogLossClassifier(LinearClassifier):
    @by_partition
    def predict_proba(self, X: Any) -> FloatArray:
        """The probability of each of `classes_`."""
        require_fitted(self)
        return np.asarray(fitted_answers(self, X, block_probabilities, (max(len(self.coef_), 2),)))

    @by_partition
    def predict_log_proba(self, X: Any) -> FloatArray:
        scores = self.decision_function(X)
        if scores.ndim == 2:
            return np.asarray(special.log_softmax(scores, axis=1))
        return np.asarray(special.log_expit(np.stack([-scores, scores], axis=1)))
