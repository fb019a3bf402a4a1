"""An `SVC`'s parameters and training data, checked and made ready for the solvers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from surefit.compute.arrays import FloatArray, IntArray, Matrix
from surefit.compute.inputs import check_rows, check_weights
from surefit.compute.parameters import check_choice, check_flag, check_integer, check_number
from surefit.compute.progress import Update
from surefit.compute.targets import check_labels
from surefit.svm.gram import Gram
from surefit.svm.kernel_function import Kernel, scale_gamma
from surefit.svm.solution import Problem, Solution

_WITH_GAMMA = ("rbf", "poly", "sigmoid")


def check_parameters(svc: Any) -> None:
    if svc.probability not in (False, "deprecated"):  # the latter is scikit-learn's default
        raise ValueError(
            "probability=True is not supported; for probabilities, fit "
            "sklearn.calibration.CalibratedClassifierCV(SVC(), ensemble=False)"
        )
    check_number("C", svc.C, above=0, finite=False)
    if not callable(svc.kernel):
        check_choice("kernel", svc.kernel, (*_WITH_GAMMA, "linear", "precomputed"))
    if isinstance(svc.gamma, str):
        check_choice("gamma", svc.gamma, ("scale", "auto"))
    else:
        check_number("gamma", svc.gamma, least=0)
    check_number("degree", check_integer("degree", svc.degree, least=0), most=1000)
    check_number("coef0", svc.coef0)
    check_number("tol", svc.tol, above=0)
    check_number("cache_size", svc.cache_size, above=0)
    if svc.max_iter != -1:
        check_integer("max_iter (or -1)", svc.max_iter)
    check_choice("decision_function_shape", svc.decision_function_shape, ("ovr", "ovo"))
    check_flag("shrinking", svc.shrinking)
    check_flag("break_ties", svc.break_ties)


def check_input(svc: Any, X: Any, *, reset: bool) -> Matrix:
    """`check_rows`, except that a kernel function may compare things of any kind, such as strings."""
    if callable(svc.kernel) and not _is_table(X):
        if reset:
            for name in ("n_features_in_", "feature_names_in_"):
                vars(svc).pop(name, None)
        if not hasattr(svc, "n_features_in_"):
            return np.fromiter(X, object, len(X))
    if (
        svc.kernel == "precomputed" and not reset
    ):  # scikit-learn expects to hear of a NaN before a wrong width
        check_rows(X, accept_sparse=False)
        return check_rows(X, svc, reset=False, check_values=False)
    return check_rows(X, svc, reset=reset, accept_sparse=svc.kernel != "precomputed")


def _is_table(X: Any) -> bool:
    if hasattr(X, "shape"):
        return len(X.shape) == 2
    try:
        array = np.asarray(X)
    except ValueError:  # ragged
        return False
    return array.ndim == 0 or (array.ndim == 2 and array.dtype.kind not in "SU")


def kernel_of(svc: Any, gamma: float) -> Kernel:
    return Kernel(svc.kernel, float(gamma), float(svc.coef0), int(svc.degree))


def call_kernel(function: Callable[[Any, Any], Any], X: Matrix, others: Matrix) -> FloatArray:
    values = function(X, others)
    values = np.asarray(values.toarray() if sparse.issparse(values) else values)
    if values.shape != (X.shape[0], others.shape[0]):
        raise ValueError(
            f"the kernel function returned shape {values.shape} for {X.shape[0]} rows against "
            f"{others.shape[0]}; it must return a value for each pair of rows"
        )
    if not np.isfinite(values).all():
        raise ValueError("the kernel function returned NaN or infinity")
    return np.ascontiguousarray(values, np.float64)


@dataclass(frozen=True)
class Training:
    """Rows of no weight are gone; `kept` says where the others were in the table, of this `shape`."""

    svc: Any
    X: Matrix
    classes: NDArray[Any]
    codes: IntArray
    #: The rows' own weights, and those times their classes'.
    row_weights: FloatArray | None
    weights: FloatArray
    kept: IntArray
    shape: tuple[int, ...]

    @staticmethod
    def of(svc: Any, X: Any, y: Any, sample_weight: Any) -> Training:
        check_parameters(svc)
        X = check_input(svc, X, reset=True)
        n = X.shape[0]
        if svc.kernel == "precomputed" and X.shape[1] != n:
            raise ValueError(
                f"a precomputed kernel must be a square matrix, with a column for each of its {n} rows, "
                f"but X is {n} x {X.shape[1]}"
            )
        classes, codes, weights = check_labels(y, n, sample_weight, svc.class_weight)
        weights = np.ones(n) if weights is None else weights
        whole = Training(
            svc, X, classes, codes, check_weights(sample_weight, n), weights, np.arange(n), X.shape
        )
        return whole if weights.all() else whole.subset(np.flatnonzero(weights))

    def subset(self, rows: IntArray) -> Training:
        X = self.X[np.ix_(rows, rows)] if self.svc.kernel == "precomputed" else self.X[rows]
        row_weights = None if self.row_weights is None else self.row_weights[rows]
        parts = self.codes[rows], row_weights, self.weights[rows], self.kept[rows]
        return Training(self.svc, X, self.classes, *parts, self.shape)

    @property
    def has_gamma(self) -> bool:
        return self.svc.kernel in _WITH_GAMMA

    def gamma(self) -> float:
        """The parameter as a number; 0 for a kernel that has none."""
        if not self.has_gamma:
            return 0.0
        if self.svc.gamma == "scale":
            return scale_gamma(self.X, self.row_weights)
        return 1 / int(self.X.shape[1]) if self.svc.gamma == "auto" else float(self.svc.gamma)

    def table(self, gamma: float) -> Gram | Matrix:
        """What `Pair.pose` takes."""
        kernel = self.svc.kernel
        if self.has_gamma:
            return Gram.of_rows(self.X, kernel_of(self.svc, gamma), int(self.svc.cache_size * 2**20))
        if kernel == "linear":
            return self.X
        return Gram.precomputed(call_kernel(kernel, self.X, self.X) if callable(kernel) else self.X)

    def solve(self, problem: Problem, C: float, update: Update | None = None) -> Solution:
        max_iter = None if self.svc.max_iter == -1 else int(self.svc.max_iter)
        return problem.solve(float(C), float(self.svc.tol), max_iter, update)

    def class_weights(self) -> FloatArray:
        return np.bincount(self.codes, self.weights) / np.bincount(self.codes, self.row_weights)
