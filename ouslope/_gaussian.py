"""Distances and likelihoods under a covariance, in any units."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from ouslope._linalg import EPS, repair, safe_cholesky, to_correlation
from ouslope._state import stored
from ouslope._typing import FloatArray

# The least eigenvalue that is clear of rounding among thousands of series.
_LEAST_EIGENVALUE = 1e-9


@stored("gaussian")
@dataclass(frozen=True)
class Gaussian:
    """A centred normal law, inverted when first needed, without constant series."""

    covariance: FloatArray

    @cached_property
    def _factors(self) -> tuple[FloatArray, FloatArray, float]:
        """``W`` and ``v`` with precision ``W diag(1/v) W'``, and ``log det(2π C)``.

        On the correlation scale a small unit cannot pass for a null direction.
        """
        scale, correlation = to_correlation(self.covariance)
        varying = scale > 0
        scale, correlation = scale[varying], correlation[np.ix_(varying, varying)]
        # Cholesky's factor is several times faster, but gives no pseudo-inverse.
        if len(scale) and (root := safe_cholesky(correlation)) is not None:
            values = root.diagonal() ** 2
            vectors = lapack.dtrtri(root, lower=1)[0].T * root.diagonal()
        else:
            values, vectors = np.linalg.eigh(correlation)
        rounding = len(values) * EPS * values.max(initial=0)
        kept = np.abs(values) > rounding
        directions = np.zeros((len(varying), kept.sum()))
        directions[varying] = vectors[:, kept] / scale[:, None]
        log_det = math.inf  # no density: the likelihood is zero
        if (values > rounding).all():
            log_det = np.log(math.tau * values).sum() + 2 * np.log(scale).sum()
        return directions, values[kept], log_det

    @cached_property
    def precision(self) -> FloatArray:
        directions, values, _ = self._factors
        precision = (directions / values) @ directions.T
        return (precision + precision.T) / 2

    def squared_distances(self, deviations: FloatArray) -> FloatArray:
        directions, values, _ = self._factors
        return np.asarray((deviations @ directions) ** 2 @ (1 / values))

    def log_density(self, squared_distance: float) -> float:
        return -float(squared_distance + self._factors[2]) / 2


def mean_log_density(covariance: FloatArray, scatter: FloatArray) -> float:
    """Return the mean log-density of points with the second moments ``scatter``."""
    if not (np.isfinite(covariance).all() and np.isfinite(scatter).all()):
        return -np.inf  # an unstable fit over a very long gap
    law = Gaussian(repair(covariance, covariance.diagonal(), _LEAST_EIGENVALUE))
    return law.log_density(float(np.vdot(law.precision, scatter)))
