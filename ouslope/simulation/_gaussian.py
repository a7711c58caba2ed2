"""Square roots of covariances, singular ones too, whatever the units of the series."""

import numpy as np
from scipy.linalg import blas, qr

from ouslope._linalg import EPS, is_definite, safe_cholesky, to_correlation
from ouslope._typing import FloatArray

# A covariance may have been computed, or stored, in single precision.
_ROUNDING = 1e-5


def check_covariance(covariance: FloatArray, name: str) -> FloatArray:
    """Return ``covariance`` if it is symmetric and positive semi-definite."""
    scale, correlation = to_correlation(covariance)
    if np.abs(correlation - correlation.T).max() > _ROUNDING:
        raise ValueError(
            f"{name} must be symmetric. If you have the factor S in S dW, pass S @ S.T."
        )
    constant, indefinite = scale == 0, not is_definite(correlation, -_ROUNDING)
    if indefinite or covariance[constant].any() or covariance[:, constant].any():
        raise ValueError(
            f"{name} must be positive semi-definite: it gives a negative variance to "
            "a series, or to a combination of series."
        )
    return (covariance + covariance.T) / 2


def lower_root(covariance: FloatArray) -> FloatArray:
    """Return a lower triangular ``L`` with ``L @ L.T == covariance``."""
    scale, correlation = to_correlation(covariance)
    # The root of a rounding error would leak noise into directions that have none.
    if (root := safe_cholesky(correlation)) is None:
        values, vectors = np.linalg.eigh(correlation)
        values[values < 4 * len(values) * EPS * values[-1]] = 0
        symmetric = (vectors * np.sqrt(values)) @ vectors.T
        root = qr(symmetric, mode="r", check_finite=False)[0].T
        root *= np.where(root.diagonal() < 0, -1, 1)
    return np.asarray(scale[:, None] * root)


def colour(normals: FloatArray, root: FloatArray) -> None:
    """Replace each row ``z`` of a C-contiguous array by ``root @ z``."""
    columns = normals.reshape(-1, len(root)).T
    blas.dtrmm(1.0, root, columns, lower=1, overwrite_b=1)
