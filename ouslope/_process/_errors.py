"""Forecasts of a process, and the law of their errors."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from ouslope._process._process import Process
from ouslope._process._quantiles import error_quantiles
from ouslope._typing import FloatArray


def error_band(
    process: Process, state: FloatArray, step: float, n_steps: int, level: float
) -> FloatArray:
    """Return the ends of the band about the mean path from ``state``.

    They are in standard units, indexed ``[end, step, series]``.
    """
    doubt, memory, tail = process.doubt, process.memory, (1 - level) / 2
    if memory is not None:
        lower = stdtrit(memory.count, tail) * memory.deviations(n_steps, step)
        return np.array([lower, -lower])
    process, leverage, bias = doubts(process, state, step, n_steps)
    misfit, stretch = _carried(process, step, leverage) + bias**2, 1.0
    if doubt is not None and tail < 0.5:  # the size of the noise is estimated too
        stretch = stdtrit(doubt.dof, tail) / ndtri(tail)
    return stretch * error_quantiles(process, step, misfit, np.array([tail, 1 - tail]))


def doubts(
    process: Process, state: FloatArray, step: float, n_steps: int
) -> tuple[Process, FloatArray, FloatArray]:
    """Return the process without the bias of its rates, and two errors of the fit.

    They are the leverage of each move, and how far that bias shifts the mean path.
    """
    units, doubt = process.units, process.doubt
    if doubt is None:
        none = np.zeros((n_steps, len(units.scale)))
        return process, none, none
    slowed = replace(process, drift=doubt.slowed(process.drift))
    slow, path = (
        units.apply(mean_path(each, state, step, n_steps)) for each in (slowed, process)
    )
    return slowed, doubt.leverage(slow[:-1]) * step / doubt.duration, (slow - path)[1:]


def mean_path(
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
