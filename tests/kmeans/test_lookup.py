import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from surefit.kmeans import ClusterIndex, KMeans, stratified_sample
from tests.kmeans import naive


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_clusters", [1, 3, 9])
def test_the_most_similar_rows_are_the_nearest_in_the_nearest_clusters(layout, n_clusters):
    X, queries = np.split(naive.blobs(540, 4, 5, 1)[0], [500])
    model = KMeans(9, random_state=0).fit(layout(X))
    found, distances = ClusterIndex(model, layout(X)).most_similar(layout(queries), 4, n_clusters=n_clusters)
    ranks = naive.squares(queries, model.cluster_centers_).argsort(axis=1).argsort(axis=1)
    squares = np.where(ranks[:, model.labels_] < n_clusters, naive.squares(queries, X), np.inf)
    np.testing.assert_array_equal(found, squares.argsort(axis=1)[:, :4])
    np.testing.assert_allclose(distances**2, np.sort(squares, axis=1)[:, :4])


def test_more_clusters_are_searched_when_the_nearest_are_too_small():
    X = np.array([[0.0], [10], [11], [30], [31]])
    index = ClusterIndex(KMeans(3, random_state=0).fit(X), X)
    assert index.most_similar([[0]], 3, n_clusters=1)[0].tolist() == [[0, 1, 2]]
    with pytest.raises(ValueError, match="n_rows=6"):
        index.most_similar([[0]], 6)


@given(sizes=st.lists(st.integers(1, 60), min_size=1, max_size=6), share=st.floats(0, 1), equal=st.booleans())
def test_a_stratified_sample_covers_every_cluster_fairly(sizes, share, equal):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    size = max(len(sizes), int(share * len(labels)))
    rows = stratified_sample(labels, size, equal=equal, random_state=0)
    counts = np.bincount(labels[rows], minlength=len(sizes))
    assert len(set(rows)) == size
    assert counts.min() >= 1
    if equal:
        assert np.all((counts >= counts.max() - 1) | (counts == sizes))
    else:
        assert np.abs(counts - size * np.array(sizes) / len(labels)).max() <= len(sizes)


def test_a_sample_too_small_to_cover_the_clusters_is_refused():
    with pytest.raises(ValueError, match="3 clusters"):
        stratified_sample(["a", "b", "c", "a"], 2)
