"""Bands for impulse responses, by the delta method.

With ``R`` the response of the series and ``S`` that of the whole state, an error ``E``
of the slopes changes ``R(h)`` by ``∫ R(h - s) E S(s) ds``.
"""

import math
import operator
from dataclasses import replace
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ouslope._adjust import History
from ouslope._adjust._inputs import Columns, standardize
from ouslope._fit._linearize import tame
from ouslope._fit._result import Fit
from ouslope._linalg import RIDGE, repair
from ouslope._process import Memory, Process
from ouslope._typing import FloatArray

# Beyond so many steps the integral takes several at a time, the most in its middle.
# Being odd, and no multiple of three, the count cuts no step exactly in half.
_N_CELLS = 49
_CUTS = (1 - np.cos(np.linspace(0, np.pi, _N_CELLS + 1))) / 2
_MOST_SKEW = 3.0  # a factor of 20, beyond which a response is all error anyway


class _Slopes(NamedTuple):
    """The law of the slopes of the velocity on the state, about those of a model."""

    shift: FloatArray
    rows: FloatArray
    columns: FloatArray


def response_bands(
    fit: Fit, process: Process, horizons: FloatArray, level: float
) -> FloatArray:
    """Return the ends in the data's units, as ``[end, horizon, target, source]``."""
    wald, units, history = fit.wald, process.units, fit.history
    step, d, duration = process.step, len(process.drift), wald.regression.duration
    if (memory := process.memory) is None:
        wald.require_rows("A band")
        # The sparse drift lacks weak edges and the other is noisy. Halfway between
        # them, the second-order error of each is a quarter as large.
        at = tame(wald.regression, (wald.sparse + wald.unbiased) / 2)
        dynamics: Process | Memory = replace(process, drift=at, inputs=None)
        slopes = _Slopes(at - wald.unbiased, wald.rows, wald.columns)
        entry, lag = np.eye(d), process.scheme.is_linear * step / 2
    else:
        assert history is not None
        wald.require_rows("A band", 1 + d * len(memory.spans))
        dynamics, slopes = _unrestricted(process, memory, history)
        entry, step, lag = memory.entry, memory.step, memory.step / 2
    quantile = stdtrit(wald.dof, (1 + level) / 2)

    @cache
    def states(time: float) -> FloatArray:
        return dynamics.advance(time)[: len(entry), : len(entry)] @ entry

    bands = np.tile(np.diag(~units.varying * 1.0), (2, len(horizons), 1, 1))
    for k, horizon in enumerate(horizons):
        n_steps = max(math.ceil(round(horizon / step, 9)), 1)
        cuts = np.unique(np.round(n_steps * _CUTS)) * (horizon / n_steps)
        times = np.maximum((cuts[1:] + cuts[:-1]) / 2 - lag, 0)
        early = np.array([states(time) for time in times])
        shift, variance = _carry(slopes, early, early[::-1, :d], np.diff(cuts))
        width = quantile * np.sqrt(variance * wald.inflation)
        response, changes = states(horizon)[:d], shift + np.array([-width, width])
        # An error of a rate multiplies a response, so its band is skewed from zero.
        rate = max(dynamics.rates[0], 1 / duration)
        most = min((quantile + 1) * horizon * np.sqrt(2 * rate / duration), _MOST_SKEW)
        growth = np.divide(changes, response, where=response != 0, out=0 * changes)
        growth = growth.clip(-most, most)
        ends = response * (np.exp(growth) - growth) + changes
        if memory is not None:  # least squares loses much of a series' own memory
            own, at_own = memory.response(horizon).diagonal(), np.diag_indices(d)
            ends[1][at_own] = np.maximum(ends[1][at_own], own + width[at_own])
        bands[:, k] += [units.natural_drift(end) for end in ends]
    return bands


def _carry(
    slopes: _Slopes, early: FloatArray, late: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the mean and the variance of ``Σ weights[k] late[k] E early[k]``."""
    late = weights[:, None, None] * late
    shift = np.sum(late @ (slopes.shift @ early), axis=0)
    targets = (late @ slopes.rows).transpose(1, 0, 2) @ late.transpose(1, 2, 0)
    sources = early.transpose(2, 0, 1) @ (slopes.columns @ early).transpose(2, 1, 0)
    variance = targets.reshape(len(shift), -1) @ sources.reshape(len(shift), -1).T
    return shift, np.maximum(variance, 0)


def _unrestricted(
    process: Process, memory: Memory, history: History
) -> tuple[Memory, _Slopes]:
    """Return the law of least squares on every series and running mean, as in a VAR.

    So many regressors overfit, while the model's slopes are shrunk to forecast. The
    law is centred halfway between them.
    """
    sums, plan = reduce(operator.add, history.sums.values()), history.plan
    series, n_spans = np.flatnonzero(process.units.varying), len(memory.spans)
    own = len(plan.origin) * np.arange(n_spans + 1)[:, None] + series
    used = Columns.of(sums, plan, n_spans, np.arange(len(plan.waves)))
    used = replace(used, series=series, own=own.ravel(), scale=process.units.scale)
    gram, cross, square = standardize(sums, used, used.inputs)
    columns = np.linalg.inv(repair(gram, gram.diagonal() + RIDGE, RIDGE)).view(float)
    fitted = cross @ columns
    rows = (square - fitted @ cross.T) / max(sums.count - len(gram) - 1, 1)
    slopes = _Slopes(0 * fitted, rows / memory.step**2, columns)
    return replace(memory, slopes=(fitted + memory.slopes) / 2), slopes
