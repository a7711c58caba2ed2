"""Chains of an Ornstein-Uhlenbeck process, in exact steps."""

from dataclasses import replace

import numpy as np

from ouslope._process._law import decay_rates
from ouslope._typing import FloatArray
from ouslope.simulation._jumps import count_draws
from ouslope.simulation._model import Model
from ouslope.simulation._paths import EvenSteps, draw_starts
from ouslope.simulation._random import standard_normal

_N_STAGES = 16  # runs of equal steps: each new length costs d³
_FIRST_SCALE = 4  # the first step of a schedule is about a quarter of its scale
_MAX_JUMPS = 16  # of one series within the scale of the steps


def step_scale(model: Model) -> float:
    """Return a scale at which the first step is about the slowest relaxation time.

    Exact steps have no bias, so only the cost of the jumps argues for shorter ones.
    """
    scale = _FIRST_SCALE / float(decay_rates(model.flow.drift)[0])
    return min(scale, model.jumps._time_for(_MAX_JUMPS)) if model.jumps else scale


def stationary_starts(
    model: Model, n_chains: int, rng: np.random.Generator
) -> FloatArray:
    """Draw from the stationary law, whatever the first row of the simulator."""
    normals = standard_normal((n_chains, len(model.mean)), rng)
    return model.mean + draw_starts(replace(model, initial=None), normals, rng)


def run_exact(
    model: Model, starts: FloatArray, gaps: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return the state after each gap. Past the first, stages even out their gaps."""
    n_chains, d = starts.shape
    if model.jumps is not None:
        # A run shorter than a relaxation time would show nothing, so that counts too.
        relaxation = 1 / decay_rates(model.flow.drift)[0]
        count_draws(model.jumps, model.flow, np.append(gaps, relaxation), n_chains)
    states, current = np.empty((n_chains, len(gaps), d)), starts - model.mean
    later = np.array_split(np.arange(1, len(gaps)), min(_N_STAGES, len(gaps) - 1))
    for stage in np.arange(1), *later:
        step = min(float(gaps[stage].mean()), model.flow.memory)
        paths = standard_normal((n_chains, len(stage) + 1, d), rng)
        EvenSteps(model, step).run(current, paths, rng)
        states[:, stage[0] : stage[-1] + 1] = paths[:, 1:] + model.mean
        current = paths[:, -1]
    return states
