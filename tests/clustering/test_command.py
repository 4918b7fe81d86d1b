import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from PIL import Image

import clustering
from clustering.cli import main
from clustering.cli.table import METHODS
from scripts.clustering_examples.inputs import landscape
from tests.clustering.support import run_python, same_clusters
from tests.support import CTRL_C_IN_LLVM, ROOT, error_line

ROWS, TRUTH = clustering.make_blobs(90, centers=[[0, 0], [15, 0], [0, 15]], random_state=0)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [f"p{row}" for row in range(len(ROWS))]
    pd.DataFrame({"name": names, "$x^$": ROWS[:, 0], "y": ROWS[:, 1]}).to_csv("t.csv", index=False)
    Image.fromarray(landscape(31, 45)).save("i.png")


def run(arguments, **options):
    return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_labels_the_table(method):
    result = run(f"table t.csv -k 3 -m {method} -o out.csv --plot p.png")
    assert "used 90 rows of $x^$, y" in result.stderr
    assert "ignored name" in result.stderr
    written = pd.read_csv("out.csv")
    labels = written.pop("cluster")
    assert same_clusters(labels, TRUTH)
    assert labels.unique().tolist() == [0, 1, 2]
    assert written.equals(pd.read_csv("t.csv"))
    assert np.ptp(Image.open("p.png")) == 255


def test_k_comes_from_the_elbow_or_a_height():
    assert run("suggest t.csv --plot p.svg").stdout.endswith("suggested k: 3\n")
    by_height = run("table t.csv -m single --height 5").stdout
    assert run("table -", input=Path("t.csv").read_bytes()).stdout == by_height
    assert by_height == run("table t.csv -k 3").stdout


def test_its_own_output_is_clustered_without_the_old_labels():
    run("table t.csv -k 2 -o t.csv --overwrite")
    result = run("table t.csv -k 3")
    assert "cluster (an identifier)" in result.stderr
    assert result.stdout.startswith("name,$x^$,y,cluster,cluster_2\n")


def test_it_ends_with_each_clusters_size_and_means():
    table = "lat,age\n51.5001,20\n51.5003,30\n51.5011,70\n"
    lines = run("table - -k 2 --standardize", input=table).stderr.splitlines()
    assert [line.split()[1:] for line in lines[-3:]] == [
        ["cluster", "rows", "lat", "age"],
        ["0", "2", "51.500200", "25.0"],
        ["1", "1", "51.501100", "70.0"],
    ]


@pytest.mark.parametrize("command", ["table", "suggest"])
def test_a_column_that_holds_nearly_all_the_variance_is_named(command):
    pd.DataFrame({"age": ROWS[:, 0], "income": 10 * ROWS[:, 1]}).to_csv("u.csv", index=False)
    hint = r"income holds 9\d\.\d% of the variance.*--standardize"
    assert re.search(hint, run(f"{command} u.csv").stderr)
    assert "variance" not in run(f"{command} u.csv --standardize").stderr
    assert "variance" not in run(f"{command} u.csv -c income").stderr
    assert "variance" not in run(f"{command} t.csv").stderr


def test_a_shuffled_frames_index_does_not_change_the_labels():
    frame = pd.DataFrame(ROWS, columns=["x", "y"]).sample(60, random_state=0)
    frame.assign(SampleNo=frame.index * 101).to_csv("u.csv")
    run("table u.csv -k 3 -o out.csv")
    assert same_clusters(pd.read_csv("out.csv").cluster, TRUTH[frame.index])


@pytest.mark.parametrize("unit", ["e200", "e-200"])
def test_standardize_takes_columns_of_any_size(unit):
    table = f"a,b\n1{unit},5\n9{unit},5\n2{unit},5\n8{unit},5\n"
    result = run("table - -k 2 --standardize", input=table)
    assert [line[-1] for line in result.stdout.splitlines()[1:]] == list("0101")
    assert float(result.stderr.split()[-2]) == pytest.approx(float(f"8.5{unit}"), abs=0, rel=1e-6)


def test_standardize_and_skip_incomplete():
    table = "a;b\n" + "".join(f"{row * 37 % 100}00;{row % 2},5\n" for row in range(40)) + "7;\n"
    lines = run("table - -k 2 --standardize --skip-incomplete", input=table).stdout.splitlines()
    assert [line.split(";")[2] for line in lines] == ["cluster", *"01" * 20, ""]


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tiff", "webp"])
@pytest.mark.parametrize("block", [1, 2])
def test_quantize_writes_what_the_library_makes(suffix, block):
    expected = clustering.quantize_blocks(Image.open("i.png"), 4, block, random_state=0)
    assert f"{expected.psnr:.1f} dB" in run(f"quantize i.png -k 4 -b {block} -o o.{suffix}").stdout
    assert_array_equal(Image.open(f"o.{suffix}").convert("RGB"), expected.image)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "CMYK", "I;16", "F"])
