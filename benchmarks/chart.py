"""Draw the README's headline ratios from the table in `docs/performance.md`."""

from matplotlib.figure import Figure

from benchmarks import page

PICTURE = page.PAGE.with_name("images") / "speed.png"
HEADLINES = {
    "L1": "Least squares, 1M × 50",
    "L3": "Logistic regression, 1M × 50",
    "S1": "RBF support vector machine, 19k × 10",
    "S5": "Linear support vector machine, 1M × 50",
    "K2": "k-means, 30 iterations, 1M × 16",
    "K4": "k-means with defaults, k = 100, 100k × 2",
    "K6": "Silhouette, 30k × 16",
    "D1": "DBSCAN, 1M × 2",
    "D5": "DBSCAN on the globe, 145k towns",
    "Q1": "Q-learning, beside a NumPy loop",
}


def draw() -> None:
    ratios = [page.ratio_of(row) for row in HEADLINES]
    figure = Figure(figsize=(7.5, 3.7), dpi=130, layout="constrained")
    ax = figure.subplots()
    bars = ax.barh(list(HEADLINES.values()), [ratio - 1 for ratio in ratios], 0.65, left=1, color="#0072B2")
    ax.bar_label(bars, [f"{ratio:.{int(ratio < 10)}f}×" for ratio in ratios], padding=4)
    ax.set(
        xscale="log", xlim=(1, 2 * max(ratios)), xlabel="times as fast as the fastest CPU peer (log scale)"
    )
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.invert_yaxis()
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(PICTURE, metadata={"Software": None})
