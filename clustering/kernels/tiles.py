"""The two layouts in which kernels measure distances: plain rows, and transposed tiles."""

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from clustering.kernels.jit import inlined, kernel
from clustering.kernels.memory import aligned_empty

TILE = 256  # rows at a time: few enough to stay in the fastest cache
MOST_TILED_COLUMNS = 12  # BLAS is faster beyond this

# A tuple's length is part of its type, so a kernel that is given one item for each column is
# compiled for that width: its loop over columns unrolls, and its loop over rows vectorises.
Width = tuple[int, ...]


def width_of(rows: np.ndarray) -> Width:
    """Return the `Width` for a kernel: empty where the rows are too wide for tiles."""
    return (0,) * rows.shape[1] if rows.shape[1] <= MOST_TILED_COLUMNS else ()


def tiled(rows: np.ndarray) -> np.ndarray:
    """Return narrow rows with each run of TILE stored column by column, and wide ones as they are.

    Either way the shape is (rows, columns), so the result can be sliced at any multiple of TILE.
    """
    if not (width := width_of(rows)):
        return rows
    # Allocated here because NumPy asks for huge pages, which are much quicker to fill.
    tiles = aligned_empty(-(-len(rows) // TILE) * TILE * len(width), rows.dtype)
    _transpose_tiles(rows, tiles, width)
    return tiles.reshape(-1, len(width))


@inlined
def as_point(values: np.ndarray, width: Width) -> tuple[float, ...]:
    """Return coordinates as a tuple, which the compiler keeps in registers."""
    return to_fixed_tuple(values, len(width))  # type: ignore[call-arg, arg-type]


@inlined
def tile_distance(tile: np.ndarray, row: int, point: tuple[float, ...]) -> float:
    """Squared, between a row of a flattened tile and a point."""
    total = tile.dtype.type(0)
    for column in range(len(point)):
        difference = tile[column * TILE + row] - point[column]
        total += difference * difference
    return total


@inlined
def row_distance(rows: np.ndarray, row: int, points: np.ndarray, point: int, width: Width) -> float:
    """Squared, between one of `rows` and one of `points`, in float64."""
    total = 0.0
    for column in range(len(width) or rows.shape[1]):
        difference = np.float64(rows[row, column] - points[point, column])
        total += difference * difference
    return total


@kernel
def _transpose_tiles(rows: np.ndarray, tiles: np.ndarray, width: Width) -> None:
    columns = len(width)
    for start in range(0, len(rows), TILE):
        values, tile = rows[start:].reshape(-1), tiles[start * columns :]
        for row in range(min(TILE, len(rows) - start)):
            for column in range(columns):
                tile[column * TILE + row] = values[row * columns + column]
