"""The loops of a Gaussian mixture. A block is (columns, rows), so that rows vectorise."""

import numpy as np

from clustering.kernels.jit import inlined, kernel


@kernel
def diagonal_distances(block: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return the squared Mahalanobis distances, as (components, rows)."""
    distances = np.zeros((len(means), block.shape[1]))
    for column in range(len(block)):
        for component in range(len(means)):
            mean, precision = means[component, column], 1 / variances[component, column]
            for row in range(block.shape[1]):
                offset = block[column, row] - mean
                distances[component, row] += offset * offset * precision
    return distances


@kernel
def add_diagonal_moments(
    block: np.ndarray, shares: np.ndarray, means: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    """Add each row's offset from each mean, and its square, weighted by the component's share."""
    for column in range(len(block)):
        for component in range(len(means)):
            first, second = _moments(block, column, shares, component, means[component, column])
            sums[component, column] += first
            squares[component, column] += second


@kernel
def full_distances(block: np.ndarray, means: np.ndarray, whiteners: np.ndarray) -> np.ndarray:
    """Return the squared Mahalanobis distances, given the inverses of the Cholesky factors."""
    distances = np.zeros((len(means), block.shape[1]))
    offsets, whitened = np.empty_like(block), np.empty_like(block)
    for component in range(len(means)):
        for column in range(len(block)):
            mean = means[component, column]
            for row in range(block.shape[1]):
                offsets[column, row] = block[column, row] - mean
        np.dot(whiteners[component], offsets, whitened)
        for column in range(len(block)):
            for row in range(block.shape[1]):
                distances[component, row] += whitened[column, row] * whitened[column, row]
    return distances


@kernel
def add_full_moments(
    block: np.ndarray, shares: np.ndarray, means: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    """As `add_diagonal_moments`, with outer products for squares."""
    offsets, weighted = np.empty_like(block), np.empty_like(block)
    for component in range(len(means)):
        for column in range(len(block)):
            mean = means[component, column]
            for row in range(block.shape[1]):
                offsets[column, row] = offset = block[column, row] - mean
                weighted[column, row] = offset * shares[component, row]
            sums[component, column] += _moments(block, column, shares, component, mean)[0]
        products = np.dot(weighted, offsets.T)
        for column in range(len(block)):
            for other in range(len(block)):
                squares[component, column, other] += products[column, other]


@inlined
def _moments(
    block: np.ndarray, column: int, shares: np.ndarray, component: int, mean: float
) -> tuple[float, float]:
    first = second = 0.0
    for row in range(block.shape[1]):
        offset = block[column, row] - mean
        weighted = shares[component, row] * offset
        first += weighted
        second += weighted * offset
    return first, second
