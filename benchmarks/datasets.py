"""The inputs that several rows share. Public data sets are read from `$SUREFIT_DATA`."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Table = tuple[NDArray[np.float64], NDArray[np.generic]]


def public(name: str) -> Path:
    path = Path(os.environ.get("SUREFIT_DATA") or Path(__file__).parents[2] / "shared" / "data", name)
    if not path.exists():
        raise FileNotFoundError(f"{name} is absent; set SUREFIT_DATA to the folder of public data sets")
    return path


def standardised(X: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0))


def blobs(n: int, d: int, k: int, spread: float, dtype: type = np.float64, seed: int = 0) -> Table:
    """Unit Gaussian noise around k centres drawn from N(0, spread²), and each row's centre."""
    rng = np.random.default_rng(seed)
    centres, labels = rng.normal(0, spread, (k, d)).astype(dtype), rng.integers(k, size=n)
    X = rng.standard_normal((n, d), dtype)
    X += centres[labels]
    return X, labels


def linear(n: int, d: int, seed: int = 0) -> Table:
    """Correlated Gaussian rows, and a random linear score plus unit noise. Its sign gives two classes."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d)) @ (np.eye(d) + 0.7 * rng.standard_normal((d, d)) / np.sqrt(d))
    return X, X @ rng.normal(0, 2 / np.sqrt(d), d) + rng.standard_normal(n)


def documents(
    n: int = 200_000, d: int = 100_000, words: int = 60, seed: int = 0
) -> tuple[sparse.csr_matrix, NDArray[np.bool_]]:
    """Unit-length counts of Zipf-distributed words, in two classes by a noisy linear score."""
    rng = np.random.default_rng(seed)
    frequencies = 1 / np.arange(1, d + 1)
    columns = rng.choice(d, n * words, p=frequencies / frequencies.sum()).astype(np.int32)
    X = sparse.csr_matrix((np.ones(n * words), columns, np.arange(n + 1, dtype=np.int32) * words), (n, d))
    X.sum_duplicates()
    X.data /= np.repeat(sparse.linalg.norm(X, axis=1), np.diff(X.indptr))
    score = X @ rng.standard_normal(d)
    return X, score + rng.normal(0, score.std() / 2, n) > np.median(score)


def a9a() -> Table:
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(str(public("svm/a9a.gz")), n_features=123)
    return X.toarray(), y


def labelled_table(name: str, target: int) -> Table:
    """A comma-separated table with no header: its other columns standardised, and its classes as codes."""
    cells = np.loadtxt(public(name), str, delimiter=",")
    codes = np.unique(cells[:, target], return_inverse=True)[1]
    return standardised(np.delete(cells, target, axis=1).astype(np.float64)), codes
