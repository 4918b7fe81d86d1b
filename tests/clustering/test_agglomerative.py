import re

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy

from clustering import AgglomerativeClustering
from clustering.agglomerative import LINKAGES
from tests.clustering.support import random_rows, run_python, same_clusters, seeds, widths


def test_the_lectures_six_points():
    rng = np.random.RandomState(123)
    rows = np.vstack([rng.multivariate_normal([at, at], np.eye(2) / 10, 3) for at in (1, 3)])
    model = AgglomerativeClustering(linkage="single").fit(rows)
    assert model.linkage_matrix_[:, 2].round(4).tolist() == [0.2617, 0.5627, 0.6617, 0.9023, 1.9507]
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("linkage", LINKAGES)
@given(seeds, widths, st.integers(6, 600), st.integers(1, 5))
def test_equals_scipy_and_scikit_learn(linkage, seed, columns, count, k):
    rows = random_rows(seed, count, columns)
    model = AgglomerativeClustering(k, linkage=linkage).fit(rows)
    assert_allclose(model.linkage_matrix_, hierarchy.linkage(rows, linkage), rtol=0, atol=1e-9)
    theirs = sklearn.cluster.AgglomerativeClustering(k, linkage=linkage).fit_predict(rows)
    assert same_clusters(model.labels_, theirs)

    height = model.linkage_matrix_[-k - 1 : count - k + 1, 2].mean() * 1.000001
    by_height = AgglomerativeClustering(distance_threshold=height, linkage=linkage).fit(rows)
    expected = hierarchy.fcluster(model.linkage_matrix_, height, "distance")
    assert same_clusters(by_height.labels_, expected)
    assert by_height.n_clusters_ == expected.max()


@pytest.mark.parametrize("linkage", LINKAGES)
def test_ties_and_single_rows_still_give_the_count_asked_for(linkage):
    grid = np.indices((6, 6)).reshape(2, -1).T.repeat(2, axis=0)
    for k in (1, 5, 36, 72):
        model = AgglomerativeClustering(k, linkage=linkage).fit(grid)
        assert hierarchy.is_valid_linkage(model.linkage_matrix_)
        assert set(model.labels_) == set(range(k))
    assert AgglomerativeClustering(1, linkage=linkage).fit_predict([[3, 4]]).tolist() == [0]


def test_single_linkage_of_50_000_points_takes_under_100_mb():
    AgglomerativeClustering(linkage="single").fit([[0], [1]])  # so that the child need not compile
    printed = run_python("-m", "scripts.benchmarks.clustering_memory").stdout
    assert int(re.search(r"50,000 rows \| (-?\d+) MB", printed)[1]) < 100
