"""The two discretisations: what a drift predicts over a step, and its loss."""

from typing import Any

import numpy as np
from scipy import linalg, special

from ouslope import _process
from ouslope._solvers import Problem
from ouslope._typing import FloatArray
from ouslope.drift._noise import is_positive_definite
from ouslope.drift._regression import Regression

# Beyond these, per step, the rows cannot tell rates (e⁻³ is 5%) or rotations apart.
MAX_DECAY = 3.0
_MAX_TURN = 2.5


class Euler:
    """The papers' Riemann sum: a step multiplies the state by ``I - A Δ``."""

    is_linear = True

    def pull(self, drift: FloatArray, step: float) -> FloatArray:
        """Return ``D``, for which the mean velocity over a step is ``-D x``."""
        return drift

    def drift_of(self, pull: FloatArray, step: float) -> FloatArray:
        """Invert ``pull``."""
        return pull

    def spread(self, drift: FloatArray, step: float) -> FloatArray:
        """Return roughly how the noise of each series, over √step, varies with it."""
        return np.ones(len(drift))

    def law(
        self, drift: FloatArray, noise: FloatArray, horizon: float, step: float
    ) -> FloatArray:
        """Return the covariance after a ``horizon`` of about one ``step``."""
        return horizon * noise

    def transition(self, drift: FloatArray, horizon: float, step: float) -> FloatArray:
        """Return the transition matrix over ``horizon``, in whole steps and a rest."""
        n_steps = int(horizon / step)
        identity = np.eye(len(drift))
        whole = np.linalg.matrix_power(identity - step * drift, n_steps)
        return np.asarray(whole @ (identity - (horizon - n_steps * step) * drift))

    def noise_of(
        self, drift: FloatArray, residual: FloatArray, step: float
    ) -> FloatArray:
        """Return the noise that leaves the covariance ``step * residual``."""
        return residual

    def midpoint(self, drift: FloatArray, step: float) -> FloatArray:
        """Return ``H``: the loss takes the states ``H x`` for its regressors."""
        return np.eye(len(drift))

    def midpoint_noise(
        self, drift: FloatArray, residual: FloatArray, step: float
    ) -> FloatArray:
        """Return the covariance of the scores: ``noise_of`` to second order."""
        return residual

    def midpoint_gain(self, drift: FloatArray, step: float) -> FloatArray:
        """Return roughly the midpoint noise of each series over its true noise."""
        return np.ones(len(drift))

    def tame(self, regression: Regression, drift: FloatArray) -> FloatArray:
        """Return ``drift`` itself, or the nearest one at which to linearise safely."""
        return drift

    def linearize(
        self, regression: Regression, drift: FloatArray, precision: FloatArray
    ) -> Problem:
        """Return the quadratic loss that matches the true one near ``drift``."""
        (only,) = regression.bins
        return Problem(precision, only.gram, only.target, only.duration)


