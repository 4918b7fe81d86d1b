"""numba compiles the detector once, and later runs only load it."""

import os
import shutil
import threading

import numpy as np
import pytest

import vad
from tests.clustering.support import run_python
from tests.support import CTRL_C_IN_LLVM, DEMO, demo_samples, run_vad


def label(cache, **settings):
    """Return the labels of the demo, and the log with a line for each import."""
    settings |= {"NUMBA_CACHE_DIR": str(cache), "PYTHONPROFILEIMPORTTIME": "1"}
    result = run_vad("label", DEMO, env=os.environ | settings)
    assert result.returncode == 0
    return result.stdout, result.stderr


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return cache, *label(cache, NUMBA_DISABLE_JIT="1")


def test_the_first_run_compiles_even_with_the_jit_disabled(first_run):
    _, labels, log = first_run
    assert log.count("compiling the detector") == 1
    assert labels == run_vad("label", DEMO).stdout != ""


def test_later_runs_do_not_import_numba(first_run):
    cache, first_labels, first_log = first_run
    labels, log = label(cache)
    assert labels == first_labels
    assert ("numba" in first_log, "numba" in log, "compiling" in log) == (True, False, False)


def test_ctrl_c_is_not_lost_while_it_compiles(tmp_path):
    code = """
import vad
try:
    vad.Detector()
except KeyboardInterrupt:
    print("interrupted")
"""
    result = run_python(
        "-c", CTRL_C_IN_LLVM + code, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    )
    assert result.stdout == "interrupted\n"
    assert "Traceback" not in result.stderr


def test_damaged_files_are_rebuilt(first_run, tmp_path):
    cache = shutil.copytree(first_run[0], tmp_path / "cache")
    emptied, cut, zeroed, *_ = sorted(
        cache.rglob("*.compiled"), key=lambda file: file.stat().st_size
    )
    emptied.write_bytes(b"")
    os.truncate(cut, 1000)
    with zeroed.open("r+b") as file:
        file.seek(100)
        file.write(bytes(1000))
    for compiles in (True, False):
        labels, log = label(cache)
        assert (labels, "compiling" in log) == (first_run[1], compiles)


def test_a_generic_processor_gives_the_same_labels(first_run, tmp_path):
    assert label(tmp_path, NUMBA_CPU_NAME="generic")[0] == first_run[1]


def test_other_threads_run_while_a_chunk_is_heard():
    detector, samples = vad.Detector(), np.tile((demo_samples() * 2**15).astype(np.int16), 100)
    blocks_heard = set()
    thread = threading.Thread(target=detector.feed, args=[samples])
    thread.start()
    while thread.is_alive():
        blocks_heard.add(int(detector._state["traced"]))
    assert len(blocks_heard) > 2  # more than before and after
