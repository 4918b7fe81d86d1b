"""How kernels are compiled, and kept for later runs."""

import logging
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize

from vad.common.code_cache import CodeCache
from vad.common.errors import VadError
from vad.common.interrupts import interrupts_held

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise VadError("clustering runs only as compiled code; unset NUMBA_DISABLE_JIT")

_log = logging.getLogger(__name__)
_CACHE = CodeCache(Path(__file__).parent, _log)

# Only inlined helpers may reorder sums. Anywhere else that tempts the compiler to vectorise across
# rows that are not adjacent in memory, which is slower than not vectorising at all.
inlined = numba.njit(fastmath={"contract", "reassoc", "nsz"}, error_model="numpy", forceinline=True)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile for each kind of arguments when it is first met. The kernel releases the GIL."""
    compile_lazily: Any = numba.njit(fastmath={"contract", "nsz"}, error_model="numpy", nogil=True)
    dispatcher = compile_lazily(function)
    dispatcher._cache = _CheckedCache(f"{function.__module__}.{function.__name__}")
    # LLVM calls back into Python while it compiles or loads, and Ctrl-C would be lost there.
    dispatcher.compile = interrupts_held()(dispatcher.compile)
    return dispatcher


class _CheckedCache(caching.NullCache):
    """Takes the place of numba's cache, which runs damaged files and misses changed helpers."""

    has_announced = False

    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        if code := _CACHE.load(f"{self._name}{signature}"):
            target_context.refresh()
            return compiler.CompileResult._rebuild(target_context, *pickle.loads(code))
        if not _CheckedCache.has_announced:
            _CheckedCache.has_announced = True
            _log.info("compiling for this kind of data; this happens once")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        _CACHE.save(f"{self._name}{signature}", serialize.dumps(compiled._reduce()))
