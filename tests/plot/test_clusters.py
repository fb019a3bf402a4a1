import numpy as np
import pytest
from matplotlib.offsetbox import AnchoredOffsetbox
from PIL import Image
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

from surefit import DBSCAN, KMeans, choose_eps, choose_k, plot, quantize_image
from surefit.plot.plane import principal_axes
from tests.plot.reading import cells, labelled, legend, note, ordered, points, written

RNG = np.random.default_rng(0)
LABELS = np.repeat([0, 1, 2], [80, 50, 20])
X = RNG.normal(size=(150, 3)) + np.array([[0, 0, 0], [30, 0, 0], [0, 0, 20]])[LABELS]


@pytest.mark.parametrize("n_columns", [3, 16, 200])
def test_the_projection_is_on_the_principal_components(n_columns):
    rows = RNG.normal(size=(500, n_columns)) * np.r_[6, 3, np.ones(n_columns - 2)]
    axes, shares = principal_axes(rows - rows.mean(axis=0))
    exact = PCA(2, svd_solver="full").fit(rows)
    assert np.abs(exact.components_ @ axes) == pytest.approx(np.eye(2), abs=1e-3)
    assert shares == pytest.approx(exact.explained_variance_ratio_, rel=1e-4)


def test_a_projection_is_labelled(ax):
    plot.clusters(LABELS, sparse.csr_array(X), names=["age", "weight", "pay"], ax=ax)
    assert ax.get_xlabel() == f"PC1 ({PCA().fit(X).explained_variance_ratio_[0]:.0%} of variance), led by age"
    assert legend(ax) == ["0 (80)", "1 (50)", "2 (20)"]


def test_chosen_columns_and_centres_are_in_the_tables_own_units(ax):
    units = X.mean(axis=0), X.std(axis=0)
    scaled = (X - units[0]) / units[1]
    plot.clusters(KMeans(3, random_state=0).fit(scaled), scaled, columns=["x2", 0], units=units, ax=ax)
    centres = [X[label == LABELS].mean(axis=0)[[2, 0]] for label in range(3)]
    assert ordered(points(ax, marker="X")) == pytest.approx(ordered(centres))
    assert ordered(points(ax)) == pytest.approx(ordered([*X[:, [2, 0]], *centres]))


def test_profiles_show_means_of_the_columns_that_differ_most(ax):
    rows = np.array([[1, 5, 1000], [3, 7, 1002], [11, 5, 1000], [13, 7, 1003]])
    plot.cluster_profiles(["a", "a", "b", "b"], rows, most=2, ax=ax)
    assert cells(ax) == {("x0", "a"): "2", ("x0", "b"): "12", ("x2", "a"): "1,001", ("x2", "b"): "1,001.5"}
    assert note(ax) == "The 2 of 3 columns that differ most."


def test_silhouettes_have_a_band_for_each_cluster_and_their_mean(ax):
    plot.silhouettes(LABELS, X, ax=ax)
    assert [np.ptp(band.get_paths()[0].vertices[:, 1]) for band in ax.collections] == pytest.approx(
        [80, 50, 20]
    )
    assert labelled(ax, "mean").get_xdata()[0] == pytest.approx(silhouette_score(X, LABELS))


def test_the_choice_of_k_is_ringed(ax):
    choice = choose_k(X, range(2, 6))
    assert labelled(plot.elbow(choice, ax=ax), "sharpest").get_xydata().tolist() == [[3, choice.inertia[1]]]
    ax.clear()
    plot.silhouette_by_k(choice, ax=ax)
    assert labelled(ax, "suggested").get_xydata().tolist() == [[3, choice.silhouette[1]]]
    assert (labelled(ax, "no structure").get_ydata() == choice.baseline).all()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_an_image_stands_beside_its_few_colours(mode, ax):
    image = Image.fromarray(RNG.integers(256, size=(12, 9, 3), dtype=np.uint8)).convert(mode)
    quantized = quantize_image(image, 2)
    before, after, strip = (
        np.asarray(shown.get_array()) for shown in plot.before_and_after(image, quantized, ax=ax).images
    )
    assert (before == np.asarray(image.convert("RGBA"))).all()
    assert (after == np.asarray(Image.fromarray(quantized.image).convert("RGBA"))).all()
    assert (strip == strip[0, 0]).all(axis=2).mean() == pytest.approx(
        np.mean(quantized.segments == 0), abs=0.002
    )


def test_core_border_and_noise_look_different(ax):
    rows = np.array([[0], [1], [2], [7], [8], [9], [20]])
    plot.point_types(DBSCAN(1, min_samples=3).fit(rows), rows, ax=ax)
    assert points(ax, marker="x")[:, 0] == pytest.approx([20])
    assert points(ax, markerfacecolor="white")[:, 0] == pytest.approx([0, 2, 7, 9])
    assert legend(ax) == ["core (2)", "border (4)", "noise (1)"]


def test_a_model_with_nothing_but_noise_is_drawn(ax):
    plot.point_types(DBSCAN(1e-3).fit(X), X, ax=ax)
    assert "noise (150)" in written(ax)


def test_a_map_keeps_a_cluster_whole_across_the_date_line_and_its_scale_is_true(ax):
    places = np.column_stack([np.linspace(59.9, 60.1, 41), (np.linspace(179, 181, 41) + 180) % 360 - 180])
    plot.cluster_map(DBSCAN(10_000, min_samples=3, metric="great_circle").fit(places), places, ax=ax)
    assert np.ptp(points(ax)[:, 0]) == pytest.approx(2)
    assert {"179°E", "180°", "179°W", "60°N", "20 km"} <= set(written(ax))
    (bar,) = (child for child in ax.artists if isinstance(child, AnchoredOffsetbox))
    # A degree of latitude is 111.195 km everywhere.
    pixels_per_degree = np.diff(ax.transData.transform([(180, 60), (180, 61)])[:, 1])[0]
    assert bar.size_bar.get_children()[0].get_window_extent().width == pytest.approx(
        20 / 111.195 * pixels_per_degree, rel=0.02
    )
    with pytest.raises(ValueError, match="latitude, from -90 to 90"):
        plot.cluster_map(DBSCAN().fit(places), places[:, ::-1])


def test_the_evidence_for_eps_marks_the_suggestion(ax):
    choice = choose_eps(X)
    plot.k_distances(choice, metres=True, ax=ax)
    assert (labelled(ax, "min_samples").get_ydata() == choice.k_distances).all()
    assert (labelled(ax, "suggested").get_ydata()[0], ax.get_ylabel()) == (choice.eps, "eps (m)")
    ax.clear()
    plot.eps_sweep(choice, ax=ax)
    assert "100%" in written(ax)
    noise = ax.transData.transform(labelled(ax, "noise").get_xydata())
    assert ax.child_axes[0].transData.inverted().transform(noise)[:, 1] == pytest.approx(
        choice.sweep.noise_share, abs=1e-9
    )
