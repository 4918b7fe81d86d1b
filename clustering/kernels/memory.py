"""Keeping kernels from waiting on memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from clustering.kernels.jit import inlined

CACHE_LINE = 64  # bytes


@register_jitable
def aligned_empty(size: int, dtype: Any) -> np.ndarray:
    """Start an array on a cache line: a vector that straddles two takes twice as long to load."""
    spacious = np.empty(size + CACHE_LINE, dtype)
    start = -np.int64(spacious.ctypes.data) % CACHE_LINE // spacious.itemsize
    return spacious[start : start + size]


@inlined
def prefetch_rows(rows: np.ndarray, start: int, stop: int) -> None:
    """Ask for rows that will be needed soon. It is only a hint, so they may lie past the end."""
    first, row_bytes = np.int64(rows.ctypes.data), rows.strides[0]
    for address in range(first + start * row_bytes, first + stop * row_bytes, CACHE_LINE):
        _prefetch(address)


def _define_prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for_reading, into_second_level, as_data = map(cgutils.int32_t, (0, 2, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        builder.call(function, [pointer, for_reading, into_second_level, as_data])

    return types.void(types.int64), generate


_prefetch: Any = intrinsic(_define_prefetch)