def test_quantize_reads_every_mode(mode):
    image = Image.open("i.png").convert("L" if mode == "I;16" else "RGB").convert(mode)
    if "A" in mode:
        image.putalpha(128)
    image.save("m.tiff")
    assert run("quantize m.tiff -k 2 -o o.tiff --plot p.png").exit_code == 0
    written = Image.open("o.tiff")
    assert (written.size, "A" in written.mode) == ((45, 31), "A" in mode)
    assert len(np.unique(np.reshape(written, (45 * 31, -1)), axis=0)) == 2


def test_a_phones_photograph_comes_out_upright():
    exif = Image.Exif()
    exif[0x0112] = 6  # orientation: turned by a quarter
    Image.open("i.png").save("i.jpg", exif=exif)
    run("quantize i.jpg -o o.png")
    assert Image.open("o.png").size == (31, 45)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("table none.csv", "none.csv: No such file"),
        ("table i.png", "i.png: not a text file"),
        ("table t.csv -k 91", "t.csv: more clusters"),
        ("table t.csv -k 0", "--clusters"),
        ("table t.csv --height 2", "--height"),
        ("table t.csv -c name", "line 2: name holds 'p0'"),
        ("table t.csv -o t.csv", "t.csv: already exists"),
        ("table t.csv -o none/o.csv", "folder does not exist"),
        ("suggest t.csv --plot p.doc", "--plot must end in"),
        ("quantize t.csv", "t.csv: not an image"),
        ("quantize cut.png", "cut.png: .*truncated"),
        ("quantize i.png -o o.txt", "--output must end in"),
        ("quantize alpha.png -o o.jpg", "would lose the transparency"),
        ("sort", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(arguments, message):
    Path("cut.png").write_bytes(Path("i.png").read_bytes()[:500])
    Image.new("RGBA", (4, 4)).save("alpha.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(arguments)
    assert result.exit_code != 0
    (line,) = result.stderr.splitlines()
    assert re.search(message, line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def run_without(modules, *arguments):
    """Run the real command where importing any of `modules` fails."""
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); import clustering.__main__"
    return run_python("-c", code, *arguments, cwd=Path.cwd())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_gets_one_line():
    run("table t.csv -k 3")  # so that the child need not compile
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "clustering", "table", "t.csv", "-k", "3"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert "No space left" in error_line(result)


def test_help_loads_nothing_heavy():
    assert "quantize" in run_without(["numba", "scipy", "numpy"], "--help").stdout


def test_works_without_scikit_learn_and_the_extras():
    absent = ["sklearn", "pandas", "matplotlib", "PIL"]
    assert len(run_without(absent, "table", "t.csv", "-m", "spectral").stdout.splitlines()) == 91
    for arguments in (["table", "t.csv", "--plot", "p.png"], ["quantize", "i.png"]):
        assert "pip install 'gmm-vad[plot]'" in error_line(run_without(absent, *arguments))


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache by XDG_CACHE_HOME")
def test_kernels_are_cached_when_the_package_cannot_be_written_to(tmp_path):
    package = tmp_path / "clustering"
    shutil.copytree(ROOT / "clustering", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "kernels" / "__pycache__").touch()  # unlike permissions, a file stops even root
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}

    def compiles():
        arguments = ["-m", "clustering", "table", "t.csv", "-k", "3", "-m", "ward"]
        result = run_python(*arguments, cwd=tmp_path, env=environment)
        assert result.returncode == 0
        return "compiling" in result.stderr

    assert compiles()
    assert not compiles()
    with (package / "kernels" / "tiles.py").open("a") as helper:
        helper.write("# changed\n")
    assert compiles()
    for file in (tmp_path / "cache").rglob("*.compiled"):
        os.truncate(file, 1000)
    assert compiles()
    assert not compiles()


def test_ctrl_c_is_not_lost_while_a_kernel_compiles(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    code = 'from clustering.cli import main; main(["table", "t.csv", "-k", "3", "-m", "single"])'
    result = run_python("-c", CTRL_C_IN_LLVM + code, cwd=tmp_path, env=environment)
    assert (result.returncode, result.stdout) == (130, "")
    assert "Traceback" not in result.stderr


def test_a_disabled_jit_gets_one_line(tmp_path):
    arguments = ["-m", "clustering", "table", "t.csv", "-k", "3"]
    result = run_python(*arguments, cwd=tmp_path, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert "unset NUMBA_DISABLE_JIT" in error_line(result)
