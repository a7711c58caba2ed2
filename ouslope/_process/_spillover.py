"""Whose shocks a process's forecast errors are due to."""

import numpy as np

from ouslope._process._process import Process
from ouslope._typing import FloatArray

_SPENT = 1e-30  # a squared response this far below the total is lost in rounding
_STEPS_PER_STRIDE = 2048  # what is left after so many steps changes slowly
_OVERFLOWING = 1e200  # leaves room for one more step


def variance_shares(process: Process, horizon: float) -> FloatArray:
    """Return Pesaran and Shin's generalised decomposition, with rows summing to one."""
    n_steps = max(round(horizon / process.step), 1)
    step, doubt = horizon / n_steps, process.doubt
    if (memory := process.memory) is not None:
        total = _explained(memory.transition, memory.noise, n_steps, memory.entry)
        total = _without_chance(total, memory.count)
    elif doubt is None or doubt.measured_law is None:
        total = _explained(process.transition(step), process.covariance(step), n_steps)
    else:
        # Shrunk correlations have too small squares, and measured ones too large.
        total = _explained(process.transition(step), doubt.measured_law, n_steps)
        if doubt.borrowed.min() < 1:  # a full drift is a VAR, and keeps that table
            total = _without_chance(total, doubt.dof)
    return np.asarray(total / total.sum(axis=1, keepdims=True))


def _explained(
    transition: FloatArray,
    covariance: FloatArray,
    n_steps: int,
    entry: FloatArray | None = None,
) -> FloatArray:
    """Return the variance of each series that the shocks to each one explain."""
    response = covariance / np.sqrt(covariance.diagonal())
    total, done, stride = np.zeros_like(response), 0, 1
    if entry is not None:  # the series are the first part of a larger state
        response = entry @ response
    while done < n_steps and np.abs(response).max() ** 2 >= _SPENT * total.max():
        total += min(stride, n_steps - done) * response[: len(total)] ** 2
        response, done = transition @ response, done + stride
        if done >= _STEPS_PER_STRIDE * stride:
            transition, stride = transition @ transition, 2 * stride
        if total.max() > _OVERFLOWING:
            raise ValueError(
                "The forecast variance overflows at this horizon, because the fitted "
                "drift is unstable. Use a shorter horizon."
            )
    return total


def _without_chance(explained: FloatArray, dof: float) -> FloatArray:
    """Take from each row what sampling adds: ``(1 - r²)² / dof`` to each ``r²``."""
    own = np.diag(explained.diagonal())
    others, most = explained - own, explained.max(axis=1, keepdims=True)
    chance = (most * (1 - explained / most) ** 2).sum(axis=1) / dof
    kept = 1 - chance / np.maximum(others.sum(axis=1), chance + np.finfo(float).tiny)
    return np.asarray(own + kept[:, None] * others)
