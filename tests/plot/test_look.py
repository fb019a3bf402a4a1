"""What holds for every figure."""

import inspect
import itertools

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.colors import to_rgba_array
from scipy import sparse

from surefit import plot
from surefit.plot.look import PALETTE, colour_of, marker_of
from surefit.plot.rows import Groups, Sample
from surefit.plot.text import Numbers, fitted, number, told_apart, width
from tests.plot.reading import note, points, written

AWKWARD = ["</script>", "<b>", "Income (k$) or $", r"_a\$b^{"]
X = np.random.default_rng(0).normal(size=(40, 4))
LABELS = np.array(AWKWARD)[np.arange(40) % 4]


@pytest.mark.parametrize("name", plot.__all__)
def test_every_figure_takes_axes(name):
    assert inspect.signature(getattr(plot, name)).parameters["ax"].default is None


def test_without_axes_a_figure_is_made_but_not_shown_and_no_setting_changes(monkeypatch):
    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", lambda: pytest.fail("shown"))
    before = dict(matplotlib.rcParams)
    ax = plot.residuals([1, 2, 3], [1, 3, 2])
    assert pyplot.gcf() is ax.figure
    assert dict(matplotlib.rcParams) == before
    pyplot.close(ax.figure)


def test_a_users_own_figure_keeps_its_size():
    figure = matplotlib.figure.Figure(figsize=(9, 2))
    left, right = figure.subplots(1, 2)
    assert plot.confusion_matrix([0, 1], [1, 1], ax=right) is right
    assert figure.get_size_inches().tolist() == [9, 2]
    assert not left.has_data()


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: plot.confusion_matrix(LABELS, LABELS, ax=ax),
        lambda ax: plot.cluster_profiles(np.arange(40) % 2, X, names=AWKWARD, ax=ax),
        lambda ax: plot.clusters(LABELS, X, ax=ax),
        lambda ax: plot.silhouettes(LABELS, values=X[:, 0], ax=ax),
        lambda ax: plot.roc(LABELS, X, ax=ax),
    ],
)
def test_names_appear_as_typed(draw, ax):
    lines = written(draw(ax))
    assert [name for name in AWKWARD if not any(line.startswith(name) for line in lines)] == []


@given(st.text(max_size=80), st.integers(4, 40), st.integers(1, 2))
def test_a_name_is_cut_to_its_room_and_only_if_it_must_be(text, room, lines):
    shown = fitted(text, room, lines)
    assert len(shown.split("\n")) <= lines
    assert width(shown) <= room
    if text.isprintable() and width(text) <= room:
        assert shown == text


@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300))
def test_a_number_reads_back_to_three_figures(value):
    text = number(value).translate(
        {0x2212: "-", ord(","): "", ord("k"): "e3", ord("M"): "e6", ord("B"): "e9"}
    )
    assert float(text) == float(f"{value:.3g}")


def test_ticks_stay_distinct_on_a_large_offset_and_show_no_rounding_dust():
    assert Numbers().format_ticks([1.7e9, 1.7e9 + 5]) == ["1,700,000,000", "1,700,000,005"]
    assert Numbers().format_ticks([-0.1, 1e-17, 0.1 + 0.2]) == ["−0.1", "0", "0.3"]


#: Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
BLINDNESS = {
    "protanopia": [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    "deuteranopia": [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.01182, 0.04294, 0.968881],
    ],
    "tritanopia": [
        [1.255528, -0.076749, -0.178779],
        [-0.078411, 0.930809, 0.147602],
        [0.004733, 0.691367, 0.3039],
    ],
}


@pytest.mark.parametrize("kind", BLINDNESS)
def test_the_colours_stay_apart_for_the_colour_blind(kind):
    def least_difference(colours):
        seen = np.clip(to_rgba_array(colours)[:, :3] ** 2.2 @ np.transpose(BLINDNESS[kind]), 0, 1)
        x, y, z = np.cbrt(
            seen @ [[0.4339, 0.2126, 0.0177], [0.3762, 0.7152, 0.1095], [0.1899, 0.0722, 0.8728]]
        ).T
        lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
        return min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab, 2))

    assert least_difference(PALETTE) > 12
    assert least_difference(PALETTE) > least_difference([f"C{i}" for i in range(8)])


def test_colour_and_shape_tell_64_groups_apart():
    assert len({(colour_of(group), marker_of(group)) for group in range(64)}) == 64


def test_a_large_input_is_sampled_and_the_figure_says_so(ax):
    plot.predicted_against_actual(np.arange(50_000), np.arange(50_000), ax=ax)
    assert len(points(ax)) == 4000
    assert points(ax)[:, 0].mean() == pytest.approx(25_000, rel=0.03)
    assert note(ax) == "A random 4,000 of 50,000 rows."


def test_a_sample_keeps_a_tiny_group():
    labels = np.r_[np.zeros(500_000, int), 1, 1, 1]
    sample = Sample.of(len(labels), groups=Groups.of(labels))
    assert labels[sample.rows].sum() == 3
    assert "extra from small groups" in sample.note


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.residuals([1, 2], [1, 2, 3]), "2 in actual, 3 in predicted"),
        (lambda: plot.residuals([1, np.nan], [1, 2]), "actual is empty, or holds NaN"),
        (lambda: plot.residuals(["a"], [1]), "actual must hold numbers"),
        (lambda: plot.fitted_line(X, X[:, 0]), "x must be one column"),
        (lambda: plot.fitted_line([1, 1], [1, 2]), "x is constant"),
        (lambda: plot.clusters(LABELS, X, columns=["x0", "age"]), "no column 'age'"),
        (lambda: plot.clusters(LABELS, X, columns=[1, 1]), "two different columns"),
        (lambda: plot.clusters(LABELS[:5], sparse.csr_array(X)), "40 in X, 5 in labels"),
        (lambda: plot.clusters(LABELS, X, names=["a"]), "4 columns, but 1 names"),
        (lambda: plot.roc([0, 0], [0.1, 0.2]), "at least two classes"),
        (lambda: plot.roc([0, 1], [0.1, 0.2], positive="yes"), "not among the classes"),
        (lambda: plot.calibration([0, 1], [-2, 3]), "use predict_proba"),
        (lambda: plot.elbow(X), "needs the result of choose_k"),
    ],
)
def test_bad_input_is_named_and_opens_no_figure(draw, message):
    before = pyplot.get_fignums()
    with pytest.raises(ValueError, match=message):
        draw()
    assert pyplot.get_fignums() == before


@pytest.mark.parametrize("lines", [1, 2])
def test_long_names_that_differ_in_the_middle_stay_distinct(lines):
    names = [f"Average household spending on item {i} in thousands of dollars a year" for i in range(120)]
    shown = told_apart([*names, "age"], 22, lines)
    assert len(set(shown)) == 121
    assert max(map(width, shown)) <= 22
    assert shown[-1] == "age"
