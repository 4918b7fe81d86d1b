"""How kernels are compiled and cached."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import event

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_CHECKSUM = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))

# Only inlined helpers may reorder sums. Anywhere else that tempts the compiler to vectorise across
# rows that are not adjacent in memory, which is slower than not vectorising at all.
inlined = numba.njit(fastmath={"contract", "reassoc", "nsz"}, error_model="numpy", forceinline=True)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    # numba notices a change to a function's own file, but not to the others that it uses.
    function.__qualname__ += f"_{_CHECKSUM:08x}"
    dispatcher = numba.njit(fastmath={"contract", "nsz"}, error_model="numpy", nogil=True)(function)
    # Beside the source, or else in the user's cache folder. If neither can be written, go without.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


class _CompilationNotice(event.Listener):
    given = False

    def on_start(self, event: event.Event) -> None:
        if not self.given and event.data["dispatcher"].py_func.__module__.startswith(__package__):
            logging.getLogger(__name__).info("compiling for this kind of data; this happens once")
            self.given = True

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
