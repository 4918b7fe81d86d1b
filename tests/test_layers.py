"""Imports point down the list of layers, and the light entry points stay light."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT

LAYERS = ["scripts", "vad.cli", "vad.service", "vad.offline", "vad.audio", "vad.core"]


def imports_in(package):
    """Return every name that a package's modules import, wherever in them."""
    names = set()
    for path in (ROOT / package.replace(".", "/")).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
    assert names
    return names


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_no_layer_imports_from_above(layer):
    allowed = tuple(LAYERS[LAYERS.index(layer) :])
    ours = {name for name in imports_in(layer) if name.split(".")[0] in ("vad", "scripts", "tests")}
    assert [name for name in ours if not name.startswith(allowed)] == []


def test_clustering_stands_alone():
    assert {name.split(".")[0] for name in imports_in("clustering")}.isdisjoint({"vad", "scripts"})


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import vad; vad.Config(); vad.subscribe('ipc://nobody').close()"],
        ["-m", "vad", "--help"],
        ["-m", "vad", "--version"],
        ["-m", "vad", "listen", "ipc://nobody", "--timeout", "0.1"],
    ],
)
def test_light_entry_points_load_neither_numba_nor_scipy(arguments, tmp_path):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "vad.core.config" in loaded
    assert not any(trouble in log for trouble in ("Traceback", "No such"))
    assert loaded.isdisjoint({"numba", "scipy"})
