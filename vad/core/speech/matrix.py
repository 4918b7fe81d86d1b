"""The matrix product that is most of the network's work.

It multiplies 16-bit integers, of which a processor takes twice as many at once as floats. Weights
and inputs are scaled to fill that range, and the sums are scaled back to floats.
"""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from vad.core.arithmetic import f32
from vad.core.jit import intrinsic, kernel

if TYPE_CHECKING:
    from vad.core.jit.instructions import Array, Instructions, Vector

LARGEST = 2**15 - 1
LARGEST_SUM = 2**31 - 1
# The largest inputs that the products can take. Larger ones are clipped, which real sound makes
# about one in a million. The memory never leaves its range.
RANGE, MEMORY_RANGE = 64.0, 1.0
# A float this large has no fraction, so adding it rounds a number into the float's lowest bits.
_ROUNDER = f32(1.5 * 2**23)


def packed(matrix: np.ndarray, input_range: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a matrix as integers, each two rows interleaved, and the scale of each column's sum.

    The steps are as fine as they can be without any inputs making a sum overflow.
    """
    sizes = np.abs(matrix)
    room = LARGEST_SUM // LARGEST - len(matrix)  # rounding may add to each weight
    steps = np.maximum(sizes.max(axis=0) / LARGEST, sizes.sum(axis=0) / room).clip(1e-20)
    whole = np.rint(matrix / steps).astype(np.int16)
    interleaved = np.stack([whole[0::2], whole[1::2]], axis=2).reshape(len(matrix) // 2, -1)
    return interleaved, steps * input_range / LARGEST


@kernel
def as_input(value: np.float32, input_range: float) -> np.int16:
    """Round a value to the integer that stands for it. One beyond the range is clipped."""
    clipped = min(max(value, f32(-input_range)), f32(input_range))
    return np.int16(f32(clipped * f32(LARGEST / input_range) + _ROUNDER).view(np.int32))


@intrinsic
def multiply(
    code: Instructions,
    inputs: Array,
    weights: Array,
    scales: Array,
    bias: Array,
    out: Array,
) -> None:
    """Set `out` to `rows @ weights * scales + bias`. The others are fields of structured arrays.

    Each row is a run from every line of `inputs`, and the rows are evenly spaced from the start of
    the lines to their end. Where they overlap, the product is a convolution. `bias` has a value
    for each result, and `weights` is packed, with a multiple of 16 columns.

    If `out` holds integers, it is the next layer's inputs, and negative results become zero.
    """
    lines, length = (1, *inputs.shape)[-2:]
    pairs, (columns,) = weights.shape[0] // lines, scales.shape  # pairs of inputs in a run
    (size,) = bias.shape
    row_step = (length - 2 * pairs) // max(size // columns - 1, 1)

    tile = _tile_size(code, size, columns)
    rows_in_tile, columns_in_tile = divmod(tile, columns)  # one of them is zero
    # A loop, as code for each tile would not fit the processor's cache of instructions.
    with code.loop(size // tile) as index:
        tile_inputs = code.skip(inputs, index, rows_in_tile * row_step)
        tile_weights = code.skip(weights, index, 2 * columns_in_tile)
        tile_scales = code.skip(scales, index, columns_in_tile)
        tile_bias, tile_out = code.skip(bias, index, tile), code.skip(out, index, tile)
        sums = {start: code.new_sum(int) for start in range(0, tile, code.lanes)}
        # One row uses each weight once, so fetching them is the cost, and most inputs are zero.
        with (
            code.loop_over_nonzero_pairs(inputs)
            if len(inputs.shape) == 1
            else code.loop(pairs) as pair
        ):
            next_inputs = code.skip(tile_inputs, pair, 2)
            next_weights = code.skip(tile_weights, pair, 2 * columns)
            for line, start in itertools.product(range(lines), sums):
                row, column = divmod(start, columns)
                two_inputs = next_inputs, line * length + row * row_step
                two_rows = next_weights, 2 * (line * pairs * columns + column)
                code.add_pair_products(sums[start], two_inputs, two_rows)
        for start, running_sum in sums.items():
            scaled = code.total([running_sum]) * code.load(tile_scales, start % columns)
            _store(code, scaled + code.load(tile_bias, start), tile_out, start)


def _tile_size(code: Instructions, size: int, columns: int) -> int:
    """Return how many results to sum at once: whole rows, or an equal part of the only one."""
    step = code.lanes if size == columns else columns
    sizes = range(step, code.most_sums * code.lanes + 1, step)
    return max((tile for tile in sizes if size % tile == 0), default=step)


def _store(code: Instructions, results: Vector, out: Array, position: int) -> None:
    if out.holds_floats:
        code.store(results, out, position)
    else:
        steps = results * (LARGEST / RANGE) + 0.5  # the half rounds them
        code.store_whole_parts(steps.clipped(0, LARGEST), out, position)
