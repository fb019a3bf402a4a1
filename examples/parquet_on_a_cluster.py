"""From a folder of Parquet files to a saved model and scored files, with the rows left on a Dask cluster.

    python parquet_on_a_cluster.py FOLDER --target COLUMN --address tcp://scheduler:8786 --out results

Every worker must see FOLDER and the output folder at the same paths. With no address, a cluster is started
on this machine. With no folder, some loans are made up.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import surefit


def make_up_loans(folder):
    rng = np.random.default_rng(0)
    for month in range(1, 5):
        income, debt = rng.lognormal(10.5, 0.5, 5000), rng.lognormal(9, 0.8, 5000)
        late = debt / 8000 - income / 20_000 + rng.logistic(size=5000) > 0
        loans = pd.DataFrame({"income": income, "debt": debt, "outcome": np.where(late, "late", "repaid")})
        loans.to_parquet(Path(folder, f"month-{month}.parquet"))
    return folder


def fit_and_score(folder, target, out):
    table = dd.read_parquet(folder)
    X, y = table.drop(columns=target).select_dtypes(["number", "bool"]), table[target]
    model = surefit.LogisticRegression().fit(X, y)
    print(f"fitted to {', '.join(X.columns)}; {model.convergence_}")
    print(f"accuracy on those rows: {model.score(X, y):.3f}")

    out.mkdir(parents=True)
    surefit.save(model, out / "model.surefit")
    scored = table.assign(prediction=model.predict(X), probability=model.predict_proba(X).max(axis=1))
    scored.to_parquet(out / "scored")  # each worker reads, scores and writes its own files
    print(f"wrote model.surefit and {len(list(out.glob('scored/*.parquet')))} scored files in {out}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", help="Parquet files with numeric columns and a class")
    parser.add_argument("--target", default="outcome", help="the column that holds the class")
    parser.add_argument("--address", help="of a running Dask scheduler")
    parser.add_argument("--out", type=Path, default=Path("results"), help="a new folder")
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists already; name a new folder with --out")

    with ExitStack() as stack:
        # On one machine, threads serve as well as processes, and start at once.
        cluster = arguments.address or stack.enter_context(
            LocalCluster(processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None)
        )
        stack.enter_context(Client(cluster))
        folder = arguments.folder or make_up_loans(stack.enter_context(TemporaryDirectory()))
        fit_and_score(folder, arguments.target, arguments.out.absolute())


if __name__ == "__main__":
    main()
