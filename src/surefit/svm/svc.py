"""The support vector classifier."""

import itertools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from surefit.compute import progress
from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.inputs import check_rows
from surefit.compute.lazy import ClassifierMixin, by_partition
from surefit.linear.prediction import linear_scores, require_floats
from surefit.svm.expansion import Expansion
from surefit.svm.kernel_function import check_no_overflow
from surefit.svm.one_vs_one import Pair, class_pairs, members_of, pair_of, side_by_side
from surefit.svm.solution import InseparableError, Solution, worst
from surefit.svm.training import Training, call_kernel, check_input, check_parameters, kernel_of
from surefit.svm.votes import class_scores


class SVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The widest margin between classes, in the space of a kernel.

    For two classes, with signs y = ±1, it minimises

        |w|²/2 + C Σ weight · max(0, 1 - y (w·φ(x) + b)),   where φ(x)·φ(z) = kernel(x, z).

    For more, it solves that problem for each pair of classes, and the pairs vote.

    Parameters
    ----------
    C : the cost of a row inside the margin. `inf` asks for a hard margin, and raises if there is none.
    kernel : "rbf", "linear", "poly", "sigmoid", "precomputed", or a function of two tables.
    degree, gamma, coef0 : as in `exp(-γ|x - z|²)`, `(γx·z + coef0)^degree` and `tanh(γx·z + coef0)`.
        gamma may be "scale", for 1 / (columns × variance of X), or "auto", for 1 / columns.
    tol : the most by which a row may miss its optimality condition, where the margin is at 1.
    cache_size : megabytes of kernel values to keep, when rows are long enough for that to pay.
    class_weight : None, "balanced", or a dict by class. It multiplies the rows' weights.
    verbose : print progress on stderr.
    max_iter : a limit for each pair of classes. At -1 the limit follows from the number of rows.
    decision_function_shape : "ovr" for a score per class, "ovo" for a decision per pair.
    break_ties : settle a tied vote by the sum of the decisions, not in favour of the first class.
    shrinking, random_state : accepted. Neither changes the answer.
    probability : refused. Use `CalibratedClassifierCV(SVC(), ensemble=False)`.

    Attributes
    ----------
    support_, support_vectors_, n_support_ : the rows with α > 0, class by class.
    dual_coef_ : their α y, in scikit-learn's layout.
    coef_, intercept_ : w (for the linear kernel only) and b, for each pair.
    margin_, dual_objective_ : 2/|w| and Σα - |w|²/2; arrays over the pairs if there are several.
    gamma_ : the gamma that was used.
    convergence_ : the relative duality gap, of the worst pair.

    >>> X = [[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]]
    >>> model = SVC(kernel="linear", C=float("inf")).fit(X, [0, 0, 1, 1, 0, 1])
    >>> model.support_vectors_.tolist(), round(model.margin_, 4)
    ([[1.5, 1.8], [5.0, 8.0]], 7.1197)
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        training = Training.of(self, X, y, sample_weight)
        gamma, classes = training.gamma(), training.classes
        table, members = training.table(gamma), members_of(training.codes, training.weights, len(classes))
        contests = list(class_pairs(len(classes)))
        finished = itertools.count(1)

        def solve(contest: tuple[int, int]) -> _Machine:
            pair = pair_of(members, *contest)
            try:
                solution = training.solve(
                    pair.pose(table, training.weights), self.C, update if alone else None
                )
            except InseparableError as error:
                raise error.between(*classes[list(contest)].tolist()) from None
            if not alone:
                update(next(finished), f"of {len(contests)} pairs of classes")
            return _Machine(pair, solution)

        alone = len(contests) == 1
        with progress.task("SVC", None if alone else len(contests), verbose=self.verbose) as update:
            machines = side_by_side(solve, contests, sum(sorted(map(len, members))[-2:]), table)
        self._keep(training, gamma, machines)
        self.convergence_.warn_if_short(self, "Scale the columns, lower C, or raise max_iter or tol.")
        return self

    def _keep(self, training: Training, gamma: float, machines: list[_Machine]) -> None:
        n_classes = len(training.classes)
        support = np.unique(np.concatenate([machine.ids for machine in machines]))
        support = support[np.argsort(training.codes[support], kind="stable")]
        column_of = np.empty(len(training.codes), np.int64)
        column_of[support] = np.arange(len(support))
        # With two classes, scikit-learn has a positive decision favour the second.
        sign = -1.0 if n_classes == 2 else 1.0
        self.dual_coef_ = np.zeros((n_classes - 1, len(support)))
        for machine in machines:
            rivals = np.where(machine.multipliers > 0, machine.second - 1, machine.first)
            self.dual_coef_[rivals, column_of[machine.ids]] = sign * machine.multipliers
        self.intercept_ = sign * np.array([machine.intercept for machine in machines])
        self.__dict__.pop("coef_", None)
        if self.kernel == "linear":
            self.coef_ = sign * np.array([machine.coef for machine in machines])

        self.classes_, self.class_weight_, self.gamma_ = training.classes, training.class_weights(), gamma
        self.support_ = training.kept[support].astype(np.int32)
        vectors = np.empty((0, 0)) if self.kernel == "precomputed" else training.X[support]
        self.support_vectors_ = vectors if vectors.ndim == 1 else vectors.astype(np.float64, copy=False)
        self.n_support_ = np.bincount(training.codes[support], minlength=n_classes).astype(np.int32)
        self.shape_fit_ = training.shape
        margins, objectives = np.array([(machine.margin, machine.objective) for machine in machines]).T.copy()
        self.margin_ = float(margins[0]) if n_classes == 2 else margins
        self.dual_objective_ = float(objectives[0]) if n_classes == 2 else objectives
        self.n_iter_ = np.array([machine.convergence.n_iter for machine in machines])
        self.convergence_ = worst([machine.convergence for machine in machines])
        self.fit_status_ = int(not self.convergence_.converged)

    @by_partition
    def decision_function(self, X: Any) -> FloatArray:
        """For two classes, `w·φ(x) + b`, which is positive for the second. For more, see the parameters."""

        def finish(decisions: FloatArray) -> FloatArray:
            if decisions.shape[1] == 1:
                return decisions[:, 0]
            by_pair = self.decision_function_shape == "ovo"
            return decisions if by_pair else class_scores(decisions, len(self.classes_))

        return self._decide(X, finish, signs_only=False)

    @by_partition
    def predict(self, X: Any) -> NDArray[Any]:
        def finish(decisions: FloatArray) -> IntArray:
            if decisions.shape[1] == 1:
                return (decisions[:, 0] >= 0).astype(np.intp)
            return class_scores(decisions, len(self.classes_), break_ties=self.break_ties).argmax(axis=1)

        codes = self._decide(X, finish, signs_only=True)
        return self.classes_[codes]  # type: ignore[no-any-return]

    def _decide(self, X: Any, finish: Callable[[FloatArray], NDArray[Any]], signs_only: bool) -> NDArray[Any]:
        if not hasattr(self, "dual_coef_"):
            raise NotFittedError("This SVC is not fitted yet; call fit first")
        X = check_input(self, X, reset=False)
        self._check_shapes()
        expansion = Expansion(
            np.array(self.dual_coef_, np.float64, order="C"),
            self.intercept_,
            np.array(self.n_support_, np.intp),
        )
        if self.kernel == "linear":
            return finish(linear_scores(X, self.coef_, self.intercept_))
        if callable(self.kernel):
            return finish(expansion.from_values(call_kernel(self.kernel, X, self.support_vectors_).T))
        if self.kernel == "precomputed":
            return expansion.by_blocks(
                lambda span: finish(expansion.from_values(X[span, self.support_].T)), len(X)
            )
        kernel = kernel_of(self, self.gamma_)
        check_no_overflow(X, kernel)
        return expansion.decide(kernel, self.support_vectors_, X, finish, signs_only=signs_only)

    def _check_shapes(self) -> None:
        """What the compiled loops rely on."""
        n_classes, count = len(self.classes_), len(self.support_)
        counts = np.asarray(self.n_support_)
        if (
            counts.dtype.kind != "i"
            or counts.shape != (n_classes,)
            or counts.min() < 0
            or counts.sum() != count
        ):
            raise ValueError(f"n_support_ should share {count} support vectors between {n_classes} classes")
        columns = () if callable(self.kernel) and len(self.shape_fit_) == 1 else (self.n_features_in_,)
        vectors = (0, 0) if self.kernel == "precomputed" else (count, *columns)
        if self.support_vectors_.shape != vectors or self.dual_coef_.shape != (n_classes - 1, count):
            raise ValueError(
                "the fitted arrays disagree with one another or with the kernel; fit the SVC again"
            )

    def _check_fitted_state(self) -> None:
        check_parameters(self)
        n_classes, count = len(self.classes_), len(self.support_)
        n_pairs, vectors = n_classes * (n_classes - 1) // 2, self.support_vectors_
        self._check_shapes()
        require_floats("dual_coef_", self.dual_coef_, (max(n_classes - 1, 1), count))
        require_floats("intercept_", self.intercept_, (n_pairs,))
        require_floats("gamma_", self.gamma_, ())
        if self.kernel == "linear":
            require_floats("coef_", self.coef_, (n_pairs, self.n_features_in_))
        if vectors.shape[0]:
            check_rows(vectors)
        limit = self.n_features_in_ if self.kernel == "precomputed" else self.shape_fit_[0]
        support = np.asarray(self.support_)
        if support.dtype.kind != "i" or support.ndim != 1 or ((support < 0) | (support >= limit)).any():
            raise ValueError(f"support_ should hold row numbers below {limit}")
        if self.gamma_ < 0:
            raise ValueError("gamma_ should not be negative")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags


class _Machine:
    """What is kept of a pair's solution: nothing for the rows that are not support vectors."""

    def __init__(self, pair: Pair, solution: Solution) -> None:
        support = np.flatnonzero(solution.multipliers)
        self.first, self.second = pair.first, pair.second
        self.ids, self.multipliers = pair.ids[support], solution.multipliers[support]
        self.intercept, self.coef, self.convergence = solution.intercept, solution.coef, solution.convergence
        self.margin, self.objective = solution.margin, solution.dual_objective
