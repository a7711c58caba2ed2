"""Forecasts of a process, and the law of their errors."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from ouslope._process._process import Process
from ouslope._typing import FloatArray

_N_DRAWS = 2**13  # which puts some 200 beyond each end of a 95% band
_NEGLIGIBLE = 0.02  # jumps with this share of the variance leave the quantiles Gaussian


def forecast_bands(
    process: Process, state: FloatArray, step: float, n_steps: int, level: float
) -> FloatArray:
    """Return the mean path from ``state`` and its band, in the units of the data."""
    units, doubt, tail = process.units, process.doubt, (1 - level) / 2
    path = _mean_path(process, state, step, n_steps)
    misfit, stretch = np.zeros((n_steps, len(units.scale))), 1.0
    if doubt is not None:
        process = replace(process, drift=doubt.slowed(process.drift))
        slow = units.apply(_mean_path(process, state, step, n_steps))
        leverage = doubt.leverage(slow[:-1]) * step / doubt.duration
        misfit = _carried(process, step, leverage) + (slow - units.apply(path))[1:] ** 2
        if tail < 0.5:  # the size of the noise is estimated too
            stretch = stdtrit(doubt.dof, tail) / ndtri(tail)
    errors = _error_quantiles(process, step, misfit, np.array([tail, 1 - tail]))
    bands = np.tile(path[1:], (3, 1, 1))
    bands[1:, :, units.varying] += stretch * errors * units.scale
    return bands


def _mean_path(
    process: Process, state: FloatArray, step: float, n_steps: int
) -> FloatArray:
    """Return ``state`` and the expected states after it."""
    transition = process.natural_transition(step)
    path = np.tile(state - process.mean, (n_steps + 1, 1))
    for k in range(n_steps):
        path[k + 1] = transition @ path[k]
    return path + process.mean


def _carried(process: Process, step: float, leverage: FloatArray) -> FloatArray:
    """Return the variance that an error of the fitted moves builds up, step by step.

    Each move errs by ``leverage`` times the variance of its noise. Unlike the noise,
    the error is much the same at every step.
    """
    transition, covariance = process.transition(step), process.covariance(step)
    effect, variances = np.zeros_like(transition), np.sqrt(leverage)
    for row in variances:
        effect = transition @ effect + np.diag(row)
        row[:] = np.einsum("ij,ij->i", effect @ covariance, effect)
    return np.asarray(variances)


def _error_quantiles(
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
