"""Draws of the errors of a forecast, from the laws that its bands go by."""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ouslope._process._errors import doubts
from ouslope._process._memory import Memory
from ouslope._process._process import Process
from ouslope._typing import FloatArray


def draw_errors(
    process: Process,
    state: FloatArray,
    step: float,
    n_steps: int,
    n_paths: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Return errors in standard units, indexed ``[step, path, series]``.

    ``state`` is the row that the forecast starts from, without its season.
    """
    errors = np.empty((n_steps, n_paths, len(process.drift)))
    if process.memory is None:
        _fill_plain(errors, process, state, step, rng)
        dof = process.doubt.dof if process.doubt else None
    else:
        _fill_with_memory(errors, process, process.memory, step, rng)
        dof = process.memory.count
    if dof is not None:  # the size of the noise is estimated too
        errors *= np.sqrt(dof / rng.chisquare(dof, (n_paths, 1)))
    return errors


def _fill_plain(
    errors: FloatArray,
    process: Process,
    state: FloatArray,
    step: float,
    rng: np.random.Generator,
) -> None:
    """Each path draws the error of the fit once, and keeps it for all its steps."""
    n_steps, n_paths, _ = errors.shape
    process, leverage, bias = doubts(process, state, step, n_steps)
    calm = process.covariance(step, with_jumps=False)
    shocks = _shocks(process, step, calm, n_paths, rng)
    misfit = rng.standard_normal(errors.shape[1:]) @ _root(process.covariance(step))
    lean, transition = rng.standard_normal((n_paths, 1)), process.transition(step)
    error = np.zeros_like(misfit)
    for k in range(n_steps):
        error = error @ transition.T
        error += next(shocks)
        error += np.sqrt(leverage[k]) * misfit
        np.add(error, lean * bias[k], out=errors[k])


def _fill_with_memory(
    errors: FloatArray,
    process: Process,
    memory: Memory,
    step: float,
    rng: np.random.Generator,
) -> None:
    """The model moves by its own steps, and a Brownian bridge fills in between."""
    n_steps, n_paths, d = errors.shape
    effects = _jump_effects(process, memory.step)
    share = process.jump_rate * memory.step / max(len(effects), 1)
    calm = memory.noise - share * effects.T @ effects
    shocks = _shocks(process, memory.step, calm, n_paths, rng)
    kept, root = memory.entry.sum(axis=1), _root(memory.noise)

    state = np.zeros((n_paths, len(kept)))
    error, now, n_done = state[:, :d], 0.0, 0
    for k, time in enumerate(
        np.round(step / memory.step * np.arange(1, n_steps + 1), 9)
    ):
        while n_done < time:
            error, now, n_done = state[:, :d], n_done, n_done + 1
            move = state @ memory.slopes.T + next(shocks)
            state = kept * (state + np.tile(move, len(kept) // d))
        if time < n_done:
            part = (time - now) / (n_done - now)
            bridge = rng.standard_normal((n_paths, d)) @ root
            bridge *= np.sqrt(part * (n_done - time))
            error, now = error + part * (state[:, :d] - error) + bridge, time
        errors[k] = error if time < n_done else state[:, :d]

    exact = replace(memory, count=sys.maxsize).deviations(n_steps, step)
    errors *= (memory.deviations(n_steps, step) / exact)[:, None]


def _shocks(
    process: Process,
    step: float,
    calm: FloatArray,
    n_paths: int,
    rng: np.random.Generator,
) -> Iterator[FloatArray]:
    """Yield what each step adds: noise of covariance ``calm``, and centred jumps."""
    root, effects = _root(calm), _jump_effects(process, step)
    rate = process.jump_rate * step
    while True:
        shocks = rng.standard_normal((n_paths, len(root))) @ root
        if len(effects):
            counts = rng.poisson(rate, n_paths)
            for n_so_far in range(counts.max()):
                hit = np.flatnonzero(counts > n_so_far)
                shocks[hit] += rng.choice(effects, len(hit))
            shocks -= rate * effects.mean(axis=0)
        yield shocks


def _jump_effects(process: Process, step: float) -> FloatArray:
    """Return what is left of each jump at the end of its step, from its middle."""
    return process.jump_sizes @ process.transition(step / 2).T


def _root(covariance: FloatArray) -> FloatArray:
    """Return the symmetric square root, taking negative variances for zero."""
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(values.clip(0)) @ vectors.T)
