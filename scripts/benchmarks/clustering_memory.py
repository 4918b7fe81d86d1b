"""Peak memory of single linkage, in a process that has done nothing else.

python -m scripts.benchmarks.clustering_memory [ROWS]
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from scripts.benchmarks.report import print_table


def resident_mb() -> float:
    return psutil.Process().memory_info().rss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=50_000)
    rows = np.random.default_rng(0).normal(size=(parser.parse_args().rows, 2))
    starts = {"importing the estimator, and numba with it": resident_mb()}
    from clustering import AgglomerativeClustering

    starts["the first fit, of 10 rows, which loads the kernels"] = resident_mb()
    model = AgglomerativeClustering(linkage="single").fit(rows[:10])
    starts[f"the fit of {len(rows):,} rows"] = peak = resident_mb()
    # Sampled, because the system's own record of the peak is inherited from the parent process.
    with ThreadPoolExecutor() as pool:
        fit = pool.submit(model.fit, rows)
        while not fit.done():
            time.sleep(0.001)
            peak = max(peak, resident_mb())
    fit.result()
    table = [[name, f"{peak - start:.0f} MB"] for name, start in starts.items()]
    print_table(["from before", "peak above that"], table)


if __name__ == "__main__":
    main()
