"""Square roots of covariances, singular ones too, whatever the units of the series."""

import numpy as np
from scipy.linalg import blas, lapack, qr

from ouslope._typing import FloatArray

_EPS = np.finfo(np.float64).eps
# A covariance may have been computed, or stored, in single precision.
_ROUNDING = 1e-5


def _split(covariance: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the standard deviations and the correlation, zero for constant series."""
    scale = np.sqrt(covariance.diagonal().clip(0))
    inverse = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    return scale, covariance * inverse * inverse[:, None]


def check_covariance(covariance: FloatArray, name: str) -> FloatArray:
    """Return ``covariance`` if it is symmetric and positive semi-definite."""
    scale, correlation = _split(covariance)
    if np.abs(correlation - correlation.T).max() > _ROUNDING:
        raise ValueError(
            f"{name} must be symmetric. If you have the factor S in S dW, pass S @ S.T."
        )
    constant = scale == 0
    _, indefinite = lapack.dpotrf(correlation + _ROUNDING * np.eye(len(scale)))
    if indefinite or covariance[constant].any() or covariance[:, constant].any():
        raise ValueError(
            f"{name} must be positive semi-definite: it gives a negative variance to "
            "a series, or to a combination of series."
        )
    return (covariance + covariance.T) / 2


def lower_root(covariance: FloatArray) -> FloatArray:
    """Return a lower triangular ``L`` with ``L @ L.T == covariance``."""
    scale, correlation = _split(covariance)
    root, singular = lapack.dpotrf(correlation, lower=1)
    # The root of a rounding error would leak noise into directions that have none.
    if singular or root.diagonal().min() ** 2 < np.sqrt(_EPS):
        values, vectors = np.linalg.eigh(correlation)
        values[values < 4 * len(values) * _EPS * values[-1]] = 0
        symmetric = (vectors * np.sqrt(values)) @ vectors.T
        root = qr(symmetric, mode="r", check_finite=False)[0].T
        root *= np.where(root.diagonal() < 0, -1, 1)
    return np.asarray(scale[:, None] * root)


def colour(normals: FloatArray, root: FloatArray) -> None:
    """Replace each row ``z`` of a C-contiguous array by ``root @ z``."""
    columns = normals.reshape(-1, len(root)).T
    blas.dtrmm(1.0, root, columns, lower=1, overwrite_b=1)
