"""Choosing the number of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from clustering.errors import ClusteringError
from clustering.kmeans import KMeans
from clustering.pairwise import squared_distances
from clustering.validation import Seed, as_rows, generator, require_counts, require_rows_for

USUAL_MOST_CLUSTERS = 12
PERFECT_FIT = 1e-20  # of the first inertia; what is left is rounding
SILHOUETTE_ROWS = 3_000
LEAST_GAIN = 0.01  # in log inertia; smaller ones are the luck of a start


@dataclass(frozen=True, eq=False)
class Elbow:
    """The inertia of k-means at each of `ks`, and the `k` at which that curve bends most."""

    ks: np.ndarray
    inertias: np.ndarray
    k: int
    _sample: np.ndarray = field(repr=False)
    _sample_labels: list[np.ndarray] = field(repr=False)

    def silhouettes(self) -> np.ndarray:
        """Score each k's clusters on up to 3,000 rows. NaN means no score, as for k = 1."""
        scores = np.full(len(self.ks), np.nan)
        for index, labels in enumerate(self._sample_labels):
            if 2 <= len(np.unique(labels)) < len(labels):
                scores[index] = silhouette_score(self._sample, labels)
        return scores


def elbow(X: ArrayLike, ks: Iterable[int] | None = None, *, random_state: Seed = None) -> Elbow:
    """Run k-means for each of `ks` (by default 1 to 12), and suggest one.

    The suggestion is the k whose step cuts the inertia by the largest factor compared with any
    later step. It is not the first or last k, unless that one fits the data perfectly.

    >>> elbow([[0], [1], [2], [50], [51], [52], [90], [91], [92]], range(1, 7), random_state=0).k
    3
    """
    rows, rng = as_rows(X), generator(random_state)
    ks = sorted(set(usual_ks(len(rows)) if ks is None else ks))
    if len(ks) < 3:
        raise ClusteringError("an elbow needs at least three values of k, and more rows than that")
    for k in ks:
        require_rows_for(k, rows, "k")
    sample = rng.permutation(len(rows))[:SILHOUETTE_ROWS]
    inertias, sample_labels = np.zeros(len(ks)), []
    for index, k in enumerate(ks):
        model = KMeans(k, random_state=rng).fit(rows)
        inertias[index] = model.inertia_
        sample_labels.append(model.labels_[sample])
        if inertias[index] <= PERFECT_FIT * inertias[0]:
            break
    else:
        k = ks[_sharpest_bend(np.array(ks), inertias)]
    return Elbow(np.array(ks), inertias, int(k), rows[sample], sample_labels)


def usual_ks(row_count: int, most: int = USUAL_MOST_CLUSTERS) -> range:
    """Stop at two rows a cluster: beyond that the inertia plunges, whatever the data."""
    return range(1, min(most, max(row_count // 2, 3), row_count - 1) + 1)


def _sharpest_bend(ks: np.ndarray, inertias: np.ndarray) -> int:
    gains = -np.diff(np.log(inertias)) / np.diff(ks)
    best_later_gains = np.maximum.accumulate(gains[::-1])[::-1][1:]
    return 1 + int(np.argmax(gains[:-1] / np.maximum(best_later_gains, LEAST_GAIN)))


def silhouette_score(
    X: ArrayLike, labels: ArrayLike, *, sample_size: int | None = None, random_state: Seed = None
) -> float:
    """Return how much nearer rows are to their own cluster than to the next, from -1 to 1.

    Time is quadratic in the rows; `sample_size` scores a random sample of them instead.

    >>> round(silhouette_score([[0], [1], [10], [11]], [0, 0, 1, 1]), 2)
    0.9
    """
    rows, labels = as_rows(X), np.asarray(labels)
    if labels.shape != (len(rows),):
        raise ClusteringError(f"labels must have the shape {(len(rows),)}, but has {labels.shape}")
    if sample_size is not None:
        require_counts(sample_size=sample_size)
        sample = generator(random_state).permutation(len(rows))[:sample_size]
        rows, labels = rows[sample], labels[sample]
    _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not 2 <= len(sizes) < len(rows):
        raise ClusteringError(
            f"a silhouette needs at least 2 clusters and more rows than clusters, "
            f"but there are {len(sizes)} in {len(rows)} rows"
        )
    order = np.argsort(clusters, kind="stable")
    clusters, cluster_starts = clusters[order], np.cumsum(sizes) - sizes
    within, between = np.empty((2, len(rows)))
    for part, block in squared_distances(rows[order]):
        sums = np.add.reduceat(np.sqrt(block, out=block), cluster_starts, axis=1)
        own = np.arange(len(sums)), clusters[part]
        within[part], sums[own] = sums[own], np.inf
        between[part] = (sums / sizes).min(axis=1)
    within /= np.maximum(sizes[clusters] - 1, 1)
    larger = np.maximum(within, between)
    counted = (sizes[clusters] > 1) & (larger > 0)  # the others score 0
    return float(((between - within)[counted] / larger[counted]).sum() / len(rows))
