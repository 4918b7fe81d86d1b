"""Running a batch on this machine's cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection, wait

from vad.core.errors import VadError
from vad.offline.batch import Job, Outcome, attempt_each
from vad.offline.inputs import Recording


def run_in_processes(
    job: Job, groups: list[list[Recording]], processes: int
) -> Generator[tuple[Recording, Outcome], None, None]:
    context = multiprocessing.get_context("spawn")  # a fork is unsafe once any thread runs
    lifeline, our_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(min(processes, len(groups)), context, _start_worker, (lifeline,))
    try:
        with _interrupts_held():
            results = pool.map(partial(attempt_each, job), groups)
        for group, outcomes in zip(groups, results, strict=True):
            yield from zip(group, outcomes, strict=True)
        pool.shutdown()
    except BrokenProcessPool:
        raise VadError("a worker process died; run the command again to resume") from None
    finally:
        our_end.close()
        pool.shutdown()
        lifeline.close()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers inherit this, so Ctrl-C brings no tracebacks from those that are still starting."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and stop as soon as it lets go or is killed."""

    def stop_with_parent() -> None:
        wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=stop_with_parent, daemon=True).start()
