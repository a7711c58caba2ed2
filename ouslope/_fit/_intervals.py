"""Intervals for the drift, where an estimate is not normal around the truth."""

import numpy as np
from scipy.special import ndtri

from ouslope._process import MAX_DECAY, Process
from ouslope._typing import FloatArray

# Keeps the bias finite at a unit root, where it matches Dickey and Fuller's mean.
_UNIT_ROOT = 3.0
_MATCHED = float(ndtri(0.975))  # the width at which the test is inverted exactly
_N_ROUNDS = 20  # of that inversion, which settles in a few except at a tangent
_SETTLED = 0.01  # of a standard error, which changes no coverage
_SLOW = 20.0  # rate times T, up to which a random walk would look the same at 1%


def intervals(
    process: Process, drift: FloatArray, std_error: FloatArray, width: float
) -> tuple[FloatArray, FloatArray]:
    """Return the ends, ``width`` standard errors to each side of a debiased drift."""
    if (doubt := process.doubt) is None:
        return drift - width * std_error, drift + width * std_error
    drift, std_error, own = drift.copy(), std_error.copy(), np.diag_indices(len(drift))
    drift[own], std_error[own] = _slow_rates(process, drift[own], std_error[own])
    lower, upper = drift - width * std_error, drift + width * std_error
    if process.scheme.is_linear:
        return lower, upper

    # What is about normal is the memory that a step leaves. If that may be next to
    # none, the series may follow its sources at any speed.
    decay = (doubt.shortest_step * drift[own]).clip(0)
    memory = np.exp(-decay) * (1 - width * doubt.shortest_step * std_error[own])
    is_fast = memory <= np.exp(-MAX_DECAY)
    upper[is_fast[:, None] & (lower > 0) | np.diag(is_fast)] = np.inf
    lower[is_fast[:, None] & (upper < 0)] = -np.inf
    return lower, upper


def slowness(relaxations: FloatArray) -> FloatArray:
    """Return the share of least squares' bias from other series that a rate keeps."""
    return _SLOW / (relaxations + _SLOW)


def _slow_rates(
    process: Process, rates: FloatArray, std_error: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return a centre and an error for the rates, from a test that allows for bias.

    The slower a series, the faster it seems to revert. The bias is taken at each end of
    the interval, not at the estimate, as in Stock's intervals for a root near one.
    """
    doubt = process.doubt
    assert doubt is not None
    duration, varying = doubt.duration, process.units.varying
    alone = np.zeros_like(rates)  # the error without the other series, times T
    alone[varying] = np.sqrt(
        duration * process.total_noise.diagonal() / doubt.gram.diagonal()
    )
    alone = np.minimum(alone, duration * std_error)
    plain = rates + _MATCHED * np.outer([-1, 1], std_error)
    ends = plain * [[0], [1]]  # from outside, so as to find the outermost solutions
    for _ in range(_N_ROUNDS):
        # Pope's bias has a term for the mean and one for each series. A sparse prior
        # spares a rate those of the other series, unless it is slow.
        seen = np.maximum(ends, 0) * duration + _UNIT_ROOT
        share = np.where(alone > 0, slowness(seen), 0)
        pairs = share[:, None] / (seen[:, :, None] + seen[:, None] - _UNIT_ROOT)
        own = (0.5 + (doubt.centre is not None)) / seen
        terms = own + pairs.sum(axis=2) - pairs.diagonal(axis1=1, axis2=2)
        # The states vary as such a rate would have them, or more, as after a far start.
        bias = terms * alone * np.minimum(alone, np.sqrt(2 * seen + _UNIT_ROOT))
        last, ends = ends, plain - bias / duration
        if (np.abs(ends - last) <= _SETTLED * std_error).all():
            break
    return ends.mean(axis=0), (ends[1] - ends[0]) / (2 * _MATCHED)
