"""Arithmetic that works on whole vector registers, where the usual functions would not."""

import itertools
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from vad.core.jit import kernel

LANES = 16  # floats in a vector; LLVM splits it where registers are narrower
TILE = 8  # vectors of sums held in registers at once: enough to keep the multipliers busy

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ALL_FROM_FIRST = ir.VectorType(ir.IntType(32), LANES)(None)
_ZERO = cgutils.intp_t(0)
_FUSED = ["contract"]

f32 = np.float32


@intrinsic
def multiply(_: Any, inputs: Any, weights: Any, bias: Any, out: Any) -> Any:
    """Set `out` to `rows @ weights + bias`, for float32 fields of structured arrays.

    Each row is a run from every line of `inputs`, and the rows are evenly spaced from the start of
    the lines to their end. Where they overlap, the product is a convolution. `bias` is as large
    as `out`, and `weights` has a multiple of 16 columns.

    numba's own loops store every partial sum, and take three times as long.
    """
    depth, columns = weights.shape
    rows = math.prod(out.shape) // columns
    lines, length = (1, *inputs.shape)[-2:]
    run = depth // lines
    step = (length - run) // max(rows - 1, 1)
    vectors = range(0, rows * columns, LANES)  # where each starts in the flattened `out`

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(argument: int, start: int, offset: Any = _ZERO, kind: Any = _VECTOR) -> Any:
            array = context.make_array(signature.args[argument])(
                context, builder, arguments[argument]
            )
            element = builder.gep(array.data, [builder.add(offset, cgutils.intp_t(start))])
            return builder.bitcast(element, kind.as_pointer())

        def read(*place: Any) -> Any:
            return builder.load(address(*place), align=4)

        for first in range(0, len(vectors), TILE):
            sums = {
                start: cgutils.alloca_once_value(builder, read(2, start))
                for start in vectors[first : first + TILE]
            }
            with cgutils.for_range(builder, cgutils.intp_t(run)) as loop:
                weight_row = builder.mul(loop.index, cgutils.intp_t(columns))
                for line, (start, total) in itertools.product(range(lines), sums.items()):
                    row, column = divmod(start, columns)
                    value = read(0, line * length + row * step, loop.index, ir.FloatType())
                    lane = builder.insert_element(_VECTOR(None), value, _ZERO)
                    lanes = builder.shuffle_vector(lane, lane, _ALL_FROM_FIRST)
                    product = builder.fmul(
                        lanes, read(1, line * run * columns + column, weight_row), flags=_FUSED
                    )
                    builder.store(builder.fadd(builder.load(total), product, flags=_FUSED), total)
            for start, total in sums.items():
                builder.store(builder.load(total), address(3, start), align=4)

    return types.none(inputs, weights, bias, out), generate


@kernel
def log(x: np.float32) -> np.float32:
    """The natural logarithm of a positive number, to within 2e-5."""
    bits = f32(x).view(np.int32)
    exponent = f32((bits >> 23) - 127)
    mantissa = np.int32(bits & 0x007FFFFF | 0x3F800000).view(np.float32)  # from 1 to 2
    z = (mantissa - f32(2**0.5)) / (mantissa + f32(2**0.5))
    return (exponent + f32(0.5)) * f32(math.log(2)) + z * (
        f32(2) + z * z * (f32(2 / 3) + z * z * f32(2 / 5))
    )


@kernel
def tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, which stays within 1e-4 and below 1 up to this bound."""
    x = min(max(x, f32(-4.97)), f32(4.97))
    square = x * x
    above = f32(135135) + square * (f32(17325) + square * (f32(378) + square))
    below = f32(135135) + square * (f32(62370) + square * (f32(3150) + square * f32(28)))
    return x * above / below


@kernel
def sigmoid(x: np.float32) -> np.float32:
    return f32(0.5) + f32(0.5) * tanh(f32(0.5) * x)
