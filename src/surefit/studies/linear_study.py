"""Predicting a number, by least squares."""

from dataclasses import replace
from typing import Any

import numpy as np
lazy from scipy import special

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.threads import single_threaded_blas
from surefit.linear import GradientDescentRegressor, LinearRegression, Ridge
from surefit.linear.summary import MOST_COEFFICIENTS
from surefit.storage import TableModel
from surefit.studies import regression_checks as checks
from surefit.studies.coefficients import Estimates
from surefit.studies.exhibit import shown
from surefit.studies.folds import Scoring, in_turn
from surefit.studies.results import LinearStudy
from surefit.studies.running import design_story, read_design, study_function, unwarned, whole_table
from surefit.studies.solvers import Solver, penalty_of
from surefit.tables import Design
from surefit.tables.notes import counted, quoted
from surefit.tables.spool import thinned

_ALPHAS = np.outer(10.0 ** np.arange(-3, 6), [1, 3]).ravel()
_ALPHA_CELLS = 4_000_000


@study_function
def linear(
    source: Any,
    target: str | int,
    *,
    ridge: float | bool | str | None = None,
    robust: bool = False,
    solver: str = "exact",
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    folds: int = 5,
    seed: int = 0,
    **choices: Any,
) -> LinearStudy:
    """Fit a line to `target`, with intervals for its coefficients and scores from cross-validation.

    `ridge` is a penalty on standardised columns, or True to choose one. `robust` gives intervals that
    allow for errors of uneven spread. `solver` is "exact", "gd" or "adam". `choices` are `features`,
    `drop`, `categorical` and the options of `read_table`.

    >>> import polars as pl
    >>> linear(pl.DataFrame({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}), "y").numbers["equation"]
    'y = 2.2 + 0.6 × x'
    """
    method, alpha = Solver(solver, epochs, learning_rate, batch_size, seed), penalty_of(ridge)
    if robust and (alpha != 0 or method.descends):
        raise ValueError(
            "--robust is for the intervals of plain least squares; leave out --ridge and --solver"
        )
    design = read_design(source, target, streams=True, **choices)
    name, y = design.table.find(target), design.y
    if len(y) < 3:
        raise ValueError(
            f"{design.table.source} has {counted(len(y), 'row')} with a target; at least 3 are needed"
        )
    scoring = Scoring.of(design, folds, seed)
    warnings = [*design_story(design, warning=True), *checks.target_warnings(name, y)]
    if alpha == 0 and (width := len(design.fit(full_rank=True).features)) >= len(y) - 1:
        alpha = None
        warnings.append(
            f"{counted(width, 'term')} are too many for {len(y):,} rows, so a ridge penalty was added, and "
            "there are no intervals; choose fewer columns with --features"
        )

    model, X = _fit(design, None, alpha, method)
    ordinary = isinstance(model.estimator, LinearRegression) and X.shape[1] <= MOST_COEFFICIENTS
    summary = model.estimator.summary(X, y, robust=robust) if ordinary else None
    estimates = Estimates(model, X, summary.table if summary else None)

    X, y = scoring.part(X, model.encoding), y[scoring.rows]
    predicted, guessed = np.empty((2, len(y)))
    for train, test in in_turn(scoring.folds):
        trained, places = _fit(design, train, alpha, method)[0], scoring.places(test)
        predicted[places] = trained.decide(design.matrix(trained.encoding, test))
        guessed[places] = design.targets(train).mean()
    fitted = model.decide(X)
    scores, baseline, training = (
        checks.regression_scores(y, guess) for guess in (predicted, guessed, fitted)
    )

    warnings += method.warnings(model.estimator.convergence_)
    if len(y) < 20:
        warnings.append(
            f"held-out scores from only {len(y)} rows are very rough; trust the intervals, or gather more"
        )
    elif training["r2"] - scores["r2"] > 0.15:
        warnings.append(
            f"R² is {training['r2']:.2f} on the fitted rows but {scores['r2']:.2f} on held-out ones, so the "
            "model fits noise or is thrown by extreme rows; use more rows, fewer --features, or --ridge"
        )
    warnings += checks.residual_warnings(y, fitted, classical_intervals=ordinary and not robust)
    if summary:
        warnings += [
            note for note in summary.notes if robust and "undefined" in note
        ] or estimates.entangled()

    used = float(getattr(model.estimator, "alpha", 0))
    chosen = ", chosen by leaving one row out at a time" * (alpha is None)
    notes = [
        f"a ridge penalty of {shown(used)} on standardised columns{chosen}; it leaves no intervals"
    ] * bool(used)
    notes += ["intervals and p-values use HC3 standard errors"] * robust
    table = {"held out": scores, "guessing the mean": baseline, "training": training}
    return LinearStudy(
        method="linear",
        title=f"{'Ridge' if used else 'Linear'} regression of {quoted(name)} in {design.table.source}",
        source=design.table.source,
        verdict=(
            checks.regression_verdict(name, scores, baseline, "held-out rows"),
            estimates.equation(name, most_terms=8),
        ),
        warnings=tuple(warnings),
        exhibits=(
            checks.regression_table(table, "Held-out scores are what to expect on new rows like these."),
            estimates.table(),
        ),
        numbers={
            "rows": len(design),
            **scores,
            "baseline": baseline,
            "training": training,
            "alpha": used,
            "equation": estimates.equation(name),
            "coefficients": estimates.by_name(),
            "fit": summary.statistics if summary else {},
        },
        notes=(*design_story(design, warning=False), *notes, *method.notes(), scoring.note()),
        columns=model.encoding.describe(),
        convergence=model.estimator.convergence_,
        seed=seed,
        model=replace(model, error_range=_error_range(y - predicted)),
        table=whole_table(design),
        rows=design.rows[scoring.rows],
        X=X,
        y=y,
        predicted=predicted,
        coefficients=estimates.coefficients(),
    )


