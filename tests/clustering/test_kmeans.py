from itertools import pairwise

import numpy as np
import pytest
import sklearn.cluster
import sklearn.datasets
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from clustering import ClusteringWarning, KMeans, MiniBatchKMeans, make_blobs
from clustering.kernels.seeding import spread_out
from clustering.kernels.tiles import tiled, width_of
from tests.clustering.support import random_rows, same_clusters, seeds, widths


@pytest.mark.parametrize("seed", range(20))
def test_four_blobs_reach_the_best_inertia_by_default(seed):
    rows, _ = sklearn.datasets.make_blobs(300, centers=4, cluster_std=1.0, random_state=10)
    assert round(KMeans(4, random_state=seed).fit(rows).inertia_, 2) == 526.68


@given(
    seeds,
    widths,
    st.integers(40, 900),
    st.integers(1, 7),
    st.sampled_from([1, 3, 300]),
    st.sampled_from([0, 1e-4, 1e-2]),
)
def test_equals_scikit_learn_from_the_same_start(seed, columns, count, k, max_iter, tol):
    rows = random_rows(seed, count, columns)
    settings = {"init": rows[:k], "n_init": 1, "max_iter": max_iter, "tol": tol}
    ours, theirs = KMeans(k, **settings).fit(rows), sklearn.cluster.KMeans(k, **settings).fit(rows)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, rtol=0, atol=1e-9)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, abs=1e-6)
    assert ours.n_iter_ == theirs.n_iter_
    new = random_rows(seed + 1, 300, columns)
    assert_array_equal(ours.predict(new), theirs.predict(new))
    assert_allclose(ours.transform(new), theirs.transform(new), atol=1e-6)
    assert ours.score(new) == pytest.approx(theirs.score(new))


@given(seeds, widths, st.integers(20, 900))
def test_seeding_keeps_the_best_candidate_drawn_by_squared_distance(seed, columns, count):
    rows, draws = random_rows(seed, count, columns), np.random.default_rng(seed).random((5, 3))
    squared, expected = cdist(rows, rows, "sqeuclidean"), [7]
    for trial_draws in draws:
        least = squared[expected].min(axis=0)
        candidates = np.searchsorted(least.cumsum(), trial_draws * least.sum())
        costs = np.minimum(least, squared[candidates]).sum(axis=1)
        assume(np.sum(np.unique(costs) < costs.min() + 1e-9) == 1)
        assume(len(set(candidates[costs == costs.min()])) == 1)
        expected.append(candidates[costs.argmin()])
    assert spread_out(rows, tiled(rows), 7, draws, width_of(rows)).tolist() == expected


def test_steps_show_each_labelling_and_its_falling_cost():
    rows, steps = random_rows(0, 300, 2), []
    model = KMeans(4, init=rows[:4], on_step=steps.append).fit(rows)
    assert_array_equal(steps[0].centers, rows[:4])
    assert [step.iteration for step in steps] == list(range(len(steps)))
    for step in steps:
        distances = cdist(rows, step.centers, "sqeuclidean")
        assert_array_equal(step.labels, distances.argmin(axis=1))
        assert step.inertia == pytest.approx(distances.min(axis=1).sum())
    assert all(after.inertia < before.inertia for before, after in pairwise(steps))
    assert steps[-1].inertia == model.inertia_


def test_the_best_restart_is_kept():
    costs = {}
    model = KMeans(
        7,
        init="random",
        random_state=0,
        on_step=lambda step: costs.update({step.restart: step.inertia}),
    )
    model.fit(random_rows(0, 300, 2))
    assert len(costs) == 10
    assert model.inertia_ == min(costs.values()) < max(costs.values())


@pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize("start", [[[0, 0], [1e3, 1e3], [2e3, 2e3]], [[1, 1]] * 3])
def test_empty_clusters_are_reseeded(estimator, start):
    rows, truth = make_blobs(300, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    assert same_clusters(estimator(3, init=start, random_state=0).fit_predict(rows), truth)


@pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize("columns", [2, 20])
def test_too_few_different_rows_end_at_once_with_a_warning(estimator, columns):
    rows = np.repeat(random_rows(0, 3, columns), 50, axis=0)
    with pytest.warns(ClusteringWarning, match="only 3 of 5"):
        model = estimator(5, random_state=0).fit(rows)
    assert model.inertia_ < 1e-20


@pytest.mark.parametrize("columns", [2, 20])
def test_float32_separates_close_clusters_beside_a_distant_one(columns):
    centers = np.array([[0], [1], [30_000], [30_001]]) * np.ones(columns)
    rows, truth = make_blobs(1_000, centers=centers, cluster_std=0.05, random_state=0)
    model = KMeans(4, init=centers).fit(rows.astype(np.float32))
    assert_array_equal(model.labels_, truth)
    assert_allclose(model.cluster_centers_, centers, atol=0.02)


@pytest.mark.parametrize("columns", [3, 20])
def test_threads_do_not_change_the_result(columns):
    rows, fits = random_rows(0, 70_001, columns), []
    for threads in (1, 3):
        with threadpool_limits(threads):
            fits.append(model := KMeans(16, n_init=1, max_iter=5, random_state=0).fit(rows))
            assert_array_equal(model.predict(rows), model.labels_)
    assert_array_equal(fits[0].cluster_centers_, fits[1].cluster_centers_)
    assert_array_equal(model.labels_, cdist(rows, model.cluster_centers_).argmin(axis=1))


@given(seeds, widths)
def test_partial_fit_equals_scikit_learn(seed, columns):
    rows = random_rows(seed, 600, columns)
    ours = MiniBatchKMeans(4, init=rows[:4])
    theirs = sklearn.cluster.MiniBatchKMeans(4, init=rows[:4], n_init=1, reassignment_ratio=0)
    for batch in np.split(rows, [100, 103, 400]):
        ours.partial_fit(batch), theirs.partial_fit(batch)
        assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, rtol=0, atol=1e-9)
        assert_array_equal(ours.labels_, theirs.labels_)


def test_minibatch_nears_the_full_fit_in_less_than_a_pass_or_two():
    rows, _ = make_blobs(200_000, 3, centers=8, random_state=1)
    model = MiniBatchKMeans(8, random_state=0).fit(rows)
    assert model.inertia_ < 1.01 * KMeans(8, random_state=0).fit(rows).inertia_
    assert model.n_steps_ * model.batch_size < 2 * len(rows)
