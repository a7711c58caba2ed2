"""Quantiles of the error of a forecast, under Brownian noise and jumps."""

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from ouslope._core._tails import follow_ends
from ouslope._process._process import Process
from ouslope._typing import FloatArray, IndexArray

_N_DRAWS = 2**13  # which puts some 200 beyond each end of a 95% band
_NEGLIGIBLE = 0.02  # jumps with this share of the variance leave the quantiles Gaussian
_BLOCK_SIZE = 2**18  # numbers that describe the jumps of a block of steps

_NORMAL = ndtri((np.arange(_N_DRAWS) + 0.5) / _N_DRAWS)


def error_quantiles(
    process: Process, step: float, misfit: FloatArray, levels: FloatArray
) -> FloatArray:
    """Return the quantiles of each series' error, indexed ``[level, step, series]``.

    ``levels`` are the two ends of a band. ``misfit`` is the variance of a Gaussian
    error that adds to those of the noise.
    """
    shares = process.jump_noise.diagonal() / process.total_noise.diagonal()
    if shares.max() < _NEGLIGIBLE:
        deviations = _deviations(process, step, misfit, with_jumps=True)
        return np.asarray(ndtri(levels)[:, None, None] * deviations)

    deviations = _deviations(process, step, misfit, with_jumps=False)
    ranks = (levels * _N_DRAWS).astype(np.intp).clip(0, _N_DRAWS - 1)
    return _order_statistics(process, step, deviations, ranks)


def _order_statistics(
    process: Process, step: float, deviations: FloatArray, ranks: IndexArray
) -> FloatArray:
    """Return two ranks of the draws of centred jumps plus Gaussian errors.

    Only the jumps are drawn, and by a fixed seed, so that forecasts repeat. The error
    at each step adds one more, older, round of jumps to that at the step before.
    """
    rng, rate = np.random.default_rng(0), process.jump_rate * step
    sizes, (n_steps, d) = process.jump_sizes, deviations.shape
    mean, table = rate * sizes.mean(axis=0), sparse.csc_array(sizes)
    transition, response = process.transition(step), process.transition(step / 2)
    totals, ends = np.zeros((d, _N_DRAWS)), np.outer(deviations[0], _NORMAL[ranks])
    found, shifts = np.empty((2, n_steps, d)), np.empty((n_steps, d))
    length = 1 + int(_BLOCK_SIZE / (d * d + 2 * rate * _N_DRAWS))
    for first in range(0, n_steps, length):
        block = slice(first, min(first + length, n_steps))
        responses = np.empty((block.stop - first, d, d))
        for each in responses:
            each[:], response = response, transition @ response
        shifts[block] = responses @ mean
        jumps = [_draw_jumps(rate, len(sizes), rng) for _ in responses]
        bounds = np.cumsum([0, *(each.shape[1] for each in jumps)])
        moves = responses, np.hstack(jumps), bounds, deviations[block], shifts[block]
        found[:, block] = follow_ends(totals, table, *moves, _NORMAL, ranks, ends)
    return np.asarray(found - shifts.cumsum(axis=0))


def _draw_jumps(rate: float, n_kinds: int, rng: np.random.Generator) -> IndexArray:
    """Return the draw that each jump of a step belongs to and, below, its kind."""
    counts = rng.poisson(rate, _N_DRAWS)
    draws = np.flatnonzero(counts > np.arange(counts.max())[:, None]) % _N_DRAWS
    return np.array([draws, rng.integers(n_kinds, size=len(draws), dtype=np.intp)])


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
