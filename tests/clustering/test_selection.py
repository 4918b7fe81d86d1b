import numpy as np
import pytest
import sklearn.datasets
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from clustering import KMeans, elbow, make_blobs, make_moons, silhouette_score
from tests.clustering.support import random_rows, seeds, widths


@pytest.mark.parametrize("seed", range(20))
def test_the_elbow_of_four_blobs(seed):
    rows, _ = sklearn.datasets.make_blobs(300, centers=4, cluster_std=1.0, random_state=10)
    assert elbow(rows, random_state=seed).k == elbow(rows, range(2, 10), random_state=seed).k == 4


@pytest.mark.parametrize("k", [2, 3, 5, 9])
def test_the_elbow_counts_separate_blobs(k):
    rows, _ = make_blobs(400, 3, centers=k, cluster_std=0.4, random_state=k)
    curve = elbow(rows, random_state=0)
    model = KMeans(k, random_state=0).fit(rows)
    assert curve.k == k
    assert curve.silhouettes()[k - 1] == pytest.approx(silhouette_score(rows, model.labels_))
    assert curve.inertias[k - 1] == pytest.approx(model.inertia_)


@pytest.mark.parametrize("different", [1, 2, 5])
def test_the_elbow_stops_at_a_perfect_fit(different):
    assert elbow(np.repeat(random_rows(0, different, 2), 10, axis=0)).k == different


@given(seeds, widths, st.integers(20, 700), st.integers(2, 15))
def test_silhouette_equals_scikit_learn(seed, columns, count, k):
    rows, labels = (
        random_rows(seed, count, columns),
        np.random.default_rng(seed).integers(k, size=count),
    )
    expected = sklearn.metrics.silhouette_score(rows, labels)
    assert silhouette_score(rows, labels) == pytest.approx(expected, abs=1e-6)
    assert silhouette_score(rows + 1e8, labels.astype(str)) == pytest.approx(expected, abs=1e-6)


def test_silhouette_of_a_sample():
    rows, labels = make_blobs(3_000, random_state=0)
    sampled = silhouette_score(rows, labels, sample_size=500, random_state=0)
    assert 0 < abs(sampled - silhouette_score(rows, labels)) < 0.03


def test_blobs_are_seeded_and_lie_where_asked():
    rows, labels = make_blobs(3_001, centers=[[0, 0], [9, 5]], cluster_std=0.5, random_state=1)
    assert np.bincount(labels).tolist() == [1_501, 1_500]
    assert_allclose(rows[labels == 1].mean(axis=0), [9, 5], atol=0.05)
    assert_allclose(rows[labels == 1].std(axis=0), 0.5, atol=0.05)
    assert_array_equal(make_blobs(random_state=1)[0], make_blobs(random_state=1)[0])


def test_moons_are_those_of_scikit_learn():
    ours, theirs = np.column_stack(make_moons(50)), np.column_stack(sklearn.datasets.make_moons(50))
    assert_allclose(sorted(ours.round(9).tolist()), sorted(theirs.round(9).tolist()))
