"""Questions about covariance matrices, answered whatever the units of the series."""

import numpy as np
from scipy.linalg import lapack

from ouslope._typing import FloatArray

EPS = float(np.finfo(np.float64).eps)
# A series counts as a combination of the others if they explain all but this share of
# its variance, which is a few thousand rounding errors.
_COLLINEAR = 1e-12


def is_definite(matrix: FloatArray, floor: float = 0.0) -> bool:
    """Return whether every eigenvalue of a symmetric matrix is above ``floor``."""
    shifted = matrix - floor * np.eye(len(matrix)) if floor else matrix
    return bool(lapack.dpotrf(shifted.T, clean=0)[1] == 0)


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
