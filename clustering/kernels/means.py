"""The sums behind k-means' centres and cost."""

import numpy as np

from clustering.kernels.jit import kernel
from clustering.kernels.tiles import Width, row_distance

UNLABELLED = -1
RUN = 32  # labels compared at once; late in a fit, most such runs hold no change


@kernel
def move_rows(
    rows: np.ndarray,
    old_labels: np.ndarray,
    new_labels: np.ndarray,
    origin: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    width: Width,
) -> int:
    """Move each row whose label changed to its new cluster's sum; return how many did.

    The sums are of `row - origin`, so that data far from zero loses no digits in them.
    """
    columns = len(width) or rows.shape[1]
    moved = 0
    for start in range(0, len(rows), RUN):
        run = range(np.uint64(start), np.uint64(min(start + RUN, len(rows))))  # never wraps round
        changes = 0
        for row in run:
            changes += old_labels[row] != new_labels[row]
        if not changes:
            continue
        moved += changes
        for row in run:
            old, new = old_labels[row], new_labels[row]
            if old == new:
                continue
            old_labels[row] = new
            counts[new] += 1
            for column in range(columns):
                sums[new, column] += rows[row, column] - origin[column]
            if old != UNLABELLED:
                counts[old] -= 1
                for column in range(columns):
                    sums[old, column] -= rows[row, column] - origin[column]
    return moved


@kernel
def move_centers(
    centers: np.ndarray, origin: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> float:
    """Put each centre that has rows at their mean; return the sum of the squared shifts."""
    shift = 0.0
    for label in range(len(centers)):
        for column in range(centers.shape[1] if counts[label] else 0):
            before = np.float64(centers[label, column])
            centers[label, column] = origin[column] + sums[label, column] / counts[label]
            shift += (centers[label, column] - before) ** 2
    return shift


@kernel
def inertia(rows: np.ndarray, centers: np.ndarray, labels: np.ndarray, width: Width) -> float:
    total = 0.0
    for row in range(len(rows)):
        total += row_distance(rows, row, centers, labels[row], width)
    return total


def mean_variance(rows: np.ndarray) -> float:
    """Return the columns' mean variance, in one pass: offsets from a row do not cancel badly."""
    origins = rows[:1].repeat(RUN, axis=0)
    sums, squares = np.zeros((2, *origins.shape))
    _add_offsets(rows.ravel(), origins.ravel(), sums.ravel(), squares.ravel())
    means = sums.sum(axis=0) / len(rows)
    return max(squares.sum() / len(rows) - means @ means, 0) / rows.shape[1]


@kernel
def _add_offsets(
    values: np.ndarray, origins: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    for start in range(0, len(values), len(origins)):
        run = values[start : start + len(origins)]
        for index in range(len(run)):
            offset = np.float64(run[index] - origins[index])
            sums[index] += offset
            squares[index] += offset * offset
