import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from surefit import correlation, covariance


def test_points_on_a_line():
    x, y = [2, 4, 6, 8, 10], [1, 3, 5, 7, 9]
    assert (covariance(x, y), covariance(x, y, ddof=0), correlation(x, y)) == (10, 8, 1)


@given(st.integers(0, 10**6), st.integers(2, 11), st.booleans())
def test_matrices_agree_with_numpy_at_any_offset_and_scale(seed, d, dense):
    r = np.random.default_rng(seed)
    X, counts = r.integers(-50, 50, (20, d)), r.integers(0, 4, 20)
    scales = 2.0 ** r.integers(-300, 300, d)
    moved = (X + 10.0 ** r.integers(0, 15, d)) * scales
    moved = moved if dense else sparse.csr_array(moved)
    ours = covariance(moved, sample_weight=counts) / np.outer(scales, scales)
    assert_allclose(ours, np.cov(X.T, fweights=counts), atol=1e-10)
    assert_allclose(correlation(moved), np.corrcoef(X.T), atol=1e-14)
    assert (correlation(moved).diagonal() == 1).all()


def test_a_constant_column_has_no_correlation():
    assert np.isnan(correlation([[0.1, 1], [0.1, 2], [0.1, 4]])).tolist() == [[True, True], [True, False]]
    with pytest.raises(ValueError, match="y is constant"):
        correlation([1, 2, 4], [0.1, 0.1, 0.1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1, 2, 3]), "one length"),
        (([1, 2],), "two columns, or one table"),
        (([1], [1]), "more rows"),
        (([[1, 2], [3, np.nan]],), "NaN"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        covariance(*arguments)
