"""The covariance of the noise: cleaning it, inverting it and scoring under it."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from ouslope._typing import FloatArray


def is_positive_definite(matrix: FloatArray) -> bool:
    return bool(lapack.dpotrf(matrix.T, clean=0)[1] == 0)


def is_diagonal(matrix: FloatArray) -> bool:
    return bool(np.count_nonzero(matrix != 0) == np.count_nonzero(matrix.diagonal()))


def invert(noise: FloatArray) -> FloatArray:
    """Return the precision, as a vector if it is diagonal."""
    if is_diagonal(noise):
        return 1 / noise.diagonal()
    precision = np.linalg.inv(noise)
    return np.asarray((precision + precision.T) / 2)


def variances(precision: FloatArray) -> FloatArray:
    """Return the diagonal of the inverse of what ``invert`` returns."""
    if precision.ndim == 1:
        return 1 / precision
    return np.asarray(np.linalg.inv(precision).diagonal(), dtype=np.float64)


def shrinkage(noise: FloatArray, count: int) -> float:
    """Return how far to shrink the correlations of ``count`` residuals towards zero.

    This is Schäfer and Strimmer's intensity, or one if the correlations are no larger
    than chance would make them, one by one and together.
    """
    d = len(noise)
    squares = noise**2 / np.outer(noise.diagonal(), noise.diagonal())
    np.fill_diagonal(squares, 0)
    n_pairs, total = d * (d - 1) / 2, squares.sum() / 2
    if (
        count * total <= n_pairs + 3 * np.sqrt(2 * n_pairs)
        and count * squares.max() <= 2 * np.log(1 + n_pairs) + 10
    ):
        return 1.0
    variance = (((1 - squares) ** 2).sum() - d) / (2 * count)
    return float(np.clip(variance / total, 1 / count, 1))


def shrink(noise: FloatArray, intensity: float) -> FloatArray:
    """Move the entries off the diagonal towards zero."""
    shrunk = (1 - intensity) * noise
    np.fill_diagonal(shrunk, noise.diagonal())
    return shrunk


def log_density(covariance: FloatArray, scatter: FloatArray) -> float:
    """Return the mean Gaussian log-density of points with the second moments given."""
    if not (np.isfinite(covariance).all() and np.isfinite(scatter).all()):
        return -np.inf  # an unstable fit over a very long gap
    root = cho_factor(repair(covariance, covariance.diagonal(), 1e-12))
    misfit = cho_solve(root, scatter, check_finite=False).trace()
    return float(-(misfit + np.log(2 * np.pi * root[0].diagonal() ** 2).sum()) / 2)


def repair(matrix: FloatArray, variances: FloatArray, floor: float) -> FloatArray:
    """Raise the eigenvalues to ``floor``, on the scale of ``variances``."""
    units = np.sqrt(np.outer(variances, variances))
    scaled = matrix / units
    if is_positive_definite(scaled - floor * np.eye(len(matrix))):
        return matrix
    values, vectors = np.linalg.eigh(scaled)
    root = vectors * np.sqrt(np.maximum(values, floor))
    return np.asarray(root @ root.T * units)