class Exact(Euler):
    """A step multiplies the state by ``expm(-A Δ)``.

    With ``H = expm(-A Δ / 2)``, a change ``E`` of the drift changes the pull by about
    ``H E H``. That keeps the loss in the form of Euler's, on the states ``H x``.
    """

    is_linear = False

    def pull(self, drift: FloatArray, step: float) -> FloatArray:
        return (np.eye(len(drift)) - _process.transition_matrix(drift, step)) / step

    def drift_of(self, pull: FloatArray, step: float) -> FloatArray:
        values, vectors = np.linalg.eig(-step * pull)
        # A mode that changes sign has no real logarithm. No memory is the closest fit.
        real = (values.imag == 0) & (values.real <= -1)
        rates = np.full_like(values, MAX_DECAY)
        rates[~real] = -special.log1p(values[~real])
        return np.asarray(np.linalg.solve(vectors.T, (vectors * rates).T).T.real / step)

    def spread(self, drift: FloatArray, step: float) -> FloatArray:
        return np.sqrt(special.exprel(-2 * step * np.maximum(drift.diagonal(), 0)))

    def law(
        self, drift: FloatArray, noise: FloatArray, horizon: float, step: float
    ) -> FloatArray:
        return _process.step_covariance(drift, noise, horizon)

    def transition(self, drift: FloatArray, horizon: float, step: float) -> FloatArray:
        return _process.transition_matrix(drift, horizon)

    def noise_of(
        self, drift: FloatArray, residual: FloatArray, step: float
    ) -> FloatArray:
        return _process.noise_from_step(drift, step * residual, step)

    def midpoint(self, drift: FloatArray, step: float) -> FloatArray:
        return _process.transition_matrix(drift, step / 2)

    def midpoint_noise(
        self, drift: FloatArray, residual: FloatArray, step: float
    ) -> FloatArray:
        back = _process.transition_matrix(drift, -step / 2)
        noise = back @ residual @ back.T
        return (noise + noise.T) / 2

    def midpoint_gain(self, drift: FloatArray, step: float) -> FloatArray:
        decay = np.clip(step * drift.diagonal(), 0, MAX_DECAY)
        return np.asarray(np.exp(decay) * special.exprel(-2 * decay))

    def tame(self, regression: Regression, drift: FloatArray) -> FloatArray:
        step = regression.step
        least = -step / max(part.step for part in regression.bins)
        if _is_clearly_tame(step * drift, least):
            return drift
        system: Any = linalg.eig(step * drift, left=True, right=True)
        values, left, right = system
        change = (
            np.clip(values.real, least, MAX_DECAY)
            + 1j * np.clip(values.imag, -_MAX_TURN, _MAX_TURN)
            - values
        )
        wild = change != 0
        if not wild.any():
            return drift
        left, right = left[:, wild].conj().T, right[:, wild]
        coordinates = np.linalg.lstsq(left @ right, left)[0]
        return np.asarray(drift + ((right * change[wild]) @ coordinates).real / step)

    def linearize(
        self, regression: Regression, drift: FloatArray, precision: FloatArray
    ) -> Problem:
        if len(regression.bins) > 1 or not np.isclose(
            regression.bins[0].step / regression.step, 1
        ):
            return self._linearize_uneven(regression, drift, precision)
        _, duration, step, gram, target, _ = regression.bins[0]
        half = _process.transition_matrix(drift, step / 2)
        lagged = np.linalg.solve(half, gram / step - target) @ half.T
        gram = half @ gram @ half.T
        target = drift @ gram + gram / step - lagged
        return Problem(precision, (gram + gram.T) / 2, target, duration)

    def _linearize_uneven(
        self, regression: Regression, drift: FloatArray, precision: FloatArray
    ) -> Problem:
        """Sum the bins' scores, and let one Kronecker product be their Hessian."""
        noise = np.diag(1 / precision) if precision.ndim == 1 else linalg.inv(precision)
        weights = _trust(drift, np.array([part.step for part in regression.bins]))

        gram, curvature, score, own = np.zeros((4, *drift.shape))
        information = []
        for part, weight in zip(regression.bins, weights, strict=True):
            share = weight * part.duration / regression.duration
            half = _process.transition_matrix(drift, part.step / 2)
            covariance = _process.step_covariance(drift, noise, part.step, tol=1e-3)
            left = part.step * np.linalg.solve(covariance, half).T
            rows, states = left @ half, half @ part.gram @ half.T
            lagged = (part.gram / part.step - part.target) @ half.T
            gram += share * states
            curvature += share * states.trace() * rows
            score += share * left @ (half @ states / part.step - lagged)
            own += share * np.outer(rows.diagonal(), states.diagonal())
            information.append(share * states.trace() * rows.trace())
        curvature = (curvature + curvature.T) / (2 * gram.trace())
        excess = own / np.outer(curvature.diagonal(), gram.diagonal())
        score /= np.maximum(excess, 1)  # or the fast series would overshoot
        return Problem(
            curvature,
            (gram + gram.T) / 2,
            drift @ gram + np.linalg.solve(curvature, score),
            # Weights lower the variance of a score more than its curvature.
            regression.duration / float(np.average(weights, weights=information)),
            excess,
        )


def _trust(drift: FloatArray, steps: FloatArray) -> FloatArray:
    """Return a weight for each length of step, the largest being one.

    ``H E H`` fails over a step in which the modes decay very differently. A series far
    faster than the others is left out of that once it has died out, or it would silence
    the steps that they need.
    """
    rates = np.maximum(drift.diagonal(), 0)
    haste = np.maximum(rates - 4 * np.quantile(rates, 0.25), 0)
    alive = np.exp(-np.outer(steps, haste) / 2)
    shares = alive / alive.sum(axis=1, keepdims=True)
    couplings = (drift - np.diag(drift.diagonal())) ** 2
    unlike = (rates - (shares @ rates)[:, None]) ** 2 + alive @ couplings.T
    doubt = 1 + (steps**2 * (shares * unlike).sum(axis=1) / 2) ** 2
    return np.asarray(doubt.min() / doubt)


def _is_clearly_tame(rates: FloatArray, least: float) -> bool:
    """Bound the eigenvalues, for a small part of what it costs to find them."""
    identity = np.eye(len(rates))
    if least > -0.99 and not is_positive_definite(
        rates + rates.T - 2 * least * identity
    ):
        return False
    power = (rates - identity) / 2  # the disc of radius 2 about 1 is tame
    for _ in range(3):
        if np.linalg.norm(power, np.inf) <= 1:
            return True
        power = power @ power
    return False
