"""The covariance of the noise: measuring it, cleaning it and inverting it."""

from collections.abc import Callable

import numpy as np
from scipy import special

from ouslope._fit._regression import Regression
from ouslope._linalg import repair, shrink, shrinkage
from ouslope._moments import Bin
from ouslope._process import MAX_DECAY, _law
from ouslope._typing import FloatArray

ROUGH = 1e-3  # the accuracy of laws over uneven steps, whose bins are rougher still
LEAST_SHARE = 1e-10  # of a variance that counts as noise; clear of rounding in the sums
_LEAST_WEIGHED = 1e-8  # the same for weights, whose inverse the solver must resolve


def _pool(
    regression: Regression, drift: FloatArray, of: Callable[[Bin], FloatArray]
) -> FloatArray:
    """Sum a covariance ``of`` each bin, scaled as if its step were typical."""
    typical = regression.scheme.spread(drift, regression.step)
    total = np.zeros_like(drift)
    for part in regression.bins:
        ratio = typical / regression.scheme.spread(drift, part.step)
        total += of(part) * np.outer(ratio, ratio)
    return total


def residual_sum(regression: Regression, drift: FloatArray) -> FloatArray:
    """Return ``Σ Δ r r'``, each residual scaled as if its step were typical."""
    pull = regression.scheme.pull
    return _pool(
        regression, drift, lambda part: part.residual_sum(pull(drift, part.step))
    )


def residual_covariance(
    regression: Regression, drift: FloatArray, at: FloatArray
) -> FloatArray:
    """Return ``V``: the covariance left after a typical step, over its length.

    The residuals are those of ``at``, which is ``drift`` or its tame, but dense,
    stand-in.
    """
    total = residual_sum(regression, at)
    # A series that is predicted perfectly must not get an infinite weight.
    moves = sum(part.duration * part.square.diagonal() for part in regression.bins)
    floor = LEAST_SHARE * (np.abs(moves) + 1 / regression.duration)
    np.fill_diagonal(total, np.maximum(total.diagonal(), 0) + floor)
    dof = np.maximum(regression.dof - np.count_nonzero(drift, axis=1), 1)
    return np.asarray(total / np.sqrt(np.outer(dof, dof)))


def noise_of(
    regression: Regression, drift: FloatArray, residual: FloatArray
) -> FloatArray:
    """Return the noise for which ``residual`` is the expected ``V``."""
    step = regression.step
    if len(regression.bins) == 1:
        return regression.scheme.noise_of(drift, step * residual, step)

    def expected(noise: FloatArray) -> FloatArray:
        # A long step also gathers the noise of the series that pull on this one.
        def of(part: Bin) -> FloatArray:
            step = part.duration / part.count
            return part.count / step * _law.step_covariance(drift, noise, step, ROUGH)

        return _pool(regression, drift, of) / regression.count

    return _law.invert_law(expected, residual, drift * step, ROUGH)


def midpoint_noise(
    regression: Regression, drift: FloatArray, at: FloatArray
) -> FloatArray:
    """Return the covariance of the scores: ``noise_of`` to second order."""
    residual = residual_covariance(regression, drift, at)
    if len(regression.bins) > 1:
        return repair(noise_of(regression, at, residual), residual.diagonal(), ROUGH)
    if regression.scheme.is_linear:
        return residual
    back = regression.scheme.midpoint(at, -regression.step)
    noise = back @ residual @ back.T
    # Expected residuals need not be definite, and could mix to a negative variance.
    least = LEAST_SHARE * residual.diagonal()
    np.fill_diagonal(noise, np.maximum(noise.diagonal(), least))
    return (noise + noise.T) / 2


def score_noise(
    regression: Regression, drift: FloatArray, at: FloatArray
) -> FloatArray:
    """Return the covariance of the scores, from the known noise or else cleaned."""
    if (known := regression.settings.known_noise) is None:
        noise = clean(regression, midpoint_noise(regression, drift, at))
        # A total tells nothing of its parts. Weights that held it to their sum would
        # let no entry move alone.
        spare, variances = regression.is_redundant, noise.diagonal().copy()
        noise[spare], noise[:, spare] = 0, 0
        np.fill_diagonal(noise, variances)
        return repair(noise, variances, _LEAST_WEIGHED)
    noise = regression.units.standard_covariance(known)
    if regression.scheme.is_linear or len(regression.bins) > 1:
        return noise
    decay = np.clip(regression.step * drift.diagonal(), 0, MAX_DECAY)
    gain = np.sqrt(np.exp(decay) * special.exprel(-2 * decay))
    return np.asarray(noise * np.outer(gain, gain))


def clean(regression: Regression, noise: FloatArray) -> FloatArray:
    """Shrink the correlations as far as the rows or the settings ask."""
    is_diagonal = regression.settings.diagonal_noise
    return shrink(noise, 1.0 if is_diagonal else shrinkage(noise, regression.count))


def invert(noise: FloatArray) -> FloatArray:
    """Return the precision, as a vector if it is diagonal."""
    if np.count_nonzero(noise != 0) == np.count_nonzero(noise.diagonal()):
        return 1 / noise.diagonal()
    precision = np.linalg.inv(noise)
    return np.asarray((precision + precision.T) / 2)


def variances(precision: FloatArray) -> FloatArray:
    """Return the diagonal of the inverse of what ``invert`` returns."""
    if precision.ndim == 1:
        return 1 / precision
    return np.asarray(np.linalg.inv(precision).diagonal(), dtype=np.float64)
