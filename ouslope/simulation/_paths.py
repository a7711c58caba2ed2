"""Draw paths of a model, as deviations from its mean.

Paths are C-contiguous ``(n_paths, n_times, d)`` arrays. Each row first holds the shock
that the noise adds over the step before it, and then the state.
"""

import numpy as np

from ouslope._core._recursion import accumulate
from ouslope._process._law import transition_matrix
from ouslope._typing import FloatArray
from ouslope.simulation._flow import Flow
from ouslope.simulation._gaussian import colour, lower_root
from ouslope.simulation._jumps import count_draws, draw_shocks
from ouslope.simulation._model import Model

# The jumps before this many are summed as a Gaussian of the same covariance.
_N_PAST_JUMPS = 10_000
_BLOCK_SIZE = 2**17  # numbers
_LEAST_BLOCK = 16  # rows for each series, to outweigh the d³ set-up of a block


def draw_starts(
    model: Model, normals: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return a first state for each row of ``normals``."""
    if model.initial is not None:
        return np.tile(model.initial - model.mean, (len(normals), 1))
    flow, jumps = model.flow, model.jumps
    starts = np.zeros(normals.shape)
    if jumps is not None:
        past = min(flow.memory, jumps._time_for(_N_PAST_JUMPS))
        starts += draw_shocks(jumps, flow, np.full(len(normals), past), rng)
        if past < flow.memory:
            decay = transition_matrix(flow.drift, past)
            older = decay @ jumps._covariance(len(decay)) @ decay.T
            flow = Flow(flow.drift, flow.noise + older, flow.base)
    return starts + normals @ lower_root(flow.stationary_covariance()).T


class EvenSteps:
    """The transition of a model over one step, for use on many paths."""

    def __init__(self, model: Model, step: float) -> None:
        self.model = model
        self.step = step
        self.transition, covariance = model.flow.step_law(step)
        self.root = lower_root(covariance)

    def run(
        self, starts: FloatArray, paths: FloatArray, rng: np.random.Generator
    ) -> None:
        """Turn the standard normal ``paths`` into paths from ``starts``, in place."""
        colour(paths, self.root)
        paths[:, 0] = starts
        if self.model.jumps is not None:
            gaps = np.full(paths[:, 1:].shape[:2], self.step)
            paths[:, 1:] += draw_shocks(self.model.jumps, self.model.flow, gaps, rng)
        accumulate(paths, self.transition)


def draw_uneven(
    model: Model, starts: FloatArray, gaps: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return paths from ``starts`` whose steps are ``gaps``, one row for each path."""
    flow, (n_paths, d) = model.flow, starts.shape
    if model.jumps is not None:
        count_draws(model.jumps, flow, gaps)
    paths = np.empty((n_paths, gaps.shape[1] + 1, d))
    paths[:, 0] = starts
    length = max(max(_BLOCK_SIZE // d, _LEAST_BLOCK * d) // n_paths, 1)
    for first in range(0, gaps.shape[1], length):
        block = paths[:, first : first + length + 1]
        lags = np.minimum(gaps[:, first : first + length], flow.memory)
        shocks = flow.diffuse(lags.ravel(), rng)
        block[:, 1:] = shocks.reshape(n_paths, -1, d)
        if model.jumps is not None:
            block[:, 1:] += draw_shocks(model.jumps, flow, lags, rng)
        _accumulate_uneven(flow, block, lags)
    return paths


def _accumulate_uneven(flow: Flow, paths: FloatArray, gaps: FloatArray) -> None:
    """Turn shocks into states: merge them in pairs, solve those, and fill in."""

    def carry(parity: int) -> None:
        sources = paths[:, parity:-1:2]
        lags = np.minimum(gaps[:, parity::2], flow.memory).ravel()
        carried = flow.carry(sources.reshape(-1, paths.shape[2]), lags)
        paths[:, parity + 1 :: 2] += carried.reshape(sources.shape)

    if gaps.size:
        carry(0)
        _accumulate_uneven(flow, paths[:, 1::2], gaps[:, 1:-1:2] + gaps[:, 2::2])
        carry(1)
