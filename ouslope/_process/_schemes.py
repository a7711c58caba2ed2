"""The two discretisations: what a drift and a noise do over a step."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from scipy import special

from ouslope._process._law import (
    laws_after,
    noise_from_step,
    step_covariance,
    transition_matrix,
)
from ouslope._typing import FloatArray

# Beyond this decay in a step, the rows cannot tell rates apart: e⁻³ is 5%.
MAX_DECAY = 3.0


class Scheme(Protocol):
    is_linear: bool  # whether the pull is the drift itself

    def pull(self, drift: FloatArray, step: float) -> FloatArray:
        """Return ``D``, for which the mean velocity over a step is ``-D x``."""

    def drift_of(self, pull: FloatArray, step: float, /) -> FloatArray:
        """Invert ``pull``."""

    def transition(self, drift: FloatArray, horizon: float, step: float) -> FloatArray:
        """Return the transition matrix over ``horizon``."""

    def midpoint(self, drift: FloatArray, step: float) -> FloatArray:
        """Return ``H``: a change ``E`` of the drift changes the pull by ``H E H``."""

    def law(self, drift: FloatArray, noise: FloatArray, step: float) -> FloatArray:
        """Return the covariance after a step."""

    def pulls_and_laws(
        self, drift: FloatArray, noise: FloatArray, steps: Sequence[float]
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Yield the ``pull`` and the ``law`` of many steps."""

    def noise_of(
        self, drift: FloatArray, law: FloatArray, step: float, /
    ) -> FloatArray:
        """Invert ``law``."""

    def spread(self, drift: FloatArray, step: float) -> FloatArray:
        """Return roughly how the noise of each series, over √step, varies with it."""


class Euler:
    """The papers' Riemann sum: a step multiplies the state by ``I - A Δ``."""

    is_linear = True

    def pull(self, drift: FloatArray, step: float) -> FloatArray:
        return drift

    drift_of = pull

    def transition(self, drift: FloatArray, horizon: float, step: float) -> FloatArray:
        n_steps, identity = int(horizon / step), np.eye(len(drift))
        whole = np.linalg.matrix_power(identity - step * drift, n_steps)
        return np.asarray(whole @ (identity - (horizon - n_steps * step) * drift))

    def midpoint(self, drift: FloatArray, step: float) -> FloatArray:
        return np.eye(len(drift))

    def law(self, drift: FloatArray, noise: FloatArray, step: float) -> FloatArray:
        return step * noise

    def pulls_and_laws(
        self, drift: FloatArray, noise: FloatArray, steps: Sequence[float]
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        return ((drift, step * noise) for step in steps)

    def noise_of(self, drift: FloatArray, law: FloatArray, step: float) -> FloatArray:
        return law / step

    def spread(self, drift: FloatArray, step: float) -> FloatArray:
        return np.ones(len(drift))


class Exact:
    """A step multiplies the state by ``expm(-A Δ)``."""

    is_linear = False
    law = staticmethod(step_covariance)
    noise_of = staticmethod(noise_from_step)

    def pull(self, drift: FloatArray, step: float) -> FloatArray:
        return (np.eye(len(drift)) - transition_matrix(drift, step)) / step

    def pulls_and_laws(
        self, drift: FloatArray, noise: FloatArray, steps: Sequence[float]
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        laws = laws_after(drift, noise, steps)
        for step, (transition, law) in zip(steps, laws, strict=True):
            yield (np.eye(len(drift)) - transition) / step, law

    def drift_of(self, pull: FloatArray, step: float, /) -> FloatArray:
        values, vectors = np.linalg.eig(-step * pull)
        # A mode that changes sign has no real logarithm. No memory is the closest fit.
        real = (values.imag == 0) & (values.real <= -1)
        rates = np.full_like(values, MAX_DECAY)
        rates[~real] = -special.log1p(values[~real])
        return np.asarray(np.linalg.solve(vectors.T, (vectors * rates).T).T.real / step)

    def transition(self, drift: FloatArray, horizon: float, step: float) -> FloatArray:
        return transition_matrix(drift, horizon)

    def midpoint(self, drift: FloatArray, step: float) -> FloatArray:
        return transition_matrix(drift, step / 2)

    def spread(self, drift: FloatArray, step: float) -> FloatArray:
        return np.sqrt(special.exprel(-2 * step * np.maximum(drift.diagonal(), 0)))


SCHEMES: dict[str, Scheme] = {"exact": Exact(), "euler": Euler()}
