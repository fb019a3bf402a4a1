"""Predicting a class, by a tuned support vector machine."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
lazy from scipy import optimize

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.parameters import check_choice, check_integer, check_number
from surefit.linear import LogisticRegression
from surefit.storage import Calibration, TableModel
from surefit.studies.classification import Marks, read_classes
from surefit.studies.exhibit import Exhibit, Share, shown
from surefit.studies.folds import Fold, folds_note, in_turn, make_folds, sample_by_class
from surefit.studies.results import SearchGrid, SvmStudy
from surefit.studies.running import design_story, study_function, unwarned
from surefit.svm import Tuning, tune_svc
from surefit.tables import Design
from surefit.tables.notes import quoted

#: Up to this many rows, the whole search is repeated in each fold. Beyond it, a fifth is held out once.
NESTED_ROWS = 1500
SEARCH_ROWS = 4000
_MOST_HELD_OUT = 10_000
_INNER_FOLDS = 3


@dataclass(frozen=True)
class _Search:
    kernel: str
    C: float | None
    gamma: float | None
    max_rows: int
    seed: int

    def rows(self, y: IntArray, offered: IntArray) -> IntArray:
        """A kernel's time grows as the square of the rows, so they are bounded."""
        most = len(offered) if self.kernel == "linear" else self.max_rows
        return offered[sample_by_class(y[offered], most, self.seed, least=10)]

    def fit(self, design: Design, rows: IntArray) -> tuple[TableModel, Tuning, FloatArray]:
        """Tune and calibrate on a sample of the rows, and fit them all."""
        encoding = design.fit(rows, scale=True)
        X, y = design.matrix(encoding, rows), design.y[rows]
        sample = sample_by_class(y, SEARCH_ROWS, self.seed, least=10)
        gamma = self.gamma or (1 / (X.shape[1] * X.var()) if self.kernel == "poly" else None)
        with unwarned():
            tuning = tune_svc(
                X[sample],
                y[sample],
                C=self.C,
                gamma=gamma,
                cv=make_folds(len(sample), _INNER_FOLDS, self.seed, y[sample]),
                kernel=self.kernel,
                coef0=float(self.kernel == "poly"),
                decision_function_shape="ovo",
            )
            estimator = tuning.model if len(sample) == len(y) else clone(tuning.model).fit(X, y)
        truth = estimator.classes_.searchsorted(y[sample][tuning.held_out_rows])
        return (
            TableModel(estimator, encoding, calibration=calibrate(tuning.held_out_decisions, truth)),
            tuning,
            X,
        )


