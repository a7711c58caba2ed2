"""Questions about covariance matrices, answered whatever the units of the series."""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from ouslope._typing import BoolArray, FloatArray

EPS = float(np.finfo(np.float64).eps)
# A series counts as a combination of the others if they explain all but this share of
# its variance, which is a few thousand rounding errors.
_COLLINEAR = 1e-12
RIDGE = 1e-9  # of each variance, which keeps collinear regressors clear of rounding
_N_SQUARINGS = 7  # which together cost a tenth of the eigenvalues
_HUGE = 1e100  # whose square does not yet overflow
_CHANCE = 3  # deviations that correlations must exceed, one by one and together


def or_infinite(values: Any) -> FloatArray:
    """Replace zeros, so that a quotient by them is zero."""
    return np.where(values > 0, values, np.inf)


def is_definite(matrix: FloatArray, floor: float = 0.0) -> bool:
    """Return whether every eigenvalue of a symmetric matrix is above ``floor``."""
    shifted = matrix - floor * np.eye(len(matrix)) if floor else matrix
    return bool(lapack.dpotrf(shifted.T, clean=0)[1] == 0)


def has_small_powers(matrix: FloatArray) -> bool:
    """Return whether squaring proves that no eigenvalue exceeds one in size."""
    for _ in range(_N_SQUARINGS):
        size = np.abs(matrix).sum(axis=1).max()
        if not 1 < size < _HUGE:
            return bool(size <= 1)
        matrix = matrix @ matrix
    return False


def to_correlation(covariance: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the standard deviations and the correlation, zero for constant series."""
    scale = np.sqrt(covariance.diagonal().clip(0))
    inverse = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    return scale, covariance * inverse * inverse[:, None]


def safe_cholesky(correlation: FloatArray) -> FloatArray | None:
    """Return the lower factor, or None if a pivot may be mostly rounding error."""
    root, failed = lapack.dpotrf(correlation, lower=1)
    return None if failed or root.diagonal().min(initial=1) ** 4 < EPS else root


def repair(matrix: FloatArray, variances: FloatArray, floor: float) -> FloatArray:
    """Raise the eigenvalues to ``floor``, on the scale of ``variances``."""
    units = np.sqrt(np.outer(variances, variances))
    scaled = matrix / units
    if is_definite(scaled, floor):
        return matrix
    values, vectors = np.linalg.eigh(scaled)
    root = vectors * np.sqrt(np.maximum(values, floor))
    return np.asarray(root @ root.T * units)


def independent_part(
    matrix: FloatArray, tol: float = _COLLINEAR
) -> tuple[list[int], float]:
    """Find series that each keep over ``tol`` of their variance, given the others.

    Returns them, and an estimate from above of one over the least eigenvalue there.
    """
    scales = np.sqrt(matrix.diagonal())
    correlation = matrix / np.outer(scales, scales)
    factor, order, rank, _ = lapack.dpstrf(correlation.T, tol=tol, overwrite_a=1)
    reciprocal, _ = lapack.dpocon(factor[:rank, :rank], 1.0)
    return (order[:rank] - 1).tolist(), 1 / (reciprocal * scales.min() ** 2)


def redundant(matrix: FloatArray, tol: FloatArray) -> BoolArray:
    """Mark the series of whose variance the earlier ones leave under its ``tol``."""
    left, found = to_correlation(matrix)[1], np.zeros(len(tol), dtype=bool)
    if is_definite(left - np.diag(tol)):
        return found
    for k in range(len(left)):
        found[k] = left[k, k] < tol[k]
        if not found[k]:
            left[k:, k:] -= np.outer(left[k, k:], left[k, k:] / left[k, k])
    return found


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
        count * total <= n_pairs + _CHANCE * np.sqrt(2 * n_pairs)
        and count * squares.max() <= 2 * np.log(1 + n_pairs) + _CHANCE**2 + 1
    ):
        return 1.0
    variance = (((1 - squares) ** 2).sum() - d) / (2 * count)
    return float(np.clip(variance / total, 1 / count, 1))


def shrink(noise: FloatArray, intensity: float) -> FloatArray:
    """Move the entries off the diagonal towards zero."""
    shrunk = (1 - intensity) * noise
    np.fill_diagonal(shrunk, noise.diagonal())
    return shrunk


def whitener(covariance: FloatArray) -> FloatArray:
    """Return the lower triangular ``W`` with ``W covariance W' = I``."""
    if not covariance.size:
        return covariance
    variances = covariance.diagonal()
    ridge = np.diag(RIDGE * (np.abs(variances) + RIDGE))
    root, failed = lapack.dpotrf(covariance + ridge, lower=1)
    while failed:  # partialling has left less than rounding
        ridge = 100 * ridge + RIDGE * np.eye(len(ridge))
        root, failed = lapack.dpotrf(covariance + ridge, lower=1)
    return np.asarray(lapack.dtrtri(root, lower=1)[0])


def own_shares(covariance: FloatArray) -> FloatArray:
    """Return the share of each series' variance that the others do not explain."""
    precisions = np.sum(whitener(covariance) ** 2, axis=0)
    return np.asarray(1 / (covariance.diagonal() * precisions))
