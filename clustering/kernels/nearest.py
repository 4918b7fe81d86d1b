"""Each row's nearest centre, which is where k-means spends its time."""

import numpy as np

from clustering.kernels.jit import inlined, kernel
from clustering.kernels.tiles import (
    TILE,
    Width,
    aligned_empty,
    as_point,
    row_distance,
    tile_distance,
    width_of,
)

ROUNDING_MARGIN = 16  # in units of rounding error; far more than a dot product loses


def label_rows(tiles: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> None:
    """Write the index of the centre nearest each `tiled` row. The first of equals wins."""
    if width := width_of(tiles):
        _label_by_differences(tiles, centers, labels, width)
    else:
        origin = centers.mean(axis=0, keepdims=True)
        margin = ROUNDING_MARGIN * float(np.finfo(tiles.dtype).eps)
        _label_by_products(tiles, centers, labels, origin, centers - origin, margin)


@kernel
def _label_by_differences(
    tiles: np.ndarray, centers: np.ndarray, labels: np.ndarray, width: Width
) -> None:
    least, nearest = aligned_empty(TILE, tiles.dtype), aligned_empty(TILE, np.int32)
    for start in range(0, len(labels), TILE):
        count = min(TILE, len(labels) - start)
        tile, tile_labels = tiles[start:].reshape(-1), labels[start:]
        least[:] = np.inf
        for first in range(0, len(centers), 2):  # two centres a pass share the loads and stores
            second = min(first + 1, len(centers) - 1)
            first_center = as_point(centers[first], width)
            second_center = as_point(centers[second], width)
            for row in range(count):
                to_first = tile_distance(tile, row, first_center)
                to_second = tile_distance(tile, row, second_center)
                label = np.int32(second) if to_second < to_first else np.int32(first)
                distance = min(to_first, to_second)
                nearest[row] = label if distance < least[row] else nearest[row]
                least[row] = min(least[row], distance)
        for row in range(count):
            tile_labels[row] = nearest[row]


@kernel
def _label_by_products(
    rows: np.ndarray,
    centers: np.ndarray,
    labels: np.ndarray,
    origin: np.ndarray,
    moved_centers: np.ndarray,
    margin: float,
) -> None:
    """Rank centres by |c|²/2 - x·c, which BLAS does fast, and settle close calls exactly."""
    half_squares = np.zeros(len(centers), rows.dtype)
    largest_square = 0.0
    for label in range(len(centers)):
        square = row_distance(centers, label, origin, 0, ())
        half_squares[label] = square / 2
        largest_square = max(largest_square, square)
    tile = np.empty((TILE, rows.shape[1]), rows.dtype)
    row_squares = np.empty(TILE, rows.dtype)
    least, runner_up = np.empty(TILE, rows.dtype), np.empty(TILE, rows.dtype)
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        part, nearest = rows[start:], labels[start:]
        for row in range(count):
            row_squares[row] = _move_row(part, row, origin, tile)
        products = np.dot(moved_centers, tile[:count].T)
        least[:] = runner_up[:] = np.inf
        for label in range(len(centers)):
            half_square = half_squares[label]
            for row in range(count):
                score = half_square - products[label, row]
                nearest[row] = label if score < least[row] else nearest[row]
                runner_up[row] = min(runner_up[row], max(least[row], score))
                least[row] = min(least[row], score)
        for row in range(count):
            doubtful = least[row] + margin * (row_squares[row] + largest_square)
            if runner_up[row] > doubtful:
                continue
            exact_least = np.inf
            for label in range(len(centers)):
                if half_squares[label] - products[label, row] <= doubtful:
                    distance = row_distance(part, row, centers, label, ())
                    if distance < exact_least:
                        exact_least, nearest[row] = distance, label


@inlined
def _move_row(rows: np.ndarray, row: int, origin: np.ndarray, moved: np.ndarray) -> float:
    """Write a row as seen from `origin`, and return its squared length."""
    square = rows.dtype.type(0)
    for column in range(rows.shape[1]):
        moved[row, column] = offset = rows[row, column] - origin[0, column]
        square += offset * offset
    return square
