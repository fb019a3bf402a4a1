"""Scores for predicted numbers, and the checks that a statistician would make on a fitted line."""

from collections.abc import Iterator

import numpy as np

from surefit.compute.arrays import FloatArray
from surefit.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from surefit.studies.exhibit import Exhibit, Score, exhibit, shown
from surefit.tables.notes import quoted
from surefit.tables.spool import spans, variances

_FEWEST_ROWS = 50  # below this, patterns in the residuals are mostly chance


def regression_scores(y: FloatArray, predicted: FloatArray) -> dict[str, float]:
    if len(parts := spans(y)) > 1:
        errors = (np.abs(y[span] - predicted[span]) for span in parts)
        absolute, squared = (np.sum([(e.sum(), e @ e) for e in errors], axis=0) / len(y)).tolist()
        r2 = 1 - squared / float(variances(y)) if y.min() < y.max() else np.nan
        return {"mae": absolute, "rmse": squared**0.5, "r2": r2}
    return {
        "mae": mean_absolute_error(y, predicted),
        "rmse": root_mean_squared_error(y, predicted),
        "r2": r2_score(y, predicted) if y.min() < y.max() else np.nan,
    }


def regression_table(scores: dict[str, dict[str, float]], caption: str) -> Exhibit:
    columns = {name: [s["mae"], s["rmse"], Score(s["r2"])] for name, s in scores.items()}
    return exhibit("Scores", {"score": ["MAE", "RMSE", "R²"], **columns}, caption)


def regression_verdict(target: str, scores: dict[str, float], baseline: dict[str, float], rows: str) -> str:
    error = (
        f"misses by {shown(scores['mae'])} on average, against {shown(baseline['mae'])} for guessing the mean"
    )
    if scores["r2"] > 0:
        return (
            f"On {rows}, the model explains {scores['r2']:.1%} of the variation in {quoted(target)}, and "
            f"{error}."
        )
    return f"On {rows}, the model explains none of the variation in {quoted(target)}: it {error}."


def target_warnings(name: str, y: FloatArray) -> Iterator[str]:
    low, high = y.min(), y.max()
    at_low, at_high = np.count_nonzero(y == low), np.count_nonzero(y == high)
    if at_low + at_high == len(y) and len(y) > 4:
        yield f"{quoted(name)} has only two values; surefit logistic is made for that"
    elif at_high >= max(10, 0.02 * len(y)) and at_high > 5 * np.count_nonzero(
        y == y.max(where=y < high, initial=low)
    ):
        yield (
            f"{at_high:,} rows have exactly the greatest {quoted(name)}, {shown(float(high))}, which looks "
            "like a cap and flattens the slopes; consider leaving those rows out"
        )


def residual_warnings(y: FloatArray, fitted: FloatArray, *, classical_intervals: bool) -> Iterator[str]:
    residuals, n = y - fitted, len(y)
    if n < _FEWEST_ROWS or residuals.std() <= 1e-9 * y.std() or fitted.std() <= 1e-9 * y.std():
        return
    # Ramsey's test: do the square and cube of the prediction explain what is left?
    z = (fitted - fitted.mean()) / fitted.std()
    step = n // 50_000 + 1
    powers, some = np.vander(z[::step], 4), residuals[::step]
    gain = 1 - np.var(some - powers @ np.linalg.lstsq(powers, some)[0]) / some.var()
    if gain > max(0.05, 14 / n):
        yield (
            f"the errors follow a curve, which holds {gain:.0%} of their variance, so a straight line "
            "misses part of the pattern; add squares or logarithms of the main columns, or fit groups of "
            "rows apart"
        )
    spreads = residuals[z > 0].std(), residuals[z <= 0].std()
    if classical_intervals and max(spreads) > (1.3 + 4 / np.sqrt(n)) * min(spreads) > 0:
        yield (
            f"the errors are {max(spreads) / min(spreads):.1f} times as wide for "
            f"{'high' if spreads[0] > spreads[1] else 'low'} predictions, so the intervals may mislead; "
            "--robust allows for that in the coefficients"
        )
    steps = np.diff(y)
    echo = float(residuals[1:] @ residuals[:-1] / (residuals @ residuals))
    if echo > max(0.4, 4 / np.sqrt(n)) and steps.min() < 0 < steps.max():  # sorting by y would explain it
        yield (
            f"neighbouring rows have similar errors (correlation {echo:.2f}), as in a series in time or "
            "space, so the scores and intervals are too hopeful; test on another period or place with "
            "surefit evaluate"
        )
