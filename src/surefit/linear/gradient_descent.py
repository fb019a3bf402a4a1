"""The estimators that learn by gradient descent."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np

from surefit.compute import progress
from surefit.compute.arrays import FloatArray, Matrix
from surefit.compute.inputs import check_rows, check_weights
from surefit.compute.lazy import RegressorMixin, by_partition
from surefit.compute.parameters import check_choice, check_flag, check_integer, check_number, random_generator
from surefit.compute.targets import check_labels, check_targets, encode_labels
from surefit.compute.threads import single_threaded_blas
from surefit.linear.classifier import LogLossClassifier
from surefit.linear.descent import Course, Outcome, Plan, descend, set_out
from surefit.linear.history import History
from surefit.linear.losses import SQUARED, Loss, class_targets, log_loss_of
from surefit.linear.objective import Objective
from surefit.linear.prediction import LinearModel, fitted_scores, require_floats
from surefit.linear.separation import SEPARATED, SeparationWarning
from surefit.linear.standardising import Moments

_STEPS = 10_000  # what the default number of epochs aims at
_REMEDY = "A flat loss curve can hide that. Raise epochs, or use learning_rate='auto' on full batches."


class _GradientDescent(LinearModel):
    """
    Parameters
    ----------
    optimizer : "gd" or "adam"
    learning_rate : float or "auto"
        A number gives the textbook method: a constant rate, from zero, on the columns as they are.
        "auto" standardises the columns inside the fit, and chooses the rate as it goes.
    epochs : int or None
        None allows enough for about 10,000 steps, and at least 20. Full-batch descent at the automatic
        rate stops as soon as it has converged; the other kinds run every epoch.
    batch_size : int or None
        None takes all the rows for each step.
    alpha : float or None
        The penalty, on the scale of `Ridge` and `LogisticRegression`. None means no penalty, except
        that the classifier at the automatic rate takes `LogisticRegression`'s default of 1.
    fit_intercept : bool
    tol : float or None
        The fit counts as converged if at most this share of the objective remains removable. None
        means 1e-10 for full-batch descent at the automatic rate, and otherwise 1e-3.
    validation_fraction : float or None
        The share of the rows to hold out and score after each epoch. None means none, or with
        `early_stopping`, a tenth.
    early_stopping : bool
        Stop after `patience` epochs with no new lowest validation loss, and keep the best epoch.
    patience : int
    shuffle : bool
        Deal the batches afresh for each epoch, rather than in the order of the rows.
    record_path : bool
        Keep each epoch's coefficients in `history_`.
    random_state : int, Generator, RandomState or None
    verbose : int

    Attributes
    ----------
    coef_, intercept_, n_iter_
    history_ : dict of arrays
        With an entry for each epoch: "loss" and, where they apply, "accuracy", "validation_loss",
        "validation_accuracy", "coef" and "intercept". Losses are means, without the penalty.
    convergence_ : Convergence
    """

    def __init__(
        self,
        *,
        optimizer: str = "gd",
        learning_rate: float | str = "auto",
        epochs: int | None = None,
        batch_size: int | None = None,
        alpha: float | None = None,
        fit_intercept: bool = True,
        tol: float | None = None,
        validation_fraction: float | None = None,
        early_stopping: bool = False,
        patience: int = 10,
        shuffle: bool = True,
        record_path: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.validation_fraction = validation_fraction
        self.early_stopping = early_stopping
        self.patience = patience
        self.shuffle = shuffle
        self.record_path = record_path
        self.random_state = random_state
        self.verbose = verbose

    def _plan(self, n_rows: int, mass: float, partial: bool) -> Plan:
        check_choice("optimizer", self.optimizer, ("gd", "adam"))
        adam, automatic = self.optimizer == "adam", isinstance(self.learning_rate, str)
        if automatic and self.learning_rate != "auto":
            raise ValueError(f"learning_rate must be a number or 'auto', not {self.learning_rate!r}")
        rate = None if automatic else check_number("learning_rate", self.learning_rate, above=0)
        size = (
            n_rows if self.batch_size is None else min(check_integer("batch_size", self.batch_size), n_rows)
        )
        epochs = (
            max(_STEPS * size // n_rows, 20) if self.epochs is None else check_integer("epochs", self.epochs)
        )
        tight = automatic and not adam and size == n_rows
        tol = (1e-10 if tight else 1e-3) if self.tol is None else check_number("tol", self.tol, least=0)
        patience, shuffle = check_integer("patience", self.patience), check_flag("shuffle", self.shuffle)
        stops = check_flag("early_stopping", self.early_stopping) and not partial
        return Plan(
            adam,
            rate,
            size,
            1 if partial else epochs,
            tol,
            patience if stops else None,
            shuffle,
            mass,
            partial,
        )

    def _split(
        self, targets: FloatArray, weights: Any, stratified: bool, generator: np.random.Generator
    ) -> tuple[Any, FloatArray | None]:
        """The weights of the training part and of the validation part, each zero on the other's rows."""
        fraction = self.validation_fraction
        fraction = 0.1 * bool(self.early_stopping) if fraction is None else fraction
        if not check_number("validation_fraction", fraction, least=0, below=1):
            if self.early_stopping:
                raise ValueError("early_stopping needs a validation_fraction above 0")
            return weights, None
        training, validation = (
            np.ones(len(targets)) if weights is None else weights.copy(),
            np.zeros(len(targets)),
        )
        rows = generator.permutation(np.flatnonzero(training))
        if (count := max(round(fraction * len(rows)), 1)) >= len(rows):
            raise ValueError(
                f"validation_fraction={fraction} leaves none of the {len(rows)} rows to train on"
            )
        if stratified:
            rows = rows[np.argsort(targets[rows], kind="stable")]
        held_out = rows[((np.arange(count) + 0.5) * len(rows) / count).astype(np.intp)]
        validation[held_out], training[held_out] = training[held_out], 0
        return training, validation

    def _learn(self, X: Matrix, targets: FloatArray, weights: Any, loss: Loss, partial: bool) -> Outcome:
        earlier, generator = (
            getattr(self, "course_", None) if partial else None,
            random_generator(self.random_state),
        )
        if earlier:  # or a seed would deal every call's batches alike
            generator = np.random.default_rng([generator.integers(2**63), earlier.state.steps])
        held_weights = None
        if not partial:
            weights, held_weights = self._split(targets, weights, loss.is_log_loss, generator)
        rows = np.arange(len(targets)) if weights is None else np.flatnonzero(weights)
        objective = Objective.of(
            X, targets, weights, loss, 0.0, check_flag("fit_intercept", self.fit_intercept)
        )

        with single_threaded_blas():
            moments = Moments.of(objective)
            plan, seen = (
                self._plan(len(rows), moments.mass, partial),
                earlier.seen.joined(moments) if earlier else moments,
            )
            alpha = float(loss.is_log_loss and plan.rate is None) if self.alpha is None else self.alpha
            objective.alpha = check_number("alpha", alpha, least=0) * moments.mass / seen.mass
            state, units = set_out(objective, plan, seen, earlier)
            history = History(objective, held_weights, check_flag("record_path", self.record_path))
            with progress.task(type(self).__name__, plan.epochs, verbose=self.verbose) as update:
                outcome = descend(objective, state, units, plan, rows, history, generator, update)

        self.course_ = Course(outcome.state, objective.frame.centre, seen)
        self.history_: dict[str, FloatArray] = history.after(self.history_ if earlier else {})
        self.coef_, self.intercept_ = objective.coefficients(outcome.state.parameters)
        self.n_iter_ = len(self.history_["loss"])
        self.convergence_ = replace(outcome.convergence, n_iter=self.n_iter_)
        return outcome

    def _check_course(self) -> None:
        size, state, seen = self.n_features_in_, self.course_.state, self.course_.seen
        for array in (state.parameters, state.first_moment, state.second_moment):
            require_floats("the state of the descent", array, (size + 1, np.size(self.intercept_)))
        require_floats("the centres of the columns", self.course_.centre, (size,))
        for array in (seen.means, seen.variances):
            require_floats("the moments of the columns", array, (size + 1,))


