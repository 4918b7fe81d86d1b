import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from PIL import Image

import clustering
from clustering import plots
from tests.clustering.support import run_python
from tests.support import ROOT


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_each_centre_is_drawn_amid_its_cluster(ax, columns):
    rows, _ = clustering.make_blobs(90, columns, random_state=0)
    model = clustering.KMeans(3, tol=0, random_state=0).fit(rows)
    plots.plot_clusters(rows, model.labels_, model.cluster_centers_, ax=ax)
    *clusters, centers = (points.get_offsets() for points in ax.collections)
    assert_allclose([points.mean(axis=0) for points in clusters], centers)


def test_the_mixtures_curve_is_a_density(ax):
    model = clustering.GaussianMixture.from_parameters([0.5, 0.5], [[0], [90]], [[1e-4], [4]])
    plots.plot_mixture(model, model.sample(99)[0].ravel(), ax=ax)
    x, y = ax.lines[0].get_xydata().T
    assert (np.diff(x) * (y[1:] + y[:-1]) / 2).sum() == pytest.approx(1, abs=0.01)


def test_the_dendrogram_has_a_colour_for_each_cluster(ax):
    rows, _ = clustering.make_blobs(500, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    plots.plot_dendrogram(clustering.AgglomerativeClustering(3).fit(rows), ax=ax)
    colors = {to_hex(lines.get_color()[0]) for lines in ax.collections}
    assert colors == set(map(to_hex, ["C0", "C1", "C2", "grey"]))
    assert len(ax.get_xticks()) == plots.MOST_LEAVES


def test_the_worked_examples_make_the_pictures_of_the_docs(tmp_path):
    result = run_python("-m", "scripts.clustering_examples", "--output", tmp_path)
    assert result.returncode == 0, result.stderr
    for finding in ("elbow is at k = 4", "SpectralClustering: 0 of 200 wrong", "height 1.9507"):
        assert finding in result.stdout
    made = {path.name: Image.open(path).size for path in tmp_path.iterdir()}
    shown = (ROOT / "docs" / "images").glob("clustering-*.png")
    assert made == {path.name: Image.open(path).size for path in shown}
