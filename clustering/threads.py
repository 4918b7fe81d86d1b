"""Sharing rows among threads. No result depends on how many there are."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from clustering.kernels.tiles import TILE

Share = Callable[[Callable[[slice], Any]], None]

LEAST_WORK = 1_200_000  # multiply-adds a thread; for fewer, waking it costs what it saves

# BLAS's limit belongs to the whole process, so only one job at a time may change it.
_cores = threading.Lock()


def thread_count() -> int:
    """Follow BLAS, and with it OMP_NUM_THREADS, `threadpool_limits` and joblib."""
    return min((pool["num_threads"] for pool in _blas().info()), default=os.cpu_count() or 1)


@contextmanager
def sharing_rows(row_count: int, work_per_row: int) -> Iterator[Share]:
    """Give a function that calls a job on slices which cover the rows, and start on tiles."""
    padded = -(-row_count // TILE) * TILE
    wanted = row_count * work_per_row // LEAST_WORK
    if wanted < 2 or not _cores.acquire(blocking=False):
        yield lambda job: job(slice(0, padded))
        return
    try:
        count = min(wanted, thread_count())
        size = -(-row_count // (count * TILE)) * TILE
        own_part, *parts = (
            slice(start, min(start + size, padded)) for start in range(0, row_count, size)
        )
        with _blas().limit(limits=1), ThreadPoolExecutor(count) as pool:

            def share(job: Callable[[slice], Any]) -> None:
                others = pool.map(job, parts)
                job(own_part)
                list(others)

            yield share
    finally:
        _cores.release()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 - loads the BLAS that kernels call, so that it is found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
