"""Hierarchical clustering: merge the two nearest clusters until one is left."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from clustering.errors import ClusteringError
from clustering.estimator import Estimator
from clustering.kernels.trees import cut, linkage_of, spanning_tree
from clustering.validation import require_amounts, require_choice, require_rows_for

LINKAGES = ("ward", "complete", "average", "single")
MOST_ROWS = 25_000  # SciPy holds every distance twice, which for this many is 5 GB
MOST_SINGLE_ROWS = 1_000_000  # memory is linear, but time is quadratic: minutes for this many


@dataclass(eq=False, repr=False)
class AgglomerativeClustering(Estimator):
    """Build the whole tree of merges by Euclidean distance, and cut it by count or by height.

    Settings:
        n_clusters: how many clusters the cut leaves; 2 if neither cut is given.
        distance_threshold: cut so that only merges below this height are made.
        linkage: "ward", "complete", "average", or "single", which needs only linear memory.

    Results: `labels_`, `n_clusters_`, and `linkage_matrix_` for `scipy.cluster.hierarchy`.

    >>> model = AgglomerativeClustering(distance_threshold=3, linkage="single")
    >>> model.fit_predict([[0], [1], [10], [12]]).tolist()
    [0, 0, 1, 1]
    """

    n_clusters: int | None = None
    _: KW_ONLY
    distance_threshold: float | None = None
    linkage: str = "ward"

    def _fit(self, rows: np.ndarray) -> None:
        require_choice("linkage", self.linkage, LINKAGES)
        count = 2 if self.n_clusters is None else self.n_clusters
        if self.distance_threshold is None:
            require_rows_for(count, rows)
        elif self.n_clusters is None:
            require_amounts(distance_threshold=self.distance_threshold)
        else:
            raise ClusteringError("give n_clusters or distance_threshold, not both")
        self.linkage_matrix_ = _tree(rows, self.linkage)
        if self.distance_threshold is not None:
            merges = np.count_nonzero(self.linkage_matrix_[:, 2] < self.distance_threshold)
            count = len(rows) - int(merges)
        self.n_clusters_ = int(count)
        self.labels_ = cut(self.linkage_matrix_, self.n_clusters_)


def single_linkage(rows: np.ndarray, leaf_of_row: np.ndarray) -> np.ndarray:
    """Return the linkage matrix of groups of rows, by the distance between their nearest rows."""
    edges, squared_lengths = spanning_tree(np.array(rows.T, np.float64, order="C"))
    order = np.argsort(squared_lengths, kind="stable")
    heights = np.sqrt(squared_lengths[order])
    return linkage_of(leaf_of_row[edges[order]], heights, int(leaf_of_row.max()) + 1)


def _tree(rows: np.ndarray, linkage: str) -> np.ndarray:
    if linkage == "single" or len(rows) == 1:
        if len(rows) > MOST_SINGLE_ROWS:
            raise ClusteringError(
                f"single linkage takes at most {MOST_SINGLE_ROWS:,} rows, as its time is "
                f"quadratic; for {len(rows):,}, use k-means or a sample"
            )
        return single_linkage(rows, np.arange(len(rows)))
    if len(rows) > MOST_ROWS:
        raise ClusteringError(
            f"{linkage} linkage takes at most {MOST_ROWS:,} rows, and {len(rows):,} would need "
            f"{8e-9 * len(rows) ** 2:,.0f} GB; use single linkage, k-means or a sample"
        )
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import pdist

    return hierarchy.linkage(pdist(rows), linkage)
