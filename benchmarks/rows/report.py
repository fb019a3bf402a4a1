"""The report: its time must hardly grow with the rows, nor slow a command beside a plain script."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.datasets import linear, public
from benchmarks.row import OURS, Row, Standard

#: What an analyst would write for these six figures, with one start for each k and no checks.
#: scikit-learn keeps no history of a fit, so the last shows only the counts of iterations.
SCRIPT = """
import sys
import matplotlib
matplotlib.use("agg")
import matplotlib.pyplot as plt, numpy as np, pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_samples, silhouette_score
from sklearn.preprocessing import StandardScaler

def figure(name, x, y):
    plt.xlabel(x), plt.ylabel(y), plt.tight_layout(), plt.savefig(f"{sys.argv[2]}/{name}.png"), plt.close()

table, ks = pd.read_csv(sys.argv[1], sep=";"), range(2, 11)
X = StandardScaler().fit_transform(table)
fits = [KMeans(k, random_state=0).fit(X) for k in ks]
scores = [silhouette_score(X, fit.labels_) for fit in fits]
best, plane = fits[np.argmax(scores)], PCA(2).fit(X)
plt.scatter(*plane.transform(X).T, c=best.labels_, s=8)
plt.scatter(*plane.transform(best.cluster_centers_).T, marker="X")
figure("clusters", "PC1", "PC2")
plt.imshow(best.cluster_centers_.T, aspect="auto"), plt.yticks(range(X.shape[1]), table.columns)
for (row, column), mean in np.ndenumerate(table.groupby(best.labels_).mean().T):
    plt.text(column, row, f"{mean:.3g}")
figure("profiles", "cluster", "")
plt.plot(ks, scores, "o-"), figure("silhouette", "k", "silhouette")
plt.plot(ks, [fit.inertia_ for fit in fits], "o-"), figure("elbow", "k", "inertia")
values = silhouette_samples(X, best.labels_)
plt.fill_betweenx(range(len(X)), values[np.lexsort((values, best.labels_))]), figure("rows", "silhouette", "")
plt.semilogy([fit.n_iter_ for fit in fits], "o-"), figure("convergence", "k", "iterations")
"""


def rendering(n_rows):
    def prepare(_):
        import polars as pl

        from surefit import studies
        from surefit.report import render

        X, y = linear(n_rows, 30)
        study = studies.logistic(pl.DataFrame(X).with_columns(y=y > 0), "y", folds=2)
        return lambda: render(study)

    return prepare


def whole_process(arguments, count_figures):
    def prepare(path):
        def run():
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run([sys.executable, *arguments(path, folder)], check=True, capture_output=True)
                return count_figures(Path(folder))

        return run

    return prepare


ROWS = [
    Row(
        "R1",
        "the logistic report on linear(1M, 30), beside our own on 1,000 rows",
        0.5,
        lambda: None,
        {OURS: rendering(1_000_000), "1,000 rows": rendering(1000)},
        lambda _, page: len(page.encode()) / 1e6,
        Standard("the page is under 3 MB", lambda ours, _: ours < 3, "page of {:.2f} MB".format),
    ),
    Row(
        "R2",
        "`surefit kmeans` on red wine with its report, whole process",
        0.67,
        lambda: str(public("tables/winequality-red.csv")),
        {
            OURS: whole_process(
                lambda path, folder: [
                    "-c",
                    "from surefit.cli import main; main()",
                    "kmeans",
                    path,
                    "-o",
                    f"{folder}/wine",
                ],
                lambda folder: (folder / "wine.html").read_text("utf-8").count("<figure>"),
            ),
            "script": whole_process(
                lambda path, folder: ["-c", SCRIPT, path, folder], lambda folder: len(list(folder.iterdir()))
            ),
        },
        lambda _, figures: figures,
        Standard(
            "as many figures", lambda ours, peers: all(ours >= n for n in peers.values()), "{} figures".format
        ),
    ),
]
