"""Bounds, the float32 screen and its recheck together equal a search by direct subtraction."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from surefit.kmeans import groups
from surefit.kmeans.assignment import Assignment
from tests.kmeans import naive

pytestmark = pytest.mark.kernels

AWKWARD = {
    "plain": lambda X, rng: X,
    "offset": lambda X, rng: X + 1.7e9,
    "tiny": lambda X, rng: X * 1e-100,
    "huge": lambda X, rng: X * 1e100,
    "one large column": lambda X, rng: X * np.r_[1e7, np.ones(X.shape[1] - 1)],
    "far groups": lambda X, rng: X + 1e8 * rng.integers(2, size=(len(X), 1)),
    "far outlier": lambda X, rng: np.r_[X[1:], X[:1] * 1e40],
    "ties": lambda X, rng: X.round(),
    "signs, whose roundings agree": lambda X, rng: np.sign(X),
}


def follow_wandering_centres(X, k, rng, layout=np.asarray):
    centres = X[rng.integers(len(X), size=k)]
    weights = rng.uniform(0.5, 2, len(X))
    weights.setflags(write=False)
    assignment = Assignment(layout(X), weights, centres)
    assignment.counted()
    for step in (0, 0.5, 0.1, 0.01, 0.01, 0, 1, 0.001):
        moving = rng.random((k, 1)) < 0.5
        centres = centres + step * moving * (X[rng.integers(len(X), size=k)] - centres)
        before = assignment.labels.copy()
        changed, _ = assignment.move_to(centres)

        squares = naive.squares(X, centres)
        own = squares[np.arange(len(X)), assignment.labels]
        assert np.all(own <= squares.min(axis=1) * (1 + 1e-10))
        assert changed == np.sum(before != assignment.labels)
        upper, lower = assignment.search.distances()
        assert np.all((upper >= np.sqrt(own)) | (assignment.search.upper >= 1e38))
        if k > 1:
            assert np.all(lower <= np.sqrt(np.sort(squares, axis=1)[:, 1]))
    return assignment


@given(
    n=st.integers(1, 150),
    d=st.integers(1, 19),
    k=st.integers(1, 21),
    kind=st.sampled_from(list(AWKWARD)),
    seed=st.integers(0, 999),
)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_narrow_rows_find_their_nearest_centres(layout, n, d, k, kind, seed):
    rng = np.random.default_rng(seed)
    X = AWKWARD[kind](naive.blobs(n, d, 3, seed=seed)[0] * (rng.random((n, d)) < 0.8), rng)
    follow_wandering_centres(X, k, rng, layout)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize(("d", "k", "memory"), [(48, 16, 1e9), (71, 37, 1e9), (53, 101, 1e9), (50, 99, 0)])
def test_wide_rows_find_their_nearest_centres(kind, d, k, memory, monkeypatch):
    monkeypatch.setattr(groups, "MOST_BYTES", int(memory))  # with none, centres must share bounds
    rng = np.random.default_rng(d)
    assignment = follow_wandering_centres(AWKWARD[kind](naive.blobs(333, d, k, 2)[0], rng), k, rng)
    assert (assignment.search._elkan.groups.size > 1) == (memory == 0)


def test_bounds_by_group_take_at_most_half_the_size_of_large_rows(monkeypatch):
    monkeypatch.setattr(groups, "MOST_BYTES", 0)
    X = naive.blobs(1500, 64, 5)[0]
    assert Assignment(X, None, X[:1000]).search._elkan.stored.nbytes <= X.nbytes / 2


def test_ties_go_to_the_lowest_index():
    X = np.zeros((40, 2))
    centres = np.array([[9.0, 9], [9, 9], [0, 1], [9, 9], [1, 0], [0, -1]])
    assert set(Assignment(X, None, centres).labels) == {2}


def test_sums_follow_the_rows_that_move_across_chunks_and_blocks():
    X = naive.blobs(40_003, 5, 4)[0]
    assignment = Assignment(X, None, X[:7])
    for _ in range(3):
        assignment.move_to(assignment.means())
    np.testing.assert_allclose(assignment.means(), naive.lloyd(X, X[:7], 4)[0], atol=1e-11)
