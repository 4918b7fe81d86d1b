"""What the clustering tests share."""

import subprocess
import sys

import numpy as np
from hypothesis import strategies
from sklearn.metrics import adjusted_rand_score

from tests.support import ROOT

seeds = strategies.integers(0, 2**31)
# Kernels are compiled for each narrow width, so a few stand for them all; 20 is a wide one.
widths = strategies.sampled_from([1, 2, 3, 8, 20])


def random_rows(seed, count, columns):
    """Overlapping blobs, with columns of unlike scales."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(0, 2, (4, columns))
    return rng.normal(centers[rng.integers(4, size=count)]) * rng.uniform(0.5, 3, columns)


def same_clusters(one, other):
    return adjusted_rand_score(one, other) == 1


def run_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    options = {"cwd": ROOT, "encoding": "utf-8", **options}
    return subprocess.run(command, capture_output=True, timeout=240, **options)