@study_function
def svm(
    source: Any,
    target: str | int,
    *,
    kernel: str = "rbf",
    C: float | None = None,
    gamma: float | None = None,
    positive: Any = None,
    max_rows: int = 50_000,
    folds: int = 5,
    seed: int = 0,
    **choices: Any,
) -> SvmStudy:
    """Scale the columns, search for `C` and `gamma` unless they are given, and score on other rows.

    `kernel` is "rbf", "linear" or "poly". Unless it is linear, at most `max_rows` rows are fitted.
    `choices` are `features`, `drop`, `categorical` and the options of `read_table`.
    """
    check_choice("--kernel", kernel, ("rbf", "linear", "poly"))
    if gamma is not None and kernel == "linear":
        raise ValueError("the linear kernel has no gamma; leave out --gamma")
    C, gamma = (
        None if v is None else check_number(n, v, above=0) for n, v in (("-C", C), ("--gamma", gamma))
    )
    search = _Search(kernel, C, gamma, check_integer("--max-rows", max_rows, least=100), seed)
    design, goal = read_classes(source, target, positive, 3, **choices)
    y, every = design.y, np.arange(len(design))
    parts = make_folds(len(y), folds, seed, y)
    if not (nested := len(y) <= NESTED_ROWS):
        test = sample_by_class(y, min(len(y) // 5, _MOST_HELD_OUT), seed)
        parts = [Fold(np.delete(every, test), test)]

    probabilities, rival = np.zeros((2, len(y), len(goal.classes)))
    for train, test in in_turn(parts):
        train = search.rows(y, train)
        model, tuning, X = search.fit(design, train)
        held_out = design.matrix(model.encoding, test)
        probabilities[test] = model.probabilities(held_out)
        with unwarned():
            rival[test] = TableModel(LogisticRegression().fit(X, y[train]), model.encoding).probabilities(
                held_out
            )
    fitted_rows = search.rows(y, every)
    model, tuning = (
        search.fit(design, fitted_rows)[:2] if nested else (_refit(model, design, fitted_rows), tuning)
    )

    scored = every if nested else parts[0].test
    marks, simpler = (
        Marks(goal.classes, y[scored], model.choose(p[scored]), p[scored]) for p in (probabilities, rival)
    )
    estimator, tuned = model.estimator, tuning.scores.size > 1
    warnings = [
        *design_story(design, warning=True),
        *marks.warnings("surefit logistic has --threshold and costs"),
    ]
    if len(fitted_rows) < len(y):
        warnings.append(
            f"to bound the time, the model was fitted on {len(fitted_rows):,} of the {len(y):,} rows, drawn "
            "at random; raise --max-rows, or use --kernel linear"
        )
    if not estimator.convergence_.converged:
        warnings.append(f"the fit {estimator.convergence_}; give a lower -C")
    notes = [*design_story(design, warning=False), *_method_notes(parts, tuning, tuned)]
    return SvmStudy(
        method="svm",
        title=f"Support vector machine for {quoted(goal.name)} in {design.table.source}",
        source=design.table.source,
        verdict=(
            *marks.verdict(goal.name, "rows used for neither tuning nor fitting"),
            _comparison(marks, simpler),
            f"It has the {kernel} kernel with C = {shown(tuning.best_C)}"
            + f" and gamma = {shown(tuning.best_gamma)}" * (kernel != "linear")
            + f", and {len(estimator.support_):,} of its {len(fitted_rows):,} rows are support vectors.",
        ),
        warnings=tuple(warnings),
        exhibits=(
            *marks.exhibits("held out", {"logistic regression": simpler.scores}),
            *[_grid(tuning)] * tuned,
        ),
        numbers={
            "rows": len(y),
            **marks.numbers(),
            "logistic": simpler.scores,
            "C": tuning.best_C,
            "gamma": None if kernel == "linear" else tuning.best_gamma,
            "support_vectors": len(estimator.support_),
        },
        notes=tuple(notes),
        columns=model.encoding.describe(),
        convergence=estimator.convergence_,
        seed=seed,
        model=model,
        table=design.table,
        rows=design.rows,
        X=design.matrix(model.encoding),
        classes=goal.classes,
        y=y,
        scored=scored,
        probabilities=probabilities[scored],
        predicted=marks.predicted,
        confusion=marks.confusion,
        support=fitted_rows[estimator.support_],
        grid=SearchGrid(tuning.C, tuning.gamma, tuning.scores) if tuned else None,
    )


def _refit(model: TableModel, design: Design, rows: IntArray) -> TableModel:
    encoding = design.fit(rows, scale=True)
    with unwarned():
        estimator = clone(model.estimator).fit(design.matrix(encoding, rows), design.y[rows])
    return replace(model, estimator=estimator, encoding=encoding)


def calibrate(decisions: FloatArray, y: IntArray) -> Calibration:
    """Platt's method. Each row is credited with slightly less than certainty, so the slope stays finite."""
    counts = np.bincount(y)
    own = ((counts + 1) / (counts + 2))[y]
    if decisions.ndim == 1:
        twice, labels = np.tile(decisions, 2)[:, None], np.append(y, 1 - y)
        with unwarned():
            line = LogisticRegression(alpha=1e-9).fit(twice, labels, np.append(own, 1 - own))
        return Calibration(float(line.coef_[0, 0]), float(line.intercept_[0]))
    targets = np.repeat((1 - own)[:, None] / (len(counts) - 1), len(counts), axis=1)
    targets[np.arange(len(y)), y] = own

    def loss(log_slope: float) -> float:
        return float(-(targets * np.log(Calibration(np.exp(log_slope)).probabilities(decisions))).sum())

    best = optimize.minimize_scalar(loss, bounds=(-5, 6), method="bounded", options={"xatol": 1e-3})
    return Calibration(float(np.exp(best.x)))


def _comparison(marks: Marks, simpler: Marks) -> str:
    """McNemar's test: only the rows on which one of the two is right tell them apart."""
    ours, theirs = marks.predicted == marks.y, simpler.predicted == simpler.y
    wins, losses = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    opening = f"Logistic regression gets {shown(simpler.scores['accuracy'])} of the same rows right"
    if abs(wins - losses) - 1 <= 1.96 * np.sqrt(wins + losses):
        return f"{opening}; the difference may be chance, and that model is easier to explain."
    return f"{opening}, so the SVM is clearly {'better' if wins > losses else 'worse'}."


def _method_notes(parts: list[Fold], tuning: Tuning, tuned: bool) -> list[str]:
    if len(parts) > 1:
        notes = [folds_note(parts).replace("the encoding", "the encoding, tuning and calibration")]
    else:
        notes = [
            f"scores come from {len(parts[0].test):,} rows held out at random; "
            f"{'tuning and ' * tuned}calibration used {len(tuning.held_out_rows):,} of the others; "
            "the model was then fitted again with none held out"
        ]
    edge = (
        "the best point lies at the edge of the search; -C and --gamma can try "
        f"{' and '.join(tuning.at_edge)}"
    )
    return notes + [edge] * bool(tuning.at_edge)


def _grid(tuning: Tuning) -> Exhibit:
    headings = [f"gamma {shown(gamma, 3)}" if gamma else "accuracy" for gamma in tuning.gamma.tolist()]
    rows = tuple((C, *map(Share, row)) for C, row in zip(tuning.C.tolist(), tuning.scores, strict=True))
    caption = (
        "Accuracy inside the search. The best of these is too hopeful, since it was picked for being best."
    )
    return Exhibit("Search", ("C", *headings), rows, caption, on_screen=0)
