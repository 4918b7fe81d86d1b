"""Fast clustering for images and other data with few columns, in scikit-learn's style.

>>> from clustering import KMeans
>>> KMeans(2, random_state=0).fit([[0], [1], [10], [11]]).inertia_
1.0
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clustering.errors import ClusteringError, ClusteringWarning, NotFittedError

if TYPE_CHECKING:
    from clustering.agglomerative import AgglomerativeClustering
    from clustering.datasets import make_blobs, make_mixture, make_moons
    from clustering.images import Quantized, quantize_blocks, quantize_colors
    from clustering.kmeans import KMeans, Step
    from clustering.minibatch import MiniBatchKMeans
    from clustering.mixture import GaussianMixture
    from clustering.selection import Elbow, elbow, silhouette_score
    from clustering.spectral import SpectralClustering

__all__ = [
    "AgglomerativeClustering",
    "ClusteringError",
    "ClusteringWarning",
    "Elbow",
    "GaussianMixture",
    "KMeans",
    "MiniBatchKMeans",
    "NotFittedError",
    "Quantized",
    "SpectralClustering",
    "Step",
    "elbow",
    "make_blobs",
    "make_mixture",
    "make_moons",
    "quantize_blocks",
    "quantize_colors",
    "silhouette_score",
]

# Loaded on first use, so that `clustering --help` pays for neither numba nor SciPy.
_MODULE_OF = {
    name: module
    for module, names in {
        "agglomerative": ["AgglomerativeClustering"],
        "datasets": ["make_blobs", "make_mixture", "make_moons"],
        "images": ["Quantized", "quantize_blocks", "quantize_colors"],
        "kmeans": ["KMeans", "Step"],
        "minibatch": ["MiniBatchKMeans"],
        "mixture": ["GaussianMixture"],
        "selection": ["Elbow", "elbow", "silhouette_score"],
        "spectral": ["SpectralClustering"],
    }.items()
    for name in names
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'clustering' has no attribute {name!r}")
    return getattr(import_module(f"clustering.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
