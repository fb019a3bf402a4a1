"""Whole commands, each in a process of its own, against the script that someone would write instead."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import datasets
from benchmarks.row import OURS, Row, no_higher_than_best

#: Read the table, score by five stratified folds with the encoding inside each, refit, and save.
SCRIPT = """
import json, sys, joblib, numpy as np, pandas as pd
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

file, output = sys.argv[1:]
table = pd.read_csv(file)
y, X = table.pop("y").to_numpy(), table.to_numpy()
model = make_pipeline(StandardScaler(), LogisticRegression(C=np.inf))
folds = StratifiedKFold(5, shuffle=True, random_state=0)
p = cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1]
joblib.dump(model.fit(X, y), output)
numbers = {"log_loss": metrics.log_loss(y, p), "auc": metrics.roc_auc_score(y, p)}
print(json.dumps({"numbers": numbers | {"confusion": metrics.confusion_matrix(y, p >= 0.5).tolist()}}))
"""


def table_file():
    """The file is made once, and kept in the temporary folder for the other contenders."""
    path = Path(tempfile.gettempdir(), "surefit-benchmarks", "logistic-1000000x30.csv")
    if not path.exists():
        import polars as pl

        from surefit.tables import write_table

        path.parent.mkdir(exist_ok=True)
        X, score = datasets.linear(1_000_000, 30)
        frame = pl.DataFrame(X.round(6), schema=[f"x{j}" for j in range(30)], orient="row")
        write_table(frame.with_columns(y=(score > 0).astype(int)), path)
    return path


def process(*words):
    command = [sys.executable, *map(str, words)]
    return lambda: json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def ours(path):
    return process(
        "-m",
        "surefit",
        "logistic",
        path,
        "--target",
        "y",
        "-o",
        path.with_name("ours"),
        "--no-report",
        "--json",
    )


def script(path):
    return process("-c", SCRIPT, path, path.with_name("theirs.joblib"))


ROWS = [
    Row(
        "C1",
        "`surefit logistic` on a 1M x 30 CSV: the whole process, five folds and a saved model",
        3,
        table_file,
        {OURS: ours, "pandas + scikit-learn": script},
        lambda path, result: result["numbers"]["log_loss"],
        no_higher_than_best(1e-4, "held-out log loss within 1e-4"),
    )
]