def _fit(
    design: Design, rows: IntArray | None, alpha: float | None, solver: Solver
) -> tuple[TableModel, FloatArray]:
    encoding = design.fit(rows, scale=alpha != 0 or solver.descends, full_rank=True)
    X, y = design.matrix(encoding, rows), design.targets(rows)
    alpha = _best_alpha(X, y, solver.seed) if alpha is None else alpha
    if solver.descends:
        estimator: Any = GradientDescentRegressor(**solver.settings(X.shape, alpha))
    else:
        estimator = Ridge(alpha) if alpha else LinearRegression()
    with unwarned():
        return TableModel(solver.fit(estimator, X, y), encoding), X


def _best_alpha(X: FloatArray, y: FloatArray, seed: int) -> float:
    """The penalty with the least leave-one-out error, which one SVD gives exactly for every candidate.

    The best penalty is the ratio of noise to signal, whatever the number of rows, so a sample finds it.
    """
    X, y = thinned(X, y)
    rows = np.random.default_rng(seed).permutation(len(y))[: max(_ALPHA_CELLS // X.shape[1], 1000)]
    X, y = X[rows] - X[rows].mean(axis=0), y[rows] - y[rows].mean()
    with single_threaded_blas():
        U, singular, _ = np.linalg.svd(X, full_matrices=False)
        kept = singular[:, None] ** 2 / (singular[:, None] ** 2 + _ALPHAS)
        residuals = y[:, None] - U @ (kept * (y @ U)[:, None])
        leverage = 1 / len(y) + U**2 @ kept
    return float(_ALPHAS[np.argmin(np.square(residuals / (1 - leverage)).sum(axis=0))])


def _error_range(errors: FloatArray) -> tuple[float, float]:
    """Where 95% of new errors will fall. Few rows cannot show their tails, so those are taken as normal."""
    if len(errors) < 200:
        reach = float(special.stdtrit(len(errors) - 1, 0.975) * np.sqrt(np.mean(errors**2)))
        return -reach, reach
    low, high = np.quantile(errors, [0.025, 0.975]).tolist()
    return low, high