class GradientDescentRegressor(RegressorMixin, _GradientDescent):
    __doc__ = f"""Least squares by gradient descent on half the mean squared error.
    {_GradientDescent.__doc__}
    >>> model = GradientDescentRegressor().fit([[1], [2], [3], [4], [5]], [2, 4, 5, 4, 5])
    >>> model.coef_.round(6), round(float(model.intercept_), 6)
    (array([0.6]), 2.2)
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if not self._fit(X, y, sample_weight, partial=False).stopped_early:
            self.convergence_.warn_if_short(self, _REMEDY)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One epoch on these rows, from where the last call or `fit` left off."""
        self._fit(X, y, sample_weight, partial=True)
        return self

    @by_partition
    def predict(self, X: Any) -> FloatArray:
        return fitted_scores(self, X)[:, 0]

    def _fit(self, X: Any, y: Any, sample_weight: Any, partial: bool) -> Outcome:
        X = check_rows(X, self, reset=not (partial and hasattr(self, "course_")))
        targets, weights = check_targets(y, X.shape[0]), check_weights(sample_weight, X.shape[0])
        outcome = self._learn(X, targets, weights, SQUARED, partial)
        self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        return outcome

    def _check_fitted_state(self) -> None:
        require_floats("coef_", self.coef_, (self.n_features_in_,))
        require_floats("intercept_", self.intercept_, ())
        self._check_course()


class GradientDescentClassifier(LogLossClassifier, _GradientDescent):
    __doc__ = f"""Logistic or softmax regression by gradient descent on the mean log loss.
    {_GradientDescent.__doc__}
    >>> model = GradientDescentClassifier(alpha=0).fit([[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1])
    >>> model.predict_proba([[1]]).round(4)
    array([[0.25, 0.75]])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        outcome = self._fit(X, y, sample_weight, None)
        if outcome.separated and not outcome.stopped_early:
            warnings.warn(SEPARATED, SeparationWarning, stacklevel=2)
        elif not outcome.stopped_early:
            self.convergence_.warn_if_short(self, _REMEDY)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One epoch on these rows, from where the last call or `fit` left off.

        The first call must list all the `classes` that will ever come.
        """
        known = getattr(self, "classes_", None)
        if classes is None and known is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        classes = known if classes is None else encode_labels(classes)[0]
        if known is not None and not np.array_equal(classes, known):
            raise ValueError(f"classes={classes.tolist()} is not the same as before: {known.tolist()}")
        if len(classes) < 2:
            raise ValueError("classes lists only one class; a classifier needs at least two")
        self._fit(X, y, sample_weight, classes)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Outcome:
        partial = classes is not None
        X = check_rows(X, self, reset=not (partial and hasattr(self, "course_")))
        classes, codes, weights = check_labels(y, X.shape[0], sample_weight, classes=classes)
        outcome = self._learn(
            X, class_targets(codes, len(classes)), weights, log_loss_of(len(classes)), partial
        )
        self.classes_ = classes
        return outcome

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        self._check_course()
