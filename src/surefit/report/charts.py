"""Which figures a study gets."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from surefit import plot
from surefit.report import cluster_charts, prediction_charts
from surefit.report.drawing import Chart
from surefit.studies import results
from surefit.studies.study import Study


def charts_of(study: Study) -> list[Chart]:
    return list(_BY_KIND[type(study)](study)) if type(study) in _BY_KIND else []


def convergence_chart(study: Study) -> Chart | None:
    if study.convergence is None or sum(gap > 0 for gap in study.convergence.history) < 2:
        return None
    reading = "How far the fit was from its goal as it went. It should fall; one that levels off has stalled."
    return Chart("The way there", reading, partial(plot.convergence, study.convergence))


def _qlearning(study: results.QLearningStudy) -> Iterator[Chart]:
    agent = study.model
    if agent.grid_ is not None:
        yield Chart(
            "Policy",
            "Each arrow is the move chosen in that cell, starting from S. Darker cells are worth more.",
            partial(plot.policy, agent),
        )
    yield Chart(
        "Learning curve",
        "What the agent earned while it learned. It should rise and level off. Exploring is included, so the"
        " finished policy may earn more.",
        partial(plot.learning_curve, agent),
    )
    if agent.optimum_ is not None:
        yield Chart(
            "Learned and exact Q",
            "Where they agree, the value has been learned. The policy can be right well before the"
            " values are.",
            partial(plot.q_against_exact, agent),
        )
    if agent.grid_ is None:
        yield Chart(
            "Q-table",
            "What each action is worth in each state. The policy takes the darkest of each row.",
            partial(plot.q_table, agent),
        )


def _quantize(study: results.QuantizeStudy) -> Iterator[Chart]:
    yield Chart(
        "Before and after",
        "Look for bands where the colour changed smoothly. In the strip, each colour is as wide as its use.",
        partial(plot.before_and_after, study.original, study.quantized),
    )


_BY_KIND: dict[type, Callable[[Any], Iterator[Chart]]] = {
    results.LinearStudy: prediction_charts.linear,
    results.LogisticStudy: prediction_charts.logistic,
    results.SvmStudy: prediction_charts.svm,
    results.KMeansStudy: cluster_charts.kmeans,
    results.DbscanStudy: cluster_charts.dbscan,
    results.QLearningStudy: _qlearning,
    results.QuantizeStudy: _quantize,
}
