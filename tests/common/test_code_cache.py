"""The cache of compiled code gives back exactly what it was given, or nothing."""

import logging
import os
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vad.common import code_cache
from vad.common.code_cache import CodeCache

CODE = bytes(range(256)) * 40
posix = pytest.mark.skipif(sys.platform == "win32", reason="sets Unix permissions")


@pytest.fixture
def new_cache(tmp_path, monkeypatch):
    """Return a maker of caches, each as a new process would have it."""
    package = tmp_path / "package"
    package.mkdir()
    (package / "kernels.py").write_text("one = 1")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "named"))

    def make():
        code_cache._toolchain.cache_clear()
        return CodeCache(package, logging.getLogger("cache"))

    yield make
    code_cache._toolchain.cache_clear()


@pytest.fixture
def saved(new_cache, tmp_path):
    new_cache().save("kernel", CODE)
    assert new_cache().load("kernel") == CODE
    (file,) = (tmp_path / "named" / "gmm-vad").iterdir()
    return file


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(CODE)), st.sampled_from(["cut", "zeroed", "flipped", "longer"]))
def test_a_damaged_file_is_not_loaded_and_is_replaced(new_cache, saved, place, damage):
    whole = saved.read_bytes()
    saved.write_bytes(
        {
            "cut": whole[:place],
            "zeroed": whole[:place] + bytes(16) + whole[place + 16 :],
            "flipped": whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :],
            "longer": whole + b"\0",
        }[damage]
    )
    assert new_cache().load("kernel") is None
    new_cache().save("kernel", CODE)
    assert new_cache().load("kernel") == CODE


def test_another_kernels_file_is_not_loaded_under_this_name(new_cache, saved):
    new_cache().save("other", b"other code")
    (other,) = set(saved.parent.iterdir()) - {saved}
    other.replace(saved)
    assert new_cache().load("kernel") is None


@pytest.mark.parametrize("change", ["source", "processor", "llvmlite", "numba", "setting"])
def test_code_made_for_something_else_is_not_loaded(
    new_cache, saved, tmp_path, monkeypatch, change
):
    match change:
        case "source":
            (tmp_path / "package" / "kernels.py").write_text("one = 2")
        case "processor":
            monkeypatch.setattr(code_cache.llvm, "get_host_cpu_features", lambda: {"sse2": True})
        case "llvmlite":
            monkeypatch.setattr(code_cache.llvmlite, "__version__", "0.1")
        case "numba":
            (tmp_path / "numba").mkdir()
            for name in ("__init__.py", "_version.py"):
                (tmp_path / "numba" / name).write_text("version = '0.1'")
            monkeypatch.syspath_prepend(tmp_path)
            monkeypatch.delitem(sys.modules, "numba", raising=False)
        case "setting":
            monkeypatch.setenv("NUMBA_OPT", "0")
    assert new_cache().load("kernel") is None


@posix
@pytest.mark.parametrize("levels_up", [0, 1, 2])
def test_nothing_is_loaded_from_where_others_can_write(new_cache, saved, levels_up):
    [saved, *saved.parents][levels_up].chmod(0o777)
    assert new_cache().load("kernel") is None


@pytest.mark.skipif(
    sys.platform == "win32" or os.geteuid() != 0, reason="only root gives files away"
)
@pytest.mark.parametrize("levels_up", [0, 1, 2])
@pytest.mark.parametrize(("owner", "group", "mode"), [(12345, 0, 0o755), (0, 12345, 0o775)])
def test_nothing_is_loaded_from_another_user_or_group(
    new_cache, saved, levels_up, owner, group, mode
):
    place = [saved, *saved.parents][levels_up]
    os.chown(place, owner, group)
    place.chmod(mode)
    assert new_cache().load("kernel") is None


@posix
def test_a_folder_like_tmp_serves_whatever_the_umask(new_cache, tmp_path):
    (tmp_path / "named").mkdir()
    (tmp_path / "named").chmod(0o1777)
    usual = os.umask(0)
    try:
        new_cache().save("kernel", CODE)
    finally:
        os.umask(usual)
    assert new_cache().load("kernel") == CODE


@posix
def test_a_file_that_others_could_write_is_replaced_by_a_private_one(new_cache, saved):
    saved.chmod(0o666)
    new_cache().save("kernel", CODE)
    assert new_cache().load("kernel") == CODE


@pytest.mark.parametrize("obstacle", ["a file", pytest.param("open to all", marks=posix)])
def test_a_failure_to_save_is_told_once_with_the_place(new_cache, tmp_path, caplog, obstacle):
    named = tmp_path / "named"
    if obstacle == "a file":
        named.touch()
    else:
        named.mkdir()
        named.chmod(0o777)
    cache = new_cache()
    cache.save("kernel", CODE)
    cache.save("other", CODE)
    (message,) = caplog.messages
    assert str(named) in message
    assert ("other users" in message) == (obstacle == "open to all")
    assert cache.load("kernel") is None


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache by XDG_CACHE_HOME")
@pytest.mark.parametrize("place", ["package/__pycache__", "user/gmm-vad"])
def test_the_users_cache_serves_when_the_package_cannot(new_cache, tmp_path, monkeypatch, place):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    if place == "user/gmm-vad":
        (tmp_path / "package" / "__pycache__").touch()  # unlike permissions, a file stops even root
    new_cache().save("kernel", CODE)
    assert [file.parent for file in tmp_path.rglob("*.compiled")] == [tmp_path / place]
    assert new_cache().load("kernel") == CODE


@pytest.mark.skipif(sys.platform != "linux", reason="takes away the user's home as Linux finds it")
def test_a_user_without_a_home_is_told_where_saving_failed(
    new_cache, tmp_path, monkeypatch, caplog
):
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 2**31 - 7)  # a user that the system does not list
    (tmp_path / "package" / "__pycache__").touch()
    assert new_cache().load("kernel") is None
    new_cache().save("kernel", CODE)
    assert "__pycache__" in caplog.text
    assert not list(tmp_path.rglob("*.compiled"))
