import numpy as np
import pytest
import scipy.linalg
import sklearn.cluster
import sklearn.datasets
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csgraph
from sklearn.manifold import spectral_embedding

from clustering import SpectralClustering, make_blobs, make_moons, spectral
from tests.clustering.support import same_clusters, seeds


@pytest.mark.parametrize("seed", range(5))
def test_finds_both_moons_by_default(seed):
    rows, truth = sklearn.datasets.make_moons(200, noise=0.05, random_state=12)
    assert same_clusters(SpectralClustering(2, random_state=seed).fit_predict(rows), truth)


@given(seeds, st.sampled_from([2, 3, 20]), st.integers(2, 5), st.booleans())
def test_graph_and_embedding_equal_scikit_learn(seed, columns, k, factorise):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(150, columns))
    graph = SpectralClustering(k, random_state=0).fit(rows).affinity_matrix_
    count, pieces = csgraph.connected_components(graph)
    assume(count == 1)
    theirs = sklearn.cluster.SpectralClustering(k, affinity="nearest_neighbors").fit(rows)
    assert_allclose(graph.toarray(), theirs.affinity_matrix_.toarray())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spectral, "MOST_FILL", np.inf if factorise else 0)
        ours = spectral._embedding(graph, pieces, k, rng)
    expected = spectral_embedding(graph, n_components=k, drop_first=False, random_state=0)
    # k-means sees only distances, which the order and the signs of the vectors do not change.
    assert_allclose(ours @ ours.T, expected @ expected.T, rtol=0, atol=1e-6)


def test_a_graph_in_pieces_has_the_eigenvectors_of_a_dense_solver():
    rows, _ = make_blobs(300, centers=[[0, 0], [50, 0], [0, 50]], random_state=0)
    graph = SpectralClustering(5, random_state=0).fit(rows).affinity_matrix_
    laplacian, roots = csgraph.laplacian(graph.toarray(), normed=True, return_diag=True)
    expected = scipy.linalg.eigh(laplacian)[1][:, :5] / roots[:, None]
    pieces = csgraph.connected_components(graph)[1]
    ours = spectral._embedding(graph, pieces, 5, np.random.default_rng(0))
    assert_allclose(ours @ ours.T, expected @ expected.T, rtol=0, atol=1e-6)


def test_more_pieces_than_clusters_are_joined_by_nearness():
    rows, truth = make_blobs(400, centers=[[0, 0], [20, 0], [200, 0], [220, 0]], random_state=0)
    assert same_clusters(SpectralClustering(2, random_state=0).fit_predict(rows), truth // 2)


def test_many_rows_of_touching_moons_agree_with_scikit_learn():
    rows, _ = make_moons(20_000, noise=0.09, random_state=0)
    model = SpectralClustering(2, random_state=0).fit(rows)
    assert csgraph.connected_components(model.affinity_matrix_)[0] == 1
    theirs = sklearn.cluster.SpectralClustering(2, affinity="nearest_neighbors", random_state=0)
    assert abs(np.mean(model.labels_ == theirs.fit_predict(rows)) - 0.5) > 0.49


@pytest.mark.parametrize("rows", [np.arange(12)[:, None] ** 2, np.zeros((40, 2)), [[0], [1], [5]]])
@pytest.mark.parametrize("k", [1, 2, 3])
def test_tiny_and_identical_data(rows, k):
    assert set(SpectralClustering(k, n_neighbors=3, random_state=0).fit_predict(rows)) == set(
        range(k)
    )
