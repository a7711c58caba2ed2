"""Quantiles of the error of a forecast, under Brownian noise and jumps."""

import numpy as np
from scipy.special import ndtri

from ouslope._process._process import Process
from ouslope._typing import FloatArray

_N_DRAWS = 2**13  # which puts some 200 beyond each end of a 95% band
_NEGLIGIBLE = 0.02  # jumps with this share of the variance leave the quantiles Gaussian


def error_quantiles(
    process: Process, step: float, misfit: FloatArray, levels: FloatArray
) -> FloatArray:
    """Return the quantiles of each series' error, indexed ``[level, step, series]``.

    ``misfit`` is the variance of a Gaussian error that adds to those of the noise.
    """
    n_steps = len(misfit)
    shares = process.jump_noise.diagonal() / process.total_noise.diagonal()
    if shares.max() < _NEGLIGIBLE:
        deviations = _deviations(process, step, misfit, with_jumps=True)
        return np.asarray(ndtri(levels)[:, None, None] * deviations)

    # Only the jumps are drawn, and by a fixed seed, so that forecasts repeat. The error
    # at each step adds one more, older, round of jumps to that at the step before.
    rng = np.random.default_rng(0)
    rate, sizes = process.jump_rate, process.jump_sizes
    mean = rate * step * sizes.mean(axis=0)
    normal = ndtri((np.arange(_N_DRAWS) + 0.5) / _N_DRAWS)
    transition, response = process.transition(step), process.transition(step / 2)
    jumped = np.zeros((_N_DRAWS, len(response)))
    quantiles = np.empty((len(levels), n_steps, len(response)))
    ranks = (levels * _N_DRAWS).astype(int).clip(0, _N_DRAWS - 1)
    for k, deviation in enumerate(_deviations(process, step, misfit, with_jumps=False)):
        counts = rng.poisson(rate * step, _N_DRAWS)
        effects = sizes @ response.T
        for n_so_far in range(counts.max()):
            hit = np.flatnonzero(counts > n_so_far)
            jumped[hit] += effects[rng.integers(len(sizes), size=len(hit))]
        jumped -= response @ mean
        errors = np.outer(deviation, normal)
        errors += jumped.T
        errors.sort()
        quantiles[:, k] = errors[:, ranks].T
        response = transition @ response
    return quantiles


def _deviations(
    process: Process, step: float, misfit: FloatArray, *, with_jumps: bool
) -> FloatArray:
    transition = process.transition(step)
    covariance = process.covariance(step, with_jumps=with_jumps)
    variances = np.empty_like(misfit)
    for variance in variances:
        variance[:] = covariance.diagonal()
        covariance = transition @ covariance @ transition.T
    return np.asarray(np.sqrt(variances.cumsum(axis=0) + misfit))
