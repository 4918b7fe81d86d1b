"""The parameters of a Gaussian mixture, and the two steps of EM. All of it is in float64."""

import numpy as np
from scipy.linalg.lapack import dtrtri

from clustering.kernels import gaussian as kernels

BLOCK_VALUES = 2**15  # a block of rows and its densities stay in the second-level cache
BLOCK_ROWS = 256  # or a multiple
LEAST_LOG_SHARE = -300  # smaller shares are 0 in any sum, and as subnormal numbers they are slow
LEAST_COUNT = 1e-15  # rows; a component that has lost them all stays where it is
# Added to a variance as a share of itself, so that rounding cannot make collinear columns singular.
RELATIVE_FLOOR = 1e-11


class Gaussians:
    """Weights (k), means (k, d), and covariances that are full (k, d, d) or diagonal (k, d)."""

    def __init__(self, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> None:
        self.weights, self.means, self.covariances = weights, means, covariances
        self.is_full = covariances.ndim == 3
        if self.is_full:
            self._factors = np.linalg.cholesky(covariances)
            self._whiteners = np.array([dtrtri(factor, lower=1)[0] for factor in self._factors])
            variances = self._factors.diagonal(axis1=1, axis2=2) ** 2
        else:
            variances = covariances
        with np.errstate(divide="ignore"):  # a weight may be 0
            self._log_peaks = np.log(weights) - np.log(2 * np.pi * variances).sum(axis=1) / 2

    def expect(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's log density, and each component's share of it as (k, rows)."""
        shares = self.log_densities(block)
        highest = shares.max(axis=0)
        shares -= highest
        np.exp(np.maximum(shares, LEAST_LOG_SHARE, out=shares), out=shares)
        totals = shares.sum(axis=0)
        shares *= 1 / totals
        return highest + np.log(totals), shares

    def weigh(self, blocks: list[np.ndarray]) -> tuple[float, "Moments"]:
        """Return the blocks' log-likelihood, and the sums that the next parameters come from."""
        moments, log_likelihood = Moments(self.means, self.is_full), 0.0
        for block in blocks:
            scores, shares = self.expect(block)
            moments.add(block, shares)
            log_likelihood += float(scores.sum())
        return log_likelihood, moments

    def log_densities(self, block: np.ndarray) -> np.ndarray:
        """Return the log of each component's weighted density, as (k, rows)."""
        if self.is_full:
            distances = kernels.full_distances(block, self.means, self._whiteners)
        else:
            distances = kernels.diagonal_distances(block, self.means, self.covariances)
        distances *= -0.5
        distances += self._log_peaks[:, None]
        return distances

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        labels = rng.choice(len(self.weights), count, p=self.weights)
        rows = rng.standard_normal((count, self.means.shape[1]))
        for label, mean in enumerate(self.means):
            noise = rows[labels == label]
            if self.is_full:
                rows[labels == label] = mean + noise @ self._factors[label].T
            else:
                rows[labels == label] = mean + noise * np.sqrt(self.covariances[label])
        return rows, labels


class Moments:
    """Weighted sums over blocks. They are about given means, so that no digits cancel."""

    def __init__(self, means: np.ndarray, is_full: bool) -> None:
        self._means, self._is_full = means, is_full
        self._counts, self._sums = np.zeros(len(means)), np.zeros(means.shape)
        self._squares = np.zeros((*means.shape, means.shape[1]) if is_full else means.shape)

    def add(self, block: np.ndarray, shares: np.ndarray) -> None:
        self._counts += shares.sum(axis=1)
        add = kernels.add_full_moments if self._is_full else kernels.add_diagonal_moments
        add(block, shares, self._means, self._sums, self._squares)

    def merge(self, other: "Moments") -> "Moments":
        self._counts += other._counts
        self._sums += other._sums
        self._squares += other._squares
        return self

    def maximise(self, floor: np.ndarray) -> Gaussians:
        """Return the likeliest mixture, with `floor` added to each column's variances."""
        counts = np.maximum(self._counts, LEAST_COUNT)
        shifts = self._sums / counts[:, None]
        if self._is_full:
            squares = self._squares / counts[:, None, None]
            squares += np.tril(squares, -1).transpose(0, 2, 1)
            covariances = squares - shifts[:, :, None] * shifts[:, None, :]
            variances = np.einsum("kii->ki", covariances)  # a view that can be written to
            variances += floor + RELATIVE_FLOOR * np.einsum("kii->ki", squares)
        else:
            squares = self._squares / counts[:, None]
            covariances = squares - shifts**2 + floor + RELATIVE_FLOOR * squares
        return Gaussians(counts / counts.sum(), self._means + shifts, covariances)


def block_slices(rows: np.ndarray, components: int) -> list[slice]:
    size = BLOCK_ROWS * max(BLOCK_VALUES // (BLOCK_ROWS * (rows.shape[1] + components)), 1)
    return [slice(start, start + size) for start in range(0, len(rows), size)]


def as_block(rows: np.ndarray) -> np.ndarray:
    return np.array(rows.T, np.float64, order="C")
