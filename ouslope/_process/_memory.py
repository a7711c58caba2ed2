"""Dynamics that depend on running means of the past, as one linear system.

The state is ``x``, then ``x`` less each running mean, all in standard units.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

from ouslope._linalg import shrink, shrinkage
from ouslope._state import stored
from ouslope._typing import FloatArray

_HIDDEN = 1e-7  # a mode with less of itself in x is one of means that nothing heeds
_LEAST_KEPT = 0.05  # of a shock after a step; less cannot be told from none
_UNIT_ROOT = 1e-9  # a decay below this, in a step, is rounding


def transition_of(slopes: FloatArray, spans: FloatArray) -> FloatArray:
    """Return the state's transition matrix, if ``slopes`` give the move of ``x``."""
    kept = np.append(1, np.exp(-1 / spans))
    return np.kron(kept[:, None], slopes) + np.diag(kept.repeat(len(slopes)))


@stored("memory")
@dataclass(frozen=True)
class Memory:
    step: float
    spans: FloatArray  # in steps
    slopes: FloatArray  # of the move over a step, on the state
    inputs: FloatArray  # and on a constant one, then on ``exog``
    noise: FloatArray  # the covariance of the rest
    count: int  # the transitions that it was fitted to

    @cached_property
    def transition(self) -> FloatArray:
        return transition_of(self.slopes, self.spans)

    @cached_property
    def entry(self) -> FloatArray:
        """What a move of ``x`` adds to the state."""
        kept = np.append(1, np.exp(-1 / self.spans))
        return np.kron(kept[:, None], np.eye(len(self.noise)))

    @cached_property
    def slowest(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The root and the shape in ``x`` of the slowest modes, one for each series."""
        values, vectors = np.linalg.eig(self.transition)
        d = len(self.noise)
        values = values * (np.linalg.norm(vectors[:d], axis=0) >= _HIDDEN)
        order = np.argsort(-np.abs(values), kind="stable")[:d]
        return values[order], vectors[:d, order]

    @cached_property
    def rates(self) -> FloatArray:
        decays = -np.log(np.abs(self.slowest[0]).clip(np.finfo(float).tiny))
        return np.asarray(np.where(decays > _UNIT_ROOT, decays, 0) / self.step)

    @property
    def is_stable(self) -> bool:
        return bool(self.rates[0] > 0)

    @cached_property
    def stationary_covariance(self) -> FloatArray:
        d, noise = len(self.noise), self.entry @ self.noise @ self.entry.T
        whole = linalg.solve_discrete_lyapunov(self.transition, noise, "bilinear")
        return np.asarray((whole + whole.T)[:d, :d] / 2)

    @cached_property
    def held(self) -> FloatArray:
        """The transition matrix of the state and of the inputs.

        A trend fades over the length of the path, and ``exog`` stays as it is.
        """
        size, k = len(self.transition), self.inputs.shape[1]
        inputs = np.eye(k, size + k, k=size)
        inputs[0] *= 1 - 1 / self.count
        return np.block([[self.transition, self.entry @ self.inputs], [inputs]])

    def advance(self, horizon: float) -> FloatArray:
        """Return ``held`` over any horizon, interpolated between whole steps."""
        n_steps, rest = divmod(round(horizon / self.step, 9), 1)
        power = np.linalg.matrix_power(self.held, int(n_steps))
        if rest:  # by a parabola through this step and the next two
            change = self.held - np.eye(len(power))
            first = rest * power @ change
            power = power + first + (rest - 1) / 2 * first @ change
        return np.asarray(power)

    def pulls_and_laws(
        self, steps: Sequence[float]
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Yield minus the slopes of each step's mean velocity, and its covariance."""
        for step in steps:
            pull = (np.eye(len(self.held)) - self.advance(step)) / step
            yield pull[: len(self.noise)], self.covariance(step)

    def response(self, horizon: float) -> FloatArray:
        """Return what a shock to ``x`` adds to its expectation."""
        return self.advance(horizon)[: len(self.noise), : len(self.entry)] @ self.entry

    def covariance(self, horizon: float) -> FloatArray:
        """Return that of the error after any ``horizon``."""
        n_steps, rest = divmod(round(horizon / self.step, 9), 1)
        d, remaining = len(self.noise), int(n_steps)
        total, slopes = np.zeros((d, d)), np.eye(d, len(self.entry))
        power, law = self.transition, self.entry @ self.noise @ self.entry.T
        while remaining:
            if remaining & 1:
                total, slopes = total + slopes @ law @ slopes.T, slopes @ power
            if remaining := remaining >> 1:
                power, law = power @ power, law + power @ law @ power.T
        # Within a step, the variance of a series that reverts grows fastest at first.
        decays = -2 * np.log(self.response(self.step).diagonal().clip(_LEAST_KEPT, 1))
        shares = rest * special.exprel(-rest * decays) / special.exprel(-decays)
        response = slopes @ self.entry * np.sqrt(shares)
        total += response @ self.noise @ response.T
        return shrink(total, shrinkage(self.noise, self.count))

    def deviations(self, n_steps: int, step: float) -> FloatArray:
        """Return that of each series' error, after each of some steps of any length."""
        horizons = step / self.step * np.arange(1, n_steps + 1)
        d, response = len(self.noise), self.entry
        variances = np.zeros((int(np.ceil(round(horizons[-1], 9))) + 1, d))
        kept = self.entry.sum(axis=1, keepdims=True)
        for row in variances[1:]:
            row[:] = np.einsum("ij,ij->i", response[:d] @ self.noise, response[:d])
            response = kept * response + self.entry @ (self.slopes @ response)
        totals = variances.cumsum(axis=0).T
        at = np.array(
            [np.interp(horizons, np.arange(len(variances)), x) for x in totals]
        )
        # An error of the slopes adds up over the steps, where the noise averages out.
        doubt = 1 + (len(self.spans) + 1) * np.minimum(horizons / self.count, 1)
        return np.asarray(np.sqrt(at * doubt).T)
