"""k-means, its limits, and what to use instead, on points in the plane."""

import numpy as np
from matplotlib.figure import Figure

import clustering
from clustering.plots import plot_clusters, plot_dendrogram, plot_elbow
from scripts.clustering_examples.figures import panels


def two_blobs(each: int) -> np.ndarray:
    """The lecture's points, which came from NumPy's old generator with this seed."""
    noise = np.random.RandomState(123).standard_normal((2 * each, 2))
    return np.repeat([[1, 1], [3, 3]], each, axis=0) + np.sqrt(0.1) * noise


def four_blobs(count: int = 300) -> np.ndarray:
    centers = [[5.5, -9.5], [2.7, 5], [0, -5.5], [-6, 5.2]]
    return clustering.make_blobs(count, centers=centers, random_state=10)[0]


def steps() -> Figure:
    """Watch k-means until no label changes."""
    rows, seen = two_blobs(10), list[clustering.Step]()
    clustering.KMeans(2, init=[[2.4, 3.6], [3.9, 2.4]], tol=0, on_step=seen.append).fit(rows)
    figure, axes = panels(1, len(seen), (2.6, 2.8), sharex=True, sharey=True)
    for step, ax in zip(seen, axes, strict=True):
        print(f"step {step.iteration}: cost {step.inertia:.2f}, sizes {np.bincount(step.labels)}")
        plot_clusters(rows, step.labels, step.centers, legend=False, ax=ax)
        ax.set(title=f"step {step.iteration}: cost {step.inertia:.1f}", xlim=(0, 5), ylim=(0, 5))
    return figure


def blobs() -> Figure:
    """Four blobs: restarts find them, one bad start does not, and the elbow counts them."""
    rows = four_blobs()
    single_starts = [
        clustering.KMeans(4, init="random", n_init=1, random_state=seed).fit(rows)
        for seed in range(10)
    ]
    models = {
        "four clusters": clustering.KMeans(4, random_state=0).fit(rows),
        "a bad start": max(single_starts, key=lambda model: model.inertia_),
        "six clusters": clustering.KMeans(6, random_state=0).fit(rows),
    }
    figure, axes = panels(2, 2, (4, 3))
    for (name, model), ax in zip(models.items(), axes, strict=False):
        silhouette = clustering.silhouette_score(rows, model.labels_)
        print(f"{name}: inertia {model.inertia_:.2f}, silhouette {silhouette:.2f}")
        plot_clusters(rows, model.labels_, model.cluster_centers_, legend=False, ax=ax)
        ax.set_title(f"{name}: inertia {model.inertia_:.0f}")
    curve = clustering.elbow(rows, range(2, 10), random_state=0)
    print(f"the elbow is at k = {curve.k}")
    plot_elbow(curve, ax=axes[-1]).set_title("the elbow")
    return figure


def moons() -> Figure:
    """k-means can only draw straight borders; spectral clustering follows the shapes."""
    rows, truth = clustering.make_moons(200, noise=0.05, random_state=12)
    figure, axes = panels(1, 2, (4, 2.8), sharey=True)
    for estimator, ax in zip((clustering.KMeans, clustering.SpectralClustering), axes, strict=True):
        labels = estimator(2, random_state=0).fit_predict(rows)
        wrong = min(np.sum(labels != truth), np.sum(labels == truth))  # either numbering will do
        print(title := f"{estimator.__name__}: {wrong} of {len(rows)} wrong")
        plot_clusters(rows, labels, legend=False, ax=ax).set_title(title)
    return figure


def minibatch() -> Figure:
    """Small batches reach nearly the same centres, having seen a fraction of the rows."""
    rows = four_blobs(500_000)
    full = clustering.KMeans(4, random_state=0).fit(rows)
    stream = clustering.MiniBatchKMeans(4, random_state=0)
    batch, seen, excess = 50, range(50, 5_001, 50), []
    for end in seen:
        stream.partial_fit(rows[end - batch : end])
        excess.append(100 * (-stream.score(rows) / full.inertia_ - 1))
    print(f"after {seen[-1]:,} of {len(rows):,} rows, the inertia is {excess[-1]:.2f}% too high")
    figure, (left, right) = panels(1, 2, (4, 3))
    shown = rows[:1_000]
    plot_clusters(shown, stream.predict(shown), stream.cluster_centers_, legend=False, ax=left)
    left.set_title(f"after {len(seen)} batches of {batch}")
    right.semilogy(seen, excess)
    right.set(xlabel=f"rows seen, of {len(rows):,}", ylabel="inertia above k-means' (%)")
    return figure


def dendrogram() -> Figure:
    """Single linkage of six points."""
    rows = two_blobs(3)
    model = clustering.AgglomerativeClustering(2, linkage="single").fit(rows)
    for merge, (one, other, height, _) in enumerate(model.linkage_matrix_):
        print(f"{one:.0f} and {other:.0f} become {len(rows) + merge} at height {height:.4f}")
    figure, (left, right) = panels(1, 2, (3.6, 3))
    plot_clusters(rows, model.labels_, legend=False, ax=left).margins(0.12)
    for index, point in enumerate(rows):
        left.annotate(str(index), point, xytext=(5, 2), textcoords="offset points")
    plot_dendrogram(model, ax=right)
    return figure
