"""Files larger than the memory allowed: fitted and scored, in a time that follows their size."""

import atexit
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.datasets import linear
from benchmarks.row import OURS, Row, Standard

BLOCK_ROWS = 50_000


def table(gigabytes):
    """One block of rows over and over: 27 measurements, a count with gaps, a category and a class."""

    def write():
        import polars as pl

        folder = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, folder)
        rng, (X, y) = np.random.default_rng(1), linear(BLOCK_ROWS, 27)
        block = pl.DataFrame(X.round(6)).with_columns(
            visits=pl.Series(rng.poisson(30, BLOCK_ROWS)).scatter(rng.choice(BLOCK_ROWS, 1000), None),
            region=pl.Series(rng.choice(["north", "south", "east", "west"], BLOCK_ROWS)),
            churn=pl.Series(np.where(y / y.std() + rng.logistic(size=BLOCK_ROWS) > 0, "yes", "no")),
        )
        header, body = block.write_csv().encode().split(b"\n", 1)
        with (path := Path(folder, "large.csv")).open("wb") as file:
            file.writelines([header, b"\n", *[body] * round(gigabytes * 1e9 / len(body))])
        return path

    return write


def watched(*arguments):
    """A command's seconds, and its peak of anonymous memory in megabytes, which Linux tells."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([sys.executable, "-m", "surefit", *arguments], stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            _, _, after = Path(f"/proc/{child.pid}/status").read_text().partition("RssAnon:")
            peak = max(peak, int(after.split()[0]) / 1000 if after else 0)
            time.sleep(0.01)
    if child.returncode:
        raise RuntimeError(f"surefit {arguments[0]} exited with {child.returncode}")
    return time.perf_counter() - start, peak


def fit_and_score(path):
    model = path.with_name("model.surefit")
    return lambda: {
        "fit": watched("logistic", path, "-t", "churn", "-o", model),
        "predict": watched("predict", model, path, "-o", path.with_name("scored.csv")),
    }


UNDER_A_GIGABYTE = Standard(
    "under 1 GB of anonymous memory",
    lambda ours, _: all(peak < 1000 for _, peak in ours.values()),
    lambda ours: "; ".join(
        f"{name} {seconds:.0f} s, {peak:.0f} MB" for name, (seconds, peak) in ours.items()
    ),
)

ROWS = [
    Row(
        name,
        f"`surefit logistic` with its report, then `predict`, on a {gigabytes} GB CSV of 30 columns",
        None,
        table(gigabytes),
        {OURS: fit_and_score},
        lambda _, measured: measured,
        UNDER_A_GIGABYTE,
    )
    for name, gigabytes in (("M1", 1), ("M2", 4))
]
