"""The few strong factors of a Hessian, as a metric for gradient steps."""

import numpy as np
from scipy.linalg import lapack

from ouslope._core._metric import FactorMetric, Metric, strong_factors
from ouslope._typing import FloatArray

# The share of a variance that factors leave: what single precision can still resolve,
# and on average the most at which their metric saves more than it costs.
_LEAST_OWN, _MOST_OWN = 1e-4, 0.7
# The factors' eigenvalues together, over the mean of the rest, from which it saves time
# on the windows of 54 banks. Few series need strong factors for that.
_LEAST_SPREAD = 90
_N_POWERS = 3  # of inverse iteration; a strong factor stands far above the next


def choose_metric(precision: FloatArray, gram: FloatArray) -> Metric:
    """Return a metric close to ``precision ⊗ gram``, which have unit diagonals."""
    loadings = strong_factors(gram)
    own = np.maximum(1 - (loadings**2).sum(axis=1), _LEAST_OWN)
    left = own.mean()
    if left > _MOST_OWN or len(own) * (1 - left) < _LEAST_SPREAD * left:
        return Metric()
    return FactorMetric(loadings, own, _common_noise(precision))


def _common_noise(precision: FloatArray) -> FloatArray:
    """Return the ``q`` for which ``I + q q'`` is about the inverse of ``precision``."""
    if precision.ndim == 1:
        return np.zeros_like(precision)
    root, _ = lapack.dpotrf(precision + _LEAST_OWN * np.eye(len(precision)))
    vector = np.linspace(1, 2, len(precision))
    for _ in range(_N_POWERS):
        vector = lapack.dpotrs(root, vector / np.linalg.norm(vector))[0]
    size = np.linalg.norm(vector)
    return np.asarray(vector / size * np.sqrt(max(size - 1, 0)))
