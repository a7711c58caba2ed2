"""Quantiles of the error of a forecast, under Brownian noise and jumps."""

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from ouslope._core._levy import add_effects, outside
from ouslope._process._process import Process
from ouslope._typing import FloatArray, IndexArray

_N_DRAWS = 2**13  # which puts some 200 beyond each end of a 95% band
_NEGLIGIBLE = 0.02  # jumps with this share of the variance leave the quantiles Gaussian
_THINNING = 32  # of the draws, in the sample that brackets a quantile
_MARGIN = 2  # standard deviations of a rank in that sample; a few series fall short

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

    # Only the jumps are drawn, and by a fixed seed, so that forecasts repeat. The error
    # at each step adds one more, older, round of jumps to that at the step before.
    rng = np.random.default_rng(0)
    rate, sizes = process.jump_rate, process.jump_sizes
    mean, table = rate * step * sizes.mean(axis=0), sparse.csr_array(sizes)
    transition, response = process.transition(step), process.transition(step / 2)
    shift, jumped = np.zeros(len(response)), np.zeros((len(response), _N_DRAWS))
    quantiles, tails = np.empty((2, *misfit.shape)), np.empty((2, *jumped.shape))
    ranks = (levels * _N_DRAWS).astype(int).clip(0, _N_DRAWS - 1)
    for k, deviation in enumerate(_deviations(process, step, misfit, with_jumps=False)):
        counts = rng.poisson(rate * step, _N_DRAWS)
        paths = np.nonzero(counts > np.arange(counts.max())[:, None])[1].copy()
        kinds = rng.integers(len(sizes), size=len(paths), dtype=np.intp)
        add_effects(jumped, np.ascontiguousarray(response @ table.T), paths, kinds)
        shift += response @ mean
        quantiles[:, k] = _order_statistics(jumped, deviation, ranks, tails) - shift
        response = transition @ response
    return quantiles


def _order_statistics(
    jumped: FloatArray, deviations: FloatArray, ranks: IndexArray, tails: FloatArray
) -> FloatArray:
    """Return a low and a high rank of each series' errors; ``tails`` is scratch space.

    A sample of the errors gives bounds just inside the two ranks, so that only what
    lies beyond those needs sorting. Where a bound falls short, all errors are sorted.
    """
    deviations = np.ascontiguousarray(deviations)
    depths = np.array([ranks[0], _N_DRAWS - 1 - ranks[1]])
    sample = np.sort(
        jumped[:, ::_THINNING] + np.outer(deviations, _NORMAL[::_THINNING])
    )
    expected = depths.max() / _THINNING + 1
    inside = int(expected + _MARGIN * np.sqrt(expected))
    bounds = sample[:, [inside, -1 - inside]].T
    counts = outside(jumped, deviations, _NORMAL, bounds, tails)
    width = max(counts.max(), depths.max() + 1)
    kept = np.where(np.arange(width) < counts[..., None], tails[..., :width], np.inf)
    kept.sort()
    found = np.array([kept[0, :, depths[0]], -kept[1, :, depths[1]]])
    for i in np.flatnonzero((counts <= depths[:, None]).any(axis=0)):
        found[:, i] = np.sort(jumped[i] + deviations[i] * _NORMAL)[ranks]
    return found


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
