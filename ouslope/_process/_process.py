"""A process, as plain numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ouslope._gaussian import mean_log_density
from ouslope._moments import Moments
from ouslope._process import _law
from ouslope._process._doubt import Doubt
from ouslope._process._memory import Memory
from ouslope._process._schemes import SCHEMES, Scheme
from ouslope._process._surroundings import Surroundings
from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray
from ouslope._units import Units


@stored("process")
@dataclass(frozen=True)
class Process:
    """``dX = -drift (X - mean) dt + dZ``, in standard ``units`` about the mean."""

    units: Units
    discretization: str
    step: float  # the typical one of the rows; Euler's scheme moves by it
    drift: FloatArray
    noise: FloatArray  # the covariance of the Brownian part, per unit of time
    jump_noise: FloatArray  # what the jumps add to it
    jump_rate: float
    jump_sizes: FloatArray  # to resample
    # The covariance after a typical step, without and with the jumps, where sampling
    # error leaves no valid noise that explains it.
    step_laws: FloatArray | None = None
    doubt: Doubt | None = None  # None takes the parameters for exact
    inputs: FloatArray | None = None  # the slopes of the velocity on ``exog``
    surroundings: Surroundings | None = None  # if anything was adjusted
    memory: Memory | None = None  # which then forecasts in the place of ``drift``

    @property
    def dynamics(self) -> "Process | Memory":
        """What carries the state forward in the whole model."""
        return self.memory or self

    @property
    def scheme(self) -> Scheme:
        return SCHEMES[self.discretization]

    @property
    def mean(self) -> FloatArray:
        return self.units.location

    @property
    def columns(self) -> slice | BoolArray:
        """The series that vary. A slice, if it will do, spares copies of the rows."""
        return slice(None) if self.units.varying.all() else self.units.varying

    @property
    def total_noise(self) -> FloatArray:
        return self.noise + self.jump_noise

    @cached_property
    def rates(self) -> FloatArray:
        return _law.decay_rates(self.drift)

    @cached_property
    def is_stable(self) -> bool:
        return _law.is_stable(self.drift)

    @cached_property
    def stationary_covariance(self) -> FloatArray:
        return _law.stationary_covariance(self.drift, self.total_noise)

    def transition(self, horizon: float) -> FloatArray:
        return self.scheme.transition(self.drift, horizon, self.step)

    response = transition

    @property
    def _held(self) -> FloatArray:
        """The drift of the state, and of inputs that stay as they are."""
        if self.inputs is None:
            return self.drift
        drift = np.hstack([self.drift, -self.inputs])
        return np.pad(drift, ((0, self.inputs.shape[1]), (0, 0)))

    def advance(self, horizon: float) -> FloatArray:
        """Return the transition matrix of the state and the inputs."""
        return self.scheme.transition(self._held, horizon, self.step)

    def pulls_and_laws(
        self, steps: Sequence[float]
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Yield minus the slopes of each step's mean velocity, and its covariance."""
        d, held = len(self.drift), self._held
        noise = np.pad(self.total_noise, (0, len(held) - d))
        laws = self.scheme.pulls_and_laws(held, noise, steps)
        for step, (pull, law) in zip(steps, laws, strict=True):
            is_measured = self._is_measured(step)
            yield pull[:d], self.covariance(step) if is_measured else law[:d, :d]

    def natural_transition(self, horizon: float) -> FloatArray:
        """Return what a shock adds to the expected row; constant series keep theirs."""
        transition = self.units.natural_drift(self.dynamics.response(horizon))
        return transition + np.diag(~self.units.varying)

    def _is_measured(self, step: float) -> bool:
        return self.step_laws is not None and bool(np.isclose(step / self.step, 1))

    def covariance(self, step: float, *, with_jumps: bool = True) -> FloatArray:
        """Return the covariance of the state after one step."""
        if self.step_laws is not None and self._is_measured(step):
            return np.asarray(self.step_laws[int(with_jumps)])
        noise = self.total_noise if with_jumps else self.noise
        return self.scheme.law(self.drift, noise, step)

    def log_likelihood(self, parts: Sequence[Moments]) -> float:
        """Return the Gaussian log-likelihood of transitions.

        Each of the ``parts`` has the moments of steps of about one length: of the
        states of ``dynamics`` and of the moves, in standard units.
        """
        total, laws = 0.0, self.dynamics.pulls_and_laws([part.step for part in parts])
        for part, (pull, law) in zip(parts, laws, strict=True):
            half = (part.cross + pull @ part.gram / 2) @ pull.T
            mean = part.velocity + pull @ part.state
            squares = part.square + half + half.T + part.duration * np.outer(mean, mean)
            density = mean_log_density(law, part.step / part.count * squares)
            # Each transition's covariance is taken as proportional to its own length.
            stretch = np.sqrt(np.exp(part.log_steps / part.count) / part.step)
            total += part.count * (density - np.log(stretch * self.units.scale).sum())
        return float(total)
