"""How kernels are compiled and cached."""

import contextlib
import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

Record = Any  # one element of a structured array, whose fields a kernel reads as attributes

CACHE_LINE = 64  # bytes

# No "nnan" or "ninf": kernels look for NaN, and use infinity as "none yet".
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
# Kernels allocate nothing, and without reference counting a call costs half as much.
_OPTIONS: dict[str, Any] = {
    "fastmath": _FAST_MATH,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

kernel = numba.njit(**_OPTIONS)


def struct(**fields: Any) -> np.dtype:
    """Declare a kernel's state as a structured type, with names instead of indices."""
    return np.dtype(list(fields.items()), align=True)


def new_record(kind: np.dtype) -> np.ndarray:
    """Return an array of one zeroed record that starts on a cache line, as vectors like."""
    memory = np.zeros(kind.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(1, kind, memory, offset=-memory.ctypes.data % CACHE_LINE)


def array_of(dtype: Any, dimensions: int = 1, *, readonly: bool = False) -> numba.types.Array:
    """Return numba's type for a contiguous array."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=readonly)


def entry_point(function: Callable[..., Any], *argument_types: Any) -> Callable[..., Any]:
    """Compile `function`, or load it from the cache, for Python to call.

    The result skips numba's look at its arguments, which would cost more than a block does, so
    the caller must pass exactly these types.
    """
    # numba notices a change to a function's own file, but not to the kernels that it calls.
    function.__qualname__ = f"{function.__name__}_{_SOURCE_CHECKSUM:08x}"
    dispatcher = numba.njit(**_OPTIONS, nogil=True)(function)
    with contextlib.suppress(RuntimeError):  # not even the user's cache folder can be written
        dispatcher.enable_caching()
    with event.install_listener("numba:compile", _NOTICE):
        return dispatcher.compile(argument_types)


class _CompilationNotice(event.Listener):
    given = False

    def on_start(self, event: event.Event) -> None:
        if not self.given:
            logging.getLogger(__name__).warning("compiling the detector, once: about 10 s")
            self.given = True

    def on_end(self, event: event.Event) -> None:
        pass


_NOTICE = _CompilationNotice()
_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_SOURCE_CHECKSUM = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))
