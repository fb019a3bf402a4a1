import re
import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import polars as pl
import pytest

import surefit
from surefit import studies
from surefit.compute.convergence import Convergence
from surefit.report import render, write_report
from surefit.report.slider import Slider
from surefit.studies import Exhibit
from tests.report.examples import page, study

HELD_OUT = ["Confusion matrix", "ROC curve", "Precision and recall", "Calibration"]
LOGISTIC = ["Odds ratios", *HELD_OUT, "Sigmoid", "Decision boundary"]
REGRESSION = ["Predicted against actual", "Residuals", "Coefficients"]
FIGURES = {
    "linear": [*REGRESSION, "Fitted line", "Correlations"],
    "descent": ["Fitted line", *REGRESSION, "Loss by epoch", "The line settling"],
    "logistic": LOGISTIC,
    "adam": [*LOGISTIC, "Loss by epoch", "Accuracy by epoch"],
    "softmax": ["Odds ratios", *HELD_OUT, "Decision boundary"],
    "svm": ["Boundary and margin", "Tuning", *HELD_OUT],
    "kmeans": ["Clusters", "What sets them apart", "Silhouette by k", "Elbow", "Silhouette by row"],
    "dbscan": ["Core, border and noise", "k-distance curve", "Sweep of eps"],
    "map": ["Map", "k-distance curve", "Sweep of eps"],
    "grid": ["Policy", "Learning curve", "Learned and exact Q"],
    "thermostat": ["Learning curve", "Learned and exact Q", "Q-table"],
    "quantize": ["Before and after"],
}


def section(html, name):
    return html.split(f'<section id="{name}"')[1].split("</section>")[0]


@pytest.mark.parametrize("kind", FIGURES)
def test_each_method_has_its_figures_each_with_a_line_on_reading_it(kind):
    assert re.findall(r"<h3>(.*?)</h3><p>.{30,}?</p>", section(page(kind), "figures")) == FIGURES[kind]
    assert ('id="slider"' in page(kind)) == (kind in ("logistic", "adam"))


def test_the_sections_come_in_order_and_end_with_the_command_and_versions():
    html = render(replace(study("adam"), warnings=("Look out.",)), command="surefit logistic a.csv")
    order = ["verdict", "warnings", "figures", "slider", "tables", "data", "convergence", "reproduce"]
    assert re.findall(r'<section id="(\w+)"', html) == order
    for words in (
        "surefit logistic a.csv",
        f"surefit {surefit.__version__}",
        f"NumPy {np.__version__}",
        "Seed 0",
    ):
        assert words in section(html, "reproduce")
    assert "surefit.studies.logistic(" in section(page("adam"), "reproduce")


def test_a_fit_that_fell_short_is_said_to():
    short = replace(study("quantize"), convergence=Convergence(False, 9, 0.5, "duality gap", (2, 1, 0.5)))
    assert 'class="short">The fit did not converge in 9 iterations (duality gap: 0.5).' in render(short)


def test_the_page_does_not_depend_on_the_users_matplotlib_settings_or_change_them():
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True, "svg.image_inline": False}):
        assert render(study("map")) == page("map")
        assert matplotlib.rcParams["lines.linewidth"] == 9


def test_no_identifier_is_used_twice():
    names = re.findall(r' id="([^"]*)"', page("logistic"))
    assert len(names) == len(set(names))


def test_a_huge_table_is_cut_and_says_so():
    exhibit = Exhibit("Wide", tuple(map(str, range(200))), (tuple(range(200)),) * 3000)
    html = render(studies.Study(method="inspect", title="t", source="s", verdict=(), exhibits=(exhibit,)))
    assert "The first 100 of 3,000 rows and 40 of 200 columns." in html
    assert len(html) < 200_000


def test_a_row_exactly_at_a_threshold_counts_as_positive():
    fitted = study("adam")
    slider = Slider.of(replace(fitted, probabilities=np.tile([0.7, 0.3], (len(fitted.y), 1))))
    assert (slider.thresholds[300], slider.true[300], slider.true[301]) == (0.3, fitted.y.sum(), 0)


def test_a_million_rows_make_a_small_page_with_exact_counts():
    small = study("adam")
    rows = np.random.default_rng(0).integers(len(small.y), size=1_000_000)
    arrays = {name: getattr(small, name)[rows] for name in ("X", "y", "probabilities", "predicted")}
    arrays["X"] += np.random.default_rng(1).normal(0, 0.3, arrays["X"].shape)
    html = render(replace(small, scored=np.arange(len(rows)), **arrays))
    assert len(html.encode()) < 1_000_000
    assert "A random 4,000 of 1,000,000 rows." in html
    assert f'<b id="tp">{(arrays["y"] & arrays["predicted"]).sum():,}</b>' in html


TINY = pl.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [2, 4, 6, 8, 10, 12], "kind": list("aaabbb")})


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(
            lambda: studies.linear(TINY[:3], "y", features=["x"]), id="a perfect line of three rows"
        ),
        pytest.param(lambda: studies.logistic(TINY, "kind", features=["x"]), id="separated classes"),
        pytest.param(lambda: studies.linear(TINY[:, :2] / 1000 + 1.7e9, "y"), id="a large offset"),
        pytest.param(lambda: studies.kmeans(TINY, 1), id="one cluster"),
        pytest.param(lambda: studies.kmeans(TINY, 6, features=["x"]), id="a cluster for each row"),
        pytest.param(lambda: studies.dbscan(TINY, 1e-3), id="nothing but noise"),
        pytest.param(lambda: studies.dbscan(TINY[[0] * 6], "1m", lat="x", lon="y"), id="one place"),
    ],
)
def test_a_degenerate_study_still_gets_its_figures(make, visit):
    opened = visit(render(make()))
    assert opened.texts("#figures figure text")
    assert opened.flaws() == []


def test_an_interrupted_report_leaves_the_old_file(tmp_path, monkeypatch):
    path = write_report(study("quantize"), tmp_path / "é.html")
    assert path.read_text("utf-8") == page("quantize")

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("surefit.plot.before_and_after", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_report(study("quantize"), path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text("utf-8") == page("quantize")


def test_a_report_needs_no_window_system_and_loads_no_other_learner():
    code = (
        "import sys; from surefit import report, studies;"
        "report.render(studies.qlearn('thermostat', steps=20_000));"
        "print({'matplotlib.pyplot', 'surefit.svm', 'surefit.linear'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
