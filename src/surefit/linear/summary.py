"""The summary of a fit: plain arrays and numbers, which show as a table in a terminal or a notebook."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import polars
lazy from scipy import special

from surefit.compute.arrays import FloatArray
from surefit.compute.text import printable

INTERCEPT = "(intercept)"
PENALISED = (
    "A penalty biases the coefficients, so this fit has no standard errors or p-values; alpha=0 gives them."
)
MOST_COEFFICIENTS = 5000

_MOST_SHOWN = 200
_LABELS = {
    "std_error": "std error",
    "hc3_std_error": "HC3 error",
    "low": "{level} low",
    "high": "{level} high",
    "odds_ratio": "odds ratio",
    "odds_low": "odds low",
    "odds_high": "odds high",
    "n": "rows",
    "degrees_of_freedom": "degrees of freedom",
    "r2": "R²",
    "adjusted_r2": "adjusted R²",
    "pseudo_r2": "McFadden's R²",
    "residual_sd": "residual SD",
    "f": "F",
    "f_p": "p of F",
    "chi2": "likelihood-ratio χ²",
    "chi2_p": "p of χ²",
    "log_likelihood": "log likelihood",
    "log_loss": "log loss",
    "aic": "AIC",
    "bic": "BIC",
    "rmse": "RMSE",
}


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """`table` has a row for each coefficient, as an array for each column. `statistics` are of the whole fit.

    NaN stands for what the rows cannot tell, and `notes` say why.
    """

    title: str
    table: dict[str, NDArray[Any]]
    statistics: dict[str, float]
    notes: tuple[str, ...]
    level: float

    def to_frame(self) -> Any:
        """The table as a Polars data frame. For pandas, use `pandas.DataFrame(summary.table)`."""
        return polars.DataFrame(self.table)

    def __repr__(self) -> str:
        rows, facts, notes = self._text()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = ["<" if values.dtype.kind == "U" else ">" for values in self.table.values()]
        lines = ["  ".join(map("{:{}{}}".format, row, sides, widths, strict=True)) for row in rows]
        lines.insert(1, "-" * len(lines[0]))
        room = max(len(label) for label, _ in facts)
        blocks = [self.title], lines, [f"{label:<{room}}  {value}" for label, value in facts], notes
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def _repr_html_(self) -> str:
        def line(cells: Sequence[str], tag: str = "td") -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        rows, facts, notes = self._text()
        body, remarks = "".join(map(line, rows[1:])), "".join(f"<p>{html.escape(note)}</p>" for note in notes)
        # Notebooks typeset whatever lies between dollar signs, unless told not to.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(self.title)}</b></p>'
            f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
            f"<table>{''.join(map(line, facts))}</table>{remarks}</div>"
        )

    def _text(self) -> tuple[list[Sequence[str]], list[tuple[str, str]], list[str]]:
        headings = [_LABELS.get(name, name).format(level=f"{100 * self.level:g}%") for name in self.table]
        columns = [[_shown(name, cell) for cell in cells[:_MOST_SHOWN]] for name, cells in self.table.items()]
        facts = [(_LABELS.get(name, name), _shown(name, value)) for name, value in self.statistics.items()]
        notes = list(map(printable, self.notes))
        if (hidden := len(self.table["term"]) - _MOST_SHOWN) > 0:
            notes.append(f"{hidden:,} more coefficients are in the summary's table.")
        return [headings, *zip(*columns, strict=True)], facts, notes


def _shown(name: str, value: Any) -> str:
    if isinstance(value, str):
        return printable(value)
    if np.isnan(value):
        return "-"
    if name in ("n", "degrees_of_freedom"):
        return f"{value:,.12g}"
    if name == "p" or name.endswith("_p"):
        return f"{value:.3g}" if value >= 1e-300 else "<1e-300"
    return f"{value:.4g}" if name in ("t", "z") or name.startswith("odds") else f"{value:.6g}"


def column_names(estimator: Any) -> list[str]:
    names = getattr(estimator, "feature_names_in_", None)
    return [f"x{column}" for column in range(estimator.n_features_in_)] if names is None else list(names)


def listed(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(map(repr, names[:most])) + (
        f" and {len(names) - most:,} more" if len(names) > most else ""
    )


def inference(
    coef: FloatArray, errors: FloatArray, level: float, freedom: float | None
) -> dict[str, FloatArray]:
    """Two-sided tests and intervals: Student's with these degrees of freedom, or else the normal."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = coef / errors
    name, freedom = ("z", np.inf) if freedom is None else ("t", freedom)
    reach = -special.stdtrit(freedom, (1 - level) / 2) * errors
    return {
        name: ratio,
        "p": 2 * special.stdtr(freedom, -np.abs(ratio)),
        "low": coef - reach,
        "high": coef + reach,
    }


def criteria(log_likelihood: float, n_parameters: int, mass: float) -> dict[str, float]:
    return {
        "log_likelihood": log_likelihood,
        "aic": 2 * n_parameters - 2 * log_likelihood,
        "bic": float(np.log(mass)) * n_parameters - 2 * log_likelihood,
    }


def unidentified(null: FloatArray, means: FloatArray) -> NDArray[np.bool_]:
    """Which of the intercept and the coefficients can be traded against others without changing the fit."""
    intercept = np.abs(means @ null) > 1e-8 * (np.abs(means) @ np.abs(null))
    return np.append(intercept.any(), null.any(axis=1))


def aliasing_note(names: Sequence[str]) -> str:
    return (
        f"Aliased (constant, or a combination of earlier columns): {listed(names)}. The coefficients that "
        "this involves are one choice among many, and have no standard errors; dropping these gives them."
    )


def require_summarisable(n_coefficients: int) -> None:
    if n_coefficients > MOST_COEFFICIENTS:
        raise ValueError(
            f"standard errors are limited to {MOST_COEFFICIENTS:,} coefficients, and this model has "
            f"{n_coefficients:,}; select fewer columns"
        )


def require_training_rows(removable: float, allowed: float) -> None:
    """On other rows the coefficients are not at the optimum, and every test would be wrong."""
    if not removable <= allowed:
        raise ValueError(
            "summary needs the X, y and sample_weight that the model was fitted on, and the coefficients "
            "are not the best fit to these; to judge the model on other rows, use score"
        )
