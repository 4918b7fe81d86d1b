"""What tests of every package share."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import soundfile
import soxr

ROOT = Path(__file__).parent.parent
DEMO = ROOT / "scripts" / "demo.flac"
DEMO_SPEECH = [(0.8, 2.71), (3.9, 4.34), (5.5, 7.42)]  # (start, end) of each utterance in DEMO
VAD = [sys.executable, "-m", "vad"]
# The start of a script: presses Ctrl-C where LLVM calls Python to hand over code, or to ask for it.
CTRL_C_IN_LLVM = """
import signal, sys

def press(frame, event, _):
    if event == "call" and frame.f_code.co_name.startswith("_raw_object_cache"):
        sys.setprofile(None)
        signal.raise_signal(signal.SIGINT)

sys.setprofile(press)
"""


def run_vad(*arguments, **options):
    """Run the real command, and return its completed process with text output."""
    command = [*VAD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


def error_line(result):
    """Check that a command failed with exactly one line, and return the line."""
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    return line


def demo_samples(rate=16000):
    samples, own_rate = soundfile.read(DEMO, dtype="float32")
    return samples if rate == own_rate else soxr.resample(samples, own_rate, rate)


def shared_data(name):
    """Return a path in the public data beside the checkout, or skip the test."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}")
    return path


def require_program(name):
    """Skip without a program; CI installs every one, so there its absence is a failure."""
    if shutil.which(name) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")


def require_package(name):
    """Skip without an optional package, except in CI. Call it before importing that package."""
    if find_spec(name) is None:
        if os.environ.get("CI"):
            pytest.fail(f"needs {name}")
        pytest.skip(f"needs {name}", allow_module_level=True)
