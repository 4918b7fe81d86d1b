"""Compiled code, kept on disk for later runs.

A file is named by a key: a digest of everything that its code depends on. It begins with a digest
of that key and the code, so a file that is damaged, or was made for something else, is never run.
"""

import functools
import hashlib
import logging
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from vad.common.errors import VadError
from vad.common.files import replacing, writing
from vad.common.interrupts import interrupts_held

with interrupts_held():
    import llvmlite
    import llvmlite.binding as llvm

DIGEST_BYTES = 32
_SETTINGS_THAT_CHANGE_NO_CODE = ("NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS", "NUMBA_DISABLE_JIT")


class CodeCache:
    """The compiled code of one package. `log` is told once if it cannot be saved."""

    def __init__(self, package: Path, log: logging.Logger) -> None:
        self._package, self._log = package, log
        self._has_complained = False

    def load(self, name: str) -> bytes | None:
        key = self._key(name)
        for folder in self._folders():
            with suppress(OSError), _file_in(folder, key).open("rb") as file:
                digest, code = file.read(DIGEST_BYTES), file.read()
                is_trusted = _is_private(folder) and not _others_can_write(os.fstat(file.fileno()))
                if is_trusted and digest == _digest(key, code):
                    return code
        return None

    def save(self, name: str, code: bytes) -> None:
        key, failures = self._key(name), []
        for folder in self._folders():
            try:
                return _write(_file_in(folder, key), _digest(key, code) + code)
            except VadError as error:
                failures.append(f"{folder} ({str(error).rpartition(': ')[2]})")
        if not self._has_complained:
            self._has_complained = True
            self._log.warning(
                "every run will compile, as the result cannot be kept in %s; "
                "NUMBA_CACHE_DIR may name another folder",
                " or ".join(failures),
            )

    def _folders(self) -> Iterator[Path]:
        if named := os.environ.get("NUMBA_CACHE_DIR"):
            yield Path(named).absolute() / "gmm-vad"
        else:
            yield self._package / "__pycache__"
            import platformdirs

            with suppress(RuntimeError):  # a container's user may have no home folder
                yield platformdirs.user_cache_path("gmm-vad", appauthor=False)

    def _key(self, name: str) -> bytes:
        return _digest(self._sources, _toolchain(), name.encode())

    @functools.cached_property
    def _sources(self) -> bytes:
        return _digest(*(path.read_bytes() for path in sorted(self._package.rglob("*.py"))))


@functools.cache
def _toolchain() -> bytes:
    """Describe the processor, the libraries and numba's settings, without importing numba."""
    numba = Path(find_spec("numba").origin)  # type: ignore[union-attr,arg-type]
    settings = {
        name: value
        for name, value in sorted(os.environ.items())
        if name.startswith("NUMBA_") and name not in _SETTINGS_THAT_CHANGE_NO_CODE
    }
    processor = [llvm.get_process_triple(), llvm.get_host_cpu_name()]
    with suppress(RuntimeError):  # LLVM cannot list them on every system
        processor.append(llvm.get_host_cpu_features())
    versions = sys.version, np.__version__, llvmlite.__version__
    numba_version = numba.with_name("_version.py").read_bytes()
    return _digest(repr((processor, versions, settings)).encode(), numba_version)


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(parts)).digest()


def _file_in(folder: Path, key: bytes) -> Path:
    return folder / f"{key.hex()[:32]}.compiled"


def _write(path: Path, content: bytes) -> None:
    with writing(path):
        for folder in (path.parent.parent, path.parent):
            folder.mkdir(0o755, parents=True, exist_ok=True)
        if not _is_private(path.parent):
            raise VadError("other users can write there")
        path.unlink(missing_ok=True)  # or the new file would take over its permissions
    with replacing(path) as partial:
        partial.touch(0o644)
        partial.write_bytes(content)


def _is_private(folder: Path) -> bool:
    """Say whether only this user and root can change a folder, or put another in its place."""
    parent = folder.parent.stat()
    is_like_tmp = parent.st_mode & stat.S_ISVTX  # where only its owner can move a folder
    return not _others_can_write(folder.stat()) and bool(
        is_like_tmp or not _others_can_write(parent)
    )


def _others_can_write(status: os.stat_result) -> bool:
    if sys.platform == "win32":
        return False  # its permissions do not show in `status`
    return bool(
        status.st_uid not in (0, os.geteuid())
        or status.st_mode & stat.S_IWOTH
        or (status.st_mode & stat.S_IWGRP and not _is_own_group(status))
    )


def _is_own_group(status: os.stat_result) -> bool:
    """Many systems give each user a group of their own, which may write all of their files."""
    import grp
    import pwd

    with suppress(KeyError):
        group, owner = grp.getgrgid(status.st_gid), pwd.getpwuid(status.st_uid).pw_name
        return status.st_gid != 0 and {group.gr_name, *group.gr_mem} == {owner}
    return False
