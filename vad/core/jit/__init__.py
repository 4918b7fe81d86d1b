"""How the detector's kernels and their state are declared.

numba compiles the kernels once (`compiler.py`). Later runs only load the machine code
(`loader.py`), so nothing here imports numba until it is needed.
"""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from vad.common.code_cache import CodeCache
from vad.common.interrupts import interrupts_held
from vad.core.jit.loader import ArrayType, load_function

Record = Any  # one element of a structured array, whose fields a kernel reads as attributes

CACHE_LINE = 64  # bytes

_log = logging.getLogger(__name__)
_CACHE = CodeCache(Path(__file__).parent.parent, _log)


def kernel(function: Callable[..., Any]) -> Any:
    """Declare a function that other kernels call."""
    return _Deferred(lambda: _compiler().as_kernel(function))


def intrinsic(write: Callable[..., None]) -> Any:
    """Declare a kernel by the `Instructions` that `write` gives for it. It takes only arrays."""
    return _Deferred(lambda: _compiler().as_intrinsic(write))


def entry_point(function: Callable[..., Any], *argument_types: ArrayType | type[int]) -> Any:
    """Return a kernel that Python calls, from the cache if it is there. It returns an integer.

    Checking the arguments would cost more than a block does, so the caller must pass exactly
    these types.
    """
    kinds = [each.dtype.char for each in argument_types if isinstance(each, ArrayType)]
    name = f"{function.__module__}.{function.__name__}{kinds}"
    code = _CACHE.load(name)
    if code is None:
        _announce()
        with interrupts_held():
            code = _compiler().machine_code(function, argument_types)
            _CACHE.save(name, code)
    return load_function(code)


def array_of(dtype: Any, dimensions: int = 1, *, readonly: bool = False) -> ArrayType:
    return ArrayType(np.dtype(dtype), dimensions, readonly)


def struct(**fields: Any) -> np.dtype:
    """Declare a kernel's state as a structured type, with names instead of indices."""
    return np.dtype(list(fields.items()), align=True)


def new_record(kind: np.dtype) -> np.ndarray:
    """Return an array of one zeroed record that starts on a cache line, where vectors load best."""
    memory = np.zeros(kind.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(1, kind, memory, offset=-memory.ctypes.data % CACHE_LINE)


class _Deferred:
    """Stands for one of numba's functions, which is made when it is first used."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = functools.cache(make)

    @property
    def _numba_type_(self) -> Any:  # numba reads this where a kernel names the function
        return _compiler().type_of(self._make())

    def __call__(self, *arguments: Any) -> Any:
        return self._make()(*arguments)


@functools.cache
def _compiler() -> ModuleType:
    with interrupts_held():
        from vad.core.jit import compiler
    return compiler


@functools.cache
def _announce() -> None:
    _log.warning("compiling the detector, once: about 10 s")
