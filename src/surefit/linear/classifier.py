"""Predictions of linear classifiers, and the probabilities of those fitted by the log loss."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from surefit.compute.arrays import FloatArray
from surefit.compute.lazy import ClassifierMixin, by_partition
from surefit.linear.prediction import LinearModel, fitted_scores, require_floats


class LinearClassifier(ClassifierMixin, LinearModel):
    classes_: NDArray[Any]

    @by_partition
    def decision_function(self, X: Any) -> FloatArray:
        """The score of the second class (its log odds, under the log loss) or, with more, of each."""
        scores = fitted_scores(self, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @by_partition
    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        return np.asarray(self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)))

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
        scores = self.decision_function(X)
        if scores.ndim == 2:
            return np.asarray(special.softmax(scores, axis=1))
        odds = np.empty((len(scores), 2))
        with np.errstate(over="ignore"):
            odds[:, 0], odds[:, 1] = np.exp(scores), np.exp(-scores)
        odds += 1
        return np.reciprocal(odds, out=odds)

    @by_partition
    def predict_log_proba(self, X: Any) -> FloatArray:
        scores = self.decision_function(X)
        if scores.ndim == 2:
            return np.asarray(special.log_softmax(scores, axis=1))
        return np.asarray(special.log_expit(np.stack([-scores, scores], axis=1)))
