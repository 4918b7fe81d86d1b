"""Distances between all rows, a few rows at a time so that memory stays linear."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

BLOCK_VALUES = 2**17
LEAST_BLOCK_ROWS = 64  # for a matrix product, which is slow on fewer
MOST_DIRECT_COLUMNS = 8


def squared_distances(rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield slices of the rows, each with its squared distances to all of them, in float64."""
    rows = np.asarray(rows, np.float64)
    size = max(BLOCK_VALUES // len(rows), 1)
    if rows.shape[1] <= MOST_DIRECT_COLUMNS:
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            yield part, cdist(rows[part], rows, "sqeuclidean")
        return
    # One product gives |x|² - 2x·y + |y|², and centring keeps its terms from cancelling.
    rows = rows - rows.mean(axis=0)
    squares, ones = np.einsum("ij,ij->i", rows, rows), np.ones(len(rows))
    left, right = (
        np.column_stack([-2 * rows, squares, ones]),
        np.column_stack([rows, ones, squares]),
    )
    size = max(size, LEAST_BLOCK_ROWS)
    for start in range(0, len(rows), size):
        part = slice(start, start + size)
        block = left[part] @ right.T
        np.fill_diagonal(block[:, start:], 0)
        yield part, np.maximum(block, 0, out=block)
