"""How a row depends on the state."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ouslope._moments import Chunk
from ouslope._process import Process
from ouslope._process._law import step_covariance, transition_matrix
from ouslope._state import stored
from ouslope._typing import FloatArray

BLURS = "measurement_noise", "averages"

# The levels of a chunk's rows that inputs explain, and what they add to each move.
Known = Callable[[Chunk], tuple[FloatArray | float, FloatArray | None]]


def nothing_known(chunk: Chunk) -> tuple[FloatArray | float, FloatArray | None]:
    return 0.0, None


@stored("sensor")
@dataclass(frozen=True)
class Sensor:
    """It is learnt with the Brownian noise, and both are in the units of the data."""

    is_noisy: bool
    is_averaged: bool
    variance: FloatArray  # of the white noise on each series
    noise: FloatArray  # the Brownian one
    measured: FloatArray  # the same, before its correlations were shrunk
    count: int = 0  # the transitions that taught it

    @classmethod
    def named(cls, names: Collection[str], n_series: int) -> Self | None:
        """Return one that has yet to be learnt, if any of ``names`` calls for it."""
        is_noisy, is_averaged = (name in names for name in BLURS)
        if not (is_noisy or is_averaged):
            return None
        noise = np.eye(n_series)
        return cls(is_noisy, is_averaged, np.zeros(n_series), noise, noise)

    @property
    def names(self) -> tuple[str, ...]:
        flags = self.is_noisy, self.is_averaged
        return tuple(name for name, flag in zip(BLURS, flags, strict=True) if flag)

    def under(self, process: Process) -> Process:
        """Return ``process`` with this Brownian noise, and no jumps."""
        noise = process.units.standard_covariance(self.noise)
        return replace(process, noise=noise, jump_noise=0 * noise, step_laws=None)

    def widened(self, process: Process) -> Self:
        """Give the series that have only begun to vary the noise of ``process``."""
        own = process.units.natural_covariance(process.noise).diagonal()
        added = np.diag(own * (self.noise.diagonal() == 0))
        return replace(self, noise=self.noise + added, measured=self.measured + added)

    def white(self, process: Process) -> FloatArray:
        """Return ``variance`` in the standard units of ``process``."""
        return self.variance[process.units.varying] / process.units.scale**2

    def law(self, process: Process, step: float) -> tuple[FloatArray, FloatArray]:
        """Return the slopes on the state, and the covariance, of what a step leads to.

        That is the next state, after its mean over the step if rows are averages.
        """
        if not self.is_averaged:
            return process.transition(step), process.covariance(step)
        d = len(process.drift)
        drift, noise = np.zeros((2, 2 * d, 2 * d))
        drift[:d, d:], drift[d:, d:] = -np.eye(d), step * process.drift
        noise[d:, d:] = step * process.total_noise
        return transition_matrix(drift, 1)[:, d:], step_covariance(drift, noise, 1)
