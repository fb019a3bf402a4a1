"""The sweep's inputs, named by a table and a layout: `20000x300 float32`, `spambase pandas`."""

import functools
import zlib

import numpy as np
from scipy import sparse

from benchmarks import datasets

#: A real table's file, and the column of its target.
REAL = {
    "spambase": ("svm/spambase.data", -1),
    "phoneme": ("svm/phoneme.csv", -1),
    "pima": ("tables/pima-indians-diabetes.data.csv", -1),
}
BUNDLED = ("iris", "digits", "breast_cancer", "diabetes")


@functools.lru_cache(1)
def table(name, target):
    """Rows and a target, which is "value", "class", "classes" (ten) or "cluster"."""
    if name in REAL:
        return datasets.labelled_table(*REAL[name])
    if name in BUNDLED:
        import sklearn.datasets

        X, y = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True)
        return datasets.standardised(X[:, X.std(axis=0) > 0]), y
    shape, _, stored = name.partition("/")  # `n x d / stored values in a row` is sparse
    (n, d), seed = map(int, shape.split("x")), zlib.crc32(name.encode())
    rng = np.random.default_rng(seed)
    if stored:
        X = datasets.documents(n, d, int(stored), seed)[0]
    elif target == "cluster":
        return datasets.blobs(n, d, 12, 6 / d**0.25, seed=seed)
    else:
        X = datasets.linear(n, d, seed)[0]
    scores = X @ rng.standard_normal((d, 10 if target in ("classes", "cluster") else 1))
    scores = (scores - scores.mean(axis=0)) / scores.std(axis=0) + rng.normal(0, 0.5, scores.shape)
    if scores.shape[1] > 1:
        return X, scores.argmax(axis=1)
    return X, scores[:, 0] if target == "value" else (scores[:, 0] > 0).astype(np.int64)


def laid_out(X, layout):
    names = [f"x{j}" for j in range(X.shape[1])]
    match layout:
        case "float64" | "float32":
            return X.astype(layout, copy=False)
        case "Fortran":
            return np.asfortranarray(X)
        case "CSR":
            return sparse.csr_matrix(X)
        case "pandas":
            import pandas as pd

            return pd.DataFrame(dict(zip(names, X.T, strict=True)))
        case "Polars":
            import polars as pl

            return pl.DataFrame(dict(zip(names, np.ascontiguousarray(X.T), strict=True)))
    raise ValueError(f"no such layout: {layout}")


def is_large_and_dense(name):
    sizes = name.split("x")
    return len(sizes) == 2 and all(map(str.isdecimal, sizes)) and int(sizes[0]) * int(sizes[1]) >= 2_000_000
