"""Partial correlations of the noise, and their standard errors.

Over a step ``Δ``, an edge correlates the residuals of its two series by about half its
drift times ``Δ``. That is no link of the noise, so the drift's error counts here too.
"""

import numpy as np

from ouslope._fit import _noise
from ouslope._fit._null import with_empirical_null
from ouslope._fit._result import Fit
from ouslope._linalg import RIDGE, repair, to_correlation
from ouslope._typing import FloatArray

# The variance that an unseen edge may add, over that of a correlation. It is reached by
# series that keep a third of their past after a step. Between faster ones the rows
# cannot tell such an edge from a link, and it counts more and more as one.
_SEPARABLE = 3.0
_FORGOTTEN = 0.15  # of its past after a step; returns show up to this by chance
_SPARE = 2  # residuals that Fisher's transformation needs


def partial_correlations(fit: Fit) -> tuple[FloatArray, FloatArray]:
    """Return Fisher's transform of those in continuous time, and its errors."""
    wald = fit.wald
    wald.require_rows("noise_links", _SPARE)
    regression = wald.regression
    residual = _noise.residual_covariance(regression, wald.sparse, wald.at)
    # The edges of a series without memory are a guess, so its residuals speak alone.
    is_slow = regression.memory > _FORGOTTEN
    is_timed = np.outer(is_slow, is_slow)
    noise = _noise.noise_of(
        regression, wald.at * (is_timed | np.diag(~is_slow)), residual
    )
    precision = np.linalg.inv(repair(noise, residual.diagonal(), RIDGE)).view(float)
    scales, correlation = to_correlation(precision)
    links = -np.arctanh(np.triu(correlation, 1) + np.tril(correlation, -1))
    dof = regression.dof - regression.size - 1

    half = (not regression.scheme.is_linear) * regression.step / 2
    unseen = half * precision @ (wald.unbiased - wald.sparse) / np.outer(scales, scales)
    doubt = wald.inflation * wald.columns.diagonal() / scales**2
    doubt *= half**2 * dof / regression.duration
    unseen, doubt = unseen + unseen.T, doubt + doubt.T
    is_seen = (wald.sparse != 0) | (wald.sparse.T != 0)
    weights = np.where(is_seen, 1, _SEPARABLE / np.maximum(doubt, _SEPARABLE))
    weights *= is_timed
    links += weights * unseen
    own = regression.units.select(fit.readings.noise_inflation(fit.summary))
    errors = np.sqrt((own + weights**2 * doubt) / dof)
    # Filled holes, and noise that is loud in many series at once, help chance along.
    if fit.summary.is_weighted or fit.readings.shortfall:
        errors = with_empirical_null(links, errors)
    return links, errors
