"""The figures of a regression or a classifier, and how to read each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
lazy from scipy import special

from surefit import plot
from surefit.compute.arrays import FloatArray
from surefit.plot.rows import Sample
from surefit.report.cluster_charts import own_units
from surefit.report.drawing import Chart
from surefit.storage import TableModel
from surefit.studies.results import ClassifierStudy, LinearStudy, LogisticStudy, SvmStudy
from surefit.tables.notes import quoted

_CORRELATED_CELLS = 600_000


def linear(study: LinearStudy) -> Iterator[Chart]:
    encoding, estimator = study.model.encoding, study.model.estimator
    target = encoding.target.name if encoding.target else "y"
    if study.X.shape[1] == 1:
        yield from _columns_with_target(study, target)
    yield Chart(
        "Predicted against actual",
        "Each row was predicted by a model that had not seen it. The closer to the line, the better.",
        partial(plot.predicted_against_actual, study.y, study.predicted, name=target),
    )
    yield Chart(
        "Residuals",
        "They should form a level band around 0. A curve means that the relation is not straight, and"
        " a funnel that the intervals are unreliable.",
        partial(plot.residuals, study.y, study.predicted, name=target),
    )
    change = f"The change in {quoted(target)}"
    yield _effects("Coefficients", plot.coefficients, study, change, f"change in {target}")
    if study.X.shape[1] > 1:
        yield from _columns_with_target(study, target)
    if len((path := getattr(estimator, "history_", {})).get("loss", ())) > 1:
        yield Chart(
            "Loss by epoch",
            "It should fall and level off. A flat curve does not prove convergence: see that section below.",
            partial(plot.history, estimator),
        )
        if "coef" in path and study.X.shape[1] == 1:
            labels = own_units(study, names=(encoding.feature_names[0], target))
            yield Chart(
                "The line settling",
                "Each step of gradient descent moves the line towards the dashed one, which is the best.",
                partial(plot.descent_animation, estimator, study.X, study.y, **labels),
                animated=True,
            )


def _columns_with_target(study: LinearStudy, target: str) -> Iterator[Chart]:
    encoding, (n_rows, n_features) = study.model.encoding, study.X.shape
    sample = Sample.of(n_rows, int(np.clip(_CORRELATED_CELLS // n_features, 500, 50_000)))
    X, y = study.X[sample.rows], study.y[sample.rows]
    if not (varies := np.ptp(X, axis=0) > 0).any():
        return
    is_number = np.array([feature.kind == "value" for feature in encoding.features])
    strength = np.abs((y - y.mean()) @ (X - X.mean(axis=0))) / np.where(varies, X.std(axis=0), 1)
    best = int(np.lexsort((strength, is_number, varies))[-1])
    alone = " This is the most telling column on its own, not the whole model." * (n_features > 1)
    yield Chart(
        "Fitted line",
        "By least squares. The dark band is where the true line may lie, and the light one where a new row"
        f" may fall.{alone}",
        partial(
            plot.fitted_line,
            study.X[:, best] * encoding.scales[best] + encoding.centres[best],
            study.y,
            names=(encoding.feature_names[best], target),
        ),
    )
    if n_features > 1:
        yield Chart(
            "Correlations",
            "Orange pairs rise together, and blue ones move apart. Where two columns are near 1 or −1,"
            f" their coefficients cannot be told apart. {sample.note}",
            partial(
                plot.correlation_matrix,
                np.column_stack([y, X]),
                names=[target, *encoding.feature_names],
                keep=0,
                most=10,
            ),
        )


def _effects(
    title: str, figure: Callable[..., Axes], study: LinearStudy | LogisticStudy, effect: str, label: str
) -> Chart:
    found = study.coefficients
    numeric = {feature.name for feature in study.model.encoding.features if feature.kind == "value"}
    steps = np.where([term in numeric for term in found.terms], found.spread, 1)
    table: dict[str, Any] = {
        "term": found.terms,
        "coef": found.estimate * steps,
        "low": found.low * steps,
        "high": found.high * steps,
    }
    if found.classes:
        table["class"] = found.classes
    reading = f"{effect} for one standard deviation of a number, or for a level against its reference."
    if not np.isnan(found.low).all():
        reading += " A bar that crosses the line leaves even the direction in doubt."
    return Chart(
        title, reading, partial(figure, SimpleNamespace(table=table, level=0.95), most=14, label=label)
    )


@dataclass(frozen=True)
class _AsSaved:
    """A table model as the classifier that it amounts to, its threshold included."""

    model: TableModel

    @property
    def classes_(self) -> Any:
        return np.arange(len(self.model.classes))

    def predict(self, X: FloatArray) -> Any:
        return self.model.decide(X)

    def decision_function(self, X: FloatArray) -> Any:
        cut = special.logit(np.clip(self.model.threshold, 1e-12, 1 - 1e-12))
        return self.model.estimator.decision_function(X) - cut


def logistic(study: LogisticStudy) -> Iterator[Chart]:
    labels, two = own_units(study, classes=study.classes), len(study.classes) == 2
    odds = (
        f"the odds of {quoted(study.classes[1])}"
        if two
        else f"a class's odds against {quoted(study.classes[0])}"
    )
    yield _effects("Odds ratios", plot.odds_ratios, study, f"The factor on {odds}", "odds ratio")
    yield from _held_out(study)
    if two:
        yield Chart(
            "Sigmoid",
            "Rows lie at 1 or 0 by their actual class. The less the two overlap, the surer the model can be.",
            partial(plot.sigmoid, study.model.estimator, study.X, study.y, **labels),
        )
    yield Chart(
        "Decision boundary",
        "A row in a region of another colour is predicted wrongly."
        if two or study.X.shape[1] <= 2
        else "The view that best parts the classes, shaded by the class that the model predicts there.",
        partial(plot.decision_boundary, _AsSaved(study.model), study.X, study.y, **labels),
    )
    readings = {
        "loss": "If the validation loss rises while the training loss falls, the model is overfitting.",
        "accuracy": "A wide gap between the two means that the training score flatters the model.",
    }
    for metric, reading in readings.items():
        if metric in study.history:
            yield Chart(
                f"{metric.capitalize()} by epoch", reading, partial(plot.history, study.history, metric)
            )


def svm(study: SvmStudy) -> Iterator[Chart]:
    estimator, labels = study.model.estimator, own_units(study, classes=study.classes)
    yield Chart(
        "Boundary and margin" if len(study.classes) == 2 else "Regions and support vectors",
        "Only the ringed rows, the support vectors, shape the boundary. If most are ringed, the"
        " classes overlap or the kernel is too narrow.",
        partial(plot.margin, estimator, study.X, study.y, **labels),
    )
    if (grid := study.grid) is not None:
        yield Chart(
            "Tuning",
            "Cross-validated accuracy, with the choice outlined. A high C follows the training rows"
            " closely, and a high gamma lets the boundary bend.",
            partial(
                plot.tuning_grid,
                grid.accuracy,
                grid.C,
                grid.gamma,
                best=(estimator.C, getattr(estimator, "gamma_", 0)),
            ),
        )
    yield from _held_out(study)


def _held_out(study: ClassifierStudy) -> Iterator[Chart]:
    actual, two = study.y[study.scored], len(study.classes) == 2
    yield Chart(
        "Confusion matrix",
        "Rows that the model had not seen. Those on the diagonal were right; any other cell is a kind of"
        " mistake.",
        partial(plot.confusion_matrix, actual, study.predicted, classes=study.classes),
    )
    curve: dict[str, Any] = {"classes": study.classes, "threshold": study.model.threshold if two else None}
    each = " Each class is held against the rest." * (not two)
    yield Chart(
        "ROC curve",
        f"Finding more positives costs more false alarms. The nearer the top left corner, the better.{each}",
        partial(plot.roc, actual, study.probabilities, **curve),
    )
    yield Chart(
        "Precision and recall",
        "How many alarms are real, against how many positives are found. For a rare class, trust this over"
        f" ROC.{each}",
        partial(plot.precision_recall, actual, study.probabilities, **curve),
    )
    yield Chart(
        "Calibration",
        "On the diagonal, probabilities mean what they say: of the rows given 70%, seven in ten come true.",
        partial(plot.calibration, actual, study.probabilities),
    )
