import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.utils import check_array

from surefit import KMeans
from surefit.compute import by_column
from surefit.compute.blocks import RowBlocks
from surefit.compute.inputs import check_rows

TYPES = [np.float64, np.float32, np.int64, np.int8, np.uint16]


def frames(columns):
    named = {f"x{j}": column for j, column in enumerate(columns)}
    return pd.DataFrame(named), pl.DataFrame(named)


@pytest.mark.kernels
@pytest.mark.parametrize("n", [1, 255, 700])
@pytest.mark.parametrize(
    "kinds", [TYPES, [np.float32] * 9, [np.float32, np.int8], [np.int64], [np.float64] * 4]
)
def test_every_layout_gives_the_rows_that_scikit_learn_would(monkeypatch, n, kinds):
    monkeypatch.setattr(by_column, "_TALL", {"pandas": 500, "polars": 500})
    monkeypatch.setattr(by_column, "_PIECE_BYTES", (1, 1))
    rng = np.random.default_rng(n)
    pandas, polars = frames([(100 * rng.random(n + 3)).astype(kind) for kind in kinds])
    fortran = np.asfortranarray(pandas)
    for X in (pandas[3:], polars[3:], fortran[3:], fortran[3:, ::-2], fortran[::2], pandas[::-1]):
        expected, rows = check_array(np.asarray(X), dtype=[np.float64, np.float32]), check_rows(X)
        assert rows.flags.c_contiguous
        np.testing.assert_array_equal(rows, expected, strict=True)
        lazy = check_rows(X, check_values=False, by_column=True)
        np.testing.assert_array_equal(np.vstack(RowBlocks(lazy).map(np.copy, ns_per_row=1)), expected)
        np.testing.assert_array_equal(lazy[np.array([0, 0])], expected[[0, 0]])


@pytest.mark.parametrize("n", [20, 12_000])
@pytest.mark.parametrize("method", ["predict", "score", "transform"])
@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (None, "NaN"), (-np.inf, "infinity"), (1e200, "1e")]
)
def test_a_bad_cell_in_a_frame_is_named(n, method, value, word):
    X = frames(np.random.default_rng(0).normal(size=(5, n)))[1]
    model = KMeans(3, random_state=0).fit(X[:20])
    X[n - 2, "x3"] = value
    with pytest.raises(ValueError, match=f"{word}.*row {n - 2}, column 'x3'"):
        getattr(model, method)(X)


def test_names_are_recorded_compared_and_forgotten():
    pandas, polars = frames(np.eye(3))
    model = KMeans(2, random_state=0).fit(pandas)
    assert model.feature_names_in_.tolist() == ["x0", "x1", "x2"]
    np.testing.assert_array_equal(model.predict(polars), model.labels_)
    with pytest.raises(ValueError, match="same order"):
        model.predict(polars[["x1", "x0", "x2"]])
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(np.eye(3))
    assert not hasattr(model.fit(pd.DataFrame(np.eye(3))), "feature_names_in_")


@pytest.mark.kernels
@given(st.lists(st.lists(st.integers(-1, 6), max_size=4), min_size=1, max_size=5), st.booleans())
def test_sparse_rows_come_out_canonical_or_are_refused(rows, in_order):
    rows = [sorted(set(row)) for row in rows] if in_order else rows
    indices = np.array([column for row in rows for column in row], np.int32)
    X = sparse.csr_matrix((len(rows), 6))
    X.data, X.indices = np.ones(len(indices)), indices.copy()
    X.indptr = np.cumsum([0, *map(len, rows)]).astype(np.int32)
    if ((indices < 0) | (indices >= 6)).any():
        with pytest.raises(ValueError, match="ind"):
            check_rows(X)
        return
    checked = check_rows(X)
    assert checked.indices.tolist() == [column for row in rows for column in sorted(set(row))]
    np.testing.assert_array_equal(checked.toarray(), [[row.count(c) for c in range(6)] for row in rows])
    np.testing.assert_array_equal(X.indices, indices)


def test_row_pointers_that_go_backwards_are_refused():
    X = sparse.csr_matrix(np.eye(3))
    X.indptr[1] = 3
    with pytest.raises(ValueError, match="non-decreasing"):
        check_rows(X)
