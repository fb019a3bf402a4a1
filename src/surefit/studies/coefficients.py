"""A linear model's coefficients in the table's own units, as a table and as an equation."""

from typing import Any

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.compute.threads import single_threaded_blas
from surefit.storage import TableModel
from surefit.studies.exhibit import Exhibit, PValue, exhibit, shown
from surefit.studies.results import Coefficients
from surefit.tables import Encoding
from surefit.tables.notes import listed, quoted

INTERCEPT = "(intercept)"
_SPREAD_ROWS = 20_000
_MOST_INFLATION, _MOST_COMPARED = 10, 1000
_ON_SCREEN = 13


class Estimates:
    """`values`, `low`, `high` and `p` have a row for each output; the intercept's column is first.

    With several classes, each is compared with the first.
    """

    def __init__(self, model: TableModel, X: FloatArray, inference: dict[str, Any] | None = None) -> None:
        self.encoding, self.classes = model.encoding, model.classes
        slopes, intercepts = self.encoding.original_coefficients(
            model.estimator.coef_, model.estimator.intercept_
        )
        values = np.column_stack([np.atleast_1d(intercepts), np.atleast_2d(slopes)])
        self.values = values[1:] - values[0] if len(values) > 1 else values
        self.low, self.high, self.p = (
            np.reshape(inference[name], self.values.shape)
            if inference and name in inference
            else np.full(self.values.shape, np.nan)
            for name in ("low", "high", "p")
        )
        self._sample = X[:: len(X) // _SPREAD_ROWS + 1]
        self.spread = self._sample.std(axis=0) * self.encoding.scales

    def coefficients(self) -> Coefficients:
        outputs, names = len(self.values), self.encoding.feature_names
        estimate, low, high = (part[:, 1:].ravel() for part in (self.values, self.low, self.high))
        return Coefficients(
            tuple(names * outputs),
            estimate,
            low,
            high,
            np.tile(self.spread, outputs),
            tuple(name for name in self.classes[1:] for _ in names) if outputs > 1 else (),
        )

    def by_name(self) -> dict[str, Any]:
        rows = [
            dict(zip([INTERCEPT, *self.encoding.feature_names], row, strict=True))
            for row in self.values.tolist()
        ]
        return rows[0] if len(rows) == 1 else dict(zip(self.classes[1:], rows, strict=True))

    def equation(self, target: str, most_terms: int | None = None) -> str:
        intercept, slopes = float(self.values[0, 0]), self.values[0, 1:]
        kept = np.sort(self._strongest()[1][:most_terms]) - 1
        terms = [
            f" {'-' if slopes[j] < 0 else '+'} {shown(abs(float(slopes[j])), 5)} × "
            + (feature.name if feature.kind == "value" else f"[{feature.name}]")
            for j, feature in ((j, self.encoding.features[j]) for j in kept)
        ]
        rest = f" + {len(slopes) - len(kept):,} weaker terms" if len(slopes) > len(kept) else ""
        return f"{target} = {shown(intercept, 5)}{''.join(terms)}{rest}"

    def table(self) -> Exhibit:
        columns = np.append(0, self._strongest()[1])
        names = [INTERCEPT, *_terms(self.encoding)]
        table: dict[str, Any] = {"term": [names[j] for j in columns], "coefficient": self.values[0, columns]}
        caption = "The change in the prediction for one unit more, with the rest fixed; strongest first."
        return exhibit("Coefficients", table | self._uncertainty((0 * columns, columns)), caption, _ON_SCREEN)

    def odds_table(self) -> Exhibit:
        """One unit of a finely measured column would give 1.000, so its ratio is for a round step."""
        outputs, columns = places = self._strongest()
        numeric = np.array([feature.kind == "value" for feature in self.encoding.features])
        with np.errstate(divide="ignore"):
            powers = np.nan_to_num(np.floor(np.log10(self.spread)), neginf=0)
        steps = np.where(numeric & (np.abs(powers + 0.5) > 2), 10.0**powers, 1)
        names = [
            name if step == 1 else f"{name} (per {shown(step)})"
            for name, step in zip(_terms(self.encoding), steps.tolist(), strict=True)
        ]
        table: dict[str, Any] = (
            {"class": [self.classes[i + 1] for i in outputs]} if len(self.values) > 1 else {}
        )
        table |= {"term": [names[j - 1] for j in columns], "odds ratio": self.values[places]}
        table |= self._uncertainty(places)
        with np.errstate(over="ignore"):
            for name in table.keys() & {"odds ratio", "95% low", "95% high"}:
                table[name] = np.exp(table[name] * steps[columns - 1])
        of = "that class" if len(self.values) > 1 else quoted(self.classes[1])
        caption = (
            f"The factor on the odds of {of} against {quoted(self.classes[0])} for one unit more, with the "
            "rest held fixed; strongest first. 1 is no effect."
        )
        return exhibit("Odds ratios", table, caption, _ON_SCREEN - 1)

    def entangled(self) -> list[str]:
        """For a fit that has intervals: a warning of terms that the others determine, wholly or nearly."""
        names = np.array(self.encoding.feature_names, object)
        if (lost := np.isnan(self.low[0, 1:])).any():
            return [
                f"{listed(names[lost], 6)} can be computed from one another, so their coefficients are one "
                "choice among many and have no intervals; --drop one of them"
            ]
        varies = self.spread > 0
        if not 1 < varies.sum() <= _MOST_COMPARED:
            return []
        with single_threaded_blas():
            inflation = np.linalg.pinv(np.corrcoef(self._sample[:, varies].T), hermitian=True).diagonal()
        numeric = np.array([feature.kind == "value" for feature in self.encoding.features])
        if not (high := (inflation > _MOST_INFLATION) & numeric[varies]).any():
            return []
        return [
            f"other columns nearly determine {listed(names[varies][high])} (variance inflation up to "
            f"{inflation[high].max():,.0f}), so those coefficients are hard to read singly, though "
            "predictions do not suffer; --drop some, or use --ridge"
        ]

    def _strongest(self) -> tuple[IntArray, IntArray]:
        """The places of the slopes, by the effect of one standard deviation."""
        effects = np.abs(self.values[:, 1:]) * self.spread
        outputs, columns = np.unravel_index(np.argsort(-effects, axis=None, kind="stable"), effects.shape)
        return outputs, columns + 1

    def _uncertainty(self, places: tuple[IntArray, IntArray]) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        if not np.isnan(self.low).all():
            columns |= {"95% low": self.low[places], "95% high": self.high[places]}
        if not np.isnan(self.p).all():
            columns["p"] = list(map(PValue, self.p[places]))
        return columns


def _terms(encoding: Encoding) -> list[str]:
    references = {profile.column: profile.reference for profile in encoding.profiles}
    return [
        f"{feature.name} (vs {references[feature.column]})"
        if feature.kind == "level" and references[feature.column]
        else feature.name
        for feature in encoding.features
    ]
